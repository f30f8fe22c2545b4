"""One number for each word or phrase of all the languages, and text as arrays of those numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..text.names import Capital
from ..text.words import is_word
from .sparse import Sparse, ranges

RESERVED = ("", "</s>")
NOTHING, EDGE = range(len(RESERVED))  # what a word that is left out becomes, and what stands between sentences
CAPITAL_CODES = {capital: code for code, capital in enumerate(Capital, 1)}  # 0 is for a word that has none
_PRIME = 33_554_393  # the last below 2^25


class WordList:
    """What is numbered while translating, such as new words and guesses, is forgotten again."""

    def __init__(self, texts: Sequence[str] = RESERVED) -> None:
        self.numbers: dict[str, int] = {}
        self.texts = np.zeros(0, object)
        self.lengths = np.zeros(0, np.int32)  # in letters
        self.sizes = np.zeros(0, np.int32)  # in words
        self.firsts = np.zeros(0, np.int32)  # a phrase's first word. A single word is its own
        self.lasts = np.zeros(0, np.int32)
        self._append(list(texts))
        self.keep()

    def __len__(self) -> int:
        return len(self.numbers)

    def ids(self, texts: Sequence[str]) -> np.ndarray:
        numbers = self.numbers
        if new := [text for text in dict.fromkeys(texts) if text not in numbers]:
            self._append(new)
        return np.fromiter(map(numbers.__getitem__, texts), np.int64, len(texts))

    def numbered(self, counts: Mapping[str, Mapping[str, float]]) -> Sparse:
        rows = self.ids(list(counts)).repeat([len(found) for found in counts.values()])
        columns = self.ids([text for found in counts.values() for text in found])
        return Sparse.of(rows, columns, np.array([count for found in counts.values() for count in found.values()]))

    def spell(self, ids: np.ndarray) -> list[str]:
        return self.texts[ids].tolist()

    def are_words(self, ids: np.ndarray) -> np.ndarray:
        """As opposed to marks and placeholders."""
        return np.fromiter(map(is_word, self.spell(ids)), bool, len(ids))

    def keep(self) -> None:
        self.kept = len(self)

    def forget(self) -> None:
        """All that came since `keep`."""
        for _ in range(len(self) - self.kept):
            self.numbers.popitem()

    def _append(self, texts: list[str]) -> None:
        start, end = len(self), len(self) + len(texts)
        if end > len(self.texts):
            self._make_room(2 * end)
        self.numbers.update(zip(texts, range(start, end), strict=True))
        self.texts[start:end] = texts
        self.lengths[start:end] = list(map(len, texts))
        self.sizes[start:end] = 1
        self.firsts[start:end] = self.lasts[start:end] = np.arange(start, end)
        if phrases := {number: text.split(" ") for number, text in enumerate(texts, start) if " " in text}:
            firsts, lasts = (self.ids([words[place] for words in phrases.values()]) for place in (0, -1))
            numbers = list(phrases)
            self.firsts[numbers], self.lasts[numbers] = firsts, lasts
            self.sizes[numbers] = list(map(len, phrases.values()))

    def _make_room(self, size: int) -> None:
        columns = self.texts, self.lengths, self.sizes, self.firsts, self.lasts
        self.texts, self.lengths, self.sizes, self.firsts, self.lasts = (
            np.concatenate([column, np.zeros(size - len(column), column.dtype)]) for column in columns
        )


@dataclass
class Text:
    """Sentences end to end, with an EDGE before each and after the last."""

    ids: np.ndarray
    capitals: np.ndarray

    @classmethod
    def joined(cls, texts: Sequence["Text"]) -> "Text":
        ids = np.concatenate([np.array([EDGE], np.int32), *(text.ids[1:] for text in texts)])
        return cls(ids, np.concatenate([np.zeros(1, np.int8), *(text.capitals[1:] for text in texts)]))

    @cached_property
    def edges(self) -> np.ndarray:
        return (self.ids == EDGE).nonzero()[0]

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.edges[1:] - self.edges[:-1] - 1

    @cached_property
    def sentence_numbers(self) -> np.ndarray:
        """For each token. An EDGE counts with the sentence after it."""
        return (self.ids == EDGE).cumsum() - 1

    @cached_property
    def names(self) -> np.ndarray:
        """For each token, a hash of the name that it is part of, or 0."""
        is_name = self.capitals == CAPITAL_CODES[Capital.NAME]
        runs = (~is_name).cumsum()
        hashes = np.bincount(runs, is_name * (self.ids.astype(np.int64) ** 2 % _PRIME + self.ids)).astype(np.int64)
        return is_name * (hashes[runs] % _PRIME + 1)

    def places(self, sentences: np.ndarray) -> np.ndarray:
        """Of the tokens that `take` gives."""
        return np.append(0, ranges(self.edges[sentences] + 1, self.lengths[sentences] + 1)[1])

    def take(self, sentences: np.ndarray) -> "Text":
        places = self.places(sentences)
        return Text(self.ids[places], self.capitals[places])
