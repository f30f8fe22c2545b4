"""BLEU, chrF2 and chrF++ of one system's lines, and whether two systems differ."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from sacrebleu import BLEU, CHRF

from fairseq_plugins.core.bleu import bleu_metric
from fairseq_plugins.core.errors import UserError
from preprocess.readers.base import InputFile, ReadOptions
from preprocess.readers.sources import TABLES, all_sources

SIGNIFICANT = 0.05
_RESAMPLES, _SEED = 1000, 12345  # as in sacreBLEU
_BLEU_COUNTS = 10  # two lengths, and the matches and the totals of four orders of n-grams
_COUNTS_PER_ORDER = 3  # chrF counts the n-grams of the hypothesis, of the reference and of both


def read_lines(path: Path, encoding: str = "utf-8") -> list[str]:
    return [_one_line(line) for line in InputFile(path).lines(encoding)]


def read_references(path: Path, language: str | None, options: ReadOptions) -> list[str]:
    """The lines of a text file, or one language's column of a table."""
    if InputFile(path).suffix not in TABLES:
        return read_lines(path, options.encoding)
    if not language:
        raise UserError(f"{path} is a table. Say which of its columns to use, as in --to jav.")
    sources = all_sources([path], replace(options, languages=(language,)))
    return [text for source in sources for (cell,) in source.rows() if (text := _one_line(cell))]


def _one_line(text: str) -> str:
    return " ".join(text.split())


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


def composed(lines: Sequence[str]) -> list[str]:
    """An accent is the same accent however it is encoded, though not to sacreBLEU."""
    return [unicodedata.normalize("NFC", line) for line in lines]


class Scorer:
    """Scores any number of systems against the same references, which it reads once."""

    def __init__(self, references: Sequence[str], language: str | None, lowercase: bool, spbleu: bool = False) -> None:
        self.references = composed(references)
        self.has_composed = self.references != list(references)
        self.metrics = {
            "bleu": bleu_metric(language, lowercase, self.references),
            "chrf": CHRF(lowercase=lowercase),
            "chrf++": CHRF(lowercase=lowercase, word_order=2, references=[self.references]),
        }
        self.metrics["chrf"].num_refs = 1  # for its signature: it reads no references itself
        if spbleu:
            self.metrics["spbleu"] = _spbleu(lowercase, self.references)

    def __call__(self, hypotheses: Sequence[str]) -> dict[str, float]:
        lines = composed(hypotheses)
        self.has_composed |= lines != list(hypotheses)
        # The slow part of chrF++, counting the letters' n-grams, is all of chrF2.
        counts = self.metrics["chrf++"]._extract_corpus_statistics(lines, None)
        letters = [sentence[: _COUNTS_PER_ORDER * CHRF.CHAR_ORDER] for sentence in counts]
        scores = {
            "bleu": self.metrics["bleu"].corpus_score(lines, None),
            "chrf": self.metrics["chrf"]._aggregate_and_compute(letters),
            "chrf++": self.metrics["chrf++"]._aggregate_and_compute(counts),
        }
        if "spbleu" in self.metrics:
            scores["spbleu"] = self.metrics["spbleu"].corpus_score(lines, None)
        return {name: found.score for name, found in scores.items()}

    def signatures(self) -> dict[str, str]:
        """sacreBLEU's own, unless it would give other scores for the text as it was written."""
        mark = "|norm:NFC" if self.has_composed else ""
        return {name: f"{metric.get_signature()}{mark}" for name, metric in self.metrics.items()}


def _spbleu(lowercase: bool, references: Sequence[str]) -> Any:
    """BLEU on FLORES-200's subwords, as NLLB reports it. sacreBLEU downloads their model once."""
    try:
        return BLEU(lowercase=lowercase, tokenize="flores200", force=True, references=[references])
    except (OSError, RuntimeError) as error:
        from sacrebleu.utils import SACREBLEU_DIR

        raise UserError(
            f"spBLEU needs FLORES-200's subword model, which could not be fetched or read ({error}). "
            f"Run the command once with a network, and copy {Path(SACREBLEU_DIR) / 'models'} from there."
        ) from None


def paired_test(
    systems: Sequence[Sequence[str]],
    references: Sequence[str],
    targets: Sequence[str],
    lowercase: bool,
    rows: Sequence[int] | None = None,
) -> tuple[float, float]:
    """The second system's BLEU minus the first's, and its p-value by a paired bootstrap like sacreBLEU's.

    `targets` has the language of each reference. If directions are pooled, give each reference's row in `rows`, and
    rows are drawn whole: a sentence in twenty directions is not twenty pieces of evidence.
    """
    counts = _counts_by_row(systems, references, targets, lowercase, rows or range(len(references)))
    size, bleu = counts.shape[1], BLEU()

    def difference(weights: np.ndarray) -> float:
        first, second = (bleu._compute_score_from_stats(sums).score for sums in (weights @ counts).tolist())
        return float(second - first)

    observed = difference(np.ones(size))
    if not observed:
        return 0.0, 1.0
    rng = np.random.default_rng(_SEED)
    draws = (np.bincount(rng.integers(size, size=size), minlength=size) for _ in range(_RESAMPLES))
    resampled = np.abs([difference(weights) for weights in draws])
    as_extreme = np.count_nonzero(resampled - resampled.mean() > abs(observed))
    return observed, (int(as_extreme) + 1) / (_RESAMPLES + 1)


def _counts_by_row(
    systems: Sequence[Sequence[str]],
    references: Sequence[str],
    targets: Sequence[str],
    lowercase: bool,
    rows: Sequence[int],
) -> np.ndarray:
    """BLEU's counts (systems, rows, counts), with each language split into words as its own score splits it."""
    counts = np.zeros((len(systems), max(rows) + 1, _BLEU_COUNTS))
    for language in set(targets):
        lines = [line for line, target in enumerate(targets) if target == language]
        metric = bleu_metric(language, lowercase, composed([references[line] for line in lines]))
        for own_counts, output in zip(counts, systems, strict=True):
            found = metric._extract_corpus_statistics(composed([output[line] for line in lines]), None)
            np.add.at(own_counts, [rows[line] for line in lines], found)
    return counts
