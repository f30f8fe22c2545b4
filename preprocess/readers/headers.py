"""Finding a table's headers: the first, below any title, and those that start later blocks of rows.

Many short words are also the code or the name of a language, so a row of a word list can look like a header.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

from rapidfuzz import fuzz

from .base import ReadOptions
from .cells import HEAD, SAMPLE, Table, are_sentences, is_blank, is_identifier, is_sentence, text_at
from .labels import header_language, is_common_heading, is_name, is_well_known

_TITLE_ROWS = 5  # the most that lie between the start of a title and the header
_LABEL_LENGTH, _LABEL_SPACES = 40, 3  # a longer cell is text, and costs no look-up
_SAME_NAME = 70  # per cent alike, as "Indonesia" is to its translation "Indonésia"


@dataclass
class Header:
    line: int  # 0 if the table has no header
    cells: list[str]
    languages: dict[int, str]  # by column, as far as the labels tell
    rows: int = 0  # below it, up to the next header

    @property
    def key(self) -> tuple[str, ...]:
        """The same for a header that is repeated on every page."""
        return tuple(self.languages.get(column) or cell.strip().lower() for column, cell in enumerate(self.cells))


@dataclass
class Block:
    """The rows under one header, wherever it recurs."""

    header: Header
    samples: dict[int, list[str]] = field(default_factory=lambda: defaultdict(list))  # filled cells, by column

    def add(self, cells: list[str]) -> None:
        for column, cell in enumerate(cells):
            if cell and len(self.samples[column]) < SAMPLE and (text := text_at(cells, column)):
                self.samples[column].append(text)


@dataclass
class Outline:
    blocks: list[Block]
    starts: dict[int, Block | None]  # by the line of each header. The rows of a title belong to no block
    title_rows: int


def row_languages(cells: list[str], table: Table, options: ReadOptions) -> dict[int, str]:
    labels = ((column, cell) for column, cell in enumerate(cells) if cell)
    return {column: found for column, cell in labels if (found := header_language(cell, table.file, options))}


def first_header(table: Table, options: ReadOptions) -> Header | None:
    """The first row that names two languages, or else the fullest near the top that names one."""
    rows = table.head[: 1 if table.has_field_names else HEAD]
    headers = [Header(line, cells, row_languages(cells, table, options)) for line, cells in rows]
    if table.has_field_names:
        return headers[0] if headers else None
    headers = [h for place, h in enumerate(headers) if h.languages and _is_plain_header(h, place, table, options)]
    for header in headers:
        if len(header.languages) > 1:
            return header
    return max(headers, key=lambda header: sum(map(bool, header.cells)), default=None)


def _is_plain_header(header: Header, place: int, table: Table, options: ReadOptions) -> bool:
    labels = {header.cells[column]: language for column, language in header.languages.items()}
    expected = [options.chosen(label) or options.lists(language) for label, language in labels.items()]
    named = [is_name(label) and is_well_known(language) for label, language in labels.items()]
    is_certain = [bool(first or second) for first, second in zip(expected, named, strict=True)]
    columns = list(header.languages)
    text_above = sum(_is_text_row(cells, columns) for _, cells in table.head[:place])
    if len(labels) > 1 and len(set(labels.values())) > 1 and all(is_certain):
        return True
    if text_above > (_TITLE_ROWS if len(columns) > 1 else 1):
        return False
    if any(are_sentences(table.column_below(place, column)) for column in columns):
        return True
    if text_above or options.numbered:
        others = [cell for column, cell in enumerate(header.cells) if column not in columns and cell.strip()]
        return any(is_certain) and (len(columns) > 1 or not text_above or all(map(is_common_heading, others)))
    return any(is_certain) or any(map(is_well_known, labels.values()))


def _is_text_row(cells: list[str], columns: list[int]) -> bool:
    """As opposed to a row of a title, such as `Date: | 2024-05-01`."""
    texts = [text_at(cells, column) for column in columns]
    return all(text and not text.endswith(":") and not is_identifier(text) for text in texts)


def missing_header(table: Table) -> Header:
    """For a table whose columns are given by number. Headings such as `kata, arti` are still no text."""
    for line, cells in table.head[:_TITLE_ROWS]:
        filled = [cell for cell in cells if cell.strip()]
        if len(filled) > 1 and all(map(is_common_heading, filled)) and len({*map(str.lower, filled)}) > 1:
            return Header(line, cells, {})
        if len(filled) > 1:
            break
    widths = sorted(len(cells) for _, cells in table.head)
    return Header(0, [""] * widths[len(widths) // 2], {})


def outline(table: Table, first: Header, options: ReadOptions) -> Outline:
    """Read the whole table, to find its later headers and to sample each column."""
    headers, blocks = [first], {first.key: Block(first)}
    header, block = first, blocks[first.key]
    previous: list[str] = []  # the last row of text
    after_gap = False
    for line, cells in table.rows():
        if line <= first.line:
            continue
        if is_blank(cells):
            after_gap = True
            continue
        candidate = None if table.has_field_names or not first.line else _as_header(line, cells, table, options)
        if candidate and _is_later_header(candidate, header, previous, after_gap, options):
            header, block = candidate, blocks.setdefault(candidate.key, Block(candidate))
            headers.append(header)
        else:
            header.rows += 1
            block.add(cells)
            previous = cells
        after_gap = False
    titles = {header.line: header for header, following in pairwise(headers) if _is_title(header, following)}
    used = [header for header in headers if header.rows and header.line not in titles] or headers[-1:]
    starts: dict[int, Block | None] = {header.line: None for header in headers}
    starts |= {header.line: blocks[header.key] for header in used}
    title_rows = sum(line < first.line for line, _ in table.head) + sum(1 + title.rows for title in titles.values())
    return Outline([blocks[key] for key in dict.fromkeys(header.key for header in used)], starts, title_rows)


def _as_header(line: int, cells: list[str], table: Table, options: ReadOptions) -> Header | None:
    for cell in cells:
        if len(cell) > _LABEL_LENGTH or cell.count(" ") > _LABEL_SPACES:
            return None
    languages = row_languages(cells, table, options)
    return Header(line, cells, languages) if languages else None


def _is_later_header(header: Header, above: Header, previous: list[str], after_gap: bool, options: ReadOptions) -> bool:
    if header.key == above.key:
        return True
    languages, earlier = list(header.languages.values()), set(above.languages.values())
    among_sentences = any(map(is_sentence, previous))
    if len(set(languages)) == 1:  # most often a language's name, beside its translation
        return len(languages) == 1 and (after_gap or among_sentences) and _names_an_unknown_language(header, above)
    if len(set(languages)) < len(languages) and above.rows and not (after_gap or among_sentences):
        return False
    if header.languages.items() & above.languages.items() or set(languages) <= earlier:
        return True
    if not all(is_well_known(language) or options.lists(language) for language in languages):
        return False
    are_names = [is_name(header.cells[column]) for column in header.languages]
    return all(are_names) or (among_sentences and not any(are_names))


def _names_an_unknown_language(header: Header, above: Header) -> bool:
    """As `Indonesian | Batak` does below `Indonesian | Javanese`."""
    (column,) = header.languages
    label = text_at(header.cells, column)
    others = [text for other in above.languages if other != column and (text := text_at(header.cells, other))]
    is_translation = any(fuzz.partial_ratio(label.lower(), other.lower()) > _SAME_NAME for other in others)
    return label == text_at(above.cells, column) and bool(others) and not is_translation


def _is_title(header: Header, following: Header) -> bool:
    """As `Language pair: | Indonesian | Javanese` is above `Indonesian | Javanese`."""
    if not header.rows or header.rows > _TITLE_ROWS:
        return not header.rows
    others = {column: cell.strip() for column, cell in enumerate(header.cells) if column not in header.languages}
    captions = [column for column, cell in others.items() if cell and not is_common_heading(cell)]
    return any(others[column].endswith(":") or column in following.languages for column in captions)
