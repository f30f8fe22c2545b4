"""Keyboards and word processors disagree on the apostrophe, which in Madurese or Buginese is a common letter."""

import re
from collections import Counter
from collections.abc import Container, Iterable

from .words import APOSTROPHES, is_plain, join, spaced_words

_APOSTROPHE = re.compile(f"[{APOSTROPHES}]")
_OPENING_QUOTE = re.compile(r"(?<!\w)[‘'`]\w")


def usual_apostrophe(words: Iterable[str]) -> str:
    """Empty if the words have none."""
    counts = Counter(_APOSTROPHE.findall("".join(filter(is_plain, words))))
    return max(counts, key=counts.__getitem__, default="")


def with_apostrophe(text: str, mark: str, known: Container[str] = ()) -> str:
    """Write each word's apostrophes as `mark`. One that may close a quotation changes only in a `known` word."""
    if not mark or not _APOSTROPHE.search(text.replace(mark, "")):
        return text
    has_quotation = _OPENING_QUOTE.search(text)

    def respelt(word: str) -> str:
        changed = _APOSTROPHE.sub(mark, word)
        may_close = has_quotation and changed.lower() not in known
        return changed[:-1] + word[-1] if may_close else changed

    return join([(space, respelt(word) if is_plain(word) else word) for space, word in spaced_words(text)])
