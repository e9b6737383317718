"""Leaves out conversations by their ids, and people by their names."""

from collections.abc import Collection, Iterable, Iterator

from tf_dialog.data.corpus import key
from tf_dialog.data.dialogue import Dialogue
from tf_dialog.data.privacy.settings import read_values


def read_exclusions(file: str) -> dict[int, str]:
    """Each listed id or name, by its key. A run stores the keys alone."""
    return {_key(name): name for name in read_values("exclude", file)}


def keys_of(dialogue: Dialogue) -> set[int]:
    return set(map(_key, {dialogue.id, dialogue.customer, *dialogue.speakers}))


def without(dialogues: Iterable[Dialogue], excluded: Collection[int]) -> Iterator[Dialogue]:
    keys = set(excluded)
    return (dialogue for dialogue in dialogues if not keys or keys.isdisjoint(keys_of(dialogue)))


def _key(name: str) -> int:
    return key(" ".join(name.split()).casefold())
