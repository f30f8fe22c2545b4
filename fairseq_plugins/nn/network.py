"""The encoder-decoder itself, in plain PyTorch, so that translating need not import fairseq."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from ..core.spec import ModelSpec, Shape
from ..core.vocabulary import PAD, Vocabulary
from .dropout import Dropout, dropped
from .layers import DecoderLayer, LanguageRuns
from .packing import Packing
from .variants import find_variant

NO_DROPOUT = Dropout()


class Stack(nn.Module):
    """The layers of the encoder or the decoder, and what comes before and after them."""

    def __init__(self, shape: Shape, layers: Sequence[nn.Module], dropout: float) -> None:
        super().__init__()
        self.scale = math.sqrt(shape.embed_dim) if shape.scale_embedding else 1.0
        self.dropout = dropout
        self.checkpoint_activations = False
        positions = torch.empty(shape.positions, shape.embed_dim)
        # transformers computes sinusoids anew, so a model whose own had moved could not be exported.
        self.embed_positions: Tensor = nn.Buffer(positions) if shape.sinusoidal else nn.Parameter(positions)
        self.layernorm_embedding = nn.Identity() if shape.sinusoidal else nn.LayerNorm(shape.embed_dim)
        self.layers = nn.ModuleList(layers)
        self.layer_norm = nn.LayerNorm(shape.embed_dim) if shape.normalize_before else nn.Identity()

    def enter(self, embedded: Tensor, positions: Tensor | int) -> Tensor:
        """The first layer's input, for embeddings (tokens, dim) at their own positions or all at one."""
        table = self.embed_positions
        placed = table[positions] if isinstance(positions, int) else F.embedding(positions, table)
        states = self.layernorm_embedding(placed.add(embedded, alpha=self.scale))
        return dropped(states, self.dropout, self.training)

    def apply_layer(self, layer: nn.Module, *inputs: Any) -> Tensor:
        """A layer's output. The last one's has passed the final norm."""
        if self.checkpoint_activations and self.training:
            states = checkpoint(layer, *inputs, use_reentrant=False)
        else:
            states = layer(*inputs)
        return self.layer_norm(states) if layer is self.layers[-1] else states


class Network(nn.Module):
    def __init__(self, spec: ModelSpec, vocabulary: Vocabulary, dropout: Dropout = NO_DROPOUT) -> None:
        super().__init__()
        self.spec, self.vocabulary = spec, vocabulary
        shape, variant = spec.shape, find_variant(spec.variant)
        table_size = len(vocabulary), shape.embed_dim
        self.embed_tokens = nn.Parameter(torch.empty(table_size))  # also the output layer
        self.embed_source = nn.Buffer(torch.empty(table_size)) if shape.source_embeddings else None
        encoder_layers = [variant.encoder_layer(shape, dropout) for _ in range(shape.encoder_layers)]
        decoder_layers = [
            variant.decoder_layer(shape, dropout, spec.cll_languages if depth in spec.cll_layers else [], spec.cll_dim)
            for depth in range(shape.decoder_layers)
        ]
        self.encoder = Stack(shape, encoder_layers, dropout.residual)
        self.decoder = Stack(shape, decoder_layers, dropout.residual)

    def language_runs(self, languages: Sequence[int], lengths: Sequence[int]) -> LanguageRuns:
        """From each sentence's target language and length."""
        runs = []
        for language, sentences in groupby(zip(languages, lengths, strict=True), key=lambda pair: pair[0]):
            runs.append((self.vocabulary.languages[language], sum(length for _, length in sentences)))
        return runs

    def embed(self, tokens: Tensor) -> Tensor:
        """On a CPU, the few rows of its gradient are added to the output layer's, which saves two tables of zeros."""
        return F.embedding(tokens, self.embed_tokens, sparse=tokens.is_cpu)

    def encoder_input(self, tokens: Tensor, packing: Packing) -> Tensor:
        ids = packing.pack(tokens)
        embedded = self.embed(ids) if self.embed_source is None else F.embedding(ids, self.embed_source)
        return self.encoder.enter(embedded, packing.positions)

    def encoder_states(self, tokens: Tensor, packing: Packing) -> Iterator[Tensor]:
        """The output (tokens, dim) of each layer in turn."""
        states = self.encoder_input(tokens, packing)
        for layer in self.encoder.layers:
            states = self.encoder.apply_layer(layer, states, packing)
            yield states

    def encoder_output(self, tokens: Tensor, packing: Packing) -> Tensor:
        return _last(self.encoder_states(tokens, packing))

    def encode(self, tokens: Tensor) -> tuple[Tensor, Packing]:
        packing = Packing(tokens != PAD)
        return self.encoder_output(tokens, packing), packing

    def decoder_states(
        self, tokens: Tensor, packing: Packing, languages: Sequence[int], memory: Tensor, memory_packing: Packing
    ) -> Iterator[Tensor]:
        """The output (tokens, dim) of each layer in turn."""
        runs = self.language_runs(languages, packing.sizes)
        states = self.decoder.enter(self.embed(packing.pack(tokens)), packing.positions)
        for layer in self.decoder.layers:
            assert isinstance(layer, DecoderLayer)
            attend_self = partial(layer.self_attn.within, packing=packing, causal=True)
            attend_source = partial(
                layer.encoder_attn.across, packing=packing, memory=memory, memory_packing=memory_packing
            )
            states = self.decoder.apply_layer(layer, states, attend_self, attend_source, runs)
            yield states

    def features(self, source: Tensor, previous: Tensor, languages: Tensor) -> tuple[Tensor, Packing]:
        """The decoder's last states, packed, for right-padded (batch, time) ids and (batch,) languages."""
        in_source, in_target = source != PAD, previous != PAD
        # All that the host must know of a batch comes over at once, so that it waits for a GPU only here.
        source_sizes, target_sizes, targets = torch.stack([in_source.sum(1), in_target.sum(1), languages]).tolist()
        source_packing, packing = Packing(in_source, source_sizes), Packing(in_target, target_sizes)
        memory = self.encoder_output(source, source_packing)
        return _last(self.decoder_states(previous, packing, targets, memory, source_packing)), packing

    def logits(self, source: Tensor, previous: Tensor, languages: Tensor) -> Tensor:
        states, packing = self.features(source, previous, languages)
        return F.linear(packing.pad(states), self.output_embeddings())

    def output_embeddings(self) -> Tensor:
        return self.embed_tokens


def _last(states: Iterable[Tensor]) -> Tensor:
    for last in states:  # noqa: B007 - holding every layer's output would cost memory
        pass
    return last
