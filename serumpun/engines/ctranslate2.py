"""Searching and scoring with a CTranslate2 export, without importing torch."""

import math
from dataclasses import dataclass, field
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import ctranslate2

from fairseq_plugins.core.cores import available_cores
from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.spec import Shape
from fairseq_plugins.core.vocabulary import EOS, Vocabulary
from fairseq_plugins.decoding.options import Hypothesis, Request, SearchOptions, Tree

_MOST_WORKERS = 8  # each holds a batch in memory
_LEAST_WIDTH_FOR_THREADS = 512  # a narrower network's products are too small to share between cores
_MOST_THREADS = 4  # of one worker. CTranslate2's own default
_SENTENCES_AT_ONCE, _SCORED_PIECES_AT_ONCE = 32, 1024


class Ctranslate2Search:
    batch_tokens = 200_000  # only how often progress is told: CTranslate2 forms its own batches

    def __init__(self, folder: Path, shape: Shape, vocabulary: Vocabulary, device: str) -> None:
        self.folder, self.shape, self.vocabulary, self.device = folder, shape, vocabulary, device
        self._ids = {symbol: index for index, symbol in enumerate(vocabulary.symbols)}
        self._translators: dict[tuple[int, bool], ctranslate2.Translator] = {}  # by language, and if it samples

    def seed(self, seed: int) -> None:
        """A worker reads the seed only before its first sample, so those that have sampled are let go."""
        ctranslate2.set_random_seed(seed)
        self._translators = {key: translator for key, translator in self._translators.items() if not key[-1]}

    def __call__(self, requests: list[Request], options: SearchOptions) -> list[list[Hypothesis]]:
        by_language = groupby(requests, key=lambda request: request.frame.language)
        return [found for _, group in by_language for found in self._search(list(group), options)]

    def score(self, requests: list[Request], trees: list[Tree], options: SearchOptions) -> list[list[list[float]]]:
        by_language = groupby(zip(requests, trees, strict=True), key=lambda pair: pair[0].frame.language)
        return [found for _, group in by_language for found in self._score(list(group), options)]

    def _translator(self, language: int, options: SearchOptions) -> ctranslate2.Translator:
        if options.precision != "auto":
            raise UserError("An export has the precision that it was made with. See `serumpun export --quantization`.")
        key = (language, options.sampling)
        if key not in self._translators:
            self._translators[key] = self._open(self.vocabulary.languages[language], options.sampling)
        return self._translators[key]

    def _open(self, language: str, is_sampling: bool) -> ctranslate2.Translator:
        path = self.folder / language
        if not path.is_dir():
            raise UserError(
                f"{self.folder.parent} was exported without {language}. Export again, with --to {language}."
            )
        workers, threads = (1, 1) if is_sampling else _workers_and_threads(self.shape)  # one draws in a fixed order
        try:
            translator = ctranslate2.Translator(str(path), self.device, inter_threads=workers, intra_threads=threads)
            if self.device != "cpu":  # it loads cuBLAS only for its first product
                translator.score_batch([self._symbols([EOS])], [self._symbols([EOS])])
        except (RuntimeError, ValueError) as error:
            advice = "" if self.device == "cpu" else " On a GPU, CTranslate2 needs CUDA 12. Use --device cpu."
            raise UserError(f"Cannot open {path}: {str(error).rstrip('.')}.{advice}") from None
        return translator

    def _symbols(self, ids: list[int]) -> list[str]:
        symbols = self.vocabulary.symbols
        return [symbols[index] for index in ids]

    def _search(self, requests: list[Request], options: SearchOptions) -> list[list[Hypothesis]]:
        frame = requests[0].frame
        forced = self._symbols(frame.before_target[1:])  # the first is the model's start token
        sampling = {
            "sampling_topk": options.top_k,
            "sampling_topp": options.top_p,
            "sampling_temperature": options.temperature,
        }
        translator = self._translator(frame.language, options)
        results = translator.translate_batch(
            [self._symbols(request.frame.source(request.source)) for request in requests],
            target_prefix=[forced] * len(requests) if forced else None,
            max_batch_size=min(_SENTENCES_AT_ONCE, math.ceil(len(requests) / translator.num_translators)),
            beam_size=1 if options.sampling else options.beam,
            num_hypotheses=options.nbest if options.sampling else options.beam,
            length_penalty=options.length_penalty,
            min_decoding_length=len(forced) + 1,
            max_decoding_length=len(forced) + max(request.max_length for request in requests),
            max_input_length=0,
            disable_unk=True,
            use_vmap=True,
            return_scores=True,
            **(sampling if options.sampling else {}),
        )
        return [self._hypotheses(request, result, options) for request, result in zip(requests, results, strict=True)]

    def _hypotheses(self, request: Request, result: Any, options: SearchOptions) -> list[Hypothesis]:
        forced = len(request.frame.before_target) - 1
        outputs = [[self._ids[symbol] for symbol in symbols[forced:]] for symbols in result.hypotheses]
        found = []
        for ids, score in islice(zip(outputs, result.scores, strict=True), options.nbest):
            total = score * (forced + len(ids)) ** options.length_penalty
            kept = ids[: request.max_length]
            shares = [total / (len(kept) + 1)] * (len(kept) + 1)  # CTranslate2 tells only their sum
            cut_off = len(ids) >= request.max_length
            found.append(
                Hypothesis(kept, options.normalised(total, len(kept)), shares, cut_off, outputs[options.nbest :])
            )
        return found

    def _score(self, group: list[tuple[Request, Tree]], options: SearchOptions) -> list[list[list[float]]]:
        frame = group[0][0].frame
        forced = frame.before_target[1:]
        sentences = [(request, _as_sentences(tree)) for request, tree in group]
        results = self._translator(frame.language, options).score_batch(
            [self._symbols(request.frame.source(request.source)) for request, own in sentences for _ in own],
            [self._symbols(forced + sentence.ids) for _, own in sentences for sentence in own],
            max_batch_size=_SCORED_PIECES_AT_ONCE,
            batch_type="tokens",
            max_input_length=0,
        )
        log_probs = (result.log_probs[len(forced) :] for result in results)
        found = []
        for _, own in sentences:
            by_number: dict[int, list[float]] = {}
            for sentence, values in zip(own, log_probs, strict=False):
                by_number |= {number: values[span] for number, span in sentence.spans.items()}
            found.append([by_number[number] for number in range(len(by_number))])
        return found


