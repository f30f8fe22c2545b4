"""Leaning the search towards the lexicons' draft."""

import torch
from torch import Tensor

from ..vocabulary import EOS


class DraftDistance:
    """Charges each hypothesis `weight` for every edit that it is away from the draft.

    A small network forgets rare words that a lexicon never does. With this charge it keeps the
    draft's pieces unless it is sure of something better. A sentence with no draft pays nothing.
    """

    def __init__(self, drafts: Tensor, lengths: Tensor, verbatim: Tensor, beam: int, weight: float) -> None:
        """`drafts` (sentences, time) end with EOS at `lengths`.

        `verbatim` marks numbers, addresses and unknown characters, which count as certain.
        """
        self.drafts, self.lengths = drafts[:, None], lengths[:, None, None]
        self.verbatim = verbatim[:, None]
        self.weight = weight * (self.lengths > 0)
        self.columns = torch.arange(drafts.shape[1], device=drafts.device, dtype=torch.float32)
        # distance[s, k, j]: edits between hypothesis k and the first j pieces of the draft
        self.distance = self.columns.expand(len(drafts), beam, -1)

    def charge(self, log_probs: Tensor) -> Tensor:
        """Subtract, in place, what each next piece adds to the least distance that can still be reached."""
        distance = self.distance.masked_fill(self.columns > self.lengths, torch.inf)
        excess = distance - distance.amin(2, keepdim=True)
        drafts = self.drafts.expand_as(distance)
        ending = log_probs[:, :, EOS] - (self.weight * excess.take_along_dim(self.lengths, dim=2))[:, :, 0]
        in_draft = log_probs.gather(2, drafts).masked_fill_(self.verbatim & (excess == 0), 0) - self.weight * (
            excess > 0
        )
        log_probs.sub_(self.weight).scatter_reduce_(2, drafts, in_draft, "amax")
        log_probs[:, :, EOS] = ending
        return log_probs

    def follow(self, parents: Tensor, tokens: Tensor) -> None:
        """One more row of Levenshtein's table."""
        above = self.distance.take_along_dim(parents[:, :, None], dim=1)
        row = above + 1
        row[:, :, 1:] = torch.minimum(row[:, :, 1:], above[:, :, :-1] + (self.drafts[:, :, :-1] != tokens[:, :, None]))
        self.distance = (row - self.columns).cummin(2).values + self.columns

    def keep(self, sentences: Tensor) -> None:
        for name in ("drafts", "lengths", "verbatim", "weight", "distance"):
            setattr(self, name, getattr(self, name)[sentences])
