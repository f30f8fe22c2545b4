"""Validation loss and BLEU per direction, as sums that any number of workers can add up."""

import math
from collections.abc import Mapping
from functools import partial
from statistics import fmean
from typing import Any

from fairseq.logging import meters, metrics
from sacrebleu import BLEU

from ..core.bleu import bleu_metric
from ..core.directions import Direction
from ..core.manifest import Manifest
from ..core.sampling import evenly_spaced
from ..core.vocabulary import PAD
from .generation import Generator

_LOSS_FIELDS = ("nll", "tokens")
_BLEU_FIELDS = ("output", "reference", *(f"{kind}{order}" for kind in ("correct", "total") for order in range(4)))


class Validation:
    def __init__(self, manifest: Manifest, split: str, sizes: Mapping[Direction, int]) -> None:
        self.directions = list(sizes)
        self.texts: list[tuple[str, str]] = []  # by the pair's id in the dataset
        for direction, size in sizes.items():
            pairs = list(manifest.pairs(split, direction))
            self.texts += [pairs[place] for place in evenly_spaced(len(pairs), size)]  # as --valid-size chose them
        self.lowercase = manifest.lowercase
        self.references = {d.target: [text for _, text in manifest.pairs(split, d)] for d in self.directions}
        self.bleu: dict[str, BLEU] = {}

    def sums(self, sample: dict, sentence_nll: Any, generator: Generator | None) -> dict[str, float]:
        """Every batch gives the same keys in the same order: workers add them up by position."""
        names = (_LOSS_FIELDS if sentence_nll is not None else ()) + (_BLEU_FIELDS if generator else ())
        sums = {f"_{direction} {name}": 0.0 for direction in self.directions for name in names}
        rows: list[list[float]] = [[] for _ in sample["directions"]]
        if sentence_nll is not None:
            lengths = (sample["target"] != PAD).sum(1).tolist()
            rows = [list(row) for row in zip(sentence_nll.tolist(), lengths, strict=True)]
        if generator:
            directions = [Direction.named(name) for name in sample["directions"]]
            sources, references = zip(*(self.texts[index] for index in sample["id"].tolist()), strict=True)
            found = generator(sources, directions)
            for row, reference, (_, target), ((output, _),) in zip(rows, references, directions, found, strict=True):
                if target not in self.bleu:
                    self.bleu[target] = bleu_metric(target, self.lowercase, sample=self.references[target])
                score = self.bleu[target].corpus_score([output], [[reference]])
                row += [score.sys_len, score.ref_len, *score.counts, *score.totals]
        for direction, row in zip(sample["directions"], rows, strict=True):
            for name, value in zip(names, row, strict=True):
                sums[f"_{direction} {name}"] += value
        return sums


def log_directions(logging_outputs: list[dict]) -> None:
    """Log `loss_SRC-TGT`, `bleu_SRC-TGT`, and their means over directions, `mean_loss` and `bleu`."""
    keys = [key for key in logging_outputs[0] if key.startswith("_")]
    for key in keys:
        metrics.log_scalar_sum(key, float(sum(log[key] for log in logging_outputs)))
    for name, mean_name, field, measure in (("loss", "mean_loss", "nll", _loss), ("bleu", "bleu", "output", _bleu)):
        measures = {key[1:].split()[0]: partial(measure, key.split()[0]) for key in keys if key.endswith(f" {field}")}
        if measures:
            metrics.log_derived(mean_name, partial(_mean, list(measures.values())), priority=20)
        for direction, function in measures.items():
            metrics.log_derived(f"{name}_{direction}", function, priority=2000)


def _mean(measures: list, found: meters.MetersDict) -> float:
    return round(fmean(measure(found) for measure in measures), 3)


def _loss(prefix: str, found: meters.MetersDict) -> float:
    nll, tokens = (found[f"{prefix} {name}"].sum for name in _LOSS_FIELDS)
    return round(nll / max(tokens, 1) / math.log(2), 3)


def _bleu(prefix: str, found: meters.MetersDict) -> float:
    output, reference, *counts = (round(found[f"{prefix} {name}"].sum) for name in _BLEU_FIELDS)
    return round(BLEU.compute_bleu(counts[:4], counts[4:], output, reference, smooth_method="exp").score, 2)
