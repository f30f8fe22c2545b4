"""Running the decoder one position at a time."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..nn.attention import Attention
from ..nn.layers import DecoderLayer, LanguageRuns
from ..nn.network import Network

_STILL_OPEN = 0.8  # dropping ended sentences copies the caches, so it waits until only this share is left
_SPARE_SLOTS = 24  # beyond the source's length, and again whenever they run out
_MANY_SENTENCES = 8  # from which a CPU's fused attention is the slower one, having so few queries for each


class Placement(NamedTuple):
    """Where the rows of one step go. Attention sees them in a grid of (sentences, width) cells."""

    pieces: Tensor  # (rows,), like the next three
    sentences: Tensor
    slots: Tensor  # in the sentence's cache
    cells: Tensor | None  # None if the rows fill the grid
    rows: Tensor | None  # of each cell. An empty one repeats row 0
    mask: Tensor  # (sentences, 1, width, slots): 0 for a cell's own ancestors, else -inf
    runs: LanguageRuns


class IncrementalDecoder:
    """The decoder's state for a changing set of hypotheses, one row each, in the order of their sentences.

    Nothing is copied when hypotheses fork or end. Those of a sentence share one cache, in which
    each fills a slot at each step, and a mask lets each see only its own ancestors. The source's
    keys and values are likewise kept once per sentence. Only attention pads the rows to a grid.
    """

    def __init__(self, network: Network, source: Tensor, languages: list[int]) -> None:
        self.network, self.device = network, source.device
        self.layers = [layer for layer in network.decoder.layers if isinstance(layer, DecoderLayer)]
        self.position = 0
        self.used = 0  # slots, by any sentence

        # For each sentence. `memory` and `cache` hold a layer's keys and values as (2, sentences, heads, time, dim).
        encoded, packing = network.encode(source)
        self.memory = [torch.stack(layer.encoder_attn.keys_and_values(encoded, packing)) for layer in self.layers]
        source_mask = self.memory[0].new_zeros(source.shape).masked_fill_(~packing.is_real, -torch.inf)
        self.source_mask = None if packing.dense else source_mask[:, None, None]
        _, sentences, heads, time, dim = self.memory[0].shape
        slots = time + _SPARE_SLOTS
        self.cache = [self.memory[0].new_zeros(2, sentences, heads, slots, dim) for _ in self.layers]
        self.languages = np.array(languages)

        # For each row.
        self.sentence = np.arange(sentences)
        self.ancestors = np.full((sentences, slots), -np.inf, np.float32)

    def step(self, pieces: Sequence[int]) -> Tensor:
        """Feed each row a piece, and return the last states (rows, dim)."""
        placement = self._place(pieces)
        states = self.network.decoder.enter(self.network.embed(placement.pieces), self.position)
        for layer, cache, memory in zip(self.layers, self.cache, self.memory, strict=True):
            attend_self = partial(_attend_self, layer.self_attn, cache, placement)
            attend_source = partial(_attend_source, layer.encoder_attn, memory, self.source_mask, placement)
            states = layer(states, attend_self, attend_source, placement.runs)
        self.position += 1
        return self.network.decoder.layer_norm(states)

    def follow(self, parents: Sequence[int]) -> None:
        """Row i now continues the hypothesis that was in row parents[i]."""
        self.sentence, self.ancestors = self.sentence.take(parents), self.ancestors.take(parents, axis=0)
        if len(self.languages) > 1:
            still_open = np.unique(self.sentence)
            if len(still_open) <= _STILL_OPEN * len(self.languages):
                self._keep(still_open)

    def _keep(self, sentences: np.ndarray) -> None:
        self.sentence = sentences.searchsorted(self.sentence)
        self.languages = self.languages[sentences]
        kept = torch.from_numpy(sentences).to(self.device)
        self.source_mask = None if self.source_mask is None else self.source_mask[kept]
        self.memory = [memory.index_select(1, kept) for memory in self.memory]
        self.cache = [cache.index_select(1, kept) for cache in self.cache]

    def _place(self, pieces: Sequence[int]) -> Placement:
        """Give each row a new slot in its sentence's cache, and a cell in the grid."""
        rows = np.arange(len(pieces))
        rank = rows - self.sentence.searchsorted(self.sentence)  # among the rows of its sentence
        counts = np.bincount(self.sentence, minlength=len(self.languages))
        width = int(counts.max())
        slots = self._free_slots(rank, width)
        self.ancestors[rows, slots] = 0
        self.used = used = max(self.used, int(slots.max()) + 1)

        indices = [np.asarray(pieces), self.sentence, slots]
        mask = self.ancestors[:, :used]
        if len(rows) < len(counts) * width:
            cells = self.sentence * width + rank
            row_of_cell = np.zeros(len(counts) * width, int)
            row_of_cell[cells] = rows
            indices += [cells, row_of_cell]
            mask = mask[row_of_cell]
        ids, sentences, own_slots, *grid = self._to_device(indices)
        cell_of_row, row_in_cell = grid or (None, None)
        grid_mask = torch.from_numpy(mask.reshape(len(counts), 1, width, used)).to(self.memory[0])
        runs = self.network.language_runs(self.languages.tolist(), counts.tolist())
        return Placement(ids, sentences, own_slots, cell_of_row, row_in_cell, grid_mask, runs)

    def _free_slots(self, rank: np.ndarray, width: int) -> np.ndarray:
        """A slot for each row. Those of hypotheses that were dropped are used again, which keeps the caches short."""
        while self.used + width > self.ancestors.shape[1]:
            self.cache = [F.pad(cache, (0, 0, 0, _SPARE_SLOTS)) for cache in self.cache]
            self.ancestors = np.pad(self.ancestors, ((0, 0), (0, _SPARE_SLOTS)), constant_values=-np.inf)
        is_first = rank == 0
        seen = np.maximum.reduceat(self.ancestors[:, : self.used + width], is_first.nonzero()[0])
        free_first = seen.argsort(kind="stable")
        return free_first[is_first.cumsum() - 1, rank]

    def _to_device(self, arrays: list[np.ndarray]) -> Sequence[Tensor]:
        """In one copy, since a GPU takes as long for a small one as for all."""
        joined = torch.from_numpy(np.concatenate(arrays)).to(self.device)
        return joined.split_with_sizes([len(array) for array in arrays])


