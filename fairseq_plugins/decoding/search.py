"""Beam search and sampling over a batch whose sentences may each have another target language."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor

from ..models.linear import project
from ..models.network import Network
from ..models.packing import padded
from ..vocabulary import EOS, PAD
from .beams import Beams
from .draft import DraftDistance
from .incremental import IncrementalDecoder
from .options import Hypothesis, Request, SearchOptions

_LOGITS_PER_BLOCK = 2**22


class NetworkSearch:
    """Searches with one network, or with the mean probabilities of several."""

    def __init__(self, networks: Sequence[Network]) -> None:
        self.networks = networks
        self.device = networks[0].embed_tokens.device
        self.banned = torch.tensor(networks[0].vocabulary.never_generated(), device=self.device)
        self.batch_tokens = 100_000 if self.device.type == "cuda" else 24_000
        self.generator: torch.Generator | None = None

    def seed(self, seed: int) -> None:
        self.generator = torch.Generator(self.device).manual_seed(seed)

    @torch.inference_mode()
    def __call__(self, requests: list[Request], options: SearchOptions) -> list[list[Hypothesis]]:
        if options.sampling and options.nbest > 1:
            single = replace(options, beam=1, nbest=1)
            rounds = zip(*(self(requests, single) for _ in range(options.nbest)), strict=True)
            return [sorted((found for (found,) in samples), key=lambda h: -h.score) for samples in rounds]
        accepted = self._accepted_drafts(requests, options)
        rest = [request for number, request in enumerate(requests) if number not in accepted]
        searched = iter(self._search(rest, options) if rest else ())
        return [[accepted[number]] if number in accepted else next(searched) for number in range(len(requests))]

    def _sources(self, requests: list[Request]) -> Tensor:
        return padded([request.frame.source(request.source) for request in requests]).to(self.device)

    def _search(self, requests: list[Request], options: SearchOptions) -> list[list[Hypothesis]]:
        source, languages = self._sources(requests), [request.frame.language for request in requests]
        decoders = [IncrementalDecoder(network, source, languages) for network in self.networks]
        *given, tokens = np.array([request.frame.before_target for request in requests]).T.copy()
        for forced in given:
            for decoder in decoders:
                decoder.step(forced)
        weight = options.draft_weight
        draft = DraftDistance(requests, weight) if weight and any(request.draft for request in requests) else None
        beams = Beams(requests, options)
        while True:
            log_probs = self._log_probs([decoder.step(tokens) for decoder in decoders], options.temperature)
            log_probs = draft.charge(log_probs) if draft else log_probs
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
            if draft:
                draft.follow(parents, tokens)

    def _accepted_drafts(self, requests: list[Request], options: SearchOptions) -> dict[int, Hypothesis]:
        """Check the drafts in one pass. One that no piece rivals at any step is what the search would find."""
        lead = (options.draft_weight or 0) - (options.margin if options.beam > 1 else 0)
        drafted = {number: r for number, r in enumerate(requests) if 0 < len(r.draft) < r.max_length}
        if lead < 2 or options.sampling or options.nbest > 1 or not drafted:  # with less, few would pass
            return {}
        checked = list(drafted.values())
        previous = padded([[*r.frame.before_target, *r.draft] for r in checked]).to(self.device)
        languages = torch.tensor([request.frame.language for request in checked])
        features = [network.features(self._sources(checked), previous, languages) for network in self.networks]
        labels = features[0][1].pack(padded([r.frame.labels(list(r.draft)) for r in checked]).to(self.device))
        block, own, rival = max(_LOGITS_PER_BLOCK // len(self.networks[0].embed_tokens), 64), [], []
        for rows in (labels != PAD).nonzero()[:, 0].split(block):
            log_probs = self._log_probs([states[rows] for states, _ in features], options.temperature)
            own += log_probs.gather(1, labels[rows, None])[:, 0].tolist()
            rival += log_probs.scatter_(1, labels[rows, None], -torch.inf).amax(1).tolist()
        accepted = {}
        for (number, request), end in zip(drafted.items(), accumulate(len(r.draft) + 1 for r in checked), strict=True):
            steps = slice(end - len(request.draft) - 1, end)
            found = np.where([*request.verbatim, False], 0, own[steps])
            if (found + lead > rival[steps]).all():
                score = float(found.sum()) / len(found) ** options.length_penalty
                accepted[number] = Hypothesis(list(request.draft), score, found.tolist(), False)
        return accepted

    def _log_probs(self, states: list[Tensor], temperature: float) -> Tensor:
        each = []
        for network, own in zip(self.networks, states, strict=True):
            logits = project(own, network.embed_tokens)
            each.append((logits if temperature == 1 else logits / temperature).log_softmax(1, dtype=torch.float32))
        log_probs = each[0] if len(each) == 1 else torch.stack(each).exp().mean(0).log()
        return log_probs.index_fill_(1, self.banned, -torch.inf)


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
