"""The spreadsheets that a person fills in. They are corpus tables, so `learn` reads them back like any other."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from openpyxl import Workbook
from openpyxl.cell.rich_text import CellRichText
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.utils import get_column_letter

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.files import new_file
from fairseq_plugins.core.languages import language_name
from preprocess.readers.base import ReadOptions
from preprocess.readers.sources import all_sources

MAX_CELL = 32_767  # characters, in Excel
_DRAFT_HEADER = "Draft"
_TEXT_FORMAT = "@"  # so that what is typed there is never taken for a formula, a number or a date
_TO_FILL_IN = PatternFill("solid", fgColor="FFF9E5")
_RULE = Border(bottom=Side("thin", color="D0D7DE"))
FONT, FONT_SIZE = "Calibri", 11  # a new workbook's
# Not every program fits a row to its text. Heights are in points.
_LINE_HEIGHT, _TALLEST_ROW = 15, 409
_USED_WIDTH = 0.85  # of a column, since lines break between words
Cell: TypeAlias = str | int | CellRichText


def check_replaceable(path: Path, languages: Sequence[str]) -> None:
    """Only a sheet of ours that nobody has filled in may be replaced."""
    if path.suffix.lower() != ".xlsx":
        raise UserError(f"{path} must be named like {path.stem}.xlsx: the sheet is an Excel workbook.")
    if not path.exists():
        return
    try:
        sheets = all_sources([path], ReadOptions(tuple(languages)))
        is_blank = all(sheet.is_review and not any(all(row) for row in sheet.rows()) for sheet in sheets)
    except UserError:
        is_blank = False
    if not is_blank:
        raise UserError(f"{path} exists, and may hold someone's work. Choose another name, or delete it.")


def write_sheet(
    path: Path, direction: Direction, rows: Iterable[Sequence[Cell]], more_headers: Sequence[str], widths: Sequence[int]
) -> None:
    """Each row has a source, its draft, and a cell for each of `more_headers`. The empty column goes third."""
    book = Workbook()
    sheet: Any = book.active
    sheet.title, sheet.freeze_panes = str(direction)[:31], "A2"
    sheet.append([language_name(direction.source), _DRAFT_HEADER, language_name(direction.target), *more_headers])
    for source, draft, *more in rows:
        sheet.append([source, draft, None, *more])
    for column, width in enumerate(widths, 1):
        sheet.column_dimensions[get_column_letter(column)].width = width
    _style(sheet, widths)
    with new_file(path) as draft_path:
        book.save(draft_path)


def _style(sheet: Any, widths: Sequence[int]) -> None:
    wrapped = Alignment(wrap_text=True, vertical="top")
    for row in sheet.iter_rows(min_row=2):
        row[2].fill = _TO_FILL_IN
        lines = max(1 + len(str(cell.value)) / (_USED_WIDTH * width) for cell, width in zip(row, widths, strict=True))
        sheet.row_dimensions[row[0].row].height = min(_LINE_HEIGHT * int(lines), _TALLEST_ROW)
        for cell in row:
            cell.alignment, cell.border = wrapped, _RULE
            if not isinstance(cell.value, int):
                cell.number_format = _TEXT_FORMAT
            if cell.data_type in (
                "f",
                "e",
            ):  # openpyxl takes text that starts with = for a formula, and #N/A for an error
                cell.data_type = "s"
    for cell in sheet[1]:
        cell.font = Font(FONT, FONT_SIZE, bold=True)
    sheet.page_setup.orientation, sheet.page_setup.fitToHeight = "landscape", 0
    sheet.sheet_properties.pageSetUpPr.fitToPage = True
