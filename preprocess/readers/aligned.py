"""Files of one language each, whose lines or rows are translations of each other's."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, zip_longest

from fairseq_plugins.core.errors import UserError

from .base import InputFile, ReadOptions, Source
from .cells import SAMPLE, Table, are_identifiers, is_blank, text_at, usual_size
from .labels import TEXT_WORDS, label_words, language_in_name
from .word_lists import word_list_form, word_list_source

_SIDE_WORDS = re.compile(r"(?<![a-z])(src|source|tgt|trg|target|ref)(?![a-z])")
_LEADING_ID = re.compile(r"[^\s]*\d[^\s]*\t")


@dataclass
class Text:
    """One side of a corpus: a file's lines, or the one column of text in a table."""

    file: InputFile
    lines: Callable[[], Iterator[str]]
    ids: Callable[[], Iterator[str]] | None = None  # of a table's rows
    is_table: bool = False


def plain_text(file: InputFile, options: ReadOptions) -> Text:
    return Text(file, partial(file.lines, options.encoding))


def text_column(table: Table, options: ReadOptions) -> Text | None:
    """The text of a table such as jav.jsonl, whose name has its language and whose header has none."""
    if not table.head or not language_in_name(table.file.name, options):
        return None
    first_line, header = table.head[0]
    text = _only_text_column(table, options)
    if text is None:
        return None

    def cells(column: int) -> Iterator[str]:
        for row in table.rows():
            if row[0] > first_line and not (table.is_delimited and len(header) > 1 and is_blank(row[1])):
                table.check_width(row, len(header))
                yield text_at(row[1], column)

    ids = [column for column, cell in enumerate(header) if cell.strip().lower() == "id"]
    return Text(table.file, partial(cells, text), partial(cells, ids[0]) if ids else None, is_table=True)


def _only_text_column(table: Table, options: ReadOptions) -> int | None:
    """The column with a heading such as `text`, if the others hold nothing that could be its translation."""
    _, header = table.head[0]
    below = {column: table.column_below(0, column) for column in range(len(header))}
    sizes = {column: usual_size(cells) for column, cells in below.items() if cells and not are_identifiers(cells)}
    if not sizes or any(options.chosen(cell) for cell in header):
        return None
    longest = max(sizes, key=sizes.__getitem__)
    words = set(label_words(header[longest]))
    is_headed_as_text = bool(words) and words <= TEXT_WORDS
    is_only_field = table.has_field_names and len(sizes) == 1 and not options.language(header[longest])
    has_rival = any(2 * size > sizes[longest] for column, size in sizes.items() if column != longest)
    return longest if (is_headed_as_text or is_only_field) and not has_rival else None


def aligned_sources(texts: Sequence[Text], options: ReadOptions, monolingual: bool) -> list[Source]:
    """Group files whose names differ only in the language. `STEM.scores` gives a group's scores."""
    groups: dict[tuple, dict[str, Text]] = defaultdict(dict)
    scores = {}
    for text in texts:
        file = text.file
        if file.suffix == ".scores":
            scores[file.path.parent, file.name.removesuffix("scores") + "*"] = text
            continue
        language, stem = _language_and_stem(file, options)
        if options.wants(language):
            group = groups[file.path.parent, _SIDE_WORDS.sub("", stem), file if monolingual else None]
            if group.setdefault(language, text) is not text:
                raise UserError(
                    f"{group[language].file} and {file} both hold {language}. Name each pair of files alike."
                )
    if len(groups) > 1 and not monolingual and all(len(group) == 1 for group in groups.values()):
        merged = {language: text for group in groups.values() for language, text in group.items()}
        has_word_list = any(text.file.suffix == ".dic" for text in merged.values())
        if len(merged) == len(groups) and not has_word_list:  # such as ind/train.ind and jav/train.jav
            groups = {(None, None, None): merged}
    return [_source(group, scores.get(key[:2]), options) for key, group in groups.items()]


def _language_and_stem(file: InputFile, options: ReadOptions) -> tuple[str, str]:
    if found := language_in_name(file.name, options):
        return found
    if list(options.numbered) == [0]:
        return options.numbered[0], file.name
    raise UserError(
        f"Cannot tell the language of {file}. Name it like train.ind or ind.txt, or add --columns {file.name}=ind. "
        "If it is a table, head each column with its language, or add --columns 1=ind,2=jav."
    )


def _source(group: dict[str, Text], scores: Text | None, options: ReadOptions) -> Source:
    texts = list(group.values())
    heads = [list(islice(filter(str.strip, text.lines()), SAMPLE)) for text in texts]
    for text, head in zip(texts, heads, strict=True):
        if not head:
            raise UserError(f"{text.file} is empty.")
        if len(head) == 1 and "\r" in head[0].strip() and not text.is_table:
            raise UserError(f"{text.file} ends its lines with a carriage return alone. Save it with line feeds.")
    if len(texts) == 1 and not texts[0].is_table and (form := word_list_form(texts[0].file, options)):
        return word_list_source(texts[0].file, next(iter(group)), form, options)
    if all(_LEADING_ID.match(line) for head in heads for line in head):
        texts = [_without_leading_ids(text) for text in texts]
    rows = partial(_rows, [*texts, *([scores] if scores else [])])
    return Source(", ".join(str(text.file) for text in texts), list(group), rows, scored=scores is not None)


def _without_leading_ids(text: Text) -> Text:
    def ids() -> Iterator[str]:
        return (line.partition("\t")[0].strip() if "\t" in line else "" for line in text.lines())

    return Text(text.file, lambda: (line.split("\t", 1)[-1] for line in text.lines()), ids)


def _rows(texts: Sequence[Text]) -> Iterator[tuple[str, ...]]:
    _check_ids([text for text in texts if text.ids])
    rows = zip_longest(*(text.lines() for text in texts))
    for row in rows:
        if None in row:
            # Blank lines at the very end shift nothing, unless the other file goes on with text.
            if any(line and line.strip() for rest in chain([row], rows) for line in rest):
                counts = ", ".join(f"{text.file} has {sum(1 for _ in text.lines())}" for text in texts)
                raise UserError(
                    f"The files must have the same number of lines, but {counts}. "
                    "Look for a missing or split line. Only a line feed ends one."
                )
            return
        yield row


def _check_ids(texts: Sequence[Text]) -> None:
    if len(texts) < 2:
        return
    for number, ids in enumerate(zip(*(text.ids() for text in texts if text.ids), strict=False), 1):
        if len(set(ids)) > 1:
            found = ", ".join(f"{text.file} has {label[:30]!r}" for text, label in zip(texts, ids, strict=True))
            raise UserError(f"The ids differ on line {number}: {found}. Put the files in the same order.")
