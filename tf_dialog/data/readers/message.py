"""What every reader yields, and the ways of making it that they share."""

import functools
import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_TERMINAL_CODES = re.compile(r"\x1b\[[\d;]*m|[\0\x1a]")  # colours, padding, and the end of a file in DOS


class Message(NamedTuple):
    speaker: str
    text: str
    learned: bool | None = None  # None unless the data marks it
    role: str = ""  # USER, ASSISTANT or FACT, where the data shows it
    time: float | None = None  # in seconds


class Conversation(NamedTuple):
    messages: list[Message]
    id: str = ""
    customer: str = ""
    whole_turns: bool = False  # whether no two messages are to be joined


Conversations = Iterator[Conversation]


@functools.lru_cache(4096)
def identity(name: str) -> str:
    """One spelling for all the ways in which a name or an id gets typed."""
    return unicodedata.normalize("NFKC", name).casefold().strip().rstrip(".:")


def visible(text: str) -> str:
    return text if text.isprintable() else _TERMINAL_CODES.sub("", text)


def alternating(texts: Iterable[str]) -> Conversation:
    """Turns whose speakers have no names."""
    return Conversation(list(map(Message, itertools.cycle(("first", "second")), texts)))


def marked_turns(text: str) -> list[str]:
    """Cuts at `__eou__`. Where there is `__eot__`, that ends a turn, and `__eou__` only a message within it."""
    turns = text.replace("__eou__", " ").split("__eot__") if "__eot__" in text else text.split("__eou__")
    return [turn for turn in turns if visible(turn).strip()]


def exchange(query: str, reply: str) -> Conversation:
    """A reply after its query, which may be several marked turns."""
    return alternating([*(marked_turns(query) or [""]), " ".join(marked_turns(reply))])
