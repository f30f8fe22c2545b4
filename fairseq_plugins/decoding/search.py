"""Beam search and sampling over a batch whose sentences may each have another target language."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from ..core.vocabulary import EOS
from ..nn.linear import project
from ..nn.network import Network
from ..nn.packing import padded
from .beams import Beams
from .incremental import IncrementalDecoder
from .options import Candidate, Hypothesis, Request, SearchOptions
from .scoring import score_candidates

_MAX_LANES, _LANE_SENTENCES = 4, 24  # more lanes would wait for the interpreter's lock


class NetworkSearch:
    """Searches with one network, or with the mean probabilities of several."""

    def __init__(self, networks: Sequence[Network]) -> None:
        self.networks = networks
        self.device = networks[0].embed_tokens.device
        self.banned = torch.tensor(networks[0].vocabulary.never_generated(), device=self.device)
        cached = networks[0].spec.shape.embed_dim * networks[0].spec.shape.decoder_layers  # for each piece
        self.batch_tokens = 100_000 if self.device.type == "cuda" else min(48_000, 150_000_000 // cached)
        self.generator: torch.Generator | None = None

    def seed(self, seed: int) -> None:
        self.generator = torch.Generator(self.device).manual_seed(seed)

    def score(self, requests: list[Request], candidates: list[list[Candidate]]) -> list[list[list[float]]]:
        return score_candidates(self.networks, requests, candidates)

    def __call__(self, requests: list[Request], options: SearchOptions) -> list[list[Hypothesis]]:
        if options.sampling and options.nbest > 1:
            single = replace(options, beam=1, nbest=1)
            rounds = zip(*(self(requests, single) for _ in range(options.nbest)), strict=True)
            return [sorted((found for (found,) in samples), key=lambda h: -h.score) for samples in rounds]
        threads = torch.get_num_threads()
        lanes = min(threads, _MAX_LANES, len(requests) // _LANE_SENTENCES)
        if lanes < 2 or self.device.type != "cpu" or options.sampling:
            return self._search(requests, options)
        # Small operations do not spread well over cores, so each core or few takes sentences of its own.
        order = np.argsort([len(request.source) for request in requests], kind="stable")
        work = np.cumsum([len(requests[index].source) ** 1.2 for index in order])
        parts = [np.sort(part) for part in np.split(order, work.searchsorted(work[-1] * np.arange(1, lanes) / lanes))]
        parts = [part for part in parts if len(part)]
        try:
            with ThreadPoolExecutor(lanes, initializer=_use_threads, initargs=(threads // lanes,)) as pool:
                found = pool.map(lambda part: self._search([requests[index] for index in part], options), parts)
                by_index = dict(zip(chain(*parts), chain(*found), strict=True))
        finally:
            torch.set_num_threads(threads)
        return [by_index[index] for index in range(len(requests))]

    @torch.inference_mode()
    def _search(self, requests: list[Request], options: SearchOptions) -> list[list[Hypothesis]]:
        source = padded([request.frame.source(request.source) for request in requests]).to(self.device)
        languages = [request.frame.language for request in requests]
        decoders = [IncrementalDecoder(network, source, languages) for network in self.networks]
        *given, tokens = np.array([request.frame.before_target for request in requests]).T.copy()
        for forced in given:
            for decoder in decoders:
                decoder.step(forced)
        beams = Beams(requests, options)
        while True:
            log_probs = self._log_probs([decoder.step(tokens) for decoder in decoders], options.temperature)
            ending = log_probs.select(1, EOS)
            of_ending = ending.cpu().numpy().copy() if beams.steps else np.full(len(tokens), -np.inf)
            if not (options.sampling and beams.steps):
                ending.fill_(-torch.inf)
            best, ids = (
                _sample(log_probs, options, self.generator) if options.sampling else _top(log_probs, options.beam)
            )
            parents, tokens = beams.extend(ids.cpu().numpy(), best.cpu().numpy(), of_ending)
            if not len(parents):
                return beams.hypotheses()
            for decoder in decoders:
                decoder.follow(parents)

    def _log_probs(self, states: list[Tensor], temperature: float) -> Tensor:
        each = []
        for network, own in zip(self.networks, states, strict=True):
            logits = project(own, network.embed_tokens)
            each.append((logits if temperature == 1 else logits / temperature).log_softmax(1, dtype=torch.float32))
        log_probs = each[0] if len(each) == 1 else torch.stack(each).exp().mean(0).log()
        return log_probs.index_fill_(1, self.banned, -torch.inf)


def _use_threads(count: int) -> None:
    torch.get_num_threads()  # a thread's first call takes over the global setting, so it must come before ours
    torch.set_num_threads(count)


def _top(values: Tensor, count: int, block: int = 64) -> tuple[Tensor, Tensor]:
    """topk over the last dimension. A CPU's is slow, so it first keeps the blocks with the highest maxima."""
    size = values.shape[-1]
    if values.is_cuda or size < 4 * count * block or values.numel() < 50_000:
        return values.topk(count)
    whole = size - size % block
    blocks = values[..., :whole].unflatten(-1, (-1, block)).amax(-1).topk(count).indices
    columns = (blocks[..., None] * block + torch.arange(block)).flatten(-2)
    columns = torch.cat([columns, torch.arange(whole, size).expand(*columns.shape[:-1], -1)], dim=-1)
    best, chosen = values.gather(-1, columns).topk(count)
    return best, columns.gather(-1, chosen)


def _sample(log_probs: Tensor, options: SearchOptions, generator: torch.Generator | None) -> tuple[Tensor, Tensor]:
    """One log-probability and id per row, from the top k, then from the smallest set that holds top_p of their mass."""
    size = log_probs.shape[1]
    best, ids = log_probs.topk(min(options.top_k or size, size))
    probs = best.softmax(1)
    probs[probs.cumsum(1) - probs >= options.top_p] = 0
    chosen = probs.multinomial(1, generator=generator)
    return best.gather(1, chosen), ids.gather(1, chosen)
