"""Words that lose a vowel and join the next, as "de" does in "d'agua". The next word's first letter decides."""

import numpy as np

from .context import Options
from .language import Language
from .sparse import Sparse, Tally, best_first, pair_keys, run_starts
from .word_list import NOTHING, WordList

_DOUBT = 3  # occurrences' worth of trust that the next letter does not matter to a word
_PROCLITIC_DOUBT = 0.1  # it does to those
_MOST_FIT = 1.5  # or else a proclitic would win whatever it means
_INITIALS = 0x10000  # a larger code point shares the number of a smaller one


class Elision:
    def __init__(self, language: Language, words: WordList) -> None:
        self._words = words
        self._proclitics = words.ids(sorted(language.orthography.proclitics))
        bigrams = language.bigrams
        initials = self._initials(bigrams.columns)
        self._before = Sparse.of(self._pooled(bigrams.rows), initials, bigrams.values)
        self._totals, self._usual = Tally(self._before.rows, self._before.values), Tally(initials, bigrams.values)

    def is_elided(self, ids: np.ndarray) -> np.ndarray:
        return np.isin(self._words.lasts[ids], self._proclitics)

    def fits(self, options: Options, utilities: np.ndarray) -> np.ndarray:
        """How much likelier each option is before the next token's best. It is 1 where nothing may be elided."""
        following = _following(options.ids[best_first(options.places, utilities)[run_starts(options.places)]])
        is_elided = self.is_elided(options.ids)
        rows = np.isin(options.places, options.places[is_elided]).nonzero()[0]
        words, initials = self._words.lasts[options.ids[rows]], self._initials(following[options.places[rows]])
        words, doubt = self._pooled(words), np.where(is_elided[rows], _PROCLITIC_DOUBT, _DOUBT)
        expected = self._totals[words] * (self._usual[initials] + 1) / self._usual.total
        fits = np.ones(len(options.ids))
        fits[rows] = (self._before.get(pair_keys(words, initials)) + doubt) / (expected + doubt)
        return np.minimum(fits, _MOST_FIT)

    def _pooled(self, ids: np.ndarray) -> np.ndarray:
        """All proclitics count as one, since they stand before the same letters."""
        return np.where(np.isin(ids, self._proclitics), self._proclitics[0], ids)

    def _initials(self, ids: np.ndarray) -> np.ndarray:
        return np.array([ord(text[:1] or " ") % _INITIALS for text in self._words.spell(ids)], np.int64)


def _following(ids: np.ndarray) -> np.ndarray:
    """For each place, the next translation that is not left out."""
    kept = (ids != NOTHING).nonzero()[0]
    return ids[kept.take(kept.searchsorted(np.arange(len(ids)), "right"), mode="clip")]
