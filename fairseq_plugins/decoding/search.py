"""Beam search and sampling over a batch whose sentences may each have another target language."""

from collections.abc import Sequence
from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ..models.network import Network
from ..models.packing import padded
from ..vocabulary import EOS
from .draft import DraftDistance
from .incremental import IncrementalDecoder
from .options import Hypothesis, Request, SearchOptions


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
        beam = 1 if options.sampling else options.beam
        source = padded([request.frame.source(request.source) for request in requests]).to(self.device)
        languages = [request.frame.language for request in requests]
        decoders = [IncrementalDecoder(network, source, languages, beam) for network in self.networks]
        *given, tokens = (
            column[:, None].expand(-1, beam)
            for column in padded([request.frame.before_target for request in requests]).to(self.device).T
        )
        for forced in given:
            for decoder in decoders:
                decoder.step(forced)
        draft = self._draft(requests, beam, options.draft_weight)
        beams = _Beams(requests, beam, options, self.device)
        while True:
            log_probs = self._log_probs(decoders, tokens, options.temperature)
            parents, tokens = beams.extend(draft.charge(log_probs) if draft else log_probs, self.generator)
            for decoder in decoders:
                decoder.follow(parents)
            if draft:
                draft.follow(parents, tokens)
            # Dropping finished sentences copies the caches, so it waits until that pays.
            if len(active := beams.active.nonzero()[:, 0]) <= 0.75 * len(tokens):
                if not len(active):
                    return beams.finished
                tokens = tokens[active]
                beams.keep(active)
                for decoder in decoders:
                    decoder.keep(active)
                if draft:
                    draft.keep(active)

    def _draft(self, requests: list[Request], beam: int, weight: float | None) -> DraftDistance | None:
        if not (weight and any(request.draft for request in requests)):
            return None
        lengths = torch.tensor([len(request.draft) for request in requests], device=self.device)
        drafts = padded([[*request.draft, EOS] for request in requests]).to(self.device)
        verbatim = pad_sequence([torch.tensor([*request.verbatim, False]) for request in requests], batch_first=True)
        return DraftDistance(drafts, lengths, verbatim.to(self.device), beam, weight)

    def _log_probs(self, decoders: list[IncrementalDecoder], tokens: Tensor, temperature: float) -> Tensor:
        each = []
        for decoder in decoders:
            logits = F.linear(decoder.step(tokens), decoder.network.embed_tokens)
            each.append((logits if temperature == 1 else logits / temperature).log_softmax(1, dtype=torch.float32))
        log_probs = each[0] if len(each) == 1 else torch.stack(each).exp().mean(0).log()
        return log_probs.index_fill_(1, self.banned, -torch.inf).unflatten(0, tokens.shape)


class _Beams:
    """The open hypotheses, (sentences, beam), and the finished ones."""

    def __init__(self, requests: list[Request], beam: int, options: SearchOptions, device: torch.device) -> None:
        count, self.beam, self.options = len(requests), beam, options
        self.finished: list[list[Hypothesis]] = [[] for _ in requests]
        self.request = torch.arange(count, device=device)
        self.max_length = torch.tensor([request.max_length for request in requests], device=device)
        self.first_limit = min(request.max_length for request in requests)
        self.active = torch.ones(count, dtype=torch.bool, device=device)
        self.to_beat = torch.full((count,), -torch.inf, device=device)  # the score of the n-th best finished
        self.totals = torch.full((count, beam), -torch.inf, device=device)
        self.totals[:, 0] = 0  # all start alike, so only one counts
        self.ids = torch.zeros(count, beam, 0, dtype=torch.long, device=device)
        self.history = torch.zeros(count, beam, 0, device=device)  # the total after each id

    def extend(self, log_probs: Tensor, generator: torch.Generator | None) -> tuple[Tensor, Tensor]:
        """Choose the next ids from (sentences, beam, symbols), and return their parents and them."""
        length = self.ids.shape[2]
        if length == 0:
            log_probs[:, :, EOS] = -torch.inf
        ending = self.totals + log_probs[:, :, EOS]
        if self.options.sampling:
            tokens = _sample(log_probs[:, 0], self.options, generator)
            parents, ends = torch.zeros_like(tokens), tokens == EOS
            totals = (self.totals + log_probs[:, 0].gather(1, tokens)).masked_fill(ends, -torch.inf)
        else:
            log_probs[:, :, EOS] = -torch.inf
            best, tokens = _top(log_probs, self.beam)
            totals, chosen = (best + self.totals[:, :, None]).flatten(1).topk(self.beam)
            parents, tokens = chosen // self.beam, tokens.flatten(1).gather(1, chosen)
            ends = ending > totals[:, -1:]  # ending is among the beam's best moves
        if length >= self.first_limit:
            at_limit = (self.max_length <= length)[:, None]
            cut_off, ends = at_limit & ~ends, ends | (at_limit & (self.totals > -torch.inf))
            totals = totals.masked_fill(at_limit, -torch.inf)
        else:
            cut_off = torch.zeros_like(ends)
        scale = (length + 1) ** self.options.length_penalty
        self._finish(ends & self.active[:, None], ending, scale, cut_off)
        self.active &= totals[:, 0] / scale > self.to_beat
        self.totals = totals
        self.ids = torch.cat([self.ids.take_along_dim(parents[:, :, None], dim=1), tokens[:, :, None]], dim=2)
        self.history = torch.cat([self.history.take_along_dim(parents[:, :, None], dim=1), totals[:, :, None]], dim=2)
        return parents, tokens

    def _finish(self, ends: Tensor, totals: Tensor, scale: float, cut_off: Tensor) -> None:
        rows = ends.nonzero()[:, 0]
        if not len(rows):
            return
        history = torch.cat([self.history[ends], totals[ends][:, None]], dim=1)
        log_probs = history.diff(prepend=history.new_zeros(len(rows), 1))
        columns = (self.request[rows], self.ids[ends], totals[ends] / scale, log_probs, cut_off[ends])
        requests, nbest = columns[0].tolist(), self.options.nbest
        for request, *fields in zip(*(column.tolist() for column in columns), strict=True):
            found = [*self.finished[request], Hypothesis(*fields)]
            self.finished[request] = sorted(found, key=lambda hypothesis: -hypothesis.score)[:nbest]
        worst = [self.finished[r][-1].score if len(self.finished[r]) == nbest else -torch.inf for r in requests]
        self.to_beat[rows] = self.to_beat.new_tensor(worst)

    def keep(self, sentences: Tensor) -> None:
        for name in ("request", "max_length", "active", "to_beat", "totals", "ids", "history"):
            setattr(self, name, getattr(self, name)[sentences])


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


def _sample(log_probs: Tensor, options: SearchOptions, generator: torch.Generator | None) -> Tensor:
    """One id per row, from the top k, then from the smallest set that holds top_p of their mass."""
    size = log_probs.shape[1]
    best, ids = log_probs.topk(min(options.top_k or size, size))
    probs = best.softmax(1)
    probs[probs.cumsum(1) - probs >= options.top_p] = 0
    return ids.gather(1, probs.multinomial(1, generator=generator))
