"""Leaning the search towards the lexicons' draft."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ..models.packing import padded
from ..vocabulary import EOS
from .options import Request


class DraftDistance:
    """Charges each hypothesis `weight` for every edit that it is away from the draft.

    A small network forgets rare words that a lexicon never does. With this charge it keeps the
    draft's pieces unless it is sure of something better. A sentence with no draft pays nothing.
    """

    def __init__(self, requests: Sequence[Request], weight: float) -> None:
        self.drafts = padded([[*request.draft, EOS] for request in requests]).numpy()
        self.lengths = np.array([len(request.draft) for request in requests])
        self.verbatim = np.zeros(self.drafts.shape, bool)
        for row, request in zip(self.verbatim, requests, strict=True):
            row[: len(request.verbatim)] = request.verbatim
        self.weights = np.float32(weight) * (self.lengths > 0)
        self.columns = np.arange(self.drafts.shape[1])
        self.sentence = np.arange(len(requests))
        # distance[row, j]: edits between that hypothesis and the first j pieces of its draft
        self.distance = np.tile(self.columns, (len(requests), 1))

    def charge(self, log_probs: Tensor) -> Tensor:
        """Subtract, in place, what each next piece adds to the least distance that can still be reached."""
        lengths, weights = self.lengths[self.sentence], self.weights[self.sentence]
        least = np.where(self.columns <= lengths[:, None], self.distance, len(self.columns) + self.distance).min(1)
        rows, columns = np.nonzero((self.distance == least[:, None]) & (self.columns < lengths[:, None]))
        pieces, certain = self.drafts[self.sentence[rows], columns], self.verbatim[self.sentence[rows], columns]
        unfinished = self.distance[np.arange(len(lengths)), lengths] - least

        def tensor(array: np.ndarray) -> Tensor:
            return torch.from_numpy(array).to(log_probs.device)

        free = tensor(rows), tensor(pieces)
        kept, ending = log_probs[free], log_probs[:, EOS] - tensor(weights * unfinished)
        log_probs.sub_(tensor(weights[:, None]))
        log_probs[free], log_probs[:, EOS] = kept, ending
        if certain.any():
            log_probs[tensor(rows[certain]), tensor(pieces[certain])] = 0
        return log_probs

    def follow(self, parents: np.ndarray, tokens: np.ndarray) -> None:
        """One more row of Levenshtein's table."""
        self.sentence, above = self.sentence[parents], self.distance[parents]
        row = above + 1
        row[:, 1:] = np.minimum(row[:, 1:], above[:, :-1] + (self.drafts[self.sentence, :-1] != tokens[:, None]))
        self.distance = np.minimum.accumulate(row - self.columns, axis=1) + self.columns
