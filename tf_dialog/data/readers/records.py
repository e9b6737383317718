"""Finds the conversations in a file's records, whatever they are wrapped in. A table's rows are records too."""

import contextlib
import itertools
from collections.abc import Iterable
from typing import Any

from tf_dialog.data.files import File, Unrecognised
from tf_dialog.data.readers.columns import unclear
from tf_dialog.data.readers.content import at, name_of, text_of
from tf_dialog.data.readers.examples import Examples
from tf_dialog.data.readers.fields import Record
from tf_dialog.data.readers.json_values import MAX_NESTING, TOO_DEEP, embedded, json_values
from tf_dialog.data.readers.layout import Holder, paths
from tf_dialog.data.readers.message import LONGEST, Conversation, Conversations, Message, alternating
from tf_dialog.data.readers.oddities import Oddities
from tf_dialog.data.readers.roles import role_named
from tf_dialog.data.readers.shapes import Shape
from tf_dialog.data.readers.speakers import are_spoken_pairs
from tf_dialog.data.readers.talk import Origin, Talk, origin_of
from tf_dialog.data.readers.transcripts import is_transcript, transcript_messages
from tf_dialog.data.settings import ReadSettings
from tf_dialog.data.tally import Tally
from tf_dialog.errors import UserError

_ROWS = 5000  # that are sorted into conversations at a time
_LONG_CHAT = 200  # messages; a conversation with times and no roles is endless if it is longer, or a file's only one


def read_json(file: File, settings: ReadSettings, tally: Tally) -> Conversations:
    oddities = Oddities(file, tally)
    return read_records(json_values(file, oddities), file, settings, tally, oddities)


def read_records(
    values: Iterable[tuple[int, Any]], file: File, settings: ReadSettings, tally: Tally, oddities: Oddities
) -> Conversations:
    """`values` are the file's top-level ones, each after its line number."""
    with contextlib.closing(Talk(file, settings, tally, oddities)) as talk:
        conversations = _Records(talk, settings, tally, oddities).read(values)
        first = list(itertools.islice(conversations, 2))
        for conversation in itertools.chain(first, conversations):
            if conversation.clock and len(conversation.messages) > (3 if len(first) == 1 else _LONG_CHAT):
                conversation = _perhaps_endless(conversation)
            yield conversation
        oddities.close()
        yield from talk.finish()


def _perhaps_endless(conversation: Conversation) -> Conversation:
    """A desk's conversation may rest for days, but people who just talk start a new one."""
    desk = conversation.sides != "names" or any(m.role or role_named(m.speaker) for m in conversation.messages)
    return conversation if desk else conversation._replace(endless=True)


