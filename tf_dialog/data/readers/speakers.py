"""Finds who speaks where no usual key says so."""

import itertools
import re
from collections.abc import Sequence
from typing import Any

from tf_dialog.data.readers.columns import plain
from tf_dialog.data.readers.content import name_of
from tf_dialog.data.readers.roles import role_named

_NAME = re.compile(r"[^\W_][\w'@.#-]{0,29}(?<!\.)(?: [A-Z\d][\w'-]{0,19}){0,2}")
_GREETINGS = re.compile(
    r"hi|hey|hello|bye|goodbye|thanks|yes|no|ok|okay|help|why|what|sorry|你好|谢谢|再见", re.IGNORECASE
)
_PERSON_KEY = re.compile(
    "speak|author|sender|user|from|interlocutor|participant|actor|character|person|member|nick|agent|writer|poster"
    "|party|handle|owner|talker|by$"
)
_OTHER_KEY = re.compile(
    "emotion|sentiment|act|intent|label|lang|type|topic|status|score|rating|time|date|^to|recipient"
)


def are_spoken_pairs(items: list[Any], nested: bool) -> bool:
    """Whether these are `[speaker, text]` pairs, and not queries with their replies.

    Roles show it, and so do names that come again. In a list that is `nested` among others, any names do.
    """
    if not all(type(item) is list and len(item) == 2 and not isinstance(item[0], list | dict) for item in items):
        return False
    firsts = [name_of(item[0]).strip().rstrip(":") for item in items]
    names = set(firsts)
    if len(names) > 1 and all(map(role_named, names)):
        return True
    if len(names) < 2 or not all(_NAME.fullmatch(name) and not _GREETINGS.fullmatch(name) for name in names):
        return False
    take_turns = 2 * sum(a != b for a, b in itertools.pairwise(firsts)) >= len(firsts) - 1
    come_again = 3 * len(names) <= 2 * len(firsts) and len(names) <= 8
    come_again = come_again or any(role_named(name) and firsts.count(name) > 1 for name in names)
    return take_turns and (come_again or (nested and all(name.isascii() or len(name) < 4 for name in names)))


def speaker_key(records: Sequence[dict[str, Any]], keys: Sequence[str]) -> str | None:
    """A key whose name speaks of a person, or else the only one whose few values take turns."""
    likely = []
    for key in keys:
        values = [name_of(record.get(key)) for record in records]
        changes = sum(a != b for a, b in itertools.pairwise(values))
        if changes and all(0 < len(value) < 50 for value in values):
            if _PERSON_KEY.search(plain(key)) or all(map(role_named, values)):
                return key
            few = len(set(values)) <= min(4, len(values) - 2)
            if few and 2 * changes >= len(values) - 1 and not _OTHER_KEY.search(plain(key)):
                likely.append(key)
    return likely[0] if len(likely) == 1 else None
