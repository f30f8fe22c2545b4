"""Leaning the search towards the lexicons' draft, which offers a few choices for each word."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ..core.vocabulary import EOS, PAD
from .options import Draft

_NEVER = np.float32(1e6)


class DraftDistance:
    """Charges each hypothesis its sentence's weight times the least cost of editing the draft into it.

    A choice has its own cost. Adding or replacing a piece costs 1, as does dropping a word. A small
    network forgets rare words that a lexicon never does: with this charge it picks among the draft's
    choices, and leaves them only where it is sure. A sentence with no draft pays nothing.

    The pieces of all choices lie end to end, as columns. Each row has its least cost for standing
    before each column, and for standing before each word.
    """

    def __init__(self, drafts: Sequence[Draft], weights: Sequence[float], piece_costs: Tensor) -> None:
        """`piece_costs` is what each piece of the vocabulary costs outside the draft, in edits."""
        self.piece_costs = piece_costs
        count, words = len(drafts), max(map(len, drafts))
        columns = 1 + max(sum(len(choice.ids) for word in draft for choice in word) for draft in drafts)
        self.weights = np.array(weights, np.float32) * np.array([bool(draft) for draft in drafts])
        self.pieces, self.verbatim = np.full((count, columns), PAD), np.zeros((count, columns), bool)
        # Where a choice starts, its word and its cost. The spare last column is one that nothing reaches.
        self.opens, self.entry = np.zeros((count, columns), int), np.full((count, columns), _NEVER)
        self.continues = np.zeros((count, columns), bool)
        self.closes = np.full((count, words, max(len(word) for draft in drafts for word in draft)), columns - 1)
        skips = np.zeros((count, words + 1), np.float32)
        for row, draft in enumerate(drafts):
            start = 0
            for place, word in enumerate(draft):
                skips[row, place + 1] = min([1, *(choice.cost for choice in word if not choice.ids)])
                for number, (ids, cost, verbatim) in enumerate(word):
                    if ids:
                        end = start + len(ids)
                        self.pieces[row, start:end], self.verbatim[row, start:end] = ids, verbatim
                        self.opens[row, start], self.entry[row, start] = place, cost
                        self.continues[row, start + 1 : end], self.closes[row, place, number] = True, end - 1
                        start = end
        self.skipped, self.sentence = skips.cumsum(1), np.arange(count)
        self._settle(self.skipped, np.full((count, columns), _NEVER))

    def _settle(self, before_word: np.ndarray, before_column: np.ndarray) -> None:
        """Take the moves that emit nothing: dropping words, and entering a word's choices."""
        sentence, skipped = self.sentence, self.skipped[self.sentence]
        self.before_word = np.minimum.accumulate(before_word - skipped, axis=1) + skipped
        entering = np.take_along_axis(self.before_word, self.opens[sentence], 1) + self.entry[sentence]
        self.before_column = np.where(self.continues[sentence], before_column, entering)

    def charge(self, log_probs: Tensor) -> Tensor:
        """Subtract, in place, what each next piece adds to the least cost that can still be reached."""
        weights, least = self.weights[self.sentence], np.minimum(self.before_word.min(1), self.before_column.min(1))
        excess = self.before_column - least[:, None]
        rows, columns = np.nonzero(excess < 1)
        offered, excess = (self.sentence[rows], columns), excess[rows, columns]
        arrays = (
            *(rows * log_probs.shape[1] + self.pieces[offered], weights[rows] * excess),
            *(self.verbatim[offered] & (excess < 0.5), weights, weights * (self.before_word[:, -1] - least)),
        )
        cells, charges, certain, flat, to_end = (torch.from_numpy(array).to(log_probs.device) for array in arrays)
        in_draft, ending = log_probs.take(cells).masked_fill_(certain, 0) - charges, log_probs[:, EOS] - to_end
        log_probs.addr_(flat, self.piece_costs, alpha=-1).view(-1).scatter_reduce_(0, cells, in_draft, "amax")
        log_probs[:, EOS] = ending
        return log_probs

    def follow(self, parents: np.ndarray, tokens: np.ndarray) -> None:
        """One more row of Levenshtein's table."""
        self.sentence, above = self.sentence[parents], self.before_column[parents]
        after_column = above + (self.pieces[self.sentence] != tokens[:, None])
        before_word, before_column = self.before_word[parents] + 1, above + 1
        closed = after_column[np.arange(len(tokens))[:, None, None], self.closes[self.sentence]].min(2)
        np.minimum(before_word[:, 1:], closed, out=before_word[:, 1:])
        np.minimum(before_column[:, 1:], after_column[:, :-1], out=before_column[:, 1:])
        self._settle(before_word, before_column)
