"""Counts without each fold of the corpus, and rows of that fold to try them on."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import ceil

import numpy as np

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.lexicon.family import Table
from fairseq_plugins.lexicon.word_list import WordList

from .alignment import Aligned, Aligner
from .corpus import FOLDS
from .counts import count

_TRIED_TOKENS = 80_000  # in all, which bounds the time that the rankers take. A large corpus needs only one fold


class Folds:
    def __init__(self, words: WordList, directions: Sequence[Direction]) -> None:
        self._words, self._tokens = words, _TRIED_TOKENS / max(len(directions), 1)
        self.tables: dict[int, dict[Direction, Table]] = defaultdict(dict)
        self.held_out: dict[int, dict[Direction, Aligned]] = defaultdict(dict)

    @property
    def trials(self) -> int:
        return sum(map(len, self.held_out.values()))

    def add(
        self,
        ways: list[Direction],
        folds: np.ndarray,
        aligned: Aligned,
        aligner: Aligner,
        tables: Mapping[Direction, Table],
    ) -> None:
        """`ways` is the direction that was aligned, and perhaps its reverse. `folds` has each row's."""
        used = len(self.tables) or min(ceil(FOLDS * self._tokens / len(aligned.source.ids)), FOLDS)
        for fold in range(used):
            # Aligned again, since a link must not be surer because its two words recur in the fold.
            rest = aligner.without(folds == fold).take((folds != fold).nonzero()[0])
            rows = (folds == fold).nonzero()[0]
            lengths = aligned.source.lengths[rows]
            tried = aligned.take(rows[lengths.cumsum() - lengths < self._tokens / used])
            for way in ways:
                self.tables[fold][way] = replace(count(rest, self._words), letters=tables[way].letters)
                self.held_out[fold][way] = tried
                rest, tried = rest.reversed(), tried.reversed()
