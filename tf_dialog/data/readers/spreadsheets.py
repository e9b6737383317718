"""Excel and OpenDocument workbooks. Each sheet is a table."""

import dataclasses
import itertools
from collections.abc import Iterator
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from tf_dialog.data.files import File, Unrecognised
from tf_dialog.data.readers.message import Conversations
from tf_dialog.data.readers.tables import read_cells
from tf_dialog.data.settings import ReadSettings
from tf_dialog.data.tally import Tally


def read_workbook(file: File, settings: ReadSettings, tally: Tally) -> Conversations:
    """Sheets that are hidden, or hold no dialogues, are skipped."""
    refusals, read = [], False
    try:
        with file.binary() as stream, CalamineWorkbook.from_filelike(stream) as workbook:
            for sheet in workbook.sheets_metadata:
                own = dataclasses.replace(file, path=file.path / sheet.name)
                if sheet.visible != SheetVisibleEnum.Visible or sheet.typ != SheetTypeEnum.WorkSheet:
                    tally.skipped[str(own.path)] = "hidden, or not a table"
                elif (cells := workbook.get_sheet_by_name(sheet.name)).height:
                    try:
                        yield from read_cells(_rows(cells.iter_rows()), own, settings, tally, alone=not read)
                        read = True
                    except Unrecognised as refusal:
                        refusals.append(refusal)
                        tally.skipped[str(own.path)] = "not dialogues"
    except CalamineError as error:
        raise file.error(f"cannot be read as a workbook: {error}.") from None
    if refusals and not read:
        raise refusals[0]


def _rows(rows: Iterator[list[Any]]) -> Iterator[tuple[int, list[str]]]:
    return zip(itertools.count(1), (list(map(_text, row)) for row in rows))


def _text(cell: Any) -> str:
    return str(int(cell) if type(cell) is float and cell.is_integer() else cell)
