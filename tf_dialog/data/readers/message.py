"""What every reader yields, and the ways of making it that they share."""

import functools
import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tf_dialog.data.tally import Tally

_TERMINAL_CODES = re.compile(r"\x1b\[[\d;]*m|[\0\x1a]")  # colours, padding, and the end of a file in DOS
_MACHINERY = {"system", "developer", "tool", "function", "function_call", "tool_call", "observation", "ipython"}


class Message(NamedTuple):
    speaker: str
    text: str
    learned: bool = True


Conversations = Iterator[list[Message]]


@functools.lru_cache(4096)
def identity(name: str) -> str:
    """One spelling for all the ways in which a name or an id gets typed."""
    return unicodedata.normalize("NFKC", name).casefold().strip().rstrip(".:")


def visible(text: str) -> str:
    return text if text.isprintable() else _TERMINAL_CODES.sub("", text)


def alternating(texts: Iterable[str]) -> list[Message]:
    """Turns whose speakers have no names."""
    return list(map(Message, itertools.cycle(("first", "second")), texts))


def marked_turns(text: str) -> list[str]:
    """Cuts at `__eou__`. Where there is `__eot__`, that ends a turn, and `__eou__` only a message within it."""
    turns = text.replace("__eou__", " ").split("__eot__") if "__eot__" in text else text.split("__eou__")
    return [turn for turn in turns if visible(turn).strip()]


def exchange(query: str, reply: str) -> list[Message]:
    """A reply after its query, which may be several marked turns."""
    return alternating([*(marked_turns(query) or [""]), " ".join(marked_turns(reply))])


def spoken(messages: list[Message], tally: Tally) -> list[Message]:
    """Messages with roles, less the system prompts and the traffic with tools."""
    kept = [message for message in messages if identity(message.speaker) not in _MACHINERY]
    if len(kept) < len(messages):
        tally.dropped["system and tool messages"] += len(messages) - len(kept)
    return kept
