"""CSV and TSV files, as people and spreadsheets save them."""

import csv
import io
import itertools
import re
import statistics
from collections.abc import Iterable, Iterator

from tf_dialog.data.files import MAX_RECORD, TOO_LONG, File
from tf_dialog.data.readers.columns import Columns, flagged, is_usual, match, unclear
from tf_dialog.data.readers.message import Conversations
from tf_dialog.data.readers.rows import Row, read_rows
from tf_dialog.data.settings import ReadSettings
from tf_dialog.data.tally import Tally
from tf_dialog.errors import UserError

csv.field_size_limit(MAX_RECORD)
_DELIMITERS = "\t,;|"
_TITLE_ROWS = 20  # the most rows above the header


def read_table(file: File, settings: ReadSettings, tally: Tally) -> Conversations:
    header = find_header(file, settings)
    delimiter, columns = header or _without_header(file, settings)
    return read_rows(_rows(file, delimiter, columns, bool(header), tally), columns, file, settings, tally)


def find_header(file: File, settings: ReadSettings) -> tuple[str, Columns] | None:
    """The delimiter and the columns, if one of the first rows names them."""
    given = flagged(settings).values()
    if given and all(map(str.isdecimal, given)):
        return None
    for delimiter in _DELIMITERS:
        for cells in _sample(file, delimiter)[:_TITLE_ROWS]:
            try:
                if columns := match(tuple(cells), settings):
                    return delimiter, columns
            except UserError as error:
                raise file.error(str(error)) from None
    return None


def _without_header(file: File, settings: ReadSettings) -> tuple[str, Columns]:
    """The columns that flags give by number, or else the only two."""
    samples = {d: [cells for cells in _sample(file, d) if len(_filled(cells)) > 1] for d in _DELIMITERS}
    delimiter = max(samples, key=lambda d: max(map([len(cells) for cells in samples[d]].count, range(2, 100))))
    if not (sample := samples[delimiter]):
        raise file.error("has only one column. If it is not a table, give --format.")
    width = statistics.mode(map(len, sample))
    sample = [cells for cells in sample if len(cells) == width]
    names = tuple(f"column {i + 1}" for i in range(width))
    if flagged(settings):
        if columns := match(names, settings):
            return delimiter, columns
    elif len(used := sorted({i for cells in sample for i in _filled(cells)})) == 2:
        queries, first = {cells[used[0]] for cells in sample}, [sample[0][i].strip() for i in used]
        labels = all(map(str.isdecimal, queries)) or (len(queries) < 4 < len(sample) and max(map(len, queries)) < 12)
        name = r"\w+_\w+" if delimiter == "\t" else r"\w+([ -]\w+)?"  # Unlike CSV, tabbed pairs seldom have a header.
        if not (labels or any(map(is_usual, first)) or all(re.fullmatch(name, cell) for cell in first)):
            return delimiter, Columns("pair", names, {"query": used[0], "reply": used[1]})
    raise file.error(unclear(sample[0], settings))


def _rows(file: File, delimiter: str, columns: Columns, headed: bool, tally: Tally) -> Iterator[Row]:
    width, header, above = len(columns.header), list(columns.header), headed
    number = 0
    try:
        for number, cells in _records(file.lines(), delimiter):
            if not "".join(cells).strip():
                tally.dropped["empty rows"] += 1
            elif cells == header:
                tally.dropped.update([] if above else ["repeated headers"])
                above = False
            elif above:
                tally.dropped["rows above the header"] += 1
            elif "".join(cells[width:]).strip():
                raise file.error(f"line {number} has over {width} cells. Put text that holds {delimiter!r} in quotes.")
            else:
                cells += [""] * (width - len(cells))
                yield Row(f"line {number}", {role: cells[place] for role, place in columns.places.items()})
    except csv.Error as error:
        problem = TOO_LONG if "limit" in str(error) else "has a stray quote. Double any quote within quotes"
        raise file.error(f"the row after line {number} {problem}.") from None


def _records(lines: Iterable[str], delimiter: str, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
    """Each row's last line number and its cells."""
    if delimiter == "\t":
        return _tabbed(lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    return ((reader.line_num, cells) for cells in reader)


def _tabbed(lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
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
    return list(itertools.islice((cells for _, cells in records if _filled(cells)), 200))


def _filled(cells: list[str]) -> list[int]:
    return [i for i, cell in enumerate(cells) if cell.strip()]
