"""Excel's and LibreOffice's workbooks. What is hidden in one is skipped, and reported."""

import zipfile
from collections.abc import Iterable, Iterator
from typing import IO, Any, NamedTuple

from fairseq_plugins.core.errors import UserError

from .base import InputFile, ReadOptions
from .cells import Row, Table, count, is_blank
from .hidden import Hidden, hidden_in_ods, hidden_in_xls, hidden_in_xlsx
from .tables import is_corpus

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
MAX_WORKBOOK = 2 * 2**30  # bytes, unpacked
MAX_CELLS = 50_000_000  # in a sheet, with the empty ones to the left of a filled one


class Sheet(NamedTuple):
    name: str
    is_visible: bool
    values: Iterable[Iterable[Any]]
    hidden: Hidden


def workbook_tables(file: InputFile, options: ReadOptions) -> list[Table]:
    """The sheets that have two languages, or else the first that has anything."""
    tables, notes = [], []
    with file.open() as stream:
        try:
            for sheet in _sheets(file, stream):
                if sheet.is_visible:
                    tables.append(_table(file, sheet))
                else:
                    notes.append(f"{file}: skipped the hidden sheet {sheet.name}")
        except (KeyError, ValueError, TypeError, SyntaxError, OSError, zipfile.BadZipFile):
            raise UserError(
                f"{file} is damaged, has a password or XML entities, or is not a workbook. "
                "Open it, and save it again as .xlsx."
            ) from None
    filled = [table for table in tables if table.head]
    chosen = [table for table in filled if is_corpus(table, options)] or filled[:1] or tables[:1]
    if not chosen:
        raise UserError(f"{file} has no visible sheet.")
    skipped = [table for table in filled if all(table is not other for other in chosen)]
    notes += [f"{file}: skipped the sheet {table.name.removeprefix(f'{file} (')[:-1]}" for table in skipped]
    chosen[0].notes += notes
    return chosen


def _sheets(file: InputFile, stream: IO[bytes]) -> Iterator[Sheet]:
    archive = zipfile.ZipFile(stream) if zipfile.is_zipfile(stream) else None
    if archive and sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK:
        raise UserError(f"{file} unpacks to more than {MAX_WORKBOOK >> 30} GB. Save it as CSV.")
    if archive and "content.xml" not in archive.namelist():
        return _xlsx_sheets(stream, archive)
    stream.seek(0)
    hidden = hidden_in_ods(archive.open("content.xml")) if archive else hidden_in_xls(stream.read())
    stream.seek(0)
    return _other_sheets(stream, hidden)


def _xlsx_sheets(stream: IO[bytes], archive: zipfile.ZipFile) -> Iterator[Sheet]:
    import openpyxl

    for sheet in openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets:
        sheet.reset_dimensions()  # some programs store a wrong size
        hidden = hidden_in_xlsx(archive.open(sheet._worksheet_path))
        yield Sheet(sheet.title, sheet.sheet_state == "visible", sheet.values, hidden)


def _other_sheets(stream: IO[bytes], hidden: list[Hidden]) -> Iterator[Sheet]:
    """For the formats that openpyxl lacks."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(stream)
        worksheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        for sheet, its_hidden in zip(worksheets, hidden, strict=True):
            values = book.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False)
            yield Sheet(sheet.name, sheet.visible == SheetVisibleEnum.Visible, values, its_hidden)
    except CalamineError as error:
        raise ValueError(error) from None


def _table(file: InputFile, sheet: Sheet) -> Table:
    """Held in memory, as the libraries hold a workbook's text anyway, since parsing it is slow."""
    name = f"{file} ({sheet.name})"
    rows: list[Row] = []
    hidden_rows, size = 0, 0
    hidden_columns: dict[int, str] = {}  # with the first text in each
    for number, values in enumerate(sheet.values, 1):
        cells = list(map(_text, values))
        if (size := size + len(cells)) > MAX_CELLS:
            raise UserError(
                f"{name} has over {MAX_CELLS:,} cells. Delete the columns far to the right, or save it as CSV."
            )
        if is_blank(cells):
            if rows and rows[-1][1]:  # one blank row stands for many
                rows.append((number, []))
        elif number in sheet.hidden.rows:
            hidden_rows += 1
        else:
            for column, cell in enumerate(cells):
                if cell and column + 1 in sheet.hidden.columns:
                    hidden_columns.setdefault(column, cell.strip()[:30])
                    cells[column] = ""
            rows.append((number, cells))
    notes = [f"{name}: skipped {count(hidden_rows, 'hidden row')}"] if hidden_rows else []
    if hidden_columns:
        notes.append(f"{name}: skipped the hidden columns {', '.join(hidden_columns.values())}")
    return Table(file, name, lambda: iter(rows), notes=notes)


def _text(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return f"{cell:.15g}"  # as spreadsheets show it
    return "" if cell is None else str(cell).replace("_x000D_", " ")
