"""What is declared about a way of storing messages. `layouts.py` has the declarations.

A place is a key, or keys with dots between them. Several places, with spaces between them, are tried in turn.
"""

import dataclasses
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from tf_dialog.data.readers.columns import plain
from tf_dialog.data.tally import Tally

type Path = tuple[str, ...]


class Drop(NamedTuple):
    """A kind of message that is left out, besides those that `flags.py` knows."""

    why: str
    place: str
    pattern: str  # what the value there matches, whole. A missing value is "", and a boolean "true" or "false".


@dataclasses.dataclass(frozen=True, eq=False)
class Layout:
    """Where a message keeps what."""

    name: str = ""
    sign: str = ""  # keys that such a message has, with a bar between alternatives
    text: str = ""
    html: str = ""  # where the text is as HTML, if it is nowhere else
    decode: Callable[[str], str] | None = None  # for the text
    decode_name: Callable[[str], str] | None = None
    joint: str = " "  # between the parts of a text
    speaker: str = ""
    person: str = ""  # who the speaker is, where that may be only a role
    side: str = ""
    roles: Mapping[str, str] = dataclasses.field(default_factory=dict)  # by the value there, besides the usual names
    sides: str = ""  # as a `Conversation` has them
    time: str = ""
    drops: tuple[Drop, ...] = ()
    conversation: str = ""  # all these together say which messages belong together
    thread: str = ""  # a conversation that branches off an endless chat
    endless: bool = False
    series: str = ""  # the names of files that go on with the other such files in their folder
    id: str = ""  # these two in a reply tree
    parent: str = ""


@dataclasses.dataclass(frozen=True)
class Holder:
    """A record that holds one conversation's messages otherwise than in one plain list."""

    sign: str
    layout: Layout
    places: str = ""  # all these together hold the messages
    select: Callable[[dict[str, Any], Tally], list[Any]] | None = None  # or this finds them


def has_sign(sign: str, keys: Collection[str]) -> bool:
    names = set(map(plain, keys))
    return all(any(plain(key) in names for key in either.split("|")) for either in sign.split())


def paths(places: str, keys: Collection[str]) -> list[Path]:
    """Those of `places` that a record with these keys can have, spelled as it spells them."""
    spelled = {plain(key): key for key in reversed(list(keys))}
    found: list[Path] = []
    for place in places.split():
        first, *rest = place.split(".")
        if rest and plain(place) in spelled:  # A table's column such as author.name.
            found.append((spelled[plain(place)],))
        elif plain(first) in spelled:
            found.append((spelled[plain(first)], *rest))
    return found
