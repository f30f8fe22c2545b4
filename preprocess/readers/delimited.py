"""Tables as text: CSV, TSV and their relatives."""

import csv
from collections.abc import Iterator
from functools import partial
from itertools import islice

from fairseq_plugins.core.errors import UserError

from .base import MAX_LINE, InputFile, ReadOptions, Source, language_in_name
from .tables import HEAD, header_languages, table_source

csv.field_size_limit(MAX_LINE)


def delimited_table(file: InputFile, options: ReadOptions, required: bool = True) -> Source | None:
    """Read `file` with the separator under which its header names the most languages."""
    head = list(islice(file.lines(options.encoding, newline=""), HEAD))

    def languages_found(separator: str) -> int:
        rows = (next(csv.reader([line], delimiter=separator), []) for line in head)
        return max((len(header_languages(row, file, options)) for row in rows), default=0)

    separators = ",;\t|" if file.suffix == ".csv" else "\t,;|"
    if not required and language_in_name(file.name, options):
        separators = "\t"  # as in Excel's ind-jav.txt. "Indonesia, Jawa" could be a line of text
    separator = max(separators, key=languages_found)
    if not required and languages_found(separator) < 2:
        return None
    quoted = separator in ",;" or _is_quoted(file, separator, options)
    return table_source(file, str(file), partial(_delimited_rows, file, separator, quoted, options), options)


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
