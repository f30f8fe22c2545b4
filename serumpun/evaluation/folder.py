"""Scoring a folder of translations beside the baselines: the contents of results.json."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

from fairseq_plugins.core.cores import available_cores
from fairseq_plugins.core.directions import KINDS, SUPERVISED, ZERO_SHOT, Direction
from fairseq_plugins.core.manifest import Manifest
from fairseq_plugins.core.spec import load_spec
from fairseq_plugins.lexicon.lexicons import LEXICONS_FILE, Lexicons
from preprocess.lexicon.word_for_word import WordForWord
from preprocess.parallel import ordered_map

from . import leak
from .identifier import IDENTIFIER_FILE, Identifier
from .results import BASELINES, FORMAT, METRICS, hypothesis_files
from .scoring import Scorer, aligned, off_target, paired_test, read_lines


class Evaluation:
    def __init__(self, manifest: Manifest, models: Sequence[Path], split: str, lowercase: bool) -> None:
        """`models` wrote the translations. Without any, every direction with training pairs counts as supervised."""
        self.manifest, self.split, self.lowercase = manifest, split, lowercase
        specs = [load_spec(model)[0] for model in models]
        self.unseen = [name for name in manifest.languages if any(name in spec.unseen for spec in specs)]
        self.kinds = {Direction.named(name): kind for spec in specs for name, kind in spec.directions.items()}
        if not specs:
            self.kinds = dict.fromkeys(manifest.directions("train"), SUPERVISED)
        has_identifier = models and (models[0] / IDENTIFIER_FILE).exists()
        self.identifier = Identifier.load(models[0]) if has_identifier else Identifier.train(manifest)
        supervised = [direction for direction, kind in self.kinds.items() if kind == SUPERVISED]
        self.word_for_word = WordForWord(manifest, supervised)
        self.lexicons = models[0] / LEXICONS_FILE if specs and specs[0].draft_weight else None

    def results(self, folder: Path, encoding: str) -> dict[str, Any]:
        files = hypothesis_files(folder, self.manifest, self.split)
        vocabularies = leak.target_vocabularies(self.manifest, list(files))
        directions, accuracy = {}, {}
        drafts = ordered_map(_Drafter(self.manifest, self.split, self.lexicons), files, available_cores())
        pooled: dict[str, list[tuple[str, ...]]] = defaultdict(list)  # by kind, for the test of significance
        for (direction, path), drafted in zip(files.items(), drafts, strict=True):
            sources, references = zip(*self.manifest.pairs(self.split, direction), strict=True)
            hypotheses, _ = aligned(
                read_lines(path, encoding), path, references, f"the {self.split} set of {direction}"
            )
            baselines = {"copy": sources, "word_for_word": _translations(self.word_for_word, sources, direction)}
            baselines = {name: lines for name, lines in (baselines | {"draft": drafted}).items() if lines}
            entry = directions[str(direction)] = self._score(direction, references, hypotheses, baselines)
            pooled[entry["kind"]] += zip(baselines.get("word_for_word", ()), hypotheses, references, strict=False)
            if len(vocabularies) > 1:
                entry["leak"] = leak.leak(hypotheses, direction.target, vocabularies)
            if direction.target not in accuracy:
                accuracy[direction.target] = 100 - off_target(self.identifier.identify(references), direction.target)
        by_kind = {kind: [entry for entry in directions.values() if entry["kind"] == kind] for kind in KINDS}
        means = {kind: _means(entries) for kind, entries in by_kind.items() if entries}
        for kind, mean in means.items():
            if baseline := mean["baselines"].get("word_for_word"):
                *systems, references = zip(*pooled[kind], strict=True)
                _, baseline["p_value"] = paired_test(systems, references, accuracy, self.lowercase)
        return {
            "format": FORMAT,
            "split": self.split,
            "lowercase": self.lowercase,
            "languages": self.manifest.languages,
            "unseen": self.unseen,
            "means": means,
            "identifier_accuracy": accuracy,
            "vocabulary": leak.overlap(vocabularies),
            "directions": directions,
        }

    def _score(
        self,
        direction: Direction,
        references: Sequence[str],
        hypotheses: Sequence[str],
        baselines: Mapping[str, Sequence[str]],
    ) -> dict[str, Any]:
        scorer, identified = Scorer(references, direction.target, self.lowercase), self.identifier.identify(hypotheses)
        return {
            "kind": self.kinds.get(direction, ZERO_SHOT),
            **scorer(hypotheses),
            "off_target": off_target(identified, direction.target),
            "sentences": len(references),
            "test_set": hashlib.sha256("\n".join([*baselines["copy"], *references]).encode()).hexdigest()[:16],
            "signatures": scorer.signatures(),
            "baselines": {
                name: {**scorer(lines), "off_target": off_target(self.identifier.identify(lines), direction.target)}
                for name, lines in baselines.items()
            },
            "identified_as": dict(Counter(identified)),
            "first_off_target": next((found for found in enumerate(identified) if found[1] != direction.target), None),
        }


def _translations(system: WordForWord | Lexicons, sources: Iterable[str], direction: Direction) -> Sequence[str]:
    return system.translate_lines(list(sources), direction) if system.covers(direction) else []


@dataclass
class _Drafter:
    manifest: Manifest
    split: str
    path: Path | None

    @cached_property
    def lexicons(self) -> Lexicons | None:
        return Lexicons.load(self.path) if self.path else None

    def __call__(self, direction: Direction) -> Sequence[str]:
        if not self.lexicons:
            return []
        return _translations(
            self.lexicons, (source for source, _ in self.manifest.pairs(self.split, direction)), direction
        )


def _means(entries: list[dict]) -> dict[str, Any]:
    """The mean of each metric over directions, and the same for each baseline that they all have."""

    def mean(scores: list[dict]) -> dict[str, float]:
        return {metric: fmean(score[metric] for score in scores) for metric in METRICS}

    names = [name for name in BASELINES if all(name in entry["baselines"] for entry in entries)]
    baselines = {name: mean([entry["baselines"][name] for entry in entries]) for name in names}
    return {"directions": len(entries), **mean(entries), "baselines": baselines}
