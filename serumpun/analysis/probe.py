"""Reading a network's states and probabilities for given sentence pairs."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.layout import MOST_AROUND
from fairseq_plugins.core.vocabulary import PAD
from fairseq_plugins.nn.chunked_loss import smoothed_cross_entropy
from fairseq_plugins.nn.network import Network
from fairseq_plugins.nn.packing import Packing, padded

TextPairs = Sequence[tuple[str, str]]


def _batches(network: Network, direction: Direction, pairs: TextPairs) -> Iterator[tuple[Tensor, ...]]:
    """(source, decoder input, target, languages), cut to the model's positions."""
    frame, room = network.spec.layout.frame(network.vocabulary, *direction), network.spec.shape.positions - MOST_AROUND
    for start in range(0, len(pairs), 50):
        sources, targets = (network.vocabulary.encode(side) for side in zip(*pairs[start : start + 50], strict=True))
        tensors = (
            padded([frame.source(ids[:room]) for ids in sources]),
            padded([frame.before_target + ids[:room] for ids in targets]),
            padded([frame.labels(ids[:room]) for ids in targets]),
            torch.full((len(sources),), frame.language),
        )
        yield tuple(tensor.to(network.embed_tokens.device) for tensor in tensors)


@torch.inference_mode()
def pooled_states(network: Network, direction: Direction, pairs: TextPairs) -> dict[str, np.ndarray]:
    """Each sentence's mean state in each layer of each stack: (layers, sentences, dim)."""
    found: dict[str, list[Tensor]] = {"encoder": [], "decoder": []}
    for source, previous, _, languages in _batches(network, direction, pairs):
        sources, targets = Packing(source != PAD), Packing(previous != PAD)
        encoded = list(network.encoder_states(source, sources))
        decoded = network.decoder_states(previous, targets, languages.tolist(), encoded[-1], sources)
        found["encoder"].append(torch.stack([sources.means(states) for states in encoded]))
        found["decoder"].append(torch.stack([targets.means(states) for states in decoded]))
    return {stack: torch.cat(batches, dim=1).cpu().numpy() for stack, batches in found.items()}


@torch.inference_mode()
def perplexity(network: Network, direction: Direction, pairs: TextPairs) -> float:
    """Of the targets given the sources, per piece."""
    total = pieces = 0.0
    for source, previous, target, languages in _batches(network, direction, pairs):
        states, packing = network.features(source, previous, languages)
        total += float(smoothed_cross_entropy(states, network.embed_tokens, packing.pack(target), 0.0, PAD)[0])
        pieces += int((target != PAD).sum())
    return math.exp(total / pieces)
