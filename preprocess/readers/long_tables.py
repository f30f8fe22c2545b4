"""Long tables, which give the languages in cells of each row and not in the header.

A row has a pair (`src_lang, tgt_lang, source, target`), or one sentence that shares an id with its translations.
"""

import sqlite3
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.languages import read_code

from .base import ReadOptions, Source
from .cells import HEAD, Table, are_identifiers, count, is_blank, text_at
from .labels import SOURCE_WORDS, TARGET_WORDS, TEXT_WORDS, header_language, is_well_known, label_words

_LANGUAGE_WORDS = frozenset("lang language languages bahasa locale iso lp pair direction name".split())
_KEY_WORDS = frozenset("id key no nomor index idx split partition".split())
_SCRIPT_HEADINGS = ("script", "iso_15924")


@dataclass(frozen=True)
class Side:
    """A column of text, and where its language is found."""

    text: int
    label: int | None = None  # the column that names it
    half: int | None = None  # of a label such as ind-jav
    language: str | None = None  # if the header names it


@dataclass(frozen=True)
class LongLayout:
    line: int  # of the header
    header: list[str]
    sides: list[Side]
    keys: list[int]  # the columns that a sentence shares with its translations


def find_long_layout(table: Table, options: ReadOptions) -> LongLayout | None:
    for place, (line, header) in enumerate(table.head[: 1 if table.has_field_names else HEAD]):
        words = [set(label_words(cell)) if cell.count(" ") < 3 else set() for cell in header]
        hinted = [c for c, found in enumerate(words) if found & (_LANGUAGE_WORDS | SOURCE_WORDS | TARGET_WORDS)]
        below = {column: table.column_below(place, column) for column in range(len(header))} if hinted else {}
        labels = [column for column in hinted if _are_labels(below[column], words[column], options)]
        pairs = [column for column in hinted if words[column] & _LANGUAGE_WORDS and _are_pairs(below[column], options)]
        if not labels and not pairs:
            continue
        texts = [c for c, cells in below.items() if cells and c not in labels + pairs and not are_identifiers(cells)]
        fixed = {column: found for column in texts if (found := header_language(header[column], table.file, options))}
        if sum(not options.chosen(header[column]) for column in fixed) > 1:
            return None  # an ordinary table, with a column that says something else about languages
        if sides := _pair_sides(words, labels, pairs, texts, fixed) or _single_side(words, labels, texts, fixed):
            keys = [column for column, found in enumerate(words) if found & _KEY_WORDS and column not in fixed]
            return LongLayout(line, header, sides, [column for column in keys if column not in labels])
        could_be_pairs = len(texts) > 1 or len(labels) > 1
        if could_be_pairs and len(fixed) < 2 and any(words[column] & _LANGUAGE_WORDS for column in labels + pairs):
            names = " and ".join(header[column].strip() for column in labels + pairs)
            raise UserError(
                f"{table.name}:{line}: cannot tell which columns are in the languages that {names} gives. "
                "Head the columns src_lang, tgt_lang, source and target."
            )
    return None


def _language(label: str, options: ReadOptions) -> str | None:
    label = unicodedata.normalize("NFKC", label).removesuffix(".")
    code = read_code(label)
    return options.language(label) or (str(code) if code else None)


def _halves(label: str) -> list[str]:
    return label.replace("->", "-").split("-" if "-" in label else "_")


def _are_labels(cells: list[str], heading: set[str], options: ReadOptions) -> bool:
    """A column headed `source` may hold words, some of which name languages. One headed `lang` needs less proof."""
    found = [language for cell in cells if (language := _language(cell, options))]
    if heading & (_LANGUAGE_WORDS - {"name"}):
        return 2 * len(found) >= len(cells) > 0
    return sum(is_well_known(code) or options.lists(code) for code in found) > 0.8 * len(cells)


def _are_pairs(cells: list[str], options: ReadOptions) -> bool:
    def is_pair(cell: str) -> bool:
        halves = _halves(cell)
        is_two = len(halves) == 2 and all(_language(half, options) for half in halves)
        return is_two and not options.language(cell)

    return sum(map(is_pair, cells)) > 0.8 * len(cells)


def _pair_sides(
    words: list[set[str]], labels: list[int], pairs: list[int], texts: list[int], fixed: dict[int, str]
) -> list[Side]:
    sides = []
    for half, side_words in enumerate((SOURCE_WORDS, TARGET_WORDS)):
        text = _only([column for column in texts if words[column] & side_words], words, side_words | TEXT_WORDS)
        if text is None and len(texts) == 2 and not any(words[c] & side_words for c in texts):
            text = texts[half]
        label = next((column for column in labels if words[column] & side_words), None)
        if text is None:
            return []
        if label is not None:
            sides.append(Side(text, label))
        elif pairs:
            sides.append(Side(text, pairs[0], half))
        elif text in fixed:
            sides.append(Side(text, language=fixed[text]))
    is_pair = len({side.text for side in sides}) == 2 and any(side.label is not None for side in sides)
    return sides if is_pair else []


