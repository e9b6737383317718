"""A conversation, as every reader yields it."""

from typing import NamedTuple


class Dialogue(NamedTuple):
    turns: list[str]  # oldest first; each is one line of text, and not empty
    learned: list[bool]  # for each turn, whether a model learns to say it; never the first
