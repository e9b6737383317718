"""Lists of records that are messages -> conversations, or pieces of them. Tables and JSON share all of this."""

import functools
import itertools
import re
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tf_dialog.data.dialogue import ASSISTANT, FACT, UNNAMED, USER
from tf_dialog.data.files import File, Unrecognised
from tf_dialog.data.readers.clock import Clock, Time
from tf_dialog.data.readers.columns import Columns, flagged, plain, unclear
from tf_dialog.data.readers.content import at, holds_prose, name_of, text_of
from tf_dialog.data.readers.fields import Fields, Record
from tf_dialog.data.readers.json_values import Slice, json_values
from tf_dialog.data.readers.layouts import SLACK
from tf_dialog.data.readers.message import Conversation, Conversations, Message, as_message, same_id
from tf_dialog.data.readers.oddities import Oddities
from tf_dialog.data.readers.roles import bare_role
from tf_dialog.data.readers.shapes import Shape, shape_of
from tf_dialog.data.readers.speakers import speaker_key
from tf_dialog.data.readers.trees import Forest, branches
from tf_dialog.data.settings import ReadSettings
from tf_dialog.data.tally import Tally
from tf_dialog.errors import UserError

_TICKET = re.compile("ticket|^case")
_ANY_ID = re.compile(r"(?<!author)(?<!user)(?<!sender)(?<!speaker)(?<!message)(?<!msg)(?<=.)(id|no|nr|number|ref|key)$")
_LOST_DIGITS = re.compile(r"\d[.,]\d+[eE]\+\d\d")
_CHECKED = 200  # records of a shape that are searched for text which is not read


class Origin(NamedTuple):
    """What the record around a list says about it."""

    id: str = ""
    customer: str = ""
    roles: dict[str, str] = {}  # noqa: RUF012 (by speaker)