def _workers_and_threads(shape: Shape) -> tuple[int, int]:
    """Workers take a batch each. Threads share one, and so speed up a single sentence too."""
    cores = available_cores()
    if shape.embed_dim < _LEAST_WIDTH_FOR_THREADS:
        return min(cores, _MOST_WORKERS), 1
    workers = math.ceil(cores / _MOST_THREADS)
    return min(workers, _MOST_WORKERS), cores // workers


@dataclass
class _Sentence:
    ids: list[int] = field(default_factory=list)
    spans: dict[int, slice] = field(default_factory=dict)  # where it holds some of the tree's sequences, by number
    reached: int = 0  # how far along the trunk it goes


def _as_sentences(tree: Tree) -> list[_Sentence]:
    """CTranslate2 scores only whole sentences. A few hold all the branches, since those far apart hardly interact."""
    sentences = [_Sentence(tree.trunk, {0: slice(len(tree.trunk))}, len(tree.trunk))]
    for number, branch in enumerate(tree.branches, 1):
        if all(sentence.reached > branch.start for sentence in sentences):
            sentences.append(_Sentence())
        sentence = next(sentence for sentence in sentences if sentence.reached <= branch.start)
        sentence.ids += tree.trunk[sentence.reached : branch.start]
        sentence.spans[number] = slice(len(sentence.ids), len(sentence.ids) + len(branch.ids))
        sentence.ids += branch.ids
        sentence.reached = branch.end
    return sentences
