"""The encoder-decoder itself, in plain PyTorch, so that translating need not import fairseq."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..core.spec import ModelSpec, Shape
from ..core.vocabulary import PAD, Vocabulary
from .dropout import Dropout, dropped
from .layers import DecoderLayer, EncoderLayer, LanguageRuns
from .packing import Packing

NO_DROPOUT = Dropout()


class Stack(nn.Module):
    def __init__(self, shape: Shape, layers: Sequence[nn.Module], dropout: float) -> None:
        super().__init__()
        self.scale = math.sqrt(shape.embed_dim) if shape.scale_embedding else 1.0
        self.dropout = dropout
        self.embed_positions = nn.Parameter(torch.empty(shape.positions, shape.embed_dim))
        self.layernorm_embedding = nn.LayerNorm(shape.embed_dim)
        self.layers = nn.ModuleList(layers)
        self.layer_norm = nn.LayerNorm(shape.embed_dim) if shape.normalize_before else nn.Identity()

    def enter(self, embedded: Tensor, positions: Tensor | int) -> Tensor:
        table = self.embed_positions
        placed = table[positions] if isinstance(positions, int) else F.embedding(positions, table)
        return dropped(self.layernorm_embedding(placed.add(embedded, alpha=self.scale)), self.dropout, self.training)


class Network(nn.Module):
    def __init__(self, spec: ModelSpec, vocabulary: Vocabulary, dropout: Dropout = NO_DROPOUT) -> None:
        super().__init__()
        self.spec, self.vocabulary, shape = spec, vocabulary, spec.shape
        self.embed_tokens = nn.Parameter(torch.empty(len(vocabulary), shape.embed_dim))
        encoder_layers = [EncoderLayer(shape, dropout) for _ in range(shape.encoder_layers)]
        decoder_layers = [
            DecoderLayer(shape, dropout, spec.cll_languages if depth in spec.cll_layers else [], spec.cll_dim)
            for depth in range(shape.decoder_layers)
        ]
        self.encoder = Stack(shape, encoder_layers, dropout.residual)
        self.decoder = Stack(shape, decoder_layers, dropout.residual)

    def language_runs(self, languages: Sequence[int], lengths: Sequence[int]) -> LanguageRuns:
        by_language = groupby(zip(languages, lengths, strict=True), key=lambda row: row[0])
        return [(self.vocabulary.languages[index], sum(n for _, n in rows)) for index, rows in by_language]

    def embed(self, tokens: Tensor) -> Tensor:
        """On a CPU, the few rows of its gradient are added to the output layer's, which saves two tables of zeros."""
        return F.embedding(tokens, self.embed_tokens, sparse=tokens.device.type == "cpu")

    def encoder_states(self, tokens: Tensor, packing: Packing) -> Iterator[Tensor]:
        """The output (tokens, dim) of each layer in turn. The last has passed the final norm."""
        states = self.encoder.enter(self.embed(packing.pack(tokens)), packing.positions)
        for layer in self.encoder.layers:
            states = layer(states, packing)
            yield self.encoder.layer_norm(states) if layer is self.encoder.layers[-1] else states

    def encode(self, tokens: Tensor) -> tuple[Tensor, Packing]:
        packing = Packing(tokens != PAD)
        return _last(self.encoder_states(tokens, packing)), packing

    def decoder_states(
        self, tokens: Tensor, packing: Packing, languages: Tensor, memory: Tensor, memory_packing: Packing
    ) -> Iterator[Tensor]:
        runs = self.language_runs(languages.tolist(), packing.lengths.tolist())
        states = self.decoder.enter(self.embed(packing.pack(tokens)), packing.positions)
        for layer in self.decoder.layers:
            assert isinstance(layer, DecoderLayer)
            attend_self = partial(layer.self_attn.within, packing=packing, causal=True)
            attend_source = partial(
                layer.encoder_attn.across, packing=packing, memory=memory, memory_packing=memory_packing
            )
            states = layer(states, attend_self, attend_source, runs)
            yield self.decoder.layer_norm(states) if layer is self.decoder.layers[-1] else states

    def features(self, source: Tensor, previous: Tensor, languages: Tensor) -> tuple[Tensor, Packing]:
        """The decoder's last states, packed, for right-padded (batch, time) ids and (batch,) languages."""
        packing = Packing(previous != PAD)
        return _last(self.decoder_states(previous, packing, languages, *self.encode(source))), packing

    def logits(self, source: Tensor, previous: Tensor, languages: Tensor) -> Tensor:
        states, packing = self.features(source, previous, languages)
        return F.linear(packing.pad(states), self.embed_tokens)


def _last(states: Iterator[Tensor]) -> Tensor:
    for last in states:  # noqa: B007 - holding every layer's output would cost memory
        pass
    return last
