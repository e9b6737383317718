"""A record that is one message -> a `Message`, as its layout declares."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from tf_dialog.data.dialogue import ASSISTANT, FACT, USER
from tf_dialog.data.readers import flags
from tf_dialog.data.readers.columns import Columns, candidates, flagged, plain
from tf_dialog.data.readers.content import at, name_of, text_of
from tf_dialog.data.readers.layout import Layout, Path, paths
from tf_dialog.data.readers.markup import from_html
from tf_dialog.data.readers.message import same_id
from tf_dialog.data.readers.roles import bare_role
from tf_dialog.data.settings import ReadSettings

type Record = dict[str, Any]

_OWNERS = ("author", "sender", "speaker", "from", "user", "actor", "participant", "created_by")
CUSTOMERS = (
    "requester_id requester.id customer_id customer.id contact_id contact.id client_id visitor_id caller_id"
    " customer_email requester_email customer_name customer requester"
)
_PERSONS = f"{CUSTOMERS} user_id author_id sender_id author.id sender.id user.id email author sender name user username"
# Keys that are true for one side and false for the other.
_TRUE_FOR = dict.fromkeys(("inbound", "incoming", "iscustomer", "fromcustomer", "isuser"), USER) | dict.fromkeys(
    ("outbound", "outgoing", "isagent", "fromagent", "isstaff", "isfromme", "fromme"), ASSISTANT
)
_USUAL = Layout(
    html="html_body body_html html content_html",
    person=_PERSONS,
    side=" ".join(
        ["role", *(f"{owner}.{key}" for owner in _OWNERS for key in ("role", "type")), *_TRUE_FOR, "direction side"]
    ),
    sides="names",
)
_MARKS = "weight train training label"  # of a message that is, or is not, to be learned


class Fields:
    """Reads the messages that have certain keys. With no layout, it finds its places by their usual names."""

    def __init__(
        self, keys: Sequence[str], layout: Layout | None, rows: Columns | None, settings: ReadSettings
    ) -> None:
        self.layout = layout or _USUAL
        names = "text html speaker person side time conversation thread id parent"
        self.places = {name: paths(getattr(self.layout, name), keys) for name in names.split()}
        if not layout:
            self.places |= _usual_places(keys, rows, settings)
        if settings.order_column == "none":
            self.places["time"] = []
        places, self._keys = self.places, keys
        self.speaker, self.person = _getter(places["speaker"]), _getter(places["person"])
        self.id, self.parent, self.thread = (_getter(places[name]) for name in ("id", "parent", "thread"))
        self.conversation = _joiner(places["conversation"], same_id)
        self.time = _getter(places["time"]) if layout else _joiner(places["time"], str.strip)
        self.is_node = bool(places["id"] and (places["parent"] or layout))
        self.is_message = bool(layout or places["text"] or places["html"])
        self.has_speaker = bool(places["speaker"])
        self._texts = [(path, self.layout.decode) for path in places["text"]]
        self._texts += [(path, from_html) for path in places["html"]]
        self._sides = [(path, _TRUE_FOR.get(plain(path[-1]))) for path in places["side"]]
        self._marks = [] if layout else [key for (key,) in paths(_MARKS, keys)]
        self._kinds = [] if layout else [key for (key,) in paths("type message_type kind", keys)]
        own = {path[0] for name in ("text", "speaker") for path in places[name]}
        self._flags = [(key, judge) for key in keys if key not in own and (judge := flags.verdict(key))]
        self._drops = [
            (drop.why, _getter(found), _matcher(drop.pattern, of_text=found[0] in places["text"]))
            for drop in self.layout.drops
            if (found := paths(drop.place, keys))
        ]

    def __str__(self) -> str:
        places = self.places | {"text": self.places["text"] or self.places["html"], "order": self.places["time"]}
        names = [
            f"{role} = {'.'.join(places[role][-1 if role == 'conversation' else 0]).strip()}"
            for role in ("conversation", "id", "parent", "speaker", "text", "order")
            if places[role]
        ]
        return f"{self.layout.name}: " * bool(self.layout.name) + ", ".join(names)

    @property
    def unused(self) -> list[str]:
        """Keys that may hold text which is not read. An app's layout is known to have none."""
        used = {path[0] for found in self.places.values() for path in found} | {key for key, _ in self._flags}
        return [] if self.layout.name else [key for key in self._keys if key not in used]

    def text(self, record: Record, dropped: Counter[str]) -> str:
        """Empty if the message is left out, which is then counted."""
        for key, judge in self._flags:
            if why := judge(record[key]):
                dropped[why] += 1
                return ""
        for why, get, matches in self._drops:
            if matches(get(record)):
                dropped[why] += 1
                return ""
        text = ""
        for path, decode in self._texts:
            text = record[path[0]]
            if type(text) is not str or not text.isascii():
                text = text_of(text, dropped, self.layout.joint)
            if text:
                text = decode(text) if decode else text
                break
        why = "" if text and not text.isspace() else "empty messages"
        if len(text) < 40 and not why and "weight" not in self._marks:  # What has a weight was chosen with care.
            why = flags.placeholder(text)
        for key in self._kinds:
            why = why or flags.MEDIA * flags.stands_for_media(record[key], text)
        if why:
            dropped[why] += 1
            return ""
        return text

    def results(self, record: Record, dropped: Counter[str]) -> list[str]:
        """What tools answered, where that is a part of a message."""
        parts = record.get("content")
        results = (
            [p for p in parts if type(p) is dict and p.get("type") == "tool_result"] if type(parts) is list else []
        )
        return [text_of(result.get("content"), dropped) for result in results]

    def role(self, record: Record) -> str:
        for path, true_for in self._sides:
            value = record[path[0]] if len(path) == 1 else at(record, path)
            if true_for:
                if (yes := flags.truth(value)) is not None:
                    return USER if yes == (true_for == USER) else ASSISTANT
            elif value is not None and (
                role := self.layout.roles.get(_code(name := name_of(value))) or bare_role(name)
            ):
                return role if role != FACT or name != self.speaker(record) or self.layout.name else ""
        return ""

    def mark(self, record: Record) -> bool | None:
        for key in self._marks:
            if record[key] is not None and (key == "weight" or type(record[key]) is bool):
                return flags.truth(record[key]) is not False
        return None


