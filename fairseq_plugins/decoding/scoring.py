"""The log-probabilities of given translations, from one pass through the network."""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice

import numpy as np
import torch
from torch import Tensor

from ..core.vocabulary import PAD
from ..nn.linear import project
from ..nn.network import Network
from ..nn.packing import Packing, padded
from .options import Candidate, Request

# Small enough to stay in a CPU's caches, and to bound the memory that a vocabulary of 256,000 takes.
_PIECES_AT_ONCE = 2048
_LOGITS_AT_ONCE = 1_000_000
_LEAST_ROWS = 128  # with fewer, reading the output layer would cost more than multiplying by it


@torch.inference_mode()
def score_candidates(
    networks: Sequence[Network], requests: list[Request], candidates: list[list[Candidate]]
) -> list[list[list[float]]]:
    """For each candidate of each request, the log of the networks' mean probability at its judged positions."""
    log_probs: list[float] = []
    for batch in _batches(candidates):
        each = [_log_probs(network, requests[batch], candidates[batch]) for network in networks]
        log_probs += (torch.stack(each).logsumexp(0) - math.log(len(each))).tolist()
    rest = iter(log_probs)
    return [[list(islice(rest, len(candidate.judged))) for candidate in own] for own in candidates]


def _batches(candidates: list[list[Candidate]]) -> Iterator[slice]:
    start = pieces = 0
    for end, own in enumerate(candidates, 1):
        pieces += sum(len(candidate.ids) for candidate in own)
        if pieces >= _PIECES_AT_ONCE or end == len(candidates):
            yield slice(start, end)
            start, pieces = end, 0


def _log_probs(network: Network, requests: list[Request], candidates: list[list[Candidate]]) -> Tensor:
    """At all judged positions, end to end."""
    device = network.embed_tokens.device
    owners = np.repeat(np.arange(len(requests)), [len(own) for own in candidates])
    frames = [requests[owner].frame for owner in owners]
    flat = [candidate for own in candidates for candidate in own]
    inputs = [frame.before_target + candidate.ids[:-1] for frame, candidate in zip(frames, flat, strict=True)]

    source = padded([request.frame.source(request.source) for request in requests]).to(device)
    memory, memory_packing = _encode_once(network, source, torch.from_numpy(owners).to(device))
    previous = padded(inputs).to(device)
    languages = torch.tensor([frame.language for frame in frames])
    *_, states = network.decoder_states(previous, Packing(previous != PAD), languages.tolist(), memory, memory_packing)

    ends = accumulate(map(len, inputs))  # the states are packed, and each input's last one predicts its last id
    rows = [end - len(own.ids) + position for end, own in zip(ends, flat, strict=True) for position in own.judged]
    labels = [candidate.ids[position] for candidate in flat for position in candidate.judged]
    return _label_log_probs(network, states[rows], torch.tensor(labels, device=device))


def _encode_once(network: Network, source: Tensor, owners: Tensor) -> tuple[Tensor, Packing]:
    """The encoder's states for `source[owners]`."""
    memory, packing = network.encode(source)
    repeated = Packing(packing.is_real[owners])
    return repeated.pack(packing.pad(memory)[owners]), repeated


def _label_log_probs(network: Network, states: Tensor, labels: Tensor) -> Tensor:
    rows = max(_LOGITS_AT_ONCE // len(network.embed_tokens), _LEAST_ROWS)
    blocks = []
    for block, own in zip(states.split(rows), labels.split(rows), strict=True):
        log_probs = project(block, network.embed_tokens).log_softmax(1, dtype=torch.float32)
        blocks.append(log_probs.gather(1, own[:, None])[:, 0])
    return torch.cat(blocks)
