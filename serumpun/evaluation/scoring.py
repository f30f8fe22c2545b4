"""BLEU, chrF2 and the off-target rate of one system's lines."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sacrebleu import CHRF
from sacrebleu.significance import PairedTest

from fairseq_plugins.core.bleu import bleu_metric
from fairseq_plugins.core.errors import UserError
from fairseq_plugins.text.words import normalise
from preprocess.readers.base import InputFile, ReadOptions
from preprocess.readers.sources import TABLES, all_sources

SIGNIFICANT = 0.05
_TESTED_SENTENCES = 10_000  # sacreBLEU holds all its resamples at once


def read_lines(path: Path, encoding: str = "utf-8") -> list[str]:
    return [normalise(line, for_scoring=True) for line in InputFile(path).lines(encoding)]


def read_references(path: Path, language: str | None, options: ReadOptions) -> list[str]:
    """The lines of a text file, or one language's column of a table."""
    if InputFile(path).suffix not in TABLES:
        return read_lines(path, options.encoding)
    if not language:
        raise UserError(f"{path} is a table. Say which of its columns to use, as in --to jav.")
    sources = all_sources([path], replace(options, languages=(language,)))
    return [text for source in sources for (cell,) in source.rows() if (text := normalise(cell, for_scoring=True))]


def aligned(
    hypotheses: Sequence[str], name: object, references: Sequence[str], reference_name: object
) -> tuple[Sequence[str], Sequence[str]]:
    """Both, without the blank lines that only one has at its very end, which shift nothing."""
    count = min(len(hypotheses), len(references))
    if any(hypotheses[count:]) or any(references[count:]):
        raise UserError(
            f"{name} has {len(hypotheses)} lines, but {reference_name} has {len(references)}. "
            "They must match line for line: look for a missing line or a stray blank one."
        )
    if not any(references):
        raise UserError(f"{reference_name} is empty.")
    return hypotheses[:count], references[:count]


@dataclass
class Scorer:
    """Scores any number of systems against the same references, which it reads once."""

    references: Sequence[str]
    language: str | None
    lowercase: bool

    def __post_init__(self) -> None:
        self.metrics = {
            "bleu": bleu_metric(self.language, self.lowercase, self.references),
            "chrf": CHRF(lowercase=self.lowercase, references=[self.references]),
        }

    def __call__(self, hypotheses: Sequence[str]) -> dict[str, float]:
        return {name: metric.corpus_score(hypotheses, None).score for name, metric in self.metrics.items()}

    def signatures(self) -> dict[str, str]:
        return {name: str(metric.get_signature()) for name, metric in self.metrics.items()}


def paired_test(
    systems: Sequence[Sequence[str]], references: Sequence[str], targets: Iterable[str], lowercase: bool
) -> tuple[float, float]:
    """The second system's BLEU minus the first's, and its p-value by sacreBLEU's paired bootstrap."""
    logging.getLogger("sacrebleu").setLevel(logging.ERROR)
    only, *others = set(targets)
    step = 1 + len(references) // _TESTED_SENTENCES
    metric = bleu_metric(None if others else only, lowercase, references[::step])
    named = [(str(number), lines[::step]) for number, lines in enumerate(systems)]
    before, after = PairedTest(named, {"BLEU": metric}, None, test_type="bs")()[1]["BLEU"]
    difference = after.score - before.score
    return difference, float(after.p_value) if difference else 1.0  # sacreBLEU gives identical outputs the smallest p


def off_target(identified: Sequence[str], target: str) -> float:
    return 100 * (1 - Counter(identified)[target] / len(identified))
