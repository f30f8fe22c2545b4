"""Training some rows of the embeddings, with no gradient or optimiser state for the rest.

For NLLB-200, those would take 3 GB.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..core.vocabulary import PAD
from .chunked_loss import Rows, smoothed_cross_entropy

_FROZEN = -1


class TrainedRows(nn.Module):
    """A trainable copy of the rows `ids` of a frozen table, which is kept up to date by `write_to`."""

    def __init__(self, table: Tensor, ids: Tensor) -> None:
        super().__init__()
        self.weight = nn.Parameter(table.detach()[ids])
        self.ids = nn.Buffer(ids, persistent=False)
        places = torch.full((len(table),), _FROZEN)
        places[ids] = torch.arange(len(ids))
        self.place_of_symbol = nn.Buffer(places, persistent=False)

    def write_to(self, table: Tensor) -> None:
        table.data.index_copy_(0, self.ids, self.weight.data)

    def embed(self, tokens: Tensor, table: Tensor) -> Tensor:
        places = self.place_of_symbol[tokens]
        embedded = F.embedding(tokens, table)
        if not len(self.ids):
            return embedded
        return torch.where((places == _FROZEN)[:, None], embedded, F.embedding(places.clamp(min=0), self.weight))

    def loss(self, states: Tensor, table: Tensor, target: Tensor, smoothing: float) -> tuple[Tensor, Tensor]:
        self.write_to(table)
        return smoothed_cross_entropy(states, table, target, smoothing, PAD, rows=Rows(self.ids, self.weight))


class TargetRows(TrainedRows):
    """For a table whose other rows are all zero, since no target is written with them.

    Their logits are all 0, so one row stands for them all in the softmax. `ids` starts with the special symbols.
    """

    def loss(self, states: Tensor, table: Tensor, target: Tensor, smoothing: float) -> tuple[Tensor, Tensor]:
        used, unused = len(self.ids), len(table) - len(self.ids)
        if not unused:
            return smoothed_cross_entropy(states, self.weight, target, smoothing, PAD)
        with_zero_row = F.pad(self.weight, (0, 0, 0, 1))
        bias = F.pad(states.new_zeros(used, dtype=self.weight.dtype), (0, 1), value=math.log(unused))
        places = self.place_of_symbol[target]
        places = places.masked_fill(places == _FROZEN, used)
        return smoothed_cross_entropy(states, with_zero_row, places, smoothing, PAD, bias=bias)
