"""Reads the replies that a business has approved: one a line, or a column of a table."""

import csv
import io
import re
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from tf_dialog.data.cleaning import one_line
from tf_dialog.errors import UserError

MOST_REPLIES, MOST_BYTES = 200_000, 100_000_000
_HEADING = re.compile(
    r"(?i)(?:(?:approved|canned|saved)[ _-])?(?:repl(?:y|ies)|responses?|answers?|text|body|content|message)"
)
_WORKBOOKS, _TABLES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), (".csv", ".tsv")
_ROWS_ABOVE_A_HEADER = 10


def read_approved(name: str) -> list[str]:
    """Each once, as one line, in the file's order. No name gives none."""
    if not name:
        return []
    path = Path(name)
    try:
        if path.stat().st_size > MOST_BYTES:
            raise ValueError(f"it is larger than {MOST_BYTES // 10**6} MB")
        replies = list(dict.fromkeys(filter(None, map(one_line, _cells(path)))))
        if not 0 < len(replies) <= MOST_REPLIES:
            raise ValueError(f"it holds {len(replies):,} replies, and should hold from 1 to {MOST_REPLIES:,}")
    except UnicodeError:
        raise UserError(f"--approved_replies={name}: save it as UTF-8.") from None
    except (OSError, ValueError, csv.Error, CalamineError) as error:
        raise UserError(f"--approved_replies={name}: {getattr(error, 'strerror', None) or error}.") from None
    return replies


def _cells(path: Path) -> list[str]:
    if path.suffix.lower() in _WORKBOOKS:
        tables = [[list(map(str, row)) for row in CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()]]
    else:
        text = path.read_text("utf-8-sig")
        if not text.strip():
            return []
        if "\0" in text:
            raise UnicodeError
        if path.suffix.lower() not in _TABLES:
            return [
                line for i, line in enumerate(text.strip().split("\n")) if i or not _HEADING.fullmatch(line.strip())
            ]
        tables = [list(csv.reader(io.StringIO(text), delimiter=delimiter)) for delimiter in ",;\t|"]
    for rows in tables:
        for number, header in enumerate(rows[:_ROWS_ABOVE_A_HEADER]):
            if len(columns := [i for i, cell in enumerate(header) if _HEADING.fullmatch(cell.strip())]) > 1:
                raise ValueError("several columns could hold the replies. Keep one of them")
            if columns and len(header) == 1:  # A comma that was typed without quotes belongs to its reply.
                return [",".join(row) for row in rows[number + 1 :]]
            if columns:
                if any(any(row[len(header) :]) for row in rows[number + 1 :]):
                    raise ValueError(
                        "a row has more cells than the header. Put quotes around a reply that holds the separator"
                    )
                return [row[columns[0]] for row in rows[number + 1 :] if len(row) > columns[0]]
    if any(all(sum(map(bool, row)) > 1 for row in rows if any(row)) for rows in tables) or any(
        any(row[1:]) for row in tables[0]
    ):
        raise ValueError("it has several columns. Head the one with the replies `reply`")
    return [row[0] for row in tables[0] if row]
