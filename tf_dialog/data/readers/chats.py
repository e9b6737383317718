"""JSON and JSON Lines: `messages` and ShareGPT chats, lists of turns, and records that are a table's rows."""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from tf_dialog.data.files import File
from tf_dialog.data.readers.columns import Columns, candidates, match, plain, unclear
from tf_dialog.data.readers.json_values import MAX_NESTING, TOO_DEEP, json_values
from tf_dialog.data.readers.message import Conversation, Conversations, Message, alternating
from tf_dialog.data.readers.roles import with_roles
from tf_dialog.data.readers.rows import Row, read_rows
from tf_dialog.data.settings import ReadSettings
from tf_dialog.data.tally import Tally
from tf_dialog.errors import UserError

_LISTS = ("messages", "conversations", "conversation", "turns", "dialogue", "dialog", "utterances", "contents", "chat")
_PART_KEYS = ("text", "parts", "content", "value", "role", "name")  # in an object that stands for a text or a speaker


class _Shape(NamedTuple):
    """What the keys of an object make it."""

    lists: list[str]  # keys that may hold its turns
    columns: Columns | None  # if it is a row
    speaker: str | None  # these two if it is a message
    text: str | None
    has_role: bool


_Shapes = Callable[[tuple[str, ...]], _Shape]


def read_json(file: File, settings: ReadSettings, tally: Tally) -> Conversations:
    shape = functools.lru_cache(256)(functools.partial(_shape, settings=settings))

    def records() -> Iterator[tuple[Columns | None, Any]]:
        for line, value in json_values(file):
            try:
                for record in _records(value, shape):
                    if isinstance(record, list):
                        yield None, _conversation(record, shape, settings, tally)
                    elif columns := shape(tuple(record)).columns:
                        yield columns, Row(f"line {line}", _cells(record, columns))
                    else:
                        raise UserError(unclear(list(record), settings))
            except UserError as error:
                raise file.error(f"line {line}: {error}") from None

    gathered = False
    for _, group in itertools.groupby(records(), lambda record: record[0] and record[0].kind):
        columns, first = next(group)
        items = itertools.chain([first], (item for _, item in group))  # noqa: B031
        if columns and columns.kind != "pair":
            if gathered:
                raise file.error(f"{first.where}: the messages differ in their keys. Give --conversation_column.")
            gathered = True
        yield from read_rows(items, columns, file, settings, tally) if columns else items


def _shape(keys: tuple[str, ...], settings: ReadSettings) -> _Shape:
    lists = [key for name in _LISTS for key in keys if plain(key) == name]
    columns = match(keys, settings)
    speaker, text = (next((keys[i] for i in candidates(keys, role, settings)), None) for role in ("speaker", "text"))
    return _Shape(lists, columns, speaker, text, plain(speaker or "") in ("role", "from"))


def _records(value: Any, shape: _Shapes, depth: int = 0) -> Iterator[list[Any] | dict[str, Any]]:
    """Finds the lists of turns and the rows in `value`, whatever they are wrapped in."""
    if depth > MAX_NESTING:
        raise UserError(f"it {TOO_DEEP}.")
    if isinstance(value, list):
        inner = [] if all(_is_turn(item, shape) for item in value) else value
    elif isinstance(value, dict):
        inner = _contents(value, shape(tuple(value)))
    else:
        raise UserError(f"found {str(value)[:30]!r} where a list of turns or an object should be.")
    if not inner:
        yield value
    for item in inner:
        yield from _records(item, shape, depth + 1)


def _contents(record: dict[str, Any], shape: _Shape) -> list[Any]:
    """What an object wraps: its turns, its only list of records, or its values if the keys are ids."""
    for key in shape.lists:
        if isinstance(record[key], list) or record[key] is None:
            return [record[key] or []]
    if shape.columns:
        return []
    nested = [value for value in record.values() if isinstance(value, list | dict)]
    if len(nested) == len(record) and (len(record) == 1 or all(any(map(str.isdigit, key)) for key in record)):
        return nested
    lists = [value for value in nested if isinstance(value, list) and value and isinstance(value[0], list | dict)]
    return lists if len(lists) == 1 else []


def _is_turn(item: Any, shape: _Shapes) -> bool:
    if not isinstance(item, dict):
        return not isinstance(item, list)
    keys = shape(tuple(item))
    return (
        bool(keys.text or keys.has_role or "type" in item or not item) and not keys.columns and not _holds(item, keys)
    )


def _holds(item: dict[str, Any], keys: _Shape) -> bool:
    return any(isinstance(item[key], list) for key in keys.lists)


def _conversation(items: list[Any], shape: _Shapes, settings: ReadSettings, tally: Tally) -> Conversation:
    messages = alternating("" if isinstance(item, dict) else _text(item) for item in items).messages
    for i, item in enumerate(items):
        if isinstance(item, dict):
            keys = shape(tuple(item))
            speaker = _text(item[keys.speaker]) if keys.speaker else messages[i].speaker
            mark = item["weight"] not in ("0", "0.0") if "weight" in item else None
            messages[i] = Message(speaker, _text(item[keys.text] if keys.text else None), mark)
    return Conversation(with_roles(messages), whole_turns=all(message.learned is not None for message in messages))


def _cells(record: dict[str, Any], columns: Columns) -> dict[str, str]:
    values = {role: record[columns.header[place]] for role, place in columns.places.items()}
    if isinstance(values.get("reply"), list) and len(values["reply"]) > 1:
        raise UserError("the reply is a list. Write one record for each reply.")
    if isinstance(values.get("query"), list):  # earlier turns
        values["query"] = " __eou__ ".join(map(_text, values["query"]))
    return {role: _text(value) for role, value in values.items()}


def _text(content: Any, depth: int = 0) -> str:
    """The text of a string or of a list of parts. Images and tool calls have none."""
    if isinstance(content, str):
        return content.encode(errors="replace").decode()  # An escape can stand for half an emoji.
    if depth > MAX_NESTING:
        raise UserError(f"it {TOO_DEEP}.")
    if isinstance(content, list):
        return " ".join(_text(part, depth + 1) for part in content)
    if isinstance(content, dict):
        if "type" in content and "text" not in str(content["type"]):
            return ""
        return _text(next((content[key] for key in _PART_KEYS if key in content), None), depth + 1)
    return "" if content is None else str(content).lower()
