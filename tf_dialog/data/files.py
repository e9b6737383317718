"""A file of text, plain or compressed, on disk or in a zip archive."""

import bz2
import contextlib
import dataclasses
import functools
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import IO, Any

from tf_dialog.errors import UserError

MAX_RECORD = 10_000_000  # characters in a line, a table cell or a JSON record
TOO_LONG = f"is longer than the limit of {MAX_RECORD:,} characters"
DAMAGED = (EOFError, OSError, NotImplementedError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)
_DECOMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_TEXT_SUFFIXES = (".txt", ".csv", ".tsv", ".json", ".jsonl", ".ndjson")
_WHICH_ENCODING = "Give --encoding: Windows saves cp1252, utf-16 (as 'Unicode') or, in Chinese, gb18030."


class Unrecognised(UserError):
    """Something that does not seem to hold dialogues at all, and so may be a stray among those that do."""


@dataclasses.dataclass(frozen=True)
class File:
    path: PurePath
    opener: Callable[[], IO[bytes]]
    encoding: str
    partner: File | None = None  # the second file of a format that takes two
    roster: File | None = None  # the file that gives its speakers' names

    @property
    def name(self) -> PurePath:
        """The path in lower case, as it would be without compression."""
        path = PurePath(str(self.path).lower())
        return path.with_suffix("") if path.suffix in _DECOMPRESSORS else path

    @property
    def parts(self) -> list[File]:
        return [self, self.partner] if self.partner else [self]

    @contextlib.contextmanager
    def binary(self) -> Iterator[Any]:
        decompress = _DECOMPRESSORS.get(self.path.suffix.lower(), contextlib.nullcontext)
        try:
            with self.opener() as stored, decompress(stored) as stream:
                yield stream
        except DAMAGED as error:
            raise self.error(f"cannot be read: {error}.") from None

    @contextlib.contextmanager
    def text(self) -> Iterator[IO[str]]:
        try:
            with self.binary() as stream, io.TextIOWrapper(stream, self.encoding) as text:
                yield text
        except UnicodeError:
            raise self._not_text("") from None

    @functools.cached_property
    def head(self) -> str:
        """Enough of the start to tell the format by."""
        with self.text() as text:
            head = text.read(100_000)
        if 4 * head.count("\0") > len(head):
            raise self._not_text(": it is full of zero bytes")
        return head.lstrip("\ufeff")

    def lines(self, verbatim: bool = False) -> Iterator[str]:
        """The lines with their ends. Files get joined, so unless `verbatim`, any line loses a byte order mark."""
        with self.text() as text:
            for number, line in enumerate(iter(lambda: text.readline(MAX_RECORD + 1), ""), 1):
                if len(line) > MAX_RECORD:
                    raise self.error(f"line {number} {TOO_LONG}.")
                yield line if verbatim and number > 1 else line.lstrip("\ufeff")

    def _not_text(self, sign: str) -> UserError:
        error = self.error if self.name.suffix in _TEXT_SUFFIXES else self.unrecognised
        return error(f"is not {self.encoding} text{sign}. {_WHICH_ENCODING}")

    def error(self, problem: str) -> UserError:
        return UserError(f"{self.path}: {problem}")

    def unrecognised(self, problem: str) -> Unrecognised:
        return Unrecognised(f"{self.path}: {problem}")
