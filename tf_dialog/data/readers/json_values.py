"""Streams the values of a JSON or JSON Lines file of any size."""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import IO, Any

from tf_dialog.data.files import MAX_RECORD, TOO_LONG, File
from tf_dialog.data.readers.oddities import Oddities
from tf_dialog.errors import UserError

MAX_NESTING = 100
TOO_DEEP = f"is nested more than {MAX_NESTING} levels deep"
# Numbers stay as they were written, and NaN is how pandas writes an empty cell.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)
_VALUE = re.compile(r"[^\s,\ufeff]|\Z")
_COLON = re.compile(r"\s*:")
_NEXT_RECORD = re.compile(r"\n\s*?(?:^\ufeff?(?=[{\[])|\Z)|\Z", re.MULTILINE)
_TOO_BIG = object()


class Slice(list):
    """Some items of a list that is too long to hold. The slices of one list have the same `start`."""

    start = 0


def json_values(file: File, oddities: Oddities) -> Iterator[tuple[int, Any]]:
    """Each top-level value, with the line that it starts on.

    One that is too long comes as several of the same shape, each with a slice of its long list and what precedes that.
    """
    with file.text() as text:
        yield from _Scanner(file, text, oddities).values()


def embedded(value: Any) -> Any:
    """The list in a table's cell that holds JSON, or else the value itself."""
    if type(value) is str and value.startswith(("[{", '["', "[[", "[\n")):
        with contextlib.suppress(ValueError, RecursionError):
            return _DECODER.decode(value)
    return value


class _Scanner:
    def __init__(self, file: File, text: IO[str], oddities: Oddities) -> None:
        self._file, self._text, self._oddities = file, text, oddities
        self._buffer, self._place, self._more = "", 0, True
        self._offset = 0  # of the buffer in the file
        self._lines, self._counted = 1, 0  # the line at a place in the buffer

    def values(self) -> Iterator[tuple[int, Any]]:
        while self._next():
            line = self._line(self._place)
            try:
                value = self._decode()
            except json.JSONDecodeError as error:
                self._skip_line(error)
                continue
            if value is _TOO_BIG:
                try:
                    yield from ((self._line(self._place), part) for part in self._parts(0))
                except json.JSONDecodeError as error:
                    raise self._file.error(self._invalid(error)) from None
            else:
                yield line, value

    def _next(self) -> str:
        """Moves to the next value and returns its first character, with a whole record's length read beyond it."""
        while True:
            self._place = _VALUE.search(self._buffer, self._place).start()  # type: ignore[union-attr]
            if not self._more or len(self._buffer) - self._place > MAX_RECORD:
                return self._buffer[self._place : self._place + 1]
            self._line(self._place)
            self._more = len(read := self._text.read(MAX_RECORD)) == MAX_RECORD
            self._offset += self._place
            self._buffer, self._place, self._counted = self._buffer[self._place :] + read, 0, 0

    def _line(self, place: int) -> int:
        self._lines += self._buffer.count("\n", self._counted, place)
        self._counted = place
        return self._lines

    def _decode(self) -> Any:
        start = self._place
        try:
            value, end = _DECODER.raw_decode(self._buffer, start)
        except RecursionError:
            raise self._file.error(f"line {self._line(start)} {TOO_DEEP}.") from None
        except json.JSONDecodeError as error:
            cut_short = error.pos - start > MAX_RECORD - 10 or error.msg.startswith("Unterminated")
            if self._more and cut_short:
                return _TOO_BIG
            raise
        if end - start > MAX_RECORD:
            return _TOO_BIG
        self._place = end
        return value

    def _parts(self, depth: int) -> Iterator[Any]:
        """The list or object that starts here, in parts of a tenth of the longest record."""
        opening, start = self._buffer[self._place], self._offset + self._place
        if opening not in "[{" or depth > 8:
            raise self._file.error(
                f"the record on line {self._line(self._place)} {TOO_LONG}. Write one dialogue a line."
            )
        self._place += 1
        part: Any = Slice() if opening == "[" else {}
        begun, fresh = start, False  # where the part begins, and whether it holds anything not yet yielded
        while (character := self._next()) != ("]" if opening == "[" else "}"):
            if not character:
                raise self._file.error("ends before its list does. Was it cut short?")
            key = self._key() if opening == "{" else None
            if (value := self._decode()) is not _TOO_BIG:
                part.append(value) if key is None else part.update({key: value})
                fresh = key is None or begun >= 0
            elif key is None:
                yield from ([inner] for inner in self._parts(depth + 1))
            else:  # What precedes a long list says whose it is. What follows it comes too late.
                yield from (part | {key: inner} for inner in self._parts(depth + 1))
                begun, fresh = -1, False
            full = self._offset + self._place - begun > MAX_RECORD // 10
            if fresh and full and (key is None or len(part) > 100):
                yield _marked(part, start)
                part, begun, fresh = type(part)(), self._offset + self._place, False
        self._place += 1
        if fresh:
            yield _marked(part, start)

    def _key(self) -> str:
        key = self._decode()
        if type(key) is not str or not (colon := _COLON.match(self._buffer, self._place)):
            raise json.JSONDecodeError("Expecting a key and ':'", self._buffer, self._place)
        self._place = colon.end()
        if not self._next():
            raise self._file.error("ends before its list does. Was it cut short?")
        return key

    def _skip_line(self, error: json.JSONDecodeError) -> None:
        """In JSON Lines, a broken line spoils only itself."""
        end = self._buffer.find("\n", self._place)
        following = _NEXT_RECORD.match(self._buffer, end if end >= 0 else len(self._buffer))
        if not following or end == self._place + 1:
            raise self._file.error(self._invalid(error))
        error.pos = min(error.pos, following.start())
        self._oddities.add(UserError(self._invalid(error)))
        self._place = following.end()

    def _invalid(self, error: json.JSONDecodeError) -> str:
        return f"line {self._line(error.pos)} is not valid JSON: {error.msg.removesuffix(' at')}."


def _marked(part: Any, start: int) -> Any:
    if isinstance(part, Slice):
        part.start = start
    return part
