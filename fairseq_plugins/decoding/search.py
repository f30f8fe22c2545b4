"""Beam search and sampling in PyTorch, over a batch whose sentences may each have another target language."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from ..core.vocabulary import EOS
from ..nn.network import Network
from ..nn.packing import padded
from .beams import Beams
from .devices import batch_tokens_for, explaining_full_memory
from .incremental import IncrementalDecoder
from .kernels import freeze, output_layer
from .lanes import in_lanes
from .options import Hypothesis, Request, SearchOptions, Tree
from .scoring import score_trees

_BLOCK = 64  # pieces of the vocabulary whose maximum is taken at once
_MANY_VALUES = 50_000  # from which that saves more than its own few calls cost


class NetworkSearch:
    """Searches with one network, or with the mean probabilities of several."""

    def __init__(self, networks: Sequence[Network], is_training: bool = False) -> None:
        """Unless they are still in training, the networks are frozen for speed, in the precision that is asked for."""
        self.networks, self.is_training = networks, is_training
        self.device = networks[0].embed_tokens.device
        self.batch_tokens = batch_tokens_for(networks)
        self._banned = torch.tensor(networks[0].vocabulary.never_generated(), device=self.device)
        self._output_layers = list(map(output_layer, networks))
        self._precision: str | None = None
        self._generator: torch.Generator | None = None

    def seed(self, seed: int) -> None:
        self._generator = torch.Generator(self.device).manual_seed(seed)

    def __call__(self, requests: list[Request], options: SearchOptions) -> list[list[Hypothesis]]:
        self._use(options.precision)
        with explaining_full_memory(options.batch_tokens or self.batch_tokens):
            if options.sampling:
                return self._samples(requests, options)
            sizes = [len(request.source) for request in requests]
            return in_lanes(lambda rows: self._search([requests[row] for row in rows], options), sizes, self.device)

    def score(self, requests: list[Request], trees: list[Tree], options: SearchOptions) -> list[list[list[float]]]:
        self._use(options.precision)
        score = partial(torch.inference_mode()(score_trees), self.networks, self._output_layers)
        sizes = [len(tree.trunk) for tree in trees]
        return in_lanes(lambda rows: score([requests[r] for r in rows], [trees[r] for r in rows]), sizes, self.device)

    def _use(self, precision: str) -> None:
        if precision != self._precision and not self.is_training:
            self._output_layers = [freeze(network, precision) for network in self.networks]
            self._precision = precision

    def _samples(self, requests: list[Request], options: SearchOptions) -> list[list[Hypothesis]]:
        """In one lane, so that they are drawn in the same order each time."""
        rounds = [self._search(requests, replace(options, beam=1, nbest=1)) for _ in range(options.nbest)]
        samples = ([found for (found,) in own] for own in zip(*rounds, strict=True))
        return [sorted(own, key=lambda found: -found.score) for own in samples]

    @torch.inference_mode()
    def _search(self, requests: list[Request], options: SearchOptions) -> list[list[Hypothesis]]:
        decoders, pieces = self._start(requests)
        beams = Beams(requests, options)
        while True:
            log_probs = self._log_probs([decoder.step(pieces) for decoder in decoders], options.temperature)
            if not beams.length:  # no translation is empty
                log_probs[:, EOS] = -torch.inf
            parents, pieces = beams.extend(*self._candidates(log_probs, options))
            if not parents:
                return beams.hypotheses()
            for decoder in decoders:
                decoder.follow(parents)

    def _start(self, requests: list[Request]) -> tuple[list[IncrementalDecoder], list[int]]:
        """Decoders that have read all the symbols before the target but the last, which is returned."""
        source = padded([request.frame.source(request.source) for request in requests]).to(self.device)
        languages = [request.frame.language for request in requests]
        decoders = [IncrementalDecoder(network, source, languages) for network in self.networks]
        *earlier, last = zip(*(request.frame.before_target for request in requests), strict=True)
        for symbols in earlier:
            for decoder in decoders:
                decoder.step(symbols)
        return decoders, list(last)

    def _log_probs(self, states: list[Tensor], temperature: float) -> Tensor:
        """Of each row's next piece, (rows, vocabulary), from each network's last states."""
        each = []
        for layer, own in zip(self._output_layers, states, strict=True):
            logits = layer(own) if temperature == 1 else layer(own) / temperature
            each.append(logits.log_softmax(1, dtype=torch.float32))
        log_probs = each[0] if len(each) == 1 else torch.stack(each).logsumexp(0) - math.log(len(each))
        return log_probs.index_fill_(1, self._banned, -torch.inf)

    def _candidates(
        self, log_probs: Tensor, options: SearchOptions
    ) -> tuple[list[list[int]], list[list[float]], list[float]]:
        """The arguments of `Beams.extend`. They leave a GPU in one copy: a float holds any id exactly."""
        ending = log_probs.narrow(1, EOS, 1)
        of_ending = ending.clone()
        if options.sampling:
            best, pieces = _sample(log_probs, options, self._generator)
        else:
            ending.fill_(-torch.inf)
            best, pieces = _top(log_probs, options.beam)
        table = torch.cat([pieces, best, of_ending], dim=1).cpu().numpy()
        count = pieces.shape[1]
        return table[:, :count].astype(int).tolist(), table[:, count:-1].tolist(), table[:, -1].tolist()


def _top(values: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """topk over the last dimension. A CPU's is slow, so it first keeps the blocks with the highest maxima."""
    size = values.shape[-1]
    if not values.is_cpu or size < 4 * count * _BLOCK or values.numel() < _MANY_VALUES:
        return values.topk(count)
    in_blocks = size - size % _BLOCK
    maxima = values[..., :in_blocks].unflatten(-1, (-1, _BLOCK)).amax(-1)
    starts = maxima.topk(count).indices * _BLOCK
    columns = (starts[..., None] + torch.arange(_BLOCK)).flatten(-2)
    left_over = torch.arange(in_blocks, size).expand(*columns.shape[:-1], -1)
    columns = torch.cat([columns, left_over], dim=-1)
    best, chosen = values.gather(-1, columns).topk(count)
    return best, columns.gather(-1, chosen)


def _sample(log_probs: Tensor, options: SearchOptions, generator: torch.Generator | None) -> tuple[Tensor, Tensor]:
    """One log-probability and id per row, from the top k, then from the smallest set that holds top_p of their mass."""
    size = log_probs.shape[1]
    best, ids = log_probs.topk(min(options.top_k or size, size))
    probs = best.softmax(1)
    probs.masked_fill_(probs.cumsum(1) - probs >= options.top_p, 0)
    chosen = probs.multinomial(1, generator=generator)
    return best.gather(1, chosen), ids.gather(1, chosen)
