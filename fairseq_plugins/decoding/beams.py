"""The search's bookkeeping, in NumPy, whose small operations cost a fraction of torch's."""

from collections.abc import Sequence

import numpy as np

from ..core.vocabulary import EOS
from .options import Hypothesis, Request, SearchOptions

_AHEAD = 4  # a sentence goes on while this many certain pieces would lift an open hypothesis above the ended ones
_CONVERGED = 3  # last pieces in common


class Beams:
    """The open hypotheses, one row each in the order of their sentences, and the finished ones."""

    def __init__(self, requests: Sequence[Request], options: SearchOptions) -> None:
        self.options, self.beam = options, 1 if options.sampling else options.beam
        self.margin = options.margin if options.nbest == 1 else np.inf
        self.max_length = np.array([request.max_length for request in requests])
        self.sentence, self.totals = np.arange(len(requests)), np.zeros(len(requests))
        self.recent = np.zeros((len(requests), _CONVERGED), int)
        self.steps: list[tuple[list[int], list[int], list[float]]] = []  # each row's parent, id and total
        self.ended: list[list[tuple]] = [[] for _ in requests]  # (score, length, row, total, cut off)
        self.to_beat = np.full(len(requests), -np.inf)  # the score of the n-th best that has ended

    def extend(self, ids: np.ndarray, log_probs: np.ndarray, of_ending: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Keep each sentence's best moves among (rows, candidates), and return their parents and their ids."""
        totals, ending = (self.totals[:, None] + log_probs).ravel(), self.totals + of_ending
        sentence = self.sentence.repeat(ids.shape[1])
        order, first = np.lexsort((-totals, sentence)), sentence.searchsorted(sentence)
        totals, first_of_row = totals[order], first[:: ids.shape[1]]
        if self.options.sampling:
            ends = ids[:, 0] == EOS
            totals[ends] = -np.inf
        else:  # where ending is among the beam's best moves
            ends = ending > np.maximum(totals[first_of_row + self.beam - 1], totals[first_of_row] - self.margin)
        length = len(self.steps)
        scale, at_limit = (length + 1) ** self.options.length_penalty, self.max_length <= length
        for row in np.flatnonzero(ends | at_limit[self.sentence]).tolist():
            self._end(row, float(ending[row]), scale, not ends[row])
        kept = (np.arange(len(order)) - first < self.beam) & (totals > totals[first] - self.margin)
        hope = totals[first] / (length + 1 + _AHEAD * (self.beam > 1)) ** self.options.length_penalty
        kept &= (hope > self.to_beat[sentence]) & ~at_limit[sentence]
        kept = np.flatnonzero(kept)
        parents, tokens = order[kept] // ids.shape[1], ids.ravel()[order[kept]]
        self.recent = np.column_stack([self.recent[parents, 1:], tokens])
        if self.margin < np.inf and len(kept) > 1:
            # Hypotheses that have converged would go on alike, so the worse one stays behind.
            best = ~_repeats(np.column_stack([sentence[kept], self.recent]), self.beam)
            kept, parents, tokens, self.recent = kept[best], parents[best], tokens[best], self.recent[best]
        self.sentence, self.totals = sentence[kept], totals[kept]
        self.steps.append((parents.tolist(), tokens.tolist(), self.totals.tolist()))
        return parents, tokens

    def _end(self, row: int, total: float, scale: float, cut_off: bool) -> None:
        ended = self.ended[self.sentence[row]]
        ended.append((total / scale, len(self.steps), row, total, cut_off))
        ended.sort(key=lambda entry: -entry[0])
        del ended[self.options.nbest :]
        if len(ended) == self.options.nbest:
            self.to_beat[self.sentence[row]] = ended[-1][0]

    def hypotheses(self) -> list[list[Hypothesis]]:
        return [[self._trace(*entry) for entry in ended] for ended in self.ended]

    def _trace(self, score: float, length: int, row: int, total: float, cut_off: bool) -> Hypothesis:
        ids, history = [], [total]
        for parents, tokens, totals in reversed(self.steps[:length]):
            ids.append(tokens[row])
            history.append(totals[row])
            row = parents[row]
        return Hypothesis(ids[::-1], score, np.diff([0, *history[::-1]]).tolist(), cut_off)


def _repeats(rows: np.ndarray, reach: int) -> np.ndarray:
    """Whether each row equals one of the `reach` - 1 above it."""
    repeats = np.zeros(len(rows), bool)
    for back in range(1, min(reach, len(rows))):
        repeats[back:] |= (rows[back:] == rows[:-back]).all(1)
    return repeats
