"""What one language's text says about its words: how common they are, and what follows what."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..text.orthography import Orthography
from .sparse import EMPTY, Sparse, Tally, pair_keys
from .units import Segmenter

TRANSLATED, UNTRANSLATED = range(2)  # the rows of `unigrams`: where a word was seen
_DISCOUNT = 0.9


@dataclass(frozen=True)
class Language:
    orthography: Orthography = field(default_factory=Orthography)
    segmenter: Segmenter = field(default_factory=Segmenter)
    unigrams: Sparse = EMPTY
    bigrams: Sparse = EMPTY

    @cached_property
    def counts(self) -> Tally:
        return Tally(self.unigrams.columns, self.unigrams.values)

    @cached_property
    def translated_counts(self) -> Tally:
        return Tally(self.unigrams.columns, self.unigrams.values * (self.unigrams.rows == TRANSLATED))

    @property
    def untranslated_share(self) -> float:
        """Of all its text."""
        return 1 - self.translated_counts.total / self.counts.total if self.counts.total else 0.0

    @property
    def has_untranslated_text(self) -> bool:
        """Enough to matter."""
        return self.untranslated_share > 0.1

    @cached_property
    def usual_unknown_share(self) -> float:
        """Of the running words of more text like its translated sentences, by Good and Turing."""
        counts = self.translated_counts
        return np.count_nonzero(counts[counts.ids] == 1) / max(counts.total, 1)

    @cached_property
    def _bigram_totals(self) -> Tally:
        return Tally(self.bigrams.rows, self.bigrams.values)

    @cached_property
    def _followers(self) -> Tally:
        return Tally(self.bigrams.rows)

    def pmi(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """log p(second | first) / p(second), with absolute discounting. It is 0 if either word is unknown."""
        totals = self._bigram_totals
        before, after = totals[first], totals[second]
        seen = np.maximum(self.bigrams.get(pair_keys(first, second)) - _DISCOUNT, 0)
        ratio = (seen * totals.total / np.maximum(after, 1) + _DISCOUNT * self._followers[first]) / np.maximum(
            before, 1
        )
        return np.log(np.where(before * after > 0, ratio, 1))