class Talk:
    """Reads the messages of one file."""

    def __init__(self, file: File, settings: ReadSettings, tally: Tally, oddities: Oddities) -> None:
        self.shape = functools.lru_cache(1024)(lambda keys, layout=None: shape_of(keys, settings, layout))
        self._file, self._settings, self._tally, self._oddities = file, settings, tally, oddities
        self._clock, self._bad_times = Clock(file, settings.time_format), Oddities(file, tally, "unreadable times")
        self._forest: Forest | None = None
        self._met: dict[Fields, int] = {}
        self._names: dict[str, str] = dict(_roster(file.roster)) if file.roster else {}
        self._columns: Columns | None = None
        self._lists = itertools.count()

    def rows(self, records: Sequence[Record], shapes: Sequence[Shape], lines: Iterable[int]) -> Conversations:
        """Messages that stand alone in a file, so that they must say themselves what they belong to."""
        return self._pieces(records, shapes, lines, Origin(), "rows")

    def listed(self, items: list[Any], shapes: list[Shape | None], line: int, origin: Origin) -> Conversations:
        """Messages in one list. That is their conversation, unless they name their own."""
        first = next(filter(None, shapes), None)
        if first and all(shapes) and (isinstance(items, Slice) or self._name_their_own(items, shapes, first)):  # type: ignore[arg-type]
            whole = items.start if isinstance(items, Slice) else -next(self._lists) - 1
            yield from self._pieces(items, shapes, itertools.repeat(line), origin, whole)  # type: ignore[arg-type]
        else:
            yield self.conversation(items, shapes, origin)

    def check_grouping(self, items: list[Any], first: Shape | None) -> None:
        """Refuses a file's one list of messages if some unknown key seems to group them into conversations."""
        if not first or first.fields.places["conversation"] or not first.fields.has_speaker or first.fields.is_node:
            return
        for key in filter(lambda key: _ANY_ID.search(plain(key)), first.fields.unused):
            pairs = {
                (name_of(item.get(key)), first.fields.speaker(item)) for item in items if item.keys() == items[0].keys()
            }
            groups = {value for value, _ in pairs}
            if "" not in groups and 1 < len(groups) < len(pairs) and not flagged(self._settings):
                advice = f"Give --conversation_column={key}, or else --speaker_column and --text_column."
                raise self._file.error(f"does {key!r} tell its conversations apart? {advice}")

    def conversation(self, items: list[Any], shapes: list[Shape | None], origin: Origin) -> Conversation:
        messages: list[Message] = []
        dropped, timed, guessed = self._tally.dropped, False, None
        first = next(filter(None, shapes), None)
        if first and not first.fields.has_speaker and all(shapes):
            guessed = speaker_key(items, first.fields.unused)
        for number, (item, shape) in enumerate(zip(items, shapes, strict=True)):
            if shape is None:
                messages.append(as_message((UNNAMED[number % 2], text_of(item, dropped), None, "", None, "")))
                continue
            fields = shape.fields
            if type(item.get("content")) is list:
                messages += [Message("tool", result, role=FACT) for result in fields.results(item, dropped)]
            time = self._clock.read(fields.time(item)) if fields.places["time"] else None
            speaker = name_of(item.get(guessed)) if guessed else UNNAMED[number % 2]
            if message := self._message(item, fields, speaker, time, origin):
                messages.append(message)
                timed = timed or time is not None
        if not first:
            return Conversation(messages, origin.id, origin.customer)
        layout = first.fields.layout
        marked = any(message[2] is not None for message in messages)
        if marked and not all(item.get("weight") is not None for item in items if type(item) is dict):
            # Only where every message has a weight does a 1 choose a side.
            messages = [message._replace(learned=None) if message.learned else message for message in messages]
        name = origin.id or self._file.path.stem * layout.endless
        clock = self._clock if timed else None
        return Conversation(messages, name, origin.customer, layout.sides, layout.endless, marked, clock)

    def tree(self, root: Record, origin: Origin) -> Conversations:
        """A message with its replies, and theirs, nested in it."""
        nodes: list[tuple[str, Message]] = []
        parents: list[int] = []
        waiting, layout = [(root, -1)], self.shape(tuple(root)).fields.layout
        while waiting:
            record, parent = waiting.pop()
            shape = self.shape(tuple(record), layout if layout.name else None)
            if message := self._message(record, shape.fields, f"speaker {len(nodes)}", None, origin):
                nodes.append((origin.id, message))
                parents.append(parent)
            replies: list[Any] = next((record[key] for key in shape.nests if type(record[key]) is list), [])
            waiting += [(reply, len(nodes) - 1 if message else -1) for reply in replies[::-1] if type(reply) is dict]
        return branches(np.array(parents, np.int64), np.arange(len(nodes)), nodes.__getitem__, self._tally)

    def finish(self) -> Conversations:
        """The reply trees, which are whole only when the file ends."""
        self._bad_times.close()
        if self._forest:
            yield from self._forest.conversations(self._tally)

    def close(self) -> None:
        if self._forest:
            self._forest.close()

    def note_columns(self, columns: Columns) -> None:
        if columns is not self._columns:
            self._columns = columns
            self._tally.columns.add(str(columns))

    def note_unread(self, record: Record, fields: Fields, used: Collection[str]) -> None:
        """Notes which other keys hold text, in the first records that have these keys."""
        if (met := self._met.get(fields, 0)) < _CHECKED:
            self._met[fields] = met + 1
            self._tally.unread.update(key for key in record if key not in used and holds_prose(record[key]))

    def _message(self, record: Record, fields: Fields, unnamed: str, time: Time, origin: Origin) -> Message | None:
        if (met := self._met.get(fields, 0)) < _CHECKED:
            if not met and fields.is_message and fields.has_speaker:
                self._tally.columns.add(str(fields))
            self.note_unread(record, fields, record.keys() - fields.unused | {"replies", "children"})
        if not (text := fields.text(record, self._tally.dropped)):
            return None
        speaker = fields.speaker(record) if fields.has_speaker else unnamed
        role = fields.role(record)
        if origin.roles and not role:
            role = origin.roles.get(same_id(speaker), "")
        layout = fields.layout
        if layout.decode_name:
            speaker = layout.decode_name(speaker)
        elif layout is SLACK:
            speaker = self._names.get(speaker, speaker)
            if "@" in text:
                text = re.sub(r"(?<=@)[UW][A-Z\d]+", lambda mention: self._names.get(mention[0], mention[0]), text)
        return as_message((speaker, text, fields.mark(record), role, time, fields.person(record)))

    def _name_their_own(self, items: list[Record], shapes: list[Shape], first: Shape) -> bool:
        fields = first.fields
        if fields.is_node:  # Where few messages have a parent, they only quote it.
            answers = sum(bool(shape.fields.parent(item)) for item, shape in zip(items, shapes, strict=True))
            return 2 * answers >= len(items) or fields.layout.name == "Twitter"
        return bool(fields.layout.series or fields.conversation(items[0]))

    def _pieces(
        self, records: Sequence[Record], shapes: Sequence[Shape], lines: Iterable[int], origin: Origin, whole: Hashable
    ) -> Conversations:
        pieces: dict[tuple[str, str], Conversation] = {}
        self._learn_names(records, shapes[0])
        for record, shape, line in zip(records, shapes, lines, strict=False):
            fields = shape.fields
            try:
                if fields.is_node:
                    self._add_node(record, fields, origin)
                    continue
                if not (message := self._message(record, fields, "", self._time(record, shape, line), origin)):
                    continue
                name = fields.conversation(record) if fields.places["conversation"] else ""
                key = name, fields.thread(record) if fields.layout.thread else ""
                if not (piece := pieces.get(key)):
                    piece = pieces[key] = self._piece(record, shape, key, origin, whole)
                piece.messages.append(message)
                self._oddities.sound += 1
            except UserError as error:
                if self._oddities.is_refusal(error):
                    raise
                joint = " " if str(error).startswith("has") else ": "
                self._oddities.add(type(error)(f"line {line}{joint}{error}"))
        yield from pieces.values()

    def _time(self, record: Record, shape: Shape, line: int) -> Time:
        fields = shape.fields
        if not fields.places["time"]:  # Ids that count up are the next best thing.
            number = same_id(fields.id(record)) if fields.places["id"] and not self._settings.order_column else ""
            return float(number) if number.isdecimal() else None
        if (time := self._clock.read(text := fields.time(record))) is not None:
            self._bad_times.sound += 1
        elif text or any(record[path[0]] for path in fields.places["text"]):
            advice = "Give --time_format, another --order_column, or --order_column=none."
            self._bad_times.add(UserError(f"line {line}: cannot sort by {text[:40]!r}. {advice}"))
        return time

    def _piece(
        self, record: Record, shape: Shape, key: tuple[str, str], origin: Origin, whole: Hashable
    ) -> Conversation:
        (name, thread), fields, path = key, shape.fields, self._file.path
        layout, kind = fields.layout, shape.columns and shape.columns.kind
        if not name and kind == "message":
            raise UserError("has text but no conversation. Fill that column in on every row.")
        if not name and not layout.name and whole == "rows" and not self._is_one_chat(record, shape):
            raise Unrecognised(unclear(list(record), self._settings))
        in_series = bool(
            layout.series and re.fullmatch(layout.series, self._file.name.name) and (name or layout.endless)
        )
        scope = str(path.parent) if in_series else (str(path), None if name else whole)
        endless = not thread and (layout.endless or (not layout.name and kind != "message"))
        column = plain(fields.places["conversation"][-1][0]) if name else ""
        sides = "opener" if _TICKET.search(column) else layout.sides
        clock = self._clock if fields.places["time"] or fields.places["id"] else None
        name = name.rpartition(" ")[2] if len(fields.places["conversation"]) > 1 and layout.name else name
        name = name or origin.id or (path.parent.name if in_series else path.stem)
        return Conversation([], name, origin.customer, sides, endless, False, clock, (scope, key))

    def _is_one_chat(self, record: Record, shape: Shape) -> bool:
        """Whether rows that name no conversation are surely all of one, and do not name it under some other key."""
        if {"speaker", "text"} <= flagged(self._settings).keys():
            return True
        fields = shape.fields
        other_ids = [key for key in fields.unused if _ANY_ID.search(plain(key))]
        return bool(fields.has_speaker and fields.places["time"] and not other_ids)

    def _add_node(self, record: Record, fields: Fields, origin: Origin) -> None:
        key, parent = same_id(fields.id(record)), same_id(fields.parent(record))
        if "+" in parent and _LOST_DIGITS.fullmatch(parent):
            raise UserError(f"the id {parent} has lost digits. Save the ids as text; in pandas, read with dtype=str.")
        self._oddities.sound += 1
        if not (message := self._message(record, fields, "", None, origin)):
            return
        if not key:
            self._tally.dropped["messages with no id of their own"] += 1
            return
        self._forest = self._forest or Forest()
        if origin.id:  # Ids may start again in each list.
            key, parent = f"{origin.id} {key}", f"{origin.id} {parent}"
        self._forest.add(key, parent, message)

    def _learn_names(self, records: Sequence[Record], first: Shape) -> None:
        for record in records if first.fields.layout is SLACK else ():
            if name := at(record, ("user_profile", "real_name")):
                self._names.setdefault(name_of(record.get("user")), name_of(name))


def origin_of(record: Record, shape: Shape) -> Origin:
    name, customer = (
        next(filter(None, (same_id(name_of(at(record, path))) for path in shape.places[what])), "")
        for what in ("id", "customer")
    )
    roles = {}
    for (key,) in shape.places["people"]:
        for person in record[key] if type(record[key]) is list else ():
            if type(person) is dict and (role := bare_role(name_of(person.get("role")))) in (USER, ASSISTANT):
                roles[name_of(person.get("id") or person.get("name"))] = role
    return Origin(name, customer, {customer: USER} | roles if customer else roles)


@functools.lru_cache(1)
def _roster(file: File) -> dict[str, str]:
    """The names in a Slack export's users.json, by id."""
    lists = (value for _, value in json_values(file, Oddities(file, Tally())) if isinstance(value, list))
    people = [person for people in lists for person in people if type(person) is dict]
    places = ("real_name",), ("profile", "real_name"), ("name",), ("id",)
    return {name_of(p.get("id")): name_of(next(filter(None, (at(p, path) for path in places)), "")) for p in people}