class _Records:
    def __init__(self, talk: Talk, settings: ReadSettings, tally: Tally, oddities: Oddities) -> None:
        self._talk, self._settings, self._tally, self._oddities = talk, settings, tally, oddities
        self._examples = Examples(talk, tally)
        self._line = 0

    def read(self, values: Iterable[tuple[int, Any]]) -> Conversations:
        values, ahead = itertools.tee(values)
        start = list(itertools.islice(itertools.takewhile(_is_small, (value for _, value in ahead)), 1000))
        del ahead  # Or it would keep all that is read.
        self._examples.look_at_labels(start)
        if len(start) > 1 and are_spoken_pairs(start, nested=False):  # One dialogue, with a message on each line.
            values = (
                (batch[0][0], [pair for _, pair in batch]) for batch in itertools.batched(values, LONGEST, strict=False)
            )
        rows: list[tuple[Record, Shape, int]] = []
        for self._line, value in values:
            if type(value) is dict and self._is_turn(value, shape := self._talk.shape(tuple(value))):
                rows.append((value, shape, self._line))
                if len(rows) == _ROWS:
                    yield from self._talk.rows(*zip(*rows, strict=True))
                    rows = []
            else:
                yield from self._each([value], 0, Origin())
        if rows:
            yield from self._talk.rows(*zip(*rows, strict=True))

    def _each(self, values: Iterable[Any], depth: int, origin: Origin) -> Conversations:
        for value in values:
            try:
                if depth > MAX_NESTING:
                    raise UserError(f"it {TOO_DEEP}.")
                if isinstance(value, list):
                    yield from self._list(value, depth, origin)
                elif type(value) is dict:
                    yield from self._record(value, depth)
                elif is_transcript(value):
                    yield self._counted(self._transcript(value, origin))
                else:
                    raise Unrecognised(f"found {str(value)[:30]!r} where a list of turns or an object should be.")
            except UserError as error:
                if self._oddities.is_refusal(error):
                    raise
                self._oddities.add(type(error)(f"line {self._line}: {error}"))

    def _list(self, items: list[Any], depth: int, origin: Origin) -> Conversations:
        if not items:
            self._tally.dropped["dialogues without a reply"] += depth > 0
            return
        shapes = [self._talk.shape(tuple(item)) if type(item) is dict else None for item in items]
        if not any(shapes) and not any(isinstance(item, list) for item in items):
            if is_transcript(items[0]):
                yield from self._each(items, depth + 1, origin)
            else:
                texts = (text_of(item, self._tally.dropped) for item in items)
                yield self._counted(alternating(texts)._replace(id=origin.id))
        elif type(items[0]) is list and are_spoken_pairs(items, nested=depth > 0):
            messages = [Message(name_of(name), text_of(text, self._tally.dropped)) for name, text in items]
            yield self._counted(Conversation(messages, origin.id, origin.customer, "names"))
        elif self._are_turns(items, shapes):
            self._oddities.sound += 1
            if not depth and all(shapes):
                self._talk.check_grouping(items, shapes[0])
            yield from self._talk.listed(items, shapes, self._line, origin)
        else:
            self._examples.look_at_labels(items)
            yield from self._each(items, depth + 1, Origin())

    def _are_turns(self, items: list[Any], shapes: list[Shape | None]) -> bool:
        """Whether some are messages, and none is more than one. The rest are then events with no text."""
        turns = 0
        for item, shape in zip(items, shapes, strict=True):
            if shape is None:
                if type(item) is list:
                    return False
            elif self._is_turn(item, shape):
                turns += 1
            elif (
                shape.is_turn or shape.holder or shape.is_example or any(type(item[key]) is list for key in shape.nests)
            ):
                return False
        return turns > 0 and (3 * turns >= len(items) or any(shape and shape.fields.has_speaker for shape in shapes))

    def _is_turn(self, record: Record, shape: Shape) -> bool:
        if not shape.is_turn:
            return False
        for key in shape.nests:
            if type(record[key]) is list and (record[key] or not shape.fields.has_speaker):
                return False
        return shape.fields.has_speaker or not any(
            is_transcript(record[path[0]]) for path in shape.fields.places["text"]
        )

    def _record(self, record: Record, depth: int) -> Conversations:
        shape: Shape = self._talk.shape(tuple(record))
        origin = origin_of(record, shape)
        if shape.holder:
            yield self._counted(self._held(record, shape.holder, origin))
        elif shape.places["label"] and self._examples.is_wrong(record, shape):
            self._oddities.sound += 1
        elif key := self._list_key(record, shape):
            turns = embedded(record[key])
            found = self._each([turns or []], depth + 1, origin)
            first = list(itertools.islice(found, 2))
            if len(first) == 1 and first[0].key is None and not self._is_an_apps(turns):
                yield self._examples.around(first[0], record, shape, key)
            else:
                yield from itertools.chain(first, found)
        elif root := self._root(record, shape):
            self._oddities.sound += 1
            yield from self._talk.tree(root, origin)
        elif shape.is_example:
            if shape.columns:
                self._talk.note_columns(shape.columns)
            yield self._counted(self._examples.alone(record, shape, origin))
        elif text := next((value for value in record.values() if is_transcript(value)), None):
            yield self._counted(self._transcript(text, origin))
        elif shape.is_turn and shape.fields.has_speaker:
            yield from self._talk.rows([record], [shape], [self._line])
        elif inner := self._wrapped(record, shape):
            for key, value in inner.items():
                yield from self._each([value], depth + 1, origin if origin.id or key.isalpha() else Origin(key))
        else:
            raise Unrecognised(unclear(list(record), self._settings))

    def _held(self, record: Record, holder: Holder, origin: Origin) -> Conversation:
        if holder.select:
            items = holder.select(record, self._tally)
        else:
            found = [at(record, path) for path in paths(holder.places, record)]
            items = [item for own in found for item in (own if isinstance(own, list) else [own])]
            items = [item for item in items if type(item) is dict and "body" in item]
        items = [item for item in items if type(item) is dict]
        shapes = [self._talk.shape(tuple(item), holder.layout) for item in items]
        return self._talk.conversation(items, list(shapes), origin)

    def _list_key(self, record: Record, shape: Shape) -> str | None:
        empty = None
        for (key,) in shape.places["lists"]:
            value = embedded(record[key])
            if isinstance(value, list) and value:
                return key
            if (value is None or value == []) and not shape.is_example:
                empty = key
        if not empty and not shape.is_example and shape.places["history"]:
            return next((key for (key,) in shape.places["history"] if type(record[key]) is list), None)
        return empty

    def _is_an_apps(self, turns: Any) -> bool:
        """An app's layout is known to keep no more of a conversation beside its messages."""
        return type(turns[0]) is dict and bool(self._talk.shape(tuple(turns[0])).fields.layout.name)

    def _root(self, record: Record, shape: Shape) -> Record | None:
        """The first message of a tree whose replies are nested in each other."""
        if type(prompt := record.get("prompt")) is dict and "replies" in prompt:
            return prompt
        replies = (record[key] for (key,) in shape.places["replies"])
        return record if shape.fields.is_message and any(type(own) is list for own in replies) else None

    def _wrapped(self, record: Record, shape: Shape) -> dict[str, Any]:
        """What an object wraps: what the usual keys hold, its only list of records, or values whose keys are ids."""
        nested = {key: value for key, value in record.items() if isinstance(value, list | dict)}
        if usual := {key: nested[key] for (key,) in shape.places["wrappers"] if key in nested}:
            return usual
        if len(nested) == len(record) and (len(record) == 1 or all(any(map(str.isdigit, key)) for key in record)):
            return nested
        lists = {k: v for k, v in nested.items() if isinstance(v, list) and v and isinstance(v[0], list | dict)}
        return lists if len(lists) == 1 else {}

    def _transcript(self, text: str, origin: Origin) -> Conversation:
        return Conversation(transcript_messages(text_of(text, self._tally.dropped)), origin.id, sides="names")

    def _counted(self, conversation: Conversation) -> Conversation:
        self._oddities.sound += 1
        return conversation


def _is_small(value: Any) -> bool:
    """Whether this is a labelled record or a pair of texts, which can only be understood beside others."""
    if type(value) is dict:
        return "label" in value or "Label" in value
    return type(value) is list and len(value) == 2 and type(value[0]) is str
