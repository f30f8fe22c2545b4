"""Starting weights: from scratch, or around a pretrained model."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from .layers import Attention, LanguageLayer
from .network import Network

WordPairs = Iterable[tuple[str, str, float]]  # a word, a translation of it, and a weight


@torch.no_grad()
def from_scratch(network: Network, word_pairs: WordPairs) -> None:
    """Start as a copier, which a little data can turn into a translator.

    From BART's random start, a small model spends thousands of updates finding the alignment.
    Here a sixth of the dimensions hold the position and the rest the token. The first encoder
    layer notes each token's predecessor. Cross-attention looks near its own position for the
    token whose predecessor is like the last output, and passes that token on.
    """
    shape = network.spec.shape
    dim, depth = shape.embed_dim, shape.encoder_layers + shape.decoder_layers
    for name, module in network.named_modules():
        if isinstance(module, nn.Linear):
            writes_to_stream = name.endswith(("out_proj", "fc2"))
            nn.init.xavier_uniform_(module.weight, gain=1 / depth if writes_to_stream else 1)
            nn.init.zeros_(module.bias)
    waves = max(dim // 12, 1)
    frequencies = 2.5 * ((torch.arange(waves) + 0.5) / waves) ** 2.3
    nn.init.normal_(network.embed_tokens, std=dim**-0.5)[:, : 2 * waves] = 0
    _draw_translations_together(network, word_pairs)
    frame = network.spec.layout.frame(network.vocabulary, *network.vocabulary.languages[:1] * 2)
    # The decoder's last forced symbol must line up with the first piece of the source.
    offsets = len(frame.before_target), len(frame.before_source) + 1
    for stack, offset in zip((network.encoder, network.decoder), offsets, strict=True):
        angles = (torch.arange(shape.positions) + offset)[:, None] * frequencies
        codes = torch.cat([angles.sin(), angles.cos()], dim=1) * math.sqrt(2 / dim) * stack.scale
        stack.embed_positions.zero_()[:, : 2 * waves] = codes
    predecessor = _orthogonal(dim - 2 * waves, dim - 2 * waves)  # sets it apart from the token itself
    encoder_layers: Any = network.encoder.layers
    decoder_layers: Any = network.decoder.layers
    _note_predecessor(encoder_layers[0].self_attn, frequencies, predecessor)
    for layer in decoder_layers:
        _fetch_next(layer.encoder_attn, predecessor, 1.0 if layer is decoder_layers[-1] else 1 / len(decoder_layers))


def _orthogonal(rows: int, columns: int) -> Tensor:
    return nn.init.orthogonal_(torch.empty(rows, columns))


def _note_predecessor(attention: Attention, frequencies: Tensor, predecessor: Tensor) -> None:
    dim, placed = attention.out_proj.in_features, 2 * len(frequencies)
    query, key, value = attention.qkv_proj.weight.view(3, attention.heads, -1, dim)
    cos, sin = frequencies.cos().diag(), frequencies.sin().diag()
    one_step_back = torch.cat([torch.cat([cos, -sin], dim=1), torch.cat([sin, cos], dim=1)])
    match = 2 * _orthogonal(query.shape[1], placed)
    query.mul_(0.3)[:, :, :placed], key.mul_(0.3)[:, :, :placed] = match @ one_step_back, match
    carry = _orthogonal(dim, dim - placed)
    value.zero_().view(dim, dim)[:, placed:] = carry
    attention.out_proj.weight.zero_()[placed:] = 0.7 * predecessor @ carry.T


def _fetch_next(attention: Attention, predecessor: Tensor, strength: float) -> None:
    dim = attention.out_proj.in_features
    keys, values = attention.kv_proj.weight.view(2, attention.heads, -1, dim)
    for query, key in zip(attention.q_proj.weight.view_as(keys), keys, strict=True):
        position, token = _orthogonal(len(key), dim - len(predecessor)), 0.7 * _orthogonal(len(key), len(predecessor))
        query.copy_(torch.cat([position, token], dim=1))
        key.copy_(torch.cat([position, token @ predecessor.T], dim=1))
    carry = _orthogonal(dim, dim)
    values.copy_(carry.view_as(values))
    attention.out_proj.weight.copy_(strength * carry.T)


def _draw_translations_together(network: Network, word_pairs: WordPairs) -> None:
    """Mix each piece's embedding with those of the pieces that it translates into, so copying half translates."""
    if not (pairs := list(word_pairs)):
        return
    sources, targets = (network.vocabulary.encode([pair[side] for pair in pairs]) for side in (0, 1))  # type: ignore[misc]
    rows, columns, weights = zip(
        *(
            (
                piece,
                target[round(place * (len(target) - 1) / max(len(source) - 1, 1))],
                weight / (1 + abs(len(source) - len(target))),
            )
            for source, target, (_, _, weight) in zip(sources, targets, pairs, strict=True)
            if target
            for place, piece in enumerate(source)
        ),
        strict=True,
    )
    start, shares, into = network.embed_tokens.clone(), torch.tensor(weights), torch.tensor(rows)
    shares /= torch.ones(len(start)).index_add_(0, into, shares)[into]
    links = torch.sparse_coo_tensor(torch.tensor([rows, columns]), shares, (len(start),) * 2, check_invariants=False)
    mixed = start
    for _ in range(5):
        mixed = 0.1 * start + 0.9 * (links @ mixed)
    network.embed_tokens.copy_(mixed * start.norm(dim=1, keepdim=True) / mixed.norm(dim=1, keepdim=True))


@torch.no_grad()
def from_pretrained(network: Network, weights: dict[str, Tensor]) -> None:
    """Load `weights`. Language layers that they lack start as no-ops, so the logits are unchanged.

    The gate stays at 0.1 and the second matrix is zero: a zero gate would barely move at a
    fine-tuning learning rate.
    """
    for module in network.modules():
        if isinstance(module, LanguageLayer):
            nn.init.xavier_uniform_(module.fc1.weight)
            for zero in (module.fc1.bias, module.fc2.weight, module.fc2.bias):
                zero.zero_()
    for name, parameter in network.named_parameters():
        if name in weights or not (".cll." in name or name.startswith("tlp.")):
            parameter.copy_(weights[name])
