"""Streams the values of a JSON or JSON Lines file of any size."""

import json
import re
from collections.abc import Iterator
from typing import Any

from tf_dialog.data.files import MAX_RECORD, TOO_LONG, File

MAX_NESTING = 100
TOO_DEEP = f"is nested more than {MAX_NESTING} levels deep"
# Numbers stay as they were written, and NaN is how pandas writes an empty cell.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
_VALUE = re.compile(r"[^\s,\ufeff]|\Z")


def json_values(file: File) -> Iterator[tuple[int, Any]]:
    """Each top-level value, with the line that it starts on. A list too long for one record comes item by item."""
    buffer, start, end, line, in_list, more = "", 0, 0, 1, False, True
    with file.text() as text:
        while True:
            value_start = _VALUE.search(buffer, end).start()  # type: ignore[union-attr]
            line += buffer.count("\n", start, value_start)
            start = end = value_start
            if more and len(buffer) - start <= MAX_RECORD:
                more = len(read := text.read(MAX_RECORD)) == MAX_RECORD
                buffer, start, end = buffer[start:] + read, 0, 0
            elif start == len(buffer):
                break
            elif in_list and buffer[start] == "]":
                in_list, end = False, start + 1
            else:
                try:
                    value, end = _DECODER.raw_decode(buffer, start)
                    fits = end - start <= MAX_RECORD
                except RecursionError:
                    raise file.error(f"line {line} {TOO_DEEP}.") from None
                except json.JSONDecodeError as error:
                    cut_short = error.pos - start > MAX_RECORD - 10 or error.msg.startswith("Unterminated")
                    if fits := not (more and cut_short):
                        line += buffer.count("\n", start, error.pos)
                        raise file.error(f"line {line} is not valid JSON: {error.msg.removesuffix(' at')}.") from None
                if fits:
                    yield line, value
                elif buffer[start] == "[" and not in_list:
                    in_list, end = True, start + 1
                else:
                    raise file.error(f"the record on line {line} {TOO_LONG}. Write one dialogue a line.")
    if in_list:
        raise file.error("ends before its list does. Was it cut short?")
