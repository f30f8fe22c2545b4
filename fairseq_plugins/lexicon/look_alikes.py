"""Finding the words of a list that are spelt most like others."""

from collections.abc import Sequence

import numpy as np

from .letters import Letters, similarities
from .sparse import EMPTY, Sparse, distinct, pair_keys, ranges
from .word_list import WordList

_KEY_LETTERS = 8  # a byte each
_NEIGHBOURS = np.arange(-2, 2)  # in the sorted tails
_LEAST_RUN = 3  # letters in common, of which one may be a word's start or end
_LEAST_SIMILARITY = 0.6


def _tails(words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """What is left of each word from each place on, as numbers that sort like text, after the word's index."""
    letters = Letters(words)
    owners, places = ranges(letters.starts, letters.lengths - 2)
    small = np.append(letters.codes % np.uint64(251), np.zeros(_KEY_LETTERS, np.uint64)).astype(np.uint8)
    windows = np.ndarray(len(letters.codes), ">u8", small, strides=(1,))[places].astype(np.uint64)
    beyond = 8 * np.maximum(places + _KEY_LETTERS - letters.ends[owners], 0).astype(np.uint64)
    return owners, windows >> beyond << beyond


class LookAlikes:
    """A suffix array. Only words that share a long run of letters are compared, however long the list is."""

    def __init__(self, words: WordList, ids: np.ndarray) -> None:
        self.words = words
        owners, tails = _tails(words.spell(ids))
        order = tails.argsort(kind="stable")
        self._tails, self._ids = tails[order], ids[owners[order]]

    def __call__(self, queries: np.ndarray, count: int) -> Sparse:
        """For each query, the similarity of the `count` words that are most like it."""
        if not len(self._ids) or not len(queries):
            return EMPTY
        owners, tails = _tails(self.words.spell(queries))
        near = self._tails.searchsorted(tails)[:, None] + _NEIGHBOURS
        shares_a_run = (self._tails.take(near, mode="clip") ^ tails[:, None]) >> 8 * (_KEY_LETTERS - _LEAST_RUN) == 0
        pairs = Sparse.ones(distinct(pair_keys(owners[:, None], self._ids.take(near, mode="clip"))[shares_a_run]))
        found = pairs.scaled(similarities(self.words.spell(queries[pairs.rows]), self.words.spell(pairs.columns)))
        return found.where(found.values >= _LEAST_SIMILARITY).best(count)
