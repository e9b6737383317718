"""Messages, as a reader found them -> a dialogue."""

import functools
import re

from tf_dialog.data.dialogue import ASSISTANT, FACT, LINE_BREAK, UNNAMED, USER, Dialogue
from tf_dialog.data.readers.message import Conversation, identity, same_id, visible
from tf_dialog.data.readers.roles import bare_role
from tf_dialog.data.settings import ReadSettings
from tf_dialog.data.tally import Tally

_INVISIBLE = (
    " \u00ad\u200b\u200c\u200d\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\u2066\u2067\u2068\u2069\ufeff\ufe0f"
)
_ODD_SPACE = re.compile(r"[^\S \t]|(?<=\S)\s*\t")  # A tab is kept only as indentation.
_BLANK_LINES = re.compile(f"{LINE_BREAK}{{4,}}")


def clean(conversation: Conversation, settings: ReadSettings, tally: Tally) -> Dialogue | None:
    """One line a turn, with one speaker's consecutive messages joined. None if there is no reply to learn."""
    parts: list[list[str]] = []
    speakers: list[str] = []
    roles: list[str] = []
    marks: list[bool | None] = []
    facts: list[tuple[int, str]] = []
    last, customer = None, conversation.customer
    for name, text, mark, role, _, person in conversation.messages:
        if not (text := one_line(text)):
            tally.dropped["empty messages"] += 1
        elif role == FACT:
            facts.append((len(parts), text))
        elif (speaker := (identity(name), role)) == last and not conversation.whole_turns:
            parts[-1].append(text)
            marks[-1] = mark if marks[-1] is False else marks[-1]
            if facts and role == ASSISTANT:  # What the desk looked up in mid-turn is known before that turn.
                facts = [(min(place, len(parts) - 1), fact) for place, fact in facts]
        else:
            last = speaker
            parts.append([text])
            speakers.append(name.strip())
            roles.append(role)
            marks.append(mark)
            customer = customer or (same_id(person) if role == USER else "")
    names = list(map(identity, speakers))
    tally.count_speakers(names)
    learned = _learned(names, roles, marks, settings)
    if not any(learned):
        tally.dropped["dialogues without a reply" + (" to learn" if len(parts) > 1 else "")] += 1
        return None
    sides = "".join(roles) if all(roles) else ""
    if chosen := _chosen(settings.learn_speakers):
        sides = sides or "".join(ASSISTANT if name in chosen else USER for name in names)
    tally.count_learned(speakers, learned, sides if not settings.learn_speakers else "", bool(chosen))
    customer = customer or (speakers[sides.index(USER)] if USER in sides else "")
    if bare_role(customer) or customer in UNNAMED:
        customer = ""
    turns = list(map(" ".join, parts))
    return Dialogue(turns, learned, conversation.id, tuple(speakers), sides, tuple(facts), customer)


def one_line(text: str) -> str:
    """Without needless white space. A text of several lines keeps them, and their indentation."""
    if text.isprintable():
        return " ".join(text.split()) if "  " in text else text.strip()
    lines = visible(text).strip().strip("\ufeff").strip().splitlines()
    if len(lines) > 1:
        text = _BLANK_LINES.sub(3 * LINE_BREAK, LINE_BREAK.join(_ODD_SPACE.sub(" ", line).rstrip() for line in lines))
    else:
        text = " ".join("".join(lines).split())
    return text if text.strip(_INVISIBLE + LINE_BREAK) else ""


def _learned(names: list[str], roles: list[str], marks: list[bool | None], settings: ReadSettings) -> list[bool]:
    """The chosen speakers' turns, or else those that the data marks, the desk's, or everyone's."""
    if not settings.learn_speakers:
        wanted = [role != USER if mark is None else mark for role, mark in zip(roles, marks, strict=True)]
    else:
        chosen = _chosen(settings.learn_speakers)
        wanted = [mark is not False and (not chosen or name in chosen) for name, mark in zip(names, marks, strict=True)]
    return [False, *wanted[1:]]


@functools.cache
def _chosen(speakers: tuple[str, ...]) -> frozenset[str]:
    return frozenset(map(identity, speakers)) - {"all"}
