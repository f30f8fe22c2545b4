"""A table's rows, whatever file they come from, and what kind of thing a column's cells are."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from statistics import median

from fairseq_plugins.core.errors import UserError

from .base import InputFile

Row = tuple[int, list[str]]  # its line number, and its cells
HEAD = 50  # rows in which to look for the first header
SAMPLE = 200  # cells that show what a column holds
_IDENTIFIER = re.compile(r"\S*[\d/_]\S*|[\W\d]*")
# What a spreadsheet leaves of a failed formula, and what people type for a missing translation.
NO_TEXT = frozenset("#N/A #NAME? #REF! #VALUE! #DIV/0! #NUM! #NULL! #ERROR! - -- --- – — ? ?? ??? N/A n/a".split())
_SENTENCE_BYTES = 30  # ten letters of a script without spaces


@dataclass
class Table:
    file: InputFile
    name: str
    rows: Callable[[], Iterator[Row]]
    is_delimited: bool = False  # so that a stray separator would move cells into the wrong columns
    has_field_names: bool = False  # so that the first row is the header, and no other is
    notes: list[str] = field(default_factory=list)

    @cached_property
    def head(self) -> list[Row]:
        """The first rows that are not blank."""
        return list(islice((row for row in self.rows() if not is_blank(row[1])), HEAD + SAMPLE))

    def column_below(self, place: int, column: int) -> list[str]:
        """The filled cells under the row at `place` in the head."""
        return [text for _, row in self.head[place + 1 :] if (text := text_at(row, column))]

    def check_width(self, row: Row, width: int) -> None:
        number, cells = row
        if len(cells) > width and self.is_delimited and not is_blank(cells[width:]):
            raise UserError(
                f"{self.name}:{number}: found {len(cells)} cells in a table of {width} columns. "
                "Put quotes around a cell that holds the separator."
            )


def is_blank(cells: Sequence[str]) -> bool:
    return not "".join(cells).strip()


def text_at(cells: Sequence[str], column: int) -> str:
    text = cells[column].strip() if column < len(cells) else ""
    return "" if text in NO_TEXT else text


def is_identifier(cell: str) -> bool:
    """A number, a date or a key such as `train-12`."""
    return cell.isascii() and bool(_IDENTIFIER.fullmatch(cell))


def is_sentence(cell: str) -> bool:
    return cell.count(" ") > 1 or (not cell.isascii() and len(cell.encode()) >= _SENTENCE_BYTES)


def are_identifiers(cells: Sequence[str]) -> bool:
    return sum(map(is_identifier, cells)) > 0.8 * len(cells)


def are_sentences(cells: Sequence[str]) -> bool:
    return sum(map(is_sentence, cells)) > 0.5 * len(cells)


def usual_size(cells: Sequence[str]) -> float:
    """In bytes, which differ less between scripts than letters do."""
    return median(len(cell.encode()) for cell in cells) if cells else 0


def count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'' if number == 1 else 's'}"
