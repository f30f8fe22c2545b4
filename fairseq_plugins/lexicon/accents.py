"""Accents that a language's translated sentences do without, and other writers use: sane and sané."""

import unicodedata
from collections import Counter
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
        unknown = distinct(ids[known[ids] == 0])
        texts = self._words.spell(unknown)
        if (plain := list(map(self.plain, texts))) == texts:
            return ids
        places = unknown.searchsorted(ids).clip(max=len(unknown) - 1)
        return np.where(unknown[places] == ids, self._words.ids(plain)[places], ids)

    def plain(self, word: str) -> str:
        return word if word.isascii() else "".join(map(self._plain_letter, word))

    def _plain_letter(self, letter: str) -> str:
        base = unicodedata.normalize("NFD", letter)[0]
        return base if self._letters[letter] < _RARE * self._letters[base] else letter

    @cached_property
    def _letters(self) -> Counter[str]:
        return Counter("".join(self._words.spell(self._language.translated_counts.ids)))
