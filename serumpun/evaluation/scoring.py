"""BLEU, chrF2 and chrF++ of one system's lines, and whether two systems differ."""

import logging
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sacrebleu import BLEU, CHRF
from sacrebleu.significance import PairedTest

from fairseq_plugins.core.bleu import bleu_metric
from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.sampling import evenly
from preprocess.readers.base import InputFile, ReadOptions
from preprocess.readers.sources import TABLES, all_sources

SIGNIFICANT = 0.05
TESTED_SENTENCES = 10_000  # sacreBLEU holds all its resamples at once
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
    systems: Sequence[Sequence[str]], references: Sequence[str], targets: Sequence[str], lowercase: bool
) -> tuple[float, float]:
    """The second system's BLEU minus the first's, and its p-value by sacreBLEU's paired bootstrap.

    `targets` has the language of each reference, which is split into words as its own score splits it.
    """
    logging.getLogger("sacrebleu").setLevel(logging.ERROR)
    tested = evenly(range(len(references)), TESTED_SENTENCES)
    by_language = defaultdict(list)
    for reference, language in zip(references, targets, strict=True):
        by_language[language].append(reference)
    tokenisers = {name: bleu_metric(name, False, sample=lines).tokenizer for name, lines in by_language.items()}

    def tokenised(lines: Sequence[str]) -> list[str]:
        chosen = composed([lines[line].lower() if lowercase else lines[line] for line in tested])
        return [tokenisers[targets[line]](text) for line, text in zip(tested, chosen, strict=True)]

    metric = BLEU(tokenize="none", force=True, references=[tokenised(references)])
    named = [(str(number), tokenised(lines)) for number, lines in enumerate(systems)]
    before, after = PairedTest(named, {"BLEU": metric}, None, test_type="bs")()[1]["BLEU"]
    difference = after.score - before.score
    return difference, float(after.p_value) if difference else 1.0  # sacreBLEU gives identical outputs the smallest p