def _attend_self(attention: Attention, cache: Tensor, placement: Placement, states: Tensor) -> Tensor:
    projected = attention.qkv_proj(states).view(states.shape[0], 3, attention.heads, -1)
    cache[:, placement.sentences, :, placement.slots] = projected[:, 1:]
    used = cache.narrow(3, 0, placement.mask.shape[3])
    return _attend(attention, projected.select(1, 0), used, placement.mask, placement)


def _attend_source(
    attention: Attention, memory: Tensor, mask: Tensor | None, placement: Placement, states: Tensor
) -> Tensor:
    return _attend(attention, attention.q_proj(states), memory, mask, placement)


def _attend(
    attention: Attention, queries: Tensor, keys_and_values: Tensor, mask: Tensor | None, placement: Placement
) -> Tensor:
    """From each row's queries to its output (rows, dim)."""
    sentences, _, width, _ = placement.mask.shape
    grid = queries if placement.rows is None else queries.index_select(0, placement.rows)
    grid = grid.view(sentences, width, attention.heads, -1).transpose(1, 2)
    keys, values = keys_and_values.unbind()
    if sentences < _MANY_SENTENCES or not keys.is_cpu:
        attended = F.scaled_dot_product_attention(grid, keys, values, mask)
    else:
        scores = (grid * keys.shape[3] ** -0.5) @ keys.mT
        attended = (scores if mask is None else scores.add_(mask)).softmax(3) @ values
    attended = attended.transpose(1, 2).reshape(sentences * width, -1)
    return attention.out_proj(attended if placement.cells is None else attended.index_select(0, placement.cells))
