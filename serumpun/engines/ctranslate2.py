"""Searching with a CTranslate2 export, without importing torch."""

from itertools import groupby
from pathlib import Path

import ctranslate2
import numpy as np

from fairseq_plugins.core.cores import available_cores
from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.vocabulary import Vocabulary
from fairseq_plugins.decoding.options import Candidate, Hypothesis, Request, SearchOptions


class Ctranslate2Search:
    batch_tokens = 10**9  # CTranslate2 forms its own batches, and runs several at once

    def __init__(self, folder: Path, vocabulary: Vocabulary, device: str) -> None:
        self.folder, self.vocabulary, self.device = folder, vocabulary, device
        self.ids = {symbol: index for index, symbol in enumerate(vocabulary.symbols)}
        self.translators: dict[int, ctranslate2.Translator] = {}

    def seed(self, seed: int) -> None:
        ctranslate2.set_random_seed(seed)

    def translator(self, language: int) -> ctranslate2.Translator:
        if language not in self.translators:
            name = self.vocabulary.languages[language]
            if not (self.folder / name).is_dir():
                raise UserError(f"{self.folder.parent} was exported without {name}. Export again, with --to {name}.")
            try:
                self.translators[language] = ctranslate2.Translator(
                    str(self.folder / name), self.device, inter_threads=min(available_cores(), 8), intra_threads=1
                )
            except (RuntimeError, ValueError) as error:
                raise UserError(f"Cannot open {self.folder / name}: {error}") from None
        return self.translators[language]

    def __call__(self, requests: list[Request], options: SearchOptions) -> list[list[Hypothesis]]:
        by_language = groupby(requests, key=lambda request: request.frame.language)
        return [found for _, group in by_language for found in self._search(list(group), options)]

    def score(self, requests: list[Request], candidates: list[list[Candidate]]) -> list[list[list[float]]]:
        by_language = groupby(zip(requests, candidates, strict=True), key=lambda pair: pair[0].frame.language)
        return [found for language, group in by_language for found in self._score(language, list(group))]

    def _score(self, language: int, group: list[tuple[Request, list[Candidate]]]) -> list[list[list[float]]]:
        forced = group[0][0].frame.before_target[1:]
        results = self.translator(language).score_batch(
            [self._symbols(request.frame.source(request.source)) for request, own in group for _ in own],
            [self._symbols(forced + candidate.ids) for _, own in group for candidate in own],
            max_batch_size=1024,
            batch_type="tokens",
            max_input_length=0,
        )
        log_probs = (result.log_probs[len(forced) :] for result in results)
        return [[np.take(next(log_probs), candidate.judged).tolist() for candidate in own] for _, own in group]

    def _symbols(self, ids: list[int]) -> list[str]:
        return [self.vocabulary.symbols[index] for index in ids]

    def _search(self, requests: list[Request], options: SearchOptions) -> list[list[Hypothesis]]:
        symbols, frame = self.vocabulary.symbols, requests[0].frame
        forced = [symbols[index] for index in frame.before_target[1:]]  # the first is the model's start token
        sampling = {
            "sampling_topk": options.top_k,
            "sampling_topp": options.top_p,
            "sampling_temperature": options.temperature,
        }
        results = self.translator(frame.language).translate_batch(
            [[symbols[index] for index in request.frame.source(request.source)] for request in requests],
            target_prefix=[forced] * len(requests) if forced else None,
            max_batch_size=32,
            beam_size=1 if options.sampling else options.beam,
            length_penalty=options.length_penalty,
            min_decoding_length=len(forced) + 1,
            max_decoding_length=len(forced) + max(request.max_length for request in requests),
            max_input_length=0,
            disable_unk=True,
            use_vmap=True,
            return_scores=True,
            **(sampling if options.sampling else {}),
        )
        found = []
        for request, result in zip(requests, results, strict=True):
            ids = [self.ids[symbol] for symbol in result.hypotheses[0][len(forced) :]]
            total = result.scores[0] * (len(forced) + len(ids)) ** options.length_penalty
            cut_off, ids = len(ids) >= request.max_length, ids[: request.max_length]
            shares = [total / (len(ids) + 1)] * (len(ids) + 1)  # it tells only their sum
            found.append([Hypothesis(ids, total / len(shares) ** options.length_penalty, shares, cut_off)])
        return found
