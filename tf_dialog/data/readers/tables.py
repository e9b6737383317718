"""CSV and TSV files, as people and spreadsheets save them."""

import csv
import dataclasses
import io
import itertools
import re
import statistics
from collections.abc import Iterable, Iterator

from tf_dialog.data.files import MAX_RECORD, TOO_LONG, File
from tf_dialog.data.readers.columns import flagged, is_usual, match, unclear
from tf_dialog.data.readers.json_values import embedded
from tf_dialog.data.readers.message import Conversations
from tf_dialog.data.readers.oddities import Oddities
from tf_dialog.data.readers.records import read_records
from tf_dialog.data.readers.roles import role_named
from tf_dialog.data.readers.shapes import shape_of
from tf_dialog.data.readers.transcripts import is_transcript
from tf_dialog.data.settings import ReadSettings
from tf_dialog.data.tally import Tally
from tf_dialog.errors import UserError

csv.field_size_limit(MAX_RECORD)
_DELIMITERS = "\t,;|"
_TITLE_ROWS = 20  # the most rows above the header
_SAMPLE = 200  # rows

type _Rows = Iterator[tuple[int, list[str]]]  # each row's last line number and its cells


def read_table(file: File, settings: ReadSettings, tally: Tally) -> Conversations:
    samples = {delimiter: _sample(file, delimiter) for delimiter in _DELIMITERS}
    delimiter = next((d for d, sample in samples.items() if _header(sample, file, settings)), None)
    widths = {d: [len(cells) for cells in sample if len(_filled(cells)) > 1] for d, sample in samples.items()}
    delimiter = delimiter or max(widths, key=lambda d: max(map(widths[d].count, range(2, 100))))
    return _read(_parsed(file, delimiter), samples[delimiter], delimiter, file, settings, tally)


def read_cells(rows: _Rows, file: File, settings: ReadSettings, tally: Tally, alone: bool) -> Conversations:
    """A sheet of a workbook. Unless it is the first with dialogues, it needs a header."""
    start = list(itertools.islice(rows, _SAMPLE))
    sample = [cells for _, cells in start if _filled(cells)]
    if not alone and not _header(sample, file, settings):
        raise file.unrecognised("has no header.")
    return _read(itertools.chain(start, rows), sample, "", file, settings, tally)


def has_header(file: File, settings: ReadSettings) -> bool:
    return any(_header(_sample(file, delimiter), file, settings, sure=True) for delimiter in _DELIMITERS)


def _read(
    rows: _Rows, sample: list[list[str]], delimiter: str, file: File, settings: ReadSettings, tally: Tally
) -> Conversations:
    header = _header(sample, file, settings)
    names, settings = (header, settings) if header else _without_header(sample, delimiter, file, settings)
    oddities = Oddities(file, tally)
    return read_records(_named(rows, names, bool(header), delimiter, tally, oddities), file, settings, tally, oddities)


def _header(sample: list[list[str]], file: File, settings: ReadSettings, sure: bool = False) -> list[str] | None:
    """The first of the first rows that names the columns. One name alone is not `sure` to be a header."""
    given = flagged(settings).values()
    if given and all(map(str.isdecimal, given)):
        return None
    rows = sample[:_TITLE_ROWS]
    try:
        shapes = [shape_of(tuple(cells), settings) for cells in rows]
    except UserError as error:
        raise file.error(str(error)) from None
    for cells, shape in zip(rows, shapes, strict=True):
        if shape.columns or shape.fields.layout.name or (shape.is_example and len(cells) > 1):
            return cells
    for cells, below, shape in zip(rows, rows[1:], shapes, strict=False):  # Whole dialogues in one column?
        holds = any(is_transcript(cell) or isinstance(embedded(cell), list) for cell in below)
        if not sure and holds and (shape.places["lists"] or shape.fields.is_message) and len(cells) == len(below):
            return cells
    return None


