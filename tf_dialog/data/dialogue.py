"""A conversation, as every reader yields it."""

from collections.abc import Sequence
from typing import NamedTuple

from tf_dialog.text.spacing import LINE_BREAK as LINE_BREAK

USER, ASSISTANT, FACT = "u", "a", "f"
UNNAMED = ("first", "second")  # what speakers who have no names are called


class Dialogue(NamedTuple):
    turns: list[str]  # oldest first; each is one line of text, and not empty
    learned: list[bool]  # for each turn, whether a model learns to say it; never the first
    id: str = ""  # as the data gives it; the dialogues cut from one conversation share it
    speakers: Sequence[str] = ()  # a name a turn
    roles: str = ""  # a letter a turn, USER or ASSISTANT; empty where the data does not show them
    facts: Sequence[tuple[int, str]] = ()  # system and tool messages, each with the number of turns before it
    customer: str = ""  # who is on the user's side, where the data says
