"""Scores filled rating sheets: means, win rates and agreement."""

import contextlib
import csv
import io
import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tf_dialog.errors import UserError
from tf_dialog.evaluation.sheets import ITEM, KEY_FILE, RATING

_MARK = re.compile(r"'?([012])([.,]0*)?(E\+00)?")


def score_sheets(rating_dir: Path, filled: Sequence[Path]) -> dict[str, Any]:
    """Each file is one rater's. Rows without a rating are passed over."""
    try:
        key: dict[str, list[str]] = json.loads((rating_dir / KEY_FILE).read_bytes())
    except OSError, ValueError:
        raise UserError(f"{rating_dir} holds no {KEY_FILE}. Give the --rating_dir that the sheets came from.") from None
    files = {
        file.resolve() for path in filled for file in (path.rglob("*.[cCtT][sS][vV]") if path.is_dir() else [path])
    }
    votes: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(3))
    for file in sorted(files):
        for item, mark in read_sheet(file, key).items():
            votes[item][mark] += 1
    if not votes:
        raise UserError("found no ratings. Fill the last column with 0, 1 or 2, and save the sheets as CSV.")
    singles, pairs = defaultdict(list), defaultdict(list)
    for item, counts in sorted(votes.items(), key=lambda vote: sorted(key[vote[0]])):
        if len(names := key[item]) == 1:
            singles[names[0]].append(counts)
        else:
            pairs[min(names), max(names)].append(counts if names[0] < names[1] else counts[[0, 2, 1]])
    return {
        "pointwise": [
            {"system": name, "ratings": int(np.sum(rows)), "mean": float(_shares(rows) @ [0, 1, 2])}
            for name, rows in singles.items()
        ],
        "pairwise": [
            {"system": name, "against": other, "ratings": int(np.sum(rows))}
            | dict(zip(("ties", "wins", "losses"), _shares(rows).tolist(), strict=True))
            for (name, other), rows in pairs.items()
        ],
        "kappa": {
            "pointwise": fleiss_kappa([row for rows in singles.values() for row in rows]),
            "pairwise": fleiss_kappa([row for rows in pairs.values() for row in rows]),
        },
    }


def fleiss_kappa(votes: Sequence[np.ndarray]) -> float | None:
    """From each item's votes for each mark. None unless some item was rated twice and two marks were used."""
    counts = np.array([row for row in votes if row.sum() > 1])
    if not counts.size or (chance := np.sum(_shares(counts) ** 2)) == 1:
        return None
    raters = counts.sum(axis=1)
    agreement = np.mean((counts * (counts - 1)).sum(axis=1) / (raters * (raters - 1)))
    return float((agreement - chance) / (1 - chance))


def read_sheet(path: Path, items: Collection[str]) -> dict[str, int]:
    """The mark of each rated item, however the rows and columns have been sorted."""
    marks: dict[str, int] = {}
    for number, item, cell in _rows(path):
        if not (item and cell):
            continue
        if item not in items:
            raise UserError(f"{path}, row {number}: {item[:30]!r} is not in the key. Delete it, or check --rating_dir.")
        if not (mark := _MARK.fullmatch(unicodedata.normalize("NFKC", cell))):
            raise UserError(f"{path}, row {number}: change the rating {cell[:30]!r} to 0, 1 or 2, or leave it empty.")
        if marks.setdefault(item, int(mark[1])) != int(mark[1]):
            raise UserError(f"{path}, row {number}: {item} has two ratings. Give each rater a file of their own.")
    return marks


def _rows(path: Path) -> list[tuple[int, str, str]]:
    """The number, item and rating of each row under the headings."""
    text = path.read_text("utf-8-sig", errors="replace")  # Items and ratings are ASCII, whatever the rest is in.
    for delimiter in ",;\t":
        rows = enumerate(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True), 1)
        with contextlib.suppress(csv.Error):
            for _, top in rows:
                headings = [cell.partition(":")[0].strip().lower() for cell in top]
                if ITEM in headings and RATING in headings:
                    item, rating = headings.index(ITEM), headings.index(RATING)
                    padded = ((number, row + [""] * len(top)) for number, row in rows if row != top)
                    return [(number, row[item].strip().lower(), row[rating].strip()) for number, row in padded]
    raise UserError(f"{path} has no columns headed {ITEM!r} and {RATING!r}. Keep the headings, and save it as CSV.")


def _shares(votes: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    """Of each mark; every item counts the same, however many rated it."""
    return np.mean(np.divide(votes, np.sum(votes, axis=1, keepdims=True)), axis=0)
