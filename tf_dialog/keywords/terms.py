"""A user's own terms, such as a product list, and where replies use them."""

import csv
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from tf_dialog.errors import UserError
from tf_dialog.keywords.query import WORD

_HEADING = re.compile(r"(?i)(term|keyword|word|phrase|product|item|(product[ _])?name)s?|关键词|名称")
_BULLET = re.compile(r"^\s*([-*•]|\d+[.)])\s+")


def read_terms(path: Path) -> list[str]:
    """The column with a heading such as "term", or else every line, or every cell that is not a number."""
    try:
        text = unicodedata.normalize("NFC", path.expanduser().read_text("utf-8")).replace("\ufeff", "")
        lines = (re.sub("[\t;|，、]", ",", _BULLET.sub("", line)) for line in text.splitlines())
        rows = [[" ".join(cell.split()) for cell in next(csv.reader([line], skipinitialspace=True))] for line in lines]
    except (OSError, UnicodeError, csv.Error) as error:
        raise UserError(f"--keyword_terms={path}: give a UTF-8 text file with one term a line ({error}).") from None
    rows = [row for row in rows if any(row) and not row[0].startswith("# ")]
    for top, headings in enumerate(rows[:-1][:5]):
        for column, cell in enumerate(headings):
            if _HEADING.fullmatch(cell) and (top == 0 or len(headings) > 1):  # Lower in a plain list, it is a term.
                return [row[column] for row in rows[top + 1 :] if any(row[column : column + 1])]
    return [cell for row in rows for cell in row if cell and (len(row) == 1 or any(map(str.isalpha, cell)))]


class TermFinder:
    """Finds words and phrases as whole words, whatever their case and spacing."""

    def __init__(self, terms: Iterable[str]) -> None:
        self._terms = {tuple(WORD.findall(term.lower())) for term in terms} - {()}
        self._lengths: dict[str, set[int]] = defaultdict(set)  # of the terms that start with a word
        for term in self._terms:
            self._lengths[term[0]].add(len(term))

    def __call__(self, reply: str) -> list[str]:
        """The terms in `reply`, as it spells them."""
        matches = list(WORD.finditer(reply))
        words = tuple(match[0].lower() for match in matches)
        return [
            reply[matches[start].start() : matches[start + length - 1].end()]
            for start, word in enumerate(words)
            for length in self._lengths.get(word, ())
            if start + length <= len(words) and words[start : start + length] in self._terms
        ]
