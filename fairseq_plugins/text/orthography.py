"""How a language is written, as far as that decides what a word is. Its corpus says so, and no table does."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

import regex

from .words import APOSTROPHES, LETTER, UNSPACED_LETTER

OPENING_QUOTES = "'‘`"
_ANY_APOSTROPHE = re.compile(f"[{APOSTROPHES}]")
_OPENS_A_WORD = regex.compile(f"(?<![{LETTER}\\d])[{OPENING_QUOTES}](?=[{LETTER}\\d])", regex.V1)
_CLOSES = regex.compile(f"(?<=\\S)[{APOSTROPHES}](?![{LETTER}])", regex.V1)
_WORD = regex.compile(f"[{OPENING_QUOTES}]?[{LETTER}][{LETTER}{APOSTROPHES}-]*", regex.V1)
_LETTERS_AND_DIGITS = regex.compile(f"(?<![\\w@#/.])[[{LETTER}0-9]--[{UNSPACED_LETTER}]]+(?![\\w@/])", regex.V1)
_UNSPACED_RUN = regex.compile(f"[{UNSPACED_LETTER}]+", regex.V1)

# A sign is a letter if this share of the distinct words have it. Names, loans and slips stay far below.
_SHARE_OF_A_LETTER = 0.01
_LEAST_WORDS = 3
# Words have 5 to 8 letters on average. Thai's phrases between spaces have 25, and Japanese's between marks 15.
_LONGEST_MEAN_WORD = 9
_REMEMBERED_WORDS = 2000
_SETS = ("apostrophe_words", "proclitics")


@dataclass(frozen=True)
class Orthography:
    """The default suits text in a language of which nothing is known."""

    apostrophe: str = ""  # the one that its words usually have. Keyboards disagree
    apostrophe_is_letter: bool = False  # so that it can end a word, as in Madurese
    apostrophe_words: frozenset[str] = frozenset()  # known to start or end with one, which tells them from quotations
    digit_letters: str = ""
    has_dotless_i: bool = False  # as in Turkish, where I is the capital of ı, and İ that of i
    is_spaced: bool = False  # although its script is usually written without spaces
    proclitics: frozenset[str] = frozenset()  # words of their own, although they join the next, as l' does
    punctuation: tuple[str, ...] = ()  # for each role in punctuation.py, its marks, the commonest first

    @classmethod
    def learn(cls, sentences: Iterable[str]) -> "Orthography":
        """From normalised text, which is held in memory: give an even sample of a large corpus."""
        lines = list(sentences)
        distinct = " ".join(sorted(set(" ".join(lines).split())))
        least = max(_SHARE_OF_A_LETTER * distinct.count(" "), _LEAST_WORDS)
        unquoted = _words_with_apostrophes(lines)
        marks = Counter(_ANY_APOSTROPHE.findall("".join(sorted(unquoted))))
        spelling = cls(
            apostrophe=max(marks, key=marks.__getitem__, default=""),
            has_dotless_i=distinct.count("ı") >= least,
        )
        at_edges: Counter[str] = Counter()
        for word, count in sorted(unquoted.items()):
            if word[0] in OPENING_QUOTES or word[-1] in APOSTROPHES:
                at_edges[spelling.lower(spelling.respell(word))] += count
        runs = [len(run) for line in lines if not line.isascii() for run in _UNSPACED_RUN.findall(line)]
        spaces = sum(line.count(" ") for line in lines)
        return cls(
            apostrophe=spelling.apostrophe,
            apostrophe_is_letter=sum(word[-1] in APOSTROPHES for word in at_edges) >= least,
            apostrophe_words=frozenset(word for word, _ in at_edges.most_common(_REMEMBERED_WORDS)),
            digit_letters=_digit_letters(distinct, least),
            has_dotless_i=spelling.has_dotless_i,
            is_spaced=spaces < 2 * len(runs) < 4 * spaces and fmean(runs) < _LONGEST_MEAN_WORD,
        )

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {name: sorted(getattr(self, name)) for name in _SETS}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Orthography":
        sets = {name: frozenset(stored.get(name, ())) for name in _SETS}
        fields: dict[str, Any] = stored | sets | {"punctuation": tuple(stored.get("punctuation", ()))}
        return cls(**fields)

    def respell(self, word: str) -> str:
        return _ANY_APOSTROPHE.sub(self.apostrophe, word) if self.apostrophe else word

    def lower(self, text: str) -> str:
        if self.has_dotless_i:
            text = text.replace("I", "ı")
        return text.replace("İ", "i").lower()  # Python would leave İ's dot behind, as a second one

    def upper(self, text: str) -> str:
        return (text.replace("i", "İ") if self.has_dotless_i else text).upper()

    def capitalise(self, text: str) -> str:
        """The first letter, which may follow an apostrophe. The rest stay as they are."""
        start = int(text[:1] in OPENING_QUOTES)
        initial = text[start : start + 1]
        return text[:start] + (self.upper(initial) if initial == "i" else initial.title()) + text[start + 1 :]


def _words_with_apostrophes(lines: list[str]) -> Counter[str]:
    """From the lines that hold no quotation, where every apostrophe is therefore part of its word."""
    found: Counter[str] = Counter()
    for line in filter(_ANY_APOSTROPHE.search, lines):
        opening = _OPENS_A_WORD.search(line)
        if not (opening and _CLOSES.search(line, opening.end())):
            found.update(filter(_ANY_APOSTROPHE.search, _WORD.findall(line)))
    return found


def _digit_letters(distinct_words: str, least: float) -> str:
    """The digits that many words have as their only one, with a letter after it: unlike A4, 20an or kata2."""
    words_with: Counter[str] = Counter()
    for word in _LETTERS_AND_DIGITS.findall(distinct_words):
        digits = set(filter(str.isdigit, word))
        if len(digits) == 1 and len(word) > 2 and any(map(str.isdigit, word[1:-1])) and not word.isdigit():
            words_with.update(digits)
    return "".join(sorted(digit for digit, count in words_with.items() if count >= least))
