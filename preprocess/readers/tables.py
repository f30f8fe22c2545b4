"""Tables with a column per language: CSV, TSV and Excel workbooks."""

import csv
import re
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from fairseq_plugins.errors import UserError

from .base import MAX_LINE, InputFile, ReadOptions, Source, language_in_name

Rows = Callable[[], Iterator[tuple[int, list[str]]]]  # with their line numbers
MAX_WORKBOOK = 2 * 2**30  # bytes, unpacked
_HEAD = 50  # rows in which to look for the header
_IDENTIFIER = re.compile(r"\S*[\d/_]\S*|[\W\d]*")
csv.field_size_limit(MAX_LINE)


def delimited_table(file: InputFile, options: ReadOptions, required: bool = True) -> Source | None:
    """Read `file` with the separator under which its header names the most languages."""
    if not required and language_in_name(file.name, options):
        return None
    head = list(islice(file.lines(options.encoding, newline=""), _HEAD))

    def languages_found(separator: str) -> int:
        rows = (next(csv.reader([line], delimiter=separator), []) for line in head)
        return max((len(_header(row, file, options)) for row in rows), default=0)

    separator = max("\t,;|" if file.suffix != ".csv" else ",;\t|", key=languages_found)
    if not required and languages_found(separator) < 2:
        return None
    quoted = separator in ",;" or _is_quoted(file, separator, options)
    return _source(file, str(file), partial(_delimited_rows, file, separator, quoted, options), options)


def _delimited_rows(file: InputFile, separator: str, quoted: bool, options: ReadOptions) -> Iterator:
    lines = file.lines(options.encoding, newline="" if quoted else "\n")
    if not quoted:
        yield from enumerate((line.split(separator) for line in lines), 1)
        return
    reader, start = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=True), 1
    try:
        for row in reader:
            yield start, row
            start = reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"{file}:{start}: a quotation mark opens a cell and does not close it ({error}). "
            'Put the whole cell in quotes and double the quotes inside it: "He said ""yes""".'
        ) from None


def _is_quoted(file: InputFile, separator: str, options: ReadOptions) -> bool:
    """Spreadsheets quote tab-separated cells. In most corpora, though, a quotation mark is just text."""
    found = False
    try:
        for _, row in _delimited_rows(file, separator, True, options):
            joined = "".join(row)
            if separator in joined:  # an opening quote has swallowed its neighbours
                return False
            found = found or bool(joined)
    except UserError:
        return False
    return found and any('"' in line or "\r" in line.rstrip("\r\n") for line in file.lines(options.encoding))


def workbook_tables(file: InputFile, options: ReadOptions) -> list[Source]:
    import openpyxl

    def rows(sheet: str | None) -> Iterator:
        """A sheet's rows or, with no sheet, the sheets' names."""
        with file.open() as stream:
            if sum(member.file_size for member in zipfile.ZipFile(stream).infolist()) > MAX_WORKBOOK:
                raise UserError(f"{file} unpacks to more than {MAX_WORKBOOK >> 30} GB. Save it as CSV.")
            try:
                book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
                if sheet is None:
                    yield from (found.title for found in book.worksheets)
                    return
                book[sheet].reset_dimensions()  # some programs store a wrong size
                for number, row in enumerate(book[sheet].values, 1):
                    yield number, ["" if cell is None else str(cell).replace("_x000D_", " ") for cell in row]
            except (KeyError, ValueError, SyntaxError) as error:
                raise UserError(f"{file} cannot be read as an Excel workbook ({error}). Save it again.") from None

    sheets = list(rows(None))
    with_header = [
        name for name in sheets if any(len(_header(r, file, options)) > 1 for _, r in islice(rows(name), _HEAD))
    ]
    sources = [_source(file, f"{file} ({name})", partial(rows, name), options) for name in with_header or sheets[:1]]
    sources[0].notes += [
        f"{file}: skipped the sheet {name}" for name in sheets if with_header and name not in with_header
    ]
    return sources


def _header(row: list[str], file: InputFile, options: ReadOptions) -> dict[int, str]:
    found = {}
    for column, cell in enumerate(row):
        language = options.columns.get(cell.strip().lower()) or options.language(cell)
        if language == "*":
            if not (named := language_in_name(file.name, options)):
                raise UserError(f"{file}: --columns {cell}=* takes the language from the file's name, which has none.")
            language = named[0]
        if language:
            found[column] = language
    return found


def _source(file: InputFile, name: str, rows: Rows, options: ReadOptions) -> Source:
    head = [(number, row) for number, row in islice(rows(), 4 * _HEAD) if "".join(row).strip()]
    if not head:
        raise UserError(f"{name} is empty.")
    counts = [len(_header(row, file, options)) for _, row in head[:_HEAD]]
    place = next((place for place, count in enumerate(counts) if count > 1), counts.index(max(counts)))
    header_line, header = head[place]
    columns = {
        column: language
        for column, language in _header(header, file, options).items()
        if options.wants(language) and not _holds_identifiers(header[column], column, head[place + 1 :], options)
    }
    if not columns:
        raise UserError(
            f"{name}:{header_line}: no header names {' or '.join(options.languages) or 'a language'}. "
            f"Found: {', '.join(cell.strip()[:30] for cell in header[:20])}. Head each column with its language, "
            "or name the columns, as in --columns source=ind,target=jav."
        )
    languages = list(columns.values())
    if twice := [header[column].strip() for column, language in columns.items() if languages.count(language) > 1]:
        raise UserError(
            f"{name}:{header_line}: the columns {' and '.join(twice)} name one language. Rename or remove one."
        )
    width = len(header)

    def cells() -> Iterator[tuple[str, ...]]:
        for number, row in rows():
            if number <= header_line:
                continue
            if len(row) > width and file.suffix != ".xlsx" and "".join(row[width:]).strip():
                raise UserError(
                    f"{name}:{number}: found {len(row)} cells under {width} headers. "
                    "Put quotes around a cell that holds the separator."
                )
            if len(row) < width:
                row = row + [""] * (width - len(row))
            found = tuple(row[column] for column in columns)
            if found != repeated_header:
                yield found

    repeated_header = tuple(header[column] for column in columns)
    skipped = [cell.strip() for column, cell in enumerate(header) if column not in columns and cell.strip()]
    notes = [f"{name}: skipped the columns {', '.join(skipped)}"] if skipped else []
    if place:
        notes.append(f"{name}: skipped {place} rows above the header")
    return Source(name, languages, cells, notes=notes)


def _holds_identifiers(label: str, column: int, rows: list[tuple[int, list[str]]], options: ReadOptions) -> bool:
    """`id` and `No` are language codes too, so the cells decide."""
    if len(label.strip()) > 3 or label.strip().lower() in options.columns:
        return False
    cells = [row[column].strip() for _, row in rows if column < len(row) and row[column].strip()]
    if not cells:
        return label.strip().lower() in ("id", "no")
    return sum(bool(_IDENTIFIER.fullmatch(cell)) and cell.isascii() for cell in cells) > 0.8 * len(cells)
