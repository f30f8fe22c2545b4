"""Running the decoder one position at a time."""

from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from ..models.layers import Attention, DecoderLayer, join_heads, split_heads
from ..models.network import Network


class IncrementalDecoder:
    """The decoder's state for (sentences, beam) hypotheses.

    Nothing is copied when the beam is reordered. A sentence's hypotheses share one cache, which
    has a slot for each beam at each step, and a mask lets each see only its own ancestors. The
    source's keys and values are likewise kept once per sentence.
    """

    def __init__(self, network: Network, source: Tensor, languages: list[int], beam: int) -> None:
        self.network, self.languages, self.beam = network, languages, beam
        self.layers = [layer for layer in network.decoder.layers if isinstance(layer, DecoderLayer)]
        memory, packing = network.encode(source)
        self.source_mask = memory.new_zeros(source.shape).masked_fill_(~packing.is_real, -torch.inf)[:, None, None]
        self.memory = [torch.stack(layer.encoder_attn.keys_and_values(memory, packing)) for layer in self.layers]
        _, sentences, heads, time, width = self.memory[0].shape
        self.cache = [self.memory[0].new_empty(2, sentences, heads, (time + 8) * beam, width) for _ in self.layers]
        self.ancestors = memory.new_zeros(sentences, beam, 0)
        self.own_slot = memory.new_full((beam, beam), -torch.inf).fill_diagonal_(0)
        self.position = 0
        self._find_runs()

    def _find_runs(self) -> None:
        self.runs = self.network.language_runs(self.languages, [self.beam] * len(self.languages))

    def step(self, tokens: Tensor) -> Tensor:
        """Feed (sentences, beam) ids, and return the last states (sentences * beam, dim)."""
        if self.beam > 1:
            self.ancestors = torch.cat([self.ancestors, self.own_slot.expand(len(tokens), -1, -1)], dim=2)
        if self.position * self.beam == self.cache[0].shape[3]:
            self.cache = [torch.cat([cache, torch.empty_like(cache)], dim=3) for cache in self.cache]
        states = self.network.decoder.enter(F.embedding(tokens.flatten(), self.network.embed_tokens), self.position)
        for layer, cache, memory in zip(self.layers, self.cache, self.memory, strict=True):
            attend_self = partial(self._attend_self, layer.self_attn, cache)
            states = layer(states, attend_self, partial(self._attend_source, layer.encoder_attn, memory), self.runs)
        self.position += 1
        return self.network.decoder.layer_norm(states)

    def _attend_self(self, attention: Attention, cache: Tensor, states: Tensor) -> Tensor:
        projected = attention.qkv_proj(states).view(len(self.languages), self.beam, 3, attention.heads, -1)
        projected = projected.permute(2, 0, 3, 1, 4)
        end = (self.position + 1) * self.beam
        cache[:, :, :, end - self.beam : end] = projected[1:]
        mask = self.ancestors[:, None] if self.beam > 1 else None
        keys, values = cache[:, :, :, :end]
        attended = F.scaled_dot_product_attention(projected[0], keys, values, mask)
        return attention.out_proj(join_heads(attended).flatten(0, 1))

    def _attend_source(self, attention: Attention, memory: Tensor, states: Tensor) -> Tensor:
        (query,) = split_heads(attention.q_proj(states).unflatten(0, (-1, self.beam)), 1, attention.heads)
        attended = F.scaled_dot_product_attention(query, memory[0], memory[1], self.source_mask)
        return attention.out_proj(join_heads(attended).flatten(0, 1))

    def follow(self, parents: Tensor) -> None:
        """Hypothesis k of each sentence now continues hypothesis parents[sentence, k]."""
        if self.beam > 1:
            self.ancestors = self.ancestors.take_along_dim(parents[:, :, None], dim=1)

    def keep(self, sentences: Tensor) -> None:
        self.languages = [self.languages[index] for index in sentences.tolist()]
        self.source_mask, self.ancestors = self.source_mask[sentences], self.ancestors[sentences]
        self.memory = [memory.index_select(1, sentences) for memory in self.memory]
        self.cache = [cache.index_select(1, sentences) for cache in self.cache]
        self._find_runs()