def _usual_places(keys: Sequence[str], rows: Columns | None, settings: ReadSettings) -> dict[str, list[Path]]:
    def found(*roles: str) -> list[Path]:
        if rows:
            return [(keys[rows.places[role]],) for role in roles if role in rows.places]
        return [(keys[i],) for i in candidates(keys, roles[0], settings)[:1]]

    others = [] if "text" in flagged(settings) else candidates(keys, "text", settings, every=True)
    texts = dict.fromkeys([*found("text"), *((keys[i],) for i in others)])
    return {
        "text": [path for path in texts if "html" not in plain(path[0]) or "text" in flagged(settings)],
        "speaker": found("speaker"),
        "time": found("order", "time"),
        "conversation": found("folder", "conversation", "channel") if rows else [],
        "id": found("id") if rows else [],
        "parent": found("parent") if rows else [],
    }


@functools.lru_cache(1024)
def _code(value: str) -> str:
    """One spelling for a value out of a short list, such as a message's type."""
    return same_id(value).removesuffix(".")


def _matcher(pattern: str, *, of_text: bool) -> Callable[[str], Any]:
    matches = re.compile(pattern).fullmatch
    return matches if of_text else lambda value: matches(_code(value))


def _getter(places: list[Path]) -> Callable[[Record], str]:
    """The first of these that a record fills in."""

    def get(record: Record) -> str:
        for path in places:
            value = record[path[0]] if len(path) == 1 else at(record, path)
            if value is not None and value != "":
                return value if type(value) is str and value.isascii() else name_of(value)
        return ""

    return get


def _joiner(places: list[Path], tidy: Callable[[str], str]) -> Callable[[Record], str]:
    getters = [_getter([path]) for path in places]
    if len(getters) == 1:
        tidy = functools.lru_cache(16)(tidy)
        return lambda record: tidy(getters[0](record))
    return lambda record: " ".join([tidy(get(record)) for get in getters]).strip()
