"""The log-probabilities of a draft and of all its branches, from one pass through the network.

A sentence is one row: its trunk, then its branches. A mask lets a branch see only itself and the trunk before it.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

import torch
from torch import Tensor

from ..core.vocabulary import PAD
from ..nn.layers import DecoderLayer
from ..nn.network import Network
from ..nn.packing import Packing, padded
from .kernels import Product
from .options import Request, Tree

_PIECES_AT_ONCE = 1024  # few enough to stay in a CPU's caches
_LOGIT_ROWS = 128  # likewise, and enough that multiplying by the output layer costs more than reading it


class _Row(NamedTuple):
    """A tree as the decoder reads it. The first four have an entry for each input."""

    inputs: list[int]
    positions: list[int]
    trunk_seen: list[int]  # how many of the trunk's inputs it sees
    branch_start: list[int]  # the first input of its own branch
    labels: list[int]  # the trunk's ids, then each branch's
    predictors: list[int]  # for each label, the input that it follows


def score_trees(
    networks: Sequence[Network], output_layers: Sequence[Product], requests: list[Request], trees: list[Tree]
) -> list[list[list[float]]]:
    """See `Search.score`. Several networks give the log of their mean probability."""
    rows = [_flatten(tree, request.frame.before_target) for request, tree in zip(requests, trees, strict=True)]
    log_probs: list[float] = []
    for batch in _batches(rows):
        each = [
            _label_log_probs(output_layer, _predicting_states(network, requests[batch], rows[batch]), rows[batch])
            for network, output_layer in zip(networks, output_layers, strict=True)
        ]
        log_probs += (torch.stack(each).logsumexp(0) - math.log(len(each))).tolist()
    rest = iter(log_probs)
    return [[list(islice(rest, len(ids))) for ids in tree.sequences] for tree in trees]


def _flatten(tree: Tree, given: list[int]) -> _Row:
    inputs = given + tree.trunk[:-1]
    size = len(inputs)
    row = _Row(inputs, [*range(size)], [0] * size, [0] * size, [*tree.trunk], [*range(len(given) - 1, size)])
    for branch in tree.branches:
        fork, first, count = len(given) + branch.start, len(row.inputs), len(branch.ids) - 1
        row.inputs.extend(branch.ids[:-1])
        row.positions.extend(range(fork, fork + count))
        row.trunk_seen.extend([fork] * count)
        row.branch_start.extend([first] * count)
        row.labels.extend(branch.ids)
        row.predictors.extend([fork - 1, *range(first, first + count)])
    return row


def _batches(rows: list[_Row]) -> Iterator[slice]:
    start = pieces = 0
    for end, row in enumerate(rows, 1):
        pieces += len(row.inputs)
        if pieces >= _PIECES_AT_ONCE or end == len(rows):
            yield slice(start, end)
            start, pieces = end, 0


def _predicting_states(network: Network, requests: list[Request], rows: list[_Row]) -> Tensor:
    """The decoder's last state before each label, (labels, dim)."""
    device = network.embed_tokens.device
    source = padded([request.frame.source(request.source) for request in requests]).to(device)
    memory, memory_packing = network.encode(source)
    inputs = padded([row.inputs for row in rows]).to(device)
    packing = Packing(inputs != PAD)
    packing.key_mask = _visible(rows).to(device)
    positions = torch.tensor([position for row in rows for position in row.positions], device=device)
    runs = network.language_runs([request.frame.language for request in requests], [len(row.inputs) for row in rows])

    states = network.decoder.enter(network.embed(packing.pack(inputs)), positions)
    for layer in network.decoder.layers:
        assert isinstance(layer, DecoderLayer)
        attend_self = partial(layer.self_attn.within, packing=packing, causal=False)
        attend_source = partial(
            layer.encoder_attn.across, packing=packing, memory=memory, memory_packing=memory_packing
        )
        states = layer(states, attend_self, attend_source, runs)

    predictors, offset = [], 0
    for row in rows:  # the states lie end to end
        predictors += [offset + predictor for predictor in row.predictors]
        offset += len(row.inputs)
    return network.decoder.layer_norm(states).index_select(0, torch.tensor(predictors, device=device))


def _visible(rows: list[_Row]) -> Tensor:
    """Whether each input sees each other, (sentences, 1, inputs, inputs)."""
    trunk_seen = padded([row.trunk_seen for row in rows])[:, None, :, None]
    branch_start = padded([row.branch_start for row in rows])[:, None, :, None]
    other = torch.arange(trunk_seen.shape[2])
    return (other <= other[:, None]) & ((other < trunk_seen) | (other >= branch_start))


def _label_log_probs(output_layer: Product, states: Tensor, rows: list[_Row]) -> Tensor:
    labels = torch.tensor([label for row in rows for label in row.labels], device=states.device)
    blocks = []
    for block, own in zip(states.split(_LOGIT_ROWS), labels.split(_LOGIT_ROWS), strict=True):
        blocks.append(output_layer(block).log_softmax(1, dtype=torch.float32).gather(1, own[:, None]))
    return torch.cat(blocks)[:, 0]
