"""Starting weights: from scratch, or around a pretrained model."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ..core.vocabulary import Vocabulary
from .attention import Attention
from .layers import LanguageLayer
from .network import Network

WordPairs = Iterable[tuple[str, str, float]]  # a word, a translation of it, and a weight

TARGET_ROW_NORM = 0.5  # of a new decoder's embeddings over a pretrained encoder, as in the multilingual MiniLM

# The copier's settings.
_DIMENSIONS_PER_WAVE = 12  # a wave takes two dimensions, so a sixth of them hold the position
_TOP_FREQUENCY = 2.5  # in radians a step: below pi, where neighbours would look alike again
_FREQUENCY_SKEW = 2.3  # above 1, most waves are slow, so near positions match more than far ones
_POSITION_GAIN = 2.0  # how sharply the encoder attends to the predecessor
_RANDOM_GAIN = 0.3  # how much of that attention's random start is kept
_PREDECESSOR_GAIN = 0.7  # the size of the note, beside the token itself
_TOKEN_GAIN = 0.7  # what a matching token counts in cross-attention, beside a matching position
_MIXING_ROUNDS = 5  # so that translations of translations come together too
_OWN_SHARE = 0.1  # of its own random start, which each piece keeps so that synonyms stay apart


@torch.no_grad()
def from_scratch(network: Network, word_pairs: WordPairs) -> None:
    """Start as a copier, which a little data can turn into a translator.

    From BART's random start, a small model spends thousands of updates finding the alignment.
    Here the first dimensions hold the position and the rest the token. The first encoder
    layer notes each token's predecessor. Cross-attention looks near its own position for the
    token whose predecessor is like the last output, and passes that token on.
    """
    dim = network.spec.shape.embed_dim
    frequencies = _frequencies(dim)
    position_dims = 2 * len(frequencies)
    _start_linear_layers(network)
    nn.init.normal_(network.embed_tokens, std=dim**-0.5)
    network.embed_tokens[:, :position_dims] = 0
    _draw_translations_together(network, word_pairs)
    _write_positions(network, frequencies)

    # A rotation sets the note of a predecessor apart from the token itself.
    as_predecessor = _orthogonal(dim - position_dims, dim - position_dims)
    first_encoder_layer: Any = network.encoder.layers[0]
    _note_predecessor(first_encoder_layer.self_attn, frequencies, as_predecessor)
    decoder_layers: Any = network.decoder.layers
    for layer in decoder_layers:
        # The earlier layers must leave the last output readable for those that follow.
        strength = 1.0 if layer is decoder_layers[-1] else 1 / len(decoder_layers)
        _fetch_next(layer.encoder_attn, as_predecessor, strength)


def _orthogonal(rows: int, columns: int) -> Tensor:
    return nn.init.orthogonal_(torch.empty(rows, columns))


def _frequencies(dim: int) -> Tensor:
    waves = max(dim // _DIMENSIONS_PER_WAVE, 1)
    evenly_spread = (torch.arange(waves) + 0.5) / waves
    return _TOP_FREQUENCY * evenly_spread**_FREQUENCY_SKEW


def _start_linear_layers(network: Network) -> None:
    """Those that write to the residual stream start small, so that they do not drown the copier."""
    depth = network.spec.shape.encoder_layers + network.spec.shape.decoder_layers
    for name, module in network.named_modules():
        if isinstance(module, nn.Linear):
            writes_to_stream = name.endswith(("out_proj", "fc2"))
            nn.init.xavier_uniform_(module.weight, gain=1 / depth if writes_to_stream else 1)
            if module.bias is not None:
                nn.init.zeros_(module.bias)


def _write_positions(network: Network, frequencies: Tensor) -> None:
    """Sines, then cosines. They are shifted so that the decoder's last forced symbol meets the source's first piece."""
    shape, any_language = network.spec.shape, network.vocabulary.languages[0]
    frame = network.spec.layout.frame(network.vocabulary, any_language, any_language)
    shifts = {network.encoder: len(frame.before_target), network.decoder: len(frame.before_source) + 1}
    for stack, shift in shifts.items():
        angles = (torch.arange(shape.positions) + shift)[:, None] * frequencies
        waves = torch.cat([angles.sin(), angles.cos()], dim=1)
        stack.embed_positions.zero_()
        # As large in each dimension as a token's embedding is, once that is scaled.
        stack.embed_positions[:, : waves.shape[1]] = waves * math.sqrt(2 / shape.embed_dim) * stack.scale


def _note_predecessor(attention: Attention, frequencies: Tensor, as_predecessor: Tensor) -> None:
    """Make self-attention look one step back, and add the token that it finds there, rotated."""
    dim, position_dims = attention.out_proj.in_features, 2 * len(frequencies)
    queries, keys, values = attention.qkv_proj.weight.view(3, attention.heads, -1, dim)
    cos, sin = frequencies.cos().diag(), frequencies.sin().diag()
    one_step_back = torch.cat([torch.cat([cos, -sin], dim=1), torch.cat([sin, cos], dim=1)])
    read_position = _POSITION_GAIN * _orthogonal(queries.shape[1], position_dims)
    queries *= _RANDOM_GAIN
    keys *= _RANDOM_GAIN
    queries[:, :, :position_dims] = read_position @ one_step_back
    keys[:, :, :position_dims] = read_position

    read_token = _orthogonal(dim, dim - position_dims)
    values.zero_()
    values.view(dim, dim)[:, position_dims:] = read_token
    attention.out_proj.weight.zero_()
    attention.out_proj.weight[position_dims:] = _PREDECESSOR_GAIN * as_predecessor @ read_token.T


def _fetch_next(attention: Attention, as_predecessor: Tensor, strength: float) -> None:
    """Make cross-attention match positions, and the last output with each token's predecessor. It passes all on."""
    dim, token_dims = attention.out_proj.in_features, len(as_predecessor)
    keys, values = attention.kv_proj.weight.view(2, attention.heads, -1, dim)
    queries, head_dim = attention.q_proj.weight.view_as(keys), keys.shape[1]
    for query, key in zip(queries, keys, strict=True):
        read_position = _orthogonal(head_dim, dim - token_dims)
        read_token = _TOKEN_GAIN * _orthogonal(head_dim, token_dims)
        query.copy_(torch.cat([read_position, read_token], dim=1))
        key.copy_(torch.cat([read_position, read_token @ as_predecessor.T], dim=1))
    there_and_back = _orthogonal(dim, dim)
    values.copy_(there_and_back.view_as(values))
    attention.out_proj.weight.copy_(strength * there_and_back.T)


