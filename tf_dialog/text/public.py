"""What a run may say to anyone. Every other marked span becomes a placeholder."""

import dataclasses
import functools
import json
from pathlib import Path

from tf_dialog.text.dictionary import CALENDAR, english_words
from tf_dialog.text.marking import NAME, SEPARATORS, TITLES
from tf_dialog.text.spacing import rewrite


@dataclasses.dataclass(frozen=True)
class PublicValues:
    english: bool
    words: list[str]  # as written, each in many conversations; in other languages, every lower-case word too
    standing: dict[str, int]  # the desk's own values, and in how many conversations it gives each
    kept: list[str]  # by --keep
    hidden: list[str]  # by --hide

    @classmethod
    def load(cls, path: Path) -> PublicValues:
        return cls(**json.loads(path.read_bytes()))

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(dataclasses.asdict(self)))

    @functools.cached_property
    def keys(self) -> frozenset[str]:
        """The `key` of every public span."""
        words = {*self.words, *CALENDAR, *TITLES}
        keys = words | {word.lower() for word in words} | set(map(identity, self.standing)) | english_words()
        hidden = set(map(identity, self.hidden))
        return frozenset(key for key in keys if key.lower() not in hidden) if hidden else frozenset(keys)


def identity(value: str) -> str:
    """The same for every way to write one value."""
    return (value if value.isalnum() else rewrite(value, SEPARATORS)).lower()


def key(tag: str, value: str) -> str:
    """A name must be public as it is written: "Rose" is not, just because "rose" is."""
    return value if tag == NAME else identity(value)
