"""Scoring a folder of translations beside the baselines: the contents of results.json."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairseq_plugins.core.directions import KINDS, SUPERVISED, ZERO_SHOT, Direction
from fairseq_plugins.core.manifest import Manifest
from preprocess.lexicon.word_for_word import WordForWord

from ..model import Model
from . import leak
from .identifier import Identifier
from .off_target import identify, own_identifier
from .results import BASELINES, FORMAT, METRICS, hypothesis_files, mean_of_known
from .scoring import Scorer, aligned, paired_test, read_lines


@dataclass
class _Translations:
    """One direction's test set, as the system and the baselines translated it."""

    direction: Direction
    references: Sequence[str]
    hypotheses: Sequence[str]
    baselines: dict[str, Sequence[str]]


class Evaluation:
    def __init__(
        self, manifest: Manifest, models: Sequence[Model], split: str, lowercase: bool, spbleu: bool = False
    ) -> None:
        """`models` wrote the translations. Without any, every direction with training pairs counts as supervised."""
        self.manifest, self.split, self.lowercase, self.spbleu = manifest, split, lowercase, spbleu
        unseen = {language for model in models if model.spec for language in model.spec.unseen}
        self.unseen = [language for language in manifest.languages if language in unseen]
        self.kinds = {direction: kind for model in models for direction, kind in model.kinds().items()}
        if not models:
            self.kinds = dict.fromkeys(manifest.directions("train"), SUPERVISED)
        self.identifier = (own_identifier(models[0]) if models else None) or Identifier.train(manifest)
        supervised = [direction for direction, kind in self.kinds.items() if kind == SUPERVISED]
        self.word_for_word = WordForWord(manifest, supervised)
        # In a model with no network, the lexicons are the system itself.
        self.lexicons = models[0].lexicons() if models and models[0].has_network else None

    def results(self, folder: Path, encoding: str) -> dict[str, Any]:
        files = hypothesis_files(folder, self.manifest, self.split)
        translated = [self._translations(direction, path, encoding) for direction, path in files.items()]
        vocabularies = leak.target_vocabularies(self.manifest, list(files))
        entries = {each.direction: self._entry(each, vocabularies) for each in translated}
        means = {}
        for kind in KINDS:
            if of_kind := [each for each in translated if entries[each.direction]["kind"] == kind]:
                means[kind] = _means([entries[each.direction] for each in of_kind])
                if baseline := means[kind]["baselines"].get("word_for_word"):
                    baseline["p_value"] = self._p_value(of_kind)
        return {
            "format": FORMAT,
            "split": self.split,
            "lowercase": self.lowercase,
            "languages": self.manifest.languages,
            "unseen": self.unseen,
            "means": means,
            "identifier_accuracy": self._identifier_accuracy(translated),
            "vocabulary": leak.overlap(vocabularies),
            "directions": {str(direction): entry for direction, entry in entries.items()},
        }

    def _translations(self, direction: Direction, path: Path, encoding: str) -> _Translations:
        sources, references = zip(*self.manifest.pairs(self.split, direction), strict=True)
        hypotheses, _ = aligned(read_lines(path, encoding), path, references, f"the {self.split} set of {direction}")
        baselines: dict[str, Sequence[str]] = {"copy": sources}
        for name, system in (("word_for_word", self.word_for_word), ("draft", self.lexicons)):
            if system and system.covers(direction):
                baselines[name] = system.translate_lines(list(sources), direction)
        return _Translations(direction, references, hypotheses, baselines)

    def _entry(self, translated: _Translations, vocabularies: dict[str, set[str]]) -> dict[str, Any]:
        target = translated.direction.target
        scorer = Scorer(translated.references, target, self.lowercase, self.spbleu)
        scorer.has_composed |= self.split in self.manifest.report.get("composed", ())
        identified = identify(self.identifier, translated.hypotheses, target)
        test_set = "\n".join([*translated.baselines["copy"], *translated.references])
        entry = {
            "kind": self.kinds.get(translated.direction, ZERO_SHOT),
            **scorer(translated.hypotheses),
            "off_target": identified.off_target,
            "blank": identified.blank,
            "sentences": len(translated.references),
            "test_set": hashlib.sha256(test_set.encode()).hexdigest()[:16],
            "signatures": scorer.signatures(),
            "baselines": {
                name: {**scorer(lines), "off_target": identify(self.identifier, lines, target).off_target}
                for name, lines in translated.baselines.items()
            },
            "identified_as": dict(Counter(identified.languages)),
            "first_off_target": identified.first_off_target,
        }
        if len(vocabularies) > 1:
            entry["leak"] = leak.leak(translated.hypotheses, target, vocabularies)
        return entry

    def _identifier_accuracy(self, translated: Sequence[_Translations]) -> dict[str, float | None]:
        references: dict[str, Sequence[str]] = {}
        for each in translated:
            references.setdefault(each.direction.target, each.references)
        return {target: identify(self.identifier, lines, target).on_target for target, lines in references.items()}

    def _p_value(self, translated: Sequence[_Translations]) -> float:
        """Of the difference from word for word, on the directions' sentences pooled."""
        baseline = [line for each in translated for line in each.baselines["word_for_word"]]
        hypotheses = [line for each in translated for line in each.hypotheses]
        references = [line for each in translated for line in each.references]
        targets = [each.direction.target for each in translated for _ in each.references]
        rows = [row for each in translated for row in range(len(each.references))]
        return paired_test([baseline, hypotheses], references, targets, self.lowercase, rows)[1]


def _means(entries: list[dict]) -> dict[str, Any]:
    """The mean of each metric over directions, and the same for each baseline that they all have."""

    def mean(scores: list[dict]) -> dict[str, float | None]:
        return {metric: mean_of_known(score[metric] for score in scores) for metric in METRICS if metric in scores[0]}

    names = [name for name in BASELINES if all(name in entry["baselines"] for entry in entries)]
    baselines = {name: mean([entry["baselines"][name] for entry in entries]) for name in names}
    return {"directions": len(entries), **mean(entries), "baselines": baselines}