def _single_side(words: list[set[str]], labels: list[int], texts: list[int], fixed: dict[int, str]) -> list[Side]:
    """`lang, text`, perhaps beside a column that is always in one language."""
    free = [column for column in texts if column not in fixed and words[column] & (TEXT_WORDS | TARGET_WORDS)]
    text = _only(free, words, TEXT_WORDS | TARGET_WORDS)
    has_source = any(words[column] & SOURCE_WORDS and words[column] & TEXT_WORDS for column in set(texts) - set(fixed))
    if text is None or len(labels) != 1 or len(fixed) > 1 or has_source:
        return []
    return [*(Side(column, language=language) for column, language in fixed.items()), Side(text, labels[0])]


def _only(columns: list[int], words: list[set[str]], plain: frozenset[str]) -> int | None:
    """The one of `columns`, or else the one with nothing but `plain` words in its header."""
    if len(columns) > 1:
        columns = [column for column in columns if words[column] <= plain]
    return columns[0] if len(columns) == 1 else None


def long_table_sources(table: Table, layout: LongLayout, options: ReadOptions) -> list[Source]:
    """The rows are sorted in a temporary database, so that memory stays small and the table is read once."""
    store = sqlite3.connect("", check_same_thread=False)
    store.execute("CREATE TABLE texts (key TEXT, languages TEXT, first TEXT, second TEXT)")
    skipped: Counter[str] = Counter()
    store.executemany("INSERT INTO texts VALUES (?, ?, ?, ?)", _records(table, layout, options, skipped))
    store.execute("CREATE INDEX by_languages ON texts (languages)")
    groups = [name for (name,) in store.execute("SELECT languages FROM texts GROUP BY languages ORDER BY MIN(rowid)")]
    if not groups:
        raise UserError(f"{table.name} has no rows in {' and '.join(options.languages) or 'a known language'}.")
    if len(layout.sides) == 1 and layout.keys and _share_keys(store, table):
        sources = [Source(table.name, groups, partial(_joined_rows, store, groups))]
    else:
        sources = [Source(f"{table.name} ({name})", name.split("-"), partial(_rows, store, name)) for name in groups]
    sources[0].notes += table.notes
    sources[0].notes += [f"{table.name}: skipped {count(n, 'row')} {why}" for why, n in skipped.most_common()]
    return sources


def _records(
    table: Table, layout: LongLayout, options: ReadOptions, skipped: Counter[str]
) -> Iterator[tuple[str, str, str, str]]:
    order: dict[frozenset[str], list[str]] = {}  # ind-jav and jav-ind are one source
    for row in table.rows():
        line, cells = row
        if line <= layout.line or is_blank(cells) or cells == layout.header:
            continue
        table.check_width(row, len(layout.header))
        labels = [_label(cells, side, layout) for side in layout.sides]
        codes = [side.language or _language(label, options) for side, label in zip(layout.sides, labels, strict=True)]
        texts = {code: text_at(cells, side.text) for code, side in zip(codes, layout.sides, strict=True) if code}
        if None in codes:
            label = labels[codes.index(None)][:40]
            skipped[f"in {label!r}, which is no known language. To use them, list it in --languages"] += 1
        elif len(texts) < len(codes):
            skipped["with one language on both sides"] += 1
        elif len(options.languages) > 1 and not all(map(options.wants, texts)) or not any(map(options.wants, texts)):
            skipped["in other languages"] += 1
        else:
            languages = order.setdefault(frozenset(texts), list(texts))
            key = ", ".join(text_at(cells, column) for column in layout.keys)
            yield key, "-".join(languages), texts[languages[0]], texts[languages[-1]]


def _label(cells: list[str], side: Side, layout: LongLayout) -> str:
    if side.label is None:
        return ""
    label = text_at(cells, side.label)
    if side.half is not None:
        halves = _halves(label)
        return halves[side.half] if len(halves) == 2 else label
    scripts = [text_at(cells, column) for column, cell in enumerate(layout.header) if cell.lower() in _SCRIPT_HEADINGS]
    with_script = "_".join([label, *scripts])
    return with_script if len(layout.sides) == 1 and read_code(with_script) else label


def _rows(store: sqlite3.Connection, languages: str) -> Iterator[tuple[str, ...]]:
    found = store.execute("SELECT first, second FROM texts WHERE languages = ? ORDER BY rowid", (languages,))
    return (texts[: languages.count("-") + 1] for texts in found)


def _share_keys(store: sqlite3.Connection, table: Table) -> bool:
    store.execute("CREATE INDEX by_key ON texts (key, languages)")
    if not store.execute("SELECT 1 FROM texts GROUP BY key HAVING COUNT(DISTINCT languages) > 1").fetchone():
        return False
    twice = store.execute("SELECT key, languages FROM texts GROUP BY key, languages HAVING COUNT(*) > 1").fetchone()
    if twice:
        raise UserError(
            f"{table.name}: two {twice[1]} rows have the id {twice[0]!r}. "
            "Give each sentence an id that it shares with its translations alone."
        )
    return True


def _joined_rows(store: sqlite3.Connection, languages: list[str]) -> Iterator[tuple[str, ...]]:
    in_order = "SELECT key, languages, first FROM texts ORDER BY MIN(rowid) OVER (PARTITION BY key)"
    for _, group in groupby(store.execute(in_order), key=lambda record: record[0]):
        texts = {language: text for _, language, text in group}
        yield tuple(texts.get(language, "") for language in languages)
