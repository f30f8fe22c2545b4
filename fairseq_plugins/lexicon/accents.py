"""Accents that a language's translated sentences do without, and other writers use: sane and sané."""

import unicodedata
from collections import Counter
from collections.abc import Callable
from functools import cached_property

import numpy as np

from .language import Language
from .sparse import Tally, distinct
from .word_list import WordList

_RARE = 0.002  # an accented letter is optional if it is this rare beside its plain letter


class Accents:
    def __init__(self, language: Language, words: WordList) -> None:
        self._language, self._words = language, words

    def as_learnt(self, ids: np.ndarray, known: Tally) -> np.ndarray:
        """Each word without its optional accents, unless it is known with them."""
        return self._replaced(ids, distinct(ids[known[ids] == 0]), self.plain)

    def as_usually_written(self, ids: np.ndarray) -> np.ndarray:
        """With the accents that most of the language's text gives each word."""
        usual = self._usual_spellings
        return self._replaced(ids, distinct(ids), lambda word: usual.get(word, word)) if usual else ids

    def _replaced(self, ids: np.ndarray, some: np.ndarray, replace: Callable[[str], str]) -> np.ndarray:
        texts = self._words.spell(some)
        if (replacements := list(map(replace, texts))) == texts:
            return ids
        places = some.searchsorted(ids).clip(max=len(some) - 1)
        return np.where(some[places] == ids, self._words.ids(replacements)[places], ids)

    def plain(self, word: str) -> str:
        return word if word.isascii() else "".join(map(self._plain_letter, word))

    def _plain_letter(self, letter: str) -> str:
        base = unicodedata.normalize("NFD", letter)[0]
        return base if self._letters[letter] < _RARE * self._letters[base] else letter

    @cached_property
    def _letters(self) -> Counter[str]:
        return Counter("".join(self._words.spell(self._language.translated_counts.ids)))

    @cached_property
    def _usual_spellings(self) -> dict[str, str]:
        counts = self._language.counts
        ids = counts.ids[counts[counts.ids] > self._language.translated_counts[counts.ids]]
        ids = ids[counts[ids].argsort(kind="stable")]  # the commonest comes last, and wins
        plain = self._replaced(ids, np.sort(ids), self.plain)
        wins = counts[ids] > counts[plain]
        return dict(zip(self._words.spell(plain[wins]), self._words.spell(ids[wins]), strict=True))
