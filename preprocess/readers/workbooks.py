"""Excel's and LibreOffice's workbooks."""

import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import IO, Any

from fairseq_plugins.core.errors import UserError

from .base import InputFile, ReadOptions, Source
from .tables import HEAD, header_languages, table_source

Sheets = dict[str, Iterable[Iterable[Any]]]  # each sheet's rows of cells, read when asked for
MAX_WORKBOOK = 2 * 2**30  # bytes, unpacked


def _streamed(stream: IO[bytes]) -> Sheets:
    import openpyxl

    book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs store a wrong size
    return {sheet.title: sheet.values for sheet in book.worksheets}


def _loaded_whole(stream: IO[bytes]) -> Sheets:
    """For the formats that openpyxl lacks."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(stream)
        return {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in book.sheet_names}
    except CalamineError as error:
        raise ValueError(error) from None


WORKBOOKS = {".xlsx": _streamed, ".xlsm": _streamed, ".xls": _loaded_whole, ".ods": _loaded_whole}


@contextmanager
def _sheets(file: InputFile) -> Iterator[Sheets]:
    with file.open() as stream:
        try:
            if (
                zipfile.is_zipfile(stream)
                and sum(m.file_size for m in zipfile.ZipFile(stream).infolist()) > MAX_WORKBOOK
            ):
                raise UserError(f"{file} unpacks to more than {MAX_WORKBOOK >> 30} GB. Save it as CSV.")
            stream.seek(0)
            yield WORKBOOKS[file.suffix](stream)
        except (KeyError, ValueError, SyntaxError, OSError, zipfile.BadZipFile):
            raise UserError(
                f"{file} is damaged, has a password or XML entities, or is not a workbook. "
                "Open it, and save it again as .xlsx."
            ) from None


def _text(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return f"{cell:.15g}"  # as spreadsheets show it
    return "" if cell is None else str(cell).replace("_x000D_", " ")


def _rows(file: InputFile, sheet: str) -> Iterator[tuple[int, list[str]]]:
    with _sheets(file) as sheets:
        for number, row in enumerate(sheets[sheet], 1):
            yield number, list(map(_text, row))


def workbook_tables(file: InputFile, options: ReadOptions) -> list[Source]:
    def has_header(rows: Iterable[Iterable[Any]]) -> bool:
        return any(len(header_languages(list(map(_text, row)), file, options)) > 1 for row in islice(rows, HEAD))

    with _sheets(file) as sheets:
        chosen = [name for name, rows in sheets.items() if has_header(rows)] or list(sheets)[:1]
    if not chosen:
        raise UserError(f"{file} is empty.")
    sources = [table_source(file, f"{file} ({name})", partial(_rows, file, name), options, False) for name in chosen]
    sources[0].notes += [f"{file}: skipped the sheet {name}" for name in sheets if name not in chosen]
    return sources