class _Link(NamedTuple):
    piece: int
    translation: int
    weight: float


def _piece_links(vocabulary: Vocabulary, word_pairs: WordPairs) -> Iterator[_Link]:
    """Each piece of a word goes with the piece that lies as far along its translation."""
    for word, translation, weight in word_pairs:
        source, target = vocabulary.encode([word, translation])
        if not target:
            continue
        doubt = 1 + abs(len(source) - len(target))
        for place, piece in enumerate(source):
            target_place = round(place * (len(target) - 1) / max(len(source) - 1, 1))
            yield _Link(piece, target[target_place], weight / doubt)


def _draw_translations_together(network: Network, word_pairs: WordPairs) -> None:
    """Mix each piece's embedding with those of the pieces that it translates into, so copying half translates."""
    links = list(_piece_links(network.vocabulary, word_pairs))
    if not links:
        return
    pieces, translations, weights = map(torch.tensor, zip(*links, strict=True))
    start = network.embed_tokens.clone()
    symbols = len(start)
    totals = torch.ones(symbols).index_add_(0, pieces, weights)  # from 1, so that a weak link stays weak
    mixing = torch.sparse_coo_tensor(
        torch.stack([pieces, translations]), weights / totals[pieces], (symbols, symbols), check_invariants=False
    )
    mixed = start
    for _ in range(_MIXING_ROUNDS):
        mixed = _OWN_SHARE * start + (1 - _OWN_SHARE) * (mixing @ mixed)
    network.embed_tokens.copy_(mixed * start.norm(dim=1, keepdim=True) / mixed.norm(dim=1, keepdim=True))


@torch.no_grad()
def from_pretrained(network: Network, weights: dict[str, Tensor]) -> None:
    """Take `weights` over, without a copy. Language layers that they lack start as no-ops.

    The gate stays at 0.1 and the second matrix is zero: a zero gate would barely move at a
    fine-tuning learning rate.
    """
    for module in network.modules():
        if isinstance(module, LanguageLayer):
            nn.init.xavier_uniform_(module.fc1.weight)
            for zero in (module.fc1.bias, module.fc2.weight, module.fc2.bias):
                zero.zero_()
    nn.Module.load_state_dict(network, weights, strict=False, assign=True)


@torch.no_grad()
def start_target_rows(table: Tensor, source_table: Tensor, is_needed: Tensor) -> list[int]:
    """A decoder's own table is zero until a target needs a symbol, whose row then starts from the encoder's.

    Returns the symbols that were started.
    """
    needed = source_table[is_needed]
    common = needed.mean(0)  # tells no symbol from another
    scale = TARGET_ROW_NORM / (needed - common).norm(dim=1).mean()
    starting = is_needed & ~table.any(1)
    table[starting] = scale * (source_table[starting] - common)
    return starting.nonzero()[:, 0].tolist()
