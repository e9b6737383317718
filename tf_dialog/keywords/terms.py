"""A user's own terms, such as a product list, and where replies use them."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from tf_dialog.errors import UserError
from tf_dialog.keywords.query import WORD


def read_terms(path: Path) -> list[str]:
    """The first cell of each line, or every cell of a file of one line."""
    try:
        lines = [line for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
    except (OSError, UnicodeError) as error:
        raise UserError(f"--keyword_terms={path}: give a UTF-8 text file with one term a line ({error}).") from None
    rows = list(csv.reader(re.sub("[\t;，、]", ",", line) for line in lines))
    return rows[0] if len(rows) == 1 else [row[0] for row in rows]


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
