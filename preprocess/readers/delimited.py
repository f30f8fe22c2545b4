"""Tables as text: CSV, TSV and their relatives."""

import csv
from collections.abc import Iterator
from functools import partial
from itertools import islice

from fairseq_plugins.core.errors import UserError

from .base import MAX_LINE, InputFile, ReadOptions
from .cells import HEAD, SAMPLE, Row, Table
from .headers import first_header
from .labels import language_in_name
from .tables import is_corpus

DELIMITED = (".csv", ".tsv")
_WORD_LIST_SEPARATORS = "= "  # tried only where --columns has numbers

csv.field_size_limit(MAX_LINE)


def delimited_table(file: InputFile, options: ReadOptions) -> Table | None:
    """Read `file` with the separator that suits it best. None if it is plain text, which a .csv or .tsv never is."""
    lines = list(islice(file.lines(options.encoding, newline=""), HEAD + SAMPLE))
    trials = {separator: _trial(file, lines, separator) for separator in _separators(file, options)}
    separator = max(trials, key=lambda separator: _fit(trials[separator], separator, options))
    if file.suffix not in DELIMITED and not is_corpus(trials[separator], options):
        return None
    quoted = separator in ",;" or _is_quoted(file, separator, options)
    return Table(file, str(file), partial(_rows, file, separator, quoted, options), is_delimited=True)


def _separators(file: InputFile, options: ReadOptions) -> str:
    """The likeliest first."""
    if file.suffix == ".csv":
        return ",;\t|"
    named = language_in_name(file.name, options) if file.suffix not in (".tsv", ".dic") else None
    if named and not (options.numbered and language_in_name(named[1], options)):
        return "\t"  # as in Excel's ind-jav.txt. "Indonesia, Jawa" could be a line of text
    return "\t,;|" + (_WORD_LIST_SEPARATORS if len(options.numbered) > 1 else "")


def _trial(file: InputFile, lines: list[str], separator: str) -> Table:
    """The file's first lines, each split by itself, so that a stray quotation mark spoils only one."""
    rows = [next(csv.reader([line], delimiter=separator, skipinitialspace=True), []) for line in lines]
    return Table(file, str(file), lambda: enumerate(rows, 1))


def _fit(trial: Table, separator: str, options: ReadOptions) -> tuple[int, float]:
    """The languages in the header, and then the share of rows that have the usual number of cells."""
    header = first_header(trial, options) if separator != " " else None
    widths = [len(cells) for _, cells in trial.head]
    usual = max(set(widths), key=widths.count, default=1)
    regularity = widths.count(usual) / len(widths) if usual > 1 else 0
    if separator == " ":  # most lines have spaces, so it is the last resort
        regularity = min(regularity, 0.5)
    return (len(header.languages) if header and len(header.languages) > 1 else 0), round(regularity, 1)


def _rows(file: InputFile, separator: str, quoted: bool, options: ReadOptions) -> Iterator[Row]:
    lines = file.lines(options.encoding, newline="" if quoted else "\n")
    if not quoted:
        yield from enumerate((line.split(None if separator == " " else separator) for line in lines), 1)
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
    if not any('"' in line or "\r" in line.rstrip("\r\n") for line in file.lines(options.encoding)):
        return False
    try:
        # A separator within a cell means that an opening quote has swallowed its neighbours.
        return not any(separator in "".join(cells) for _, cells in _rows(file, separator, True, options))
    except UserError:
        return False