def _without_header(
    sample: list[list[str]], delimiter: str, file: File, settings: ReadSettings
) -> tuple[list[str], ReadSettings]:
    """Names for the columns, and settings that choose among them: as flags do by number, or else the only two."""
    if not (sample := [cells for cells in sample if len(_filled(cells)) > 1]):
        raise file.unrecognised("has only one column. If it is not a table, give --format.")
    width = statistics.mode(map(len, sample))
    sample = [cells for cells in sample if len(cells) == width]
    names = [f"column {i + 1}" for i in range(width)]
    if flagged(settings):
        if match(tuple(names), settings):
            return names, settings
    elif len(used := sorted({i for cells in sample for i in _filled(cells)})) == 2:
        queries, first = {cells[used[0]] for cells in sample}, [sample[0][i].strip() for i in used]
        labels = all(map(str.isdecimal, queries)) or (len(queries) < 4 < len(sample) and max(map(len, queries)) < 12)
        labels = labels or all(map(role_named, queries))
        name = r"\w+_\w+" if delimiter == "\t" else r"\w+([ -]\w+)?"  # Unlike CSV, tabbed pairs seldom have a header.
        if not (labels or any(map(is_usual, first)) or all(re.fullmatch(name, cell) for cell in first)):
            return names, dataclasses.replace(settings, query_column=str(used[0] + 1), reply_column=str(used[1] + 1))
    raise file.unrecognised(unclear(sample[0], settings))


def _named(
    rows: _Rows, header: list[str], above: bool, delimiter: str, tally: Tally, oddities: Oddities
) -> Iterator[tuple[int, dict[str, str]]]:
    """The rows below the header, as records."""
    width = len(header)
    keys = [name if name not in header[:i] else f"{name} ({i + 1})" for i, name in enumerate(header)]
    for number, cells in rows:
        if not "".join(cells).strip():
            tally.dropped["empty rows"] += 1
        elif cells == header:
            tally.dropped.update([] if above else ["repeated headers"])
            above = False
        elif above:
            tally.dropped["rows above the header"] += 1
        elif len(cells) > width and "".join(cells[width:]).strip():
            oddities.add(
                UserError(f"line {number} has over {width} cells. Put text that holds {delimiter!r} in quotes.")
            )
        else:
            yield number, dict(zip(keys, cells + [""] * (width - len(cells)), strict=False))


def _parsed(file: File, delimiter: str) -> _Rows:
    number = 0
    try:
        for number, cells in _records(file.lines(), delimiter):
            yield number, cells
    except csv.Error as error:
        problem = TOO_LONG if "limit" in str(error) else "has a stray quote. Double any quote within quotes"
        raise file.error(f"the row after line {number} {problem}.") from None


def _records(lines: Iterable[str], delimiter: str, strict: bool = True) -> _Rows:
    if delimiter == "\t":
        return _tabbed(lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    return ((reader.line_num, cells) for cells in reader)


def _tabbed(lines: Iterable[str]) -> _Rows:
    """Spreadsheets quote cells and most programs do not, so quotes count only where they make a sound row."""
    [numbered] = itertools.tee(enumerate(lines, 1), 1)  # A tee can be copied, to look ahead.
    for number, line in numbered:
        cells, more = line.rstrip("\n").split("\t"), 0
        if any(cell.startswith('"') for cell in cells):
            following = (text for _, text in itertools.tee(numbered)[1])
            reader = csv.reader(itertools.chain([line], following), delimiter="\t", strict=True)
            try:
                if not _swallows_rows(quoted := next(reader)):
                    cells, more = quoted, reader.line_num - 1
            except csv.Error as error:
                if "limit" in str(error):
                    raise
        list(itertools.islice(numbered, more))
        yield number + more, cells


def _swallows_rows(cells: list[str]) -> bool:
    """Whether two stray quotes have made one cell of what would be whole rows without them."""
    tabs = [line.count("\t") for line in "\t".join(cells).split("\n") if line.strip()]
    return "\t" in "".join(cells) and len(set(tabs)) == 1 and (len(tabs) > 1 or len(cells) == 1)


def _sample(file: File, delimiter: str) -> list[list[str]]:
    records = _records(io.StringIO(file.head), delimiter, strict=False)
    return list(itertools.islice((cells for _, cells in records if _filled(cells)), _SAMPLE))


def _filled(cells: list[str]) -> list[int]:
    return [i for i, cell in enumerate(cells) if cell.strip()]
