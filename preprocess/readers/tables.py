"""From a table to its sources: one for each block of rows under a header."""

from collections.abc import Iterator
from functools import partial

from fairseq_plugins.core.errors import UserError

from .base import ReadOptions, Source
from .cells import Table, are_identifiers, count, is_blank, text_at
from .columns import Columns, Review, accepts_the_draft, choose_columns
from .headers import Block, Header, Outline, first_header, missing_header, outline
from .long_tables import find_long_layout, long_table_sources


def is_corpus(table: Table, options: ReadOptions) -> bool:
    """Whether a sheet or a file plainly has two languages, as opposed to notes or an index."""
    header = first_header(table, options)
    if (header and len(header.languages) > 1) or find_long_layout(table, options):
        return True
    columns = [table.column_below(-1, column) for column in options.numbered]
    is_filled = all(2 * len(cells) > len(table.head) and not are_identifiers(cells) for cells in columns)
    return len(columns) > 1 and is_filled


def table_sources(table: Table, options: ReadOptions) -> list[Source]:
    if not table.head:
        raise UserError(" ".join([f"{table.name} is empty.", *(f"({note}.)" for note in table.notes)]))
    if layout := find_long_layout(table, options):
        return long_table_sources(table, layout, options)
    header = first_header(table, options) or (missing_header(table) if options.numbered else None)
    if not header:
        raise _no_language(table, None, options)
    parts = outline(table, header, options)
    sources = [_block_source(table, parts, block, options) for block in parts.blocks]
    # With --languages, the blocks of other languages are to be left out.
    kept = [source for source in sources if len(source.languages) > 1] if options.languages else sources
    kept = kept or sources
    if not all(source.languages for source in kept):
        empty = next(block for block, source in zip(parts.blocks, sources, strict=True) if not source.languages)
        kept = [source for source in kept if source.languages]
        if not kept or not options.languages:
            raise _no_language(table, empty.header, options)
    kept[0].notes += [*table.notes, *(f"{source.name}: skipped" for source in sources if source not in kept)]
    if parts.title_rows:
        kept[0].notes.append(f"{table.name}: skipped {count(parts.title_rows, 'row')} above the header")
    if not header.line:
        kept[0].notes.append(f"{table.name}: found no header, so the first row is text")
    return kept


def _no_language(table: Table, header: Header | None, options: ReadOptions) -> UserError:
    line, cells = (header.line, header.cells) if header and header.line else table.head[0]
    return UserError(
        f"{table.name}:{line}: no header names {' or '.join(options.languages) or 'a language'}. "
        f"Found: {', '.join(cell.strip()[:30] for cell in cells[:20])}. Head each column with its language, "
        "or name the columns, as in --columns source=ind,target=jav or --columns 1=ind,2=jav."
    )


def _block_source(table: Table, parts: Outline, block: Block, options: ReadOptions) -> Source:
    name = table.name if len(parts.blocks) == 1 else f"{table.name} (from line {block.header.line})"
    columns = choose_columns(block, table.name, options)
    rows = partial(_block_rows, table, parts, block)
    languages = list(columns.languages)
    if not (review := columns.review):
        return Source(name, languages, lambda: _texts(rows(), columns), notes=columns.notes)
    unfilled = sum(1 for _ in rows()) - sum(1 for _ in _answered(rows(), review))
    notes = [f"{name}: skipped {count(unfilled, 'row')} that nobody has filled in"] if unfilled else []
    return Source(name, languages, lambda: _texts(_answered(rows(), review), columns), notes=notes, is_review=True)


def _block_rows(table: Table, parts: Outline, block: Block) -> Iterator[list[str]]:
    current, width = parts.starts.get(0), len(block.header.cells)
    for row in table.rows():
        line, cells = row
        if line in parts.starts:
            current = parts.starts[line]
        elif current is block and not is_blank(cells):
            table.check_width(row, width)
            yield cells


def _texts(rows: Iterator[list[str]], columns: Columns) -> Iterator[tuple[str, ...]]:
    for cells in rows:
        yield tuple([_first_filled(cells, choices) for choices in columns.languages.values()])


def _first_filled(cells: list[str], columns: list[int]) -> str:
    for column in columns:
        if text := text_at(cells, column):
            return text
    return ""


def _answered(rows: Iterator[list[str]], review: Review) -> Iterator[list[str]]:
    """The rows that a person has filled in, with the draft in place of each `ok`."""
    for cells in rows:
        answer = text_at(cells, review.answer)
        if text := text_at(cells, review.draft) if accepts_the_draft(answer) else answer:
            yield [text if column == review.answer else cell for column, cell in enumerate(cells)]
