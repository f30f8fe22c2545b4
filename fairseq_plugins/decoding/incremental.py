"""Running the decoder one position at a time."""

from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..nn.attention import Attention
from ..nn.layers import DecoderLayer
from ..nn.network import Network


class IncrementalDecoder:
    """The decoder's state for a changing set of hypotheses, one row each, in the order of their sentences.

    Nothing is copied when hypotheses fork or end. Those of a sentence share one cache, to which
    each adds a slot at each step, and a mask lets each see only its own ancestors. The source's
    keys and values are likewise kept once per sentence. Only attention pads the rows to a grid.
    """

    def __init__(self, network: Network, source: Tensor, languages: list[int]) -> None:
        self.network, self.languages = network, np.array(languages)
        self.layers = [layer for layer in network.decoder.layers if isinstance(layer, DecoderLayer)]
        memory, packing = network.encode(source)
        hidden = memory.new_zeros(source.shape).masked_fill_(~packing.is_real, -torch.inf)
        self.source_mask = None if packing.dense else hidden[:, None, None]
        self.memory = [torch.stack(layer.encoder_attn.keys_and_values(memory, packing)) for layer in self.layers]
        _, sentences, heads, time, width = self.memory[0].shape
        self.cache = [self.memory[0].new_zeros(2, sentences, heads, 2 * time + 8, width) for _ in self.layers]
        self.position, self.filled = 0, np.zeros(sentences, int)
        self.sentence = np.arange(sentences)  # of each row, as a place in the cache
        self.ancestors = np.full((sentences, 2 * time + 8), -np.inf, np.float32)

    def follow(self, parents: np.ndarray) -> None:
        """Row i now continues the hypothesis that was in row parents[i]."""
        self.sentence, self.ancestors = self.sentence[parents], self.ancestors[parents]
        # Dropping finished sentences copies the caches, so it waits until that pays.
        if len(self.filled) > 1 and len(open_ := np.unique(self.sentence)) <= 0.8 * len(self.filled):
            kept = self._tensor(open_)
            self.sentence = open_.searchsorted(self.sentence)
            self.languages, self.filled = self.languages[open_], self.filled[open_]
            self.source_mask = None if self.source_mask is None else self.source_mask[kept]
            self.memory = [memory.index_select(1, kept) for memory in self.memory]
            self.cache = [cache.index_select(1, kept) for cache in self.cache]

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.memory[0].device)

    def step(self, tokens: np.ndarray) -> Tensor:
        """Feed each row an id, and return the last states (rows, dim)."""
        rows, sentences = np.arange(len(tokens)), len(self.filled)
        rank = rows - self.sentence.searchsorted(self.sentence)
        slots, counts = self.filled[self.sentence] + rank, np.bincount(self.sentence, minlength=sentences)
        self.filled += counts
        self.end, self.width = int(self.filled.max()), int(counts.max())
        while self.end > self.ancestors.shape[1]:
            self.cache = [torch.cat([cache, torch.zeros_like(cache)], dim=3) for cache in self.cache]
            self.ancestors = np.hstack([self.ancestors, np.full_like(self.ancestors, -np.inf)])
        self.ancestors[rows, slots] = 0
        self.cell = self.row_of_cell = None
        row_of_cell = rows
        if len(rows) < sentences * self.width:  # empty cells repeat row 0
            row_of_cell = np.zeros(sentences * self.width, int)
            row_of_cell[cell := self.sentence * self.width + rank] = rows
            self.cell, self.row_of_cell = self._tensor(cell), self._tensor(row_of_cell)
        mask = self.ancestors[row_of_cell, : self.end].reshape(sentences, 1, self.width, self.end)
        self.mask, self.slots = (
            self._tensor(mask).to(self.memory[0].dtype),
            (self._tensor(self.sentence), self._tensor(slots)),
        )
        runs = self.network.language_runs(self.languages.tolist(), counts.tolist())
        states = self.network.decoder.enter(self.network.embed(self._tensor(tokens)), self.position)
        for layer, cache, memory in zip(self.layers, self.cache, self.memory, strict=True):
            attend_self = partial(self._attend_self, layer.self_attn, cache)
            states = layer(states, attend_self, partial(self._attend_source, layer.encoder_attn, memory), runs)
        self.position += 1
        return self.network.decoder.layer_norm(states)

    def _attend_self(self, attention: Attention, cache: Tensor, states: Tensor) -> Tensor:
        projected = attention.qkv_proj(states).view(len(states), 3, attention.heads, -1)
        cache[:, self.slots[0], :, self.slots[1]] = projected[:, 1:]
        return self._attend(attention, projected[:, 0], cache.narrow(3, 0, self.end), self.mask)

    def _attend_source(self, attention: Attention, memory: Tensor, states: Tensor) -> Tensor:
        return self._attend(attention, attention.q_proj(states), memory, self.source_mask)

    def _attend(self, attention: Attention, queries: Tensor, keys_and_values: Tensor, mask: Tensor | None) -> Tensor:
        grid = queries if self.row_of_cell is None else queries.index_select(0, self.row_of_cell)
        grid = grid.view(len(self.filled), self.width, attention.heads, -1).transpose(1, 2)
        keys, values = keys_and_values.unbind()
        if len(keys) < 8 or keys.is_cuda:
            attended = F.scaled_dot_product_attention(grid, keys, values, mask)
        else:  # a CPU's fused kernel is the slower one for so few queries
            scores = (grid * keys.shape[3] ** -0.5) @ keys.mT
            attended = (scores if mask is None else scores.add_(mask)).softmax(3) @ values
        attended = attended.transpose(1, 2).reshape(len(self.filled) * self.width, -1)
        return attention.out_proj(attended if self.cell is None else attended.index_select(0, self.cell))
