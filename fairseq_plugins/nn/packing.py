"""Batches without their padding.

All layers but attention work on (tokens, dim), the real tokens of the batch end to end.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..core.vocabulary import PAD


def padded(rows: Sequence[Sequence[int]]) -> Tensor:
    table = np.full((len(rows), max(map(len, rows))), PAD, np.int64)
    for line, row in zip(table, rows, strict=True):
        line[: len(row)] = row
    return torch.from_numpy(table)


class _Move(torch.autograd.Function):
    """Gather rows where each has one home, so the gradient is a gather too and not a slow scatter."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, packing: "Packing", pad: bool) -> Tensor:
        ctx.packing, ctx.pad = packing, pad
        if pad:
            return rows.index_select(0, packing.token_of_slot).index_fill_(0, packing.empty_slots, 0)
        return rows.index_select(0, packing.slot_of_token)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _Move.apply(gradient, ctx.packing, not ctx.pad), None, None


class Packing:
    def __init__(self, is_real: Tensor, sizes: list[int] | None = None) -> None:
        """`is_real` (batch, time) is false on padding, which is on the right.

        A slot is a place in that grid. Given the sentences' `sizes`, nothing here waits for a GPU.
        """
        self.is_real = is_real
        self.batch, self.time = is_real.shape
        self.lengths = is_real.sum(1)
        self.sizes: list[int] = self.lengths.tolist() if sizes is None else sizes
        flat, tokens = is_real.flatten(), sum(self.sizes)
        real_slots_first = (~flat).to(torch.uint8).argsort(stable=True)
        self.slot_of_token, self.empty_slots = real_slots_first[:tokens], real_slots_first[tokens:]
        self.token_of_slot = (flat.cumsum(0) - 1).clamp_(min=0)
        self.dense = tokens == len(flat)
        self.key_mask = None if self.dense else is_real[:, None, None, :]

    @property
    def positions(self) -> Tensor:
        return self.slot_of_token % self.time

    @property
    def rows(self) -> Tensor:
        return self.slot_of_token // self.time

    def pad(self, tokens: Tensor) -> Tensor:
        """(tokens, dim) to (batch, time, dim), with zeros as padding."""
        slots = tokens if self.dense else _Move.apply(tokens, self, True)
        return slots.view(self.batch, self.time, -1)

    def pack(self, padded: Tensor) -> Tensor:
        """(batch, time, ...) to (tokens, ...)."""
        flat = padded.flatten(0, 1)
        return flat if self.dense else _Move.apply(flat, self, False)

    def means(self, tokens: Tensor) -> Tensor:
        """(tokens, dim) to each sentence's mean, (batch, dim)."""
        return self.pad(tokens).sum(1) / self.lengths[:, None]
