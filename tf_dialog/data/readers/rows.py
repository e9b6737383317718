"""Rows, from a table or from JSON -> conversations. A row is a pair, a message, or a node of a reply tree."""

import contextlib
import itertools
import re
import sqlite3
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from tf_dialog.data.files import File
from tf_dialog.data.readers.columns import Columns
from tf_dialog.data.readers.message import Conversation, Conversations, Message, exchange, identity
from tf_dialog.data.readers.ordering import chronological
from tf_dialog.data.readers.roles import with_roles
from tf_dialog.data.settings import ReadSettings
from tf_dialog.data.tally import Tally

_DELETED = ("", "[deleted]", "[removed]")  # Two such speakers need not be the same person.
_BRANCH_CONTEXT = 20  # messages that a branch of a reply tree repeats from above its fork


class Row(NamedTuple):
    where: str  # such as "line 7"
    cells: dict[str, str]  # by role


def read_rows(rows: Iterable[Row], columns: Columns, file: File, settings: ReadSettings, tally: Tally) -> Conversations:
    tally.columns.add(str(columns))
    if columns.kind == "pair":
        return _pairs(rows, file, tally)
    if columns.kind == "tree":
        return _branches(rows, tally)
    return _gathered(rows, file, settings, tally)


def _pairs(rows: Iterable[Row], file: File, tally: Tally) -> Conversations:
    for where, cells in rows:
        label = identity(cells.get("label", "1"))
        if re.fullmatch(r"1([.,]0+)?|true", label):
            yield exchange(cells["query"], cells["reply"])
        elif re.fullmatch(r"0([.,]0+)?|false", label):
            tally.dropped["wrong replies (label 0)"] += 1
        else:
            raise file.error(f"{where}: the label {cells['label'][:30]!r} is neither 0 nor 1.")


def _gathered(rows: Iterable[Row], file: File, settings: ReadSettings, tally: Tally) -> Conversations:
    """Brings each conversation's rows together, in a temporary database since they may not fit in memory."""
    numbers: dict[tuple[str, str], int] = {}

    def entry(row: Row) -> tuple[int | str | bytes, ...]:
        cells = row.cells
        if not (conversation := unicodedata.normalize("NFKC", cells["conversation"]).strip()):
            raise file.error(f"{row.where} has text but no conversation. Fill that column in on every row.")
        number = numbers.setdefault((identity(cells.get("folder", "")), conversation), len(numbers))
        if "order" in cells:
            order = f"{cells['order']} {cells.get('time', '')}".strip()
        else:  # Ids that count up are the next best thing.
            order = cells["id"] if cells.get("id", "").isdecimal() and not settings.order_column else "0"
        return number, order, cells["speaker"], cells["text"]

    def has_text(row: Row) -> bool:
        if not (found := bool(row.cells["text"].strip())):
            tally.dropped["empty messages"] += 1
        return found

    with contextlib.closing(sqlite3.connect("")) as database:
        try:
            database.execute("CREATE TABLE messages (conversation, position, speaker, text)")
            database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", map(entry, filter(has_text, rows)))
            ordered = database.execute("SELECT * FROM messages ORDER BY conversation, rowid")
            for (_, name), (_, group) in zip(
                numbers, itertools.groupby(ordered, lambda stored: stored[0]), strict=True
            ):
                _, positions, speakers, texts = zip(*group, strict=True)
                order = chronological(positions, file, settings.time_format)
                yield Conversation(with_roles([Message(speakers[i], texts[i]) for i in order]), name)
        except sqlite3.OperationalError as error:
            raise file.error(f"cannot sort its rows: {error}. Set TMPDIR to a folder with room.") from None


def _branches(rows: Iterable[Row], tally: Tally) -> Conversations:
    """A conversation for each leaf, in which only the replies that no earlier one held are learned."""
    messages: dict[str, Message] = {}
    parents: dict[str, str] = {}
    for _, cells in rows:
        if cells["text"].strip() in _DELETED:
            tally.dropped["deleted messages" if cells["text"].strip() else "empty messages"] += 1
        elif cells["id"] in messages or not cells["id"]:
            tally.dropped["messages with no id of their own"] += 1
        else:
            key, speaker = cells["id"], cells["speaker"]
            messages[key] = Message(f"{speaker} {key}" if speaker in _DELETED else speaker, cells["text"])
            parents[key] = cells["parent"]
    answered, unseen = set(parents.values()), set(messages)
    for key in [key for key in messages if key not in answered]:
        branch, repeated = [], 0
        while key in messages and repeated < _BRANCH_CONTEXT:
            branch.append(messages[key]._replace(learned=None if key in unseen else False))
            repeated += key not in unseen
            unseen.discard(key)
            key = parents[key]
        yield Conversation(branch[::-1])
    tally.dropped.update("messages that answer each other in a circle" for _ in unseen)
