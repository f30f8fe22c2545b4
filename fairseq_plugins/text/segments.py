"""Splitting a line into its cells and its sentences."""

from collections.abc import Iterable

import regex

from .names import is_abbreviation
from .protected import spans_in_line
from .words import SENTENCE_END

_CLOSING = r"[\p{Pe}\p{Pf}\"']{0,3}"
# The scripts that have no spaces have full stops of their own.
_END = regex.compile(f"(?:[{SENTENCE_END}]{_CLOSING}\\s+|[。！？]{_CLOSING})(?=\\S)")
_TAB = regex.compile(r"(?<=\S)[^\S\t]*+\t\s*+(?=\S)")
_LAST_WORD = regex.compile(r"[\w.]{0,20}$")


def split_passages(passages: Iterable[str]) -> list[str]:
    """Into the sentences of their cells: the units that people review, and that the memory finds again."""
    return [sentence for passage in passages for cell in split_cells(passage) for sentence in split_sentences(cell)]


def split_cells(line: str) -> list[str]:
    """No word may move across a tab. Each part has the white space after it, so that they join to `line`."""
    return _cut(line, [match.end() for match in _TAB.finditer(line)] if "\t" in line else [])


def split_sentences(text: str) -> list[str]:
    """Each with the white space after it, so that they join to `text`."""
    return _cut(text, [match.end() for match in _END.finditer(text) if _ends_sentence(text, *match.span())])


def _cut(text: str, ends: list[int]) -> list[str]:
    if not ends:
        return [text]
    inside_spans = {place for span in spans_in_line(text) for place in range(span.start + 1, span.end)}
    cuts = [end for end in ends if end not in inside_spans]
    return [text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True)]


def _ends_sentence(text: str, start: int, end: int) -> bool:
    """Not after "Jl.", "U.S." or the number of a list's item, nor where a quotation goes on: "Ya!" katanya."""
    if text[start] != ".":
        return text[end - 2] == text[start] or not text[end].islower()
    before = _LAST_WORD.search(text[max(start - 20, 0) : start])[0]
    is_item_number = before.isdigit() and len(before) == start
    is_initials = len(before) > 1 and before[-2] == "." and before[-1].isalpha()
    return not (is_abbreviation(before) or is_item_number or is_initials or text[end].islower())
