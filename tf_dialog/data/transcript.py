"""Dialogues as `messages` chats, for people to audit. Such a file reads back to the same turns, facts and weights."""

import contextlib
import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from tf_dialog.data.dialogue import ASSISTANT, LINE_BREAK, USER, Dialogue
from tf_dialog.data.sources import includes
from tf_dialog.errors import UserError
from tf_dialog.storage import replacing

_ROLE_NAMES = {USER: "user", ASSISTANT: "assistant"}


@contextlib.contextmanager
def transcript(name: str, source: str) -> Iterator[Callable[[Dialogue], object]]:
    """Yields a function that adds a dialogue to the file `name`, which only its owner can read. No name, no file."""
    if not name:
        yield lambda _: None
        return
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's raises for an unknown user)
    if path.exists() and not path.is_file():
        raise UserError(f"--write={name}: is not a plain file. Give a file's name.")
    if includes(source, path):
        raise UserError(f"--write={name}: is part of --data={source}. Give a name outside it.")
    encode = json.JSONEncoder(ensure_ascii=False).encode
    with replacing(path) as draft:
        draft.touch(0o600)
        with draft.open("w", encoding="utf-8") as file:
            yield lambda dialogue: file.write(encode({"messages": as_messages(dialogue)}) + "\n")


def as_messages(dialogue: Dialogue) -> list[dict[str, Any]]:
    """Where the data shows no roles, they alternate from the user, and the weights alone say what is learned."""
    roles = dialogue.roles or (USER + ASSISTANT) * len(dialogue.turns)
    rows = [(_ROLE_NAMES[roles[i]], turn, dialogue.learned[i]) for i, turn in enumerate(dialogue.turns)]
    for place, fact in reversed(dialogue.facts):
        rows.insert(place, ("tool", fact, False))
    return [{"role": role, "content": text.replace(LINE_BREAK, "\n"), "weight": int(own)} for role, text, own in rows]
