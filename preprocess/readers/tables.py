"""Finding a table's header, and the column of each language."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

from fairseq_plugins.core.errors import UserError

from .base import InputFile, ReadOptions, Source, language_in_name

Rows = Callable[[], Iterator[tuple[int, list[str]]]]  # with their line numbers
HEAD = 50  # rows in which to look for the header
_FULL_ROWS_IN_A_TITLE = 5
_IDENTIFIER = re.compile(r"\S*[\d/_]\S*|[\W\d]*")
# What a spreadsheet leaves of a failed formula, and what people type for a missing translation.
_NO_TEXT = frozenset("#N/A #NAME? #REF! #VALUE! #DIV/0! #NUM! #NULL! #ERROR! - -- --- – — ? ?? ??? N/A n/a".split())


def header_languages(row: list[str], file: InputFile, options: ReadOptions) -> dict[int, str]:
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


def table_source(file: InputFile, name: str, rows: Rows, options: ReadOptions, is_text: bool = True) -> Source:
    head = [(number, row) for number, row in islice(rows(), 4 * HEAD) if "".join(row).strip()]
    if not head:
        raise UserError(f"{name} is empty.")
    counts = [len(header_languages(row, file, options)) for _, row in head[:HEAD]]
    place = next((place for place, count in enumerate(counts) if count > 1), counts.index(max(counts)))
    header_line, header = head[place]
    columns = {
        column: language
        for column, language in header_languages(header, file, options).items()
        if options.wants(language) and not _holds_identifiers(header[column], column, head[place + 1 :], options)
    }
    full_above = sum(all(_cell(row, column) for column in columns) for _, row in head[:place])
    # Short words are often language codes too, so a word list can have a row that looks like a header.
    is_data = full_above > _FULL_ROWS_IN_A_TITLE and all(len(header[column].strip()) < 4 for column in columns)
    if is_data and not options.languages and not options.columns:
        (header_line, header), columns = head[0], {}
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
    # Such as that of a language that is still to be translated.
    blank = [column for column in columns if not _has_text(column, chain(head[place + 1 :], rows()), header_line)]
    if len(columns) - len(blank) > 1:
        columns = {column: language for column, language in columns.items() if column not in blank}

    def cells() -> Iterator[tuple[str, ...]]:
        for number, row in rows():
            if number <= header_line:
                continue
            if len(row) > width and is_text and "".join(row[width:]).strip():
                raise UserError(
                    f"{name}:{number}: found {len(row)} cells under {width} headers. "
                    "Put quotes around a cell that holds the separator."
                )
            if len(row) < width:
                row = row + [""] * (width - len(row))
            found = tuple(row[column] for column in columns)
            if found != repeated_header:
                yield found if _NO_TEXT.isdisjoint(map(str.strip, found)) else tuple(map(_text, found))

    repeated_header = tuple(header[column] for column in columns)
    filled = sorted({column for _, row in head[place:] for column in range(len(row)) if _cell(row, column)})
    skipped = [_cell(header, column) or f"number {column + 1}" for column in filled if column not in columns]
    notes = [f"{name}: skipped the columns {', '.join(skipped)}"] if skipped else []
    unused = {_cell(row, column) for _, row in head[place + 1 :] for column in filled if column not in columns}
    if not options.languages and 2 * sum(cell.count(" ") > 1 for cell in unused) > len(head) - place:  # sentences
        notes[0] += ". To use one as a language, list its header in --languages"
    if place:
        notes.append(f"{name}: skipped {place} row{'s' * (place > 1)} above the header")
    return Source(name, list(columns.values()), cells, notes=notes)


def _text(cell: str) -> str:
    return "" if cell.strip() in _NO_TEXT else cell


def _cell(row: list[str], column: int) -> str:
    return row[column].strip() if column < len(row) else ""


def _has_text(column: int, rows: Iterable[tuple[int, list[str]]], header_line: int) -> bool:
    return any(_text(_cell(row, column)) for number, row in rows if number > header_line)


def _holds_identifiers(label: str, column: int, rows: list[tuple[int, list[str]]], options: ReadOptions) -> bool:
    """`id` and `No` are language codes too, so the cells decide."""
    if len(label.strip()) > 3 or label.strip().lower() in options.columns:
        return False
    cells = [cell for _, row in rows if (cell := _cell(row, column))]
    if not cells:
        return label.strip().lower() in ("id", "no")
    return sum(bool(_IDENTIFIER.fullmatch(cell)) and cell.isascii() for cell in cells) > 0.8 * len(cells)
