"""What every reader yields, and the ways of making it that they share."""

import functools
import itertools
import re
import unicodedata
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from tf_dialog.data.dialogue import UNNAMED
from tf_dialog.data.readers.clock import Clock, Time

LONGEST = 1000  # messages in a dialogue that is cut from something longer
_TERMINAL_CODES = re.compile(r"\x1b\[[\d;]*m|[\0\x1a]")  # colours, padding, and the end of a file in DOS
_WHOLE_NUMBER = re.compile(r"(\d+)[.,]0")


class Message(NamedTuple):
    speaker: str
    text: str
    learned: bool | None = None  # None unless the data marks it
    role: str = ""  # USER, ASSISTANT or FACT, where the data shows it
    time: Time = None
    person: str = ""  # who wrote it, where the speaker may be only a role


class Conversation(NamedTuple):
    messages: list[Message]
    id: str = ""
    customer: str = ""
    sides: str = ""  # what else shows the roles: speakers' "names", or also that the "opener" is the customer
    endless: bool = False  # a chat that goes on for ever, to be cut at its silences
    whole_turns: bool = False  # no two messages are to be joined
    clock: Clock | None = None  # what read the messages' times, if they are to be sorted by them
    key: Hashable = None  # if this is only a piece, what it shares with the other pieces


Conversations = Iterator[Conversation]
as_message = functools.partial(tuple.__new__, Message)  # from all its fields, at twice the constructor's speed


@functools.lru_cache(4096)
def identity(name: str) -> str:
    """One spelling for all the ways in which a name gets typed."""
    return same_id(name).casefold().replace(",", "").rstrip(".:")


def same_id(text: str) -> str:
    """One spelling for an id. In a column with gaps, pandas writes 3 as 3.0."""
    text = unicodedata.normalize("NFKC", text).strip()
    return text[:-2] if text[-2:] in (".0", ",0") and _WHOLE_NUMBER.fullmatch(text) else text


def visible(text: str) -> str:
    return text if text.isprintable() else _TERMINAL_CODES.sub("", text)


def alternating(texts: Iterable[str]) -> Conversation:
    """Turns whose speakers have no names."""
    speakers = itertools.cycle(UNNAMED)
    return Conversation([as_message((next(speakers), text, None, "", None, "")) for text in texts])


def marked_turns(text: str) -> list[str]:
    """Cuts at `__eou__`. Where there is `__eot__`, that ends a turn, and `__eou__` only a message within it."""
    turns = text.replace("__eou__", " ").split("__eot__") if "__eot__" in text else text.split("__eou__")
    return [turn for turn in turns if visible(turn).strip()]


def exchange(query: str, reply: str) -> Conversation:
    """A reply after its query, which may be several marked turns."""
    return alternating([*(marked_turns(query) or [""]), " ".join(marked_turns(reply))])
