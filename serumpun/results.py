"""A run's results.json: scoring a folder of translations beside the baselines, and reading it back."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

from fairseq_plugins.directions import KINDS, SUPERVISED, ZERO_SHOT, Direction
from fairseq_plugins.errors import UserError
from fairseq_plugins.files import read_versioned
from fairseq_plugins.languages import match_language
from fairseq_plugins.lexicon import LEXICONS_FILE, Lexicons
from fairseq_plugins.manifest import Manifest
from fairseq_plugins.spec import load_spec
from preprocess.parallel import available_cores, ordered_map
from preprocess.word_for_word import WordForWord

from . import leak
from .identifier import IDENTIFIER_FILE, Identifier
from .scoring import Scorer, check_aligned, off_target, read_lines

FORMAT = ANALYSIS_FORMAT = 1
RESULTS_FILE, ANALYSIS_FILE = "results.json", "analysis.json"
METRICS = {"bleu": "BLEU", "chrf": "chrF2", "off_target": "Off-target %"}
BASELINES = {"copy": "copying the source", "word_for_word": "word for word", "draft": "the lexicons' draft"}
RELIABLE_IDENTIFIER = 90.0  # per cent of a language's references that it must recognise


def hypothesis_files(folder: Path, manifest: Manifest, split: str) -> dict[Direction, Path]:
    found, possible = {}, manifest.directions(split)
    for path in folder.glob("[!.]*.txt"):
        languages = [match_language(label, manifest.languages) for label in path.stem.split("-")]
        direction = Direction(*map(str, languages)) if len(languages) == 2 else None
        if direction is None or direction not in possible or direction in found:
            raise UserError(f"{path} must be the one file, named SRC-TGT.txt, for a direction with {split} pairs.")
        found[direction] = path
    if not found:
        raise UserError(f"{folder} has no files named SRC-TGT.txt.")
    return {direction: found[direction] for direction in possible if direction in found}


def score_folder(
    folder: Path, manifest: Manifest, models: Sequence[Path], split: str, lowercase: bool, encoding: str
) -> dict[str, Any]:
    """`models` wrote the translations. Without any, every direction with training pairs counts as supervised."""
    files, specs = hypothesis_files(folder, manifest, split), [load_spec(model)[0] for model in models]
    kinds = {Direction.named(name): kind for spec in specs for name, kind in spec.directions.items()}
    kinds = kinds if specs else dict.fromkeys(manifest.directions("train"), SUPERVISED)
    has_identifier = models and (models[0] / IDENTIFIER_FILE).exists()
    identifier = Identifier.load(models[0]) if has_identifier else Identifier.train(manifest)
    baselines: dict[str, Any] = {"word_for_word": WordForWord(manifest, [d for d in kinds if kinds[d] == SUPERVISED])}
    if specs and specs[0].draft_weight:
        baselines["draft"] = Lexicons.load(models[0] / LEXICONS_FILE)
    vocabularies = leak.target_vocabularies(manifest, list(files))

    directions: dict[str, Any] = {}
    jobs = []
    recognised: dict[str, list[str]] = {}
    for direction, path in files.items():
        pairs = list(manifest.pairs(split, direction))
        sources, references = [source for source, _ in pairs], [reference for _, reference in pairs]
        hypotheses = read_lines(path, encoding)
        check_aligned(hypotheses, path, references, f"the {split} set of {direction}")
        test_set = hashlib.sha256("\n".join(sources + references).encode())
        systems = {"": hypotheses, "copy": sources}
        for name, baseline in baselines.items():
            if baseline.covers(direction):
                systems[name] = [baseline.translate(source, direction) for source in sources]
        jobs.append((references, direction.target, lowercase, systems))
        identified = {name: identifier.identify(lines) for name, lines in systems.items()}
        recognised.setdefault(direction.target, identifier.identify(references))
        rates = {name: {"off_target": off_target(found, direction.target)} for name, found in identified.items()}
        directions[str(direction)] = {
            "kind": kinds.get(direction, ZERO_SHOT),
            "sentences": len(pairs),
            "test_set": test_set.hexdigest()[:16],
            **rates.pop(""),
            "baselines": rates,
            "identified_as": dict(Counter(identified[""])),
            "first_off_target": next(
                ([n, name] for n, name in enumerate(identified[""]) if name != direction.target), None
            ),
            **({"leak": leak.leak(hypotheses, direction.target, vocabularies)} if len(vocabularies) > 1 else {}),
        }
    for entry, (scores, signatures) in zip(
        directions.values(), ordered_map(_score, jobs, available_cores()), strict=True
    ):
        entry |= {**scores.pop(""), "signatures": signatures}
        for name, found in scores.items():
            entry["baselines"][name] |= found
    return {
        "format": FORMAT,
        "split": split,
        "lowercase": lowercase,
        "languages": manifest.languages,
        "unseen": [name for name in manifest.languages if any(name in spec.unseen for spec in specs)],
        "means": {kind: means(entries) for kind, entries in by_kind(directions).items()},
        "identifier_accuracy": {name: 100 - off_target(found, name) for name, found in recognised.items()},
        "vocabulary": leak.overlap(vocabularies),
        "directions": directions,
    }


def _score(job: tuple) -> tuple[dict[str, dict[str, float]], dict[str, str]]:
    *arguments, systems = job
    scorer = Scorer(*arguments)
    return {name: scorer(lines) for name, lines in systems.items()}, scorer.signatures()


def by_kind(directions: dict[str, dict]) -> dict[str, list[dict]]:
    grouped = {kind: [entry for entry in directions.values() if entry["kind"] == kind] for kind in KINDS}
    return {kind: entries for kind, entries in grouped.items() if entries}


def means(entries: list[dict]) -> dict[str, Any]:
    """The mean of each metric over directions, and the same for each baseline that they all have."""

    def mean(scores: list[dict]) -> dict[str, float]:
        return {metric: fmean(score[metric] for score in scores) for metric in METRICS}

    names = [name for name in BASELINES if all(name in entry["baselines"] for entry in entries)]
    baselines = {name: mean([entry["baselines"][name] for entry in entries]) for name in names}
    return {"directions": len(entries), **mean(entries), "baselines": baselines}


@dataclass
class Run:
    """A folder with a results.json, from a recipe or from `serumpun score --out`."""

    folder: Path
    results: dict[str, Any]

    @classmethod
    def load(cls, folder: Path) -> "Run":
        return cls(folder, read_versioned(folder / RESULTS_FILE, FORMAT, "a finished run"))

    @cached_property
    def directions(self) -> dict[Direction, dict]:
        return {Direction.named(name): entry for name, entry in self.results["directions"].items()}

    @cached_property
    def analysis(self) -> dict[str, Any]:
        """Empty until `serumpun analyse` has run."""
        path = self.folder / ANALYSIS_FILE
        return read_versioned(path, ANALYSIS_FORMAT, "") if path.exists() else {}

    @cached_property
    def hypothesis_files(self) -> dict[Direction, Path]:
        return hypothesis_files(self.folder / self.results["paths"]["hyp"], self.manifest, self.results["split"])

    @cached_property
    def manifest(self) -> Manifest:
        return Manifest.load(self.folder / self.results["paths"]["data"])

    @property
    def models(self) -> list[Path]:
        return [self.folder / path for path in self.results["paths"]["models"]]

    def pairs(self, direction: Direction) -> list[tuple[str, str]]:
        return list(self.manifest.pairs(self.results["split"], direction))

    def hypotheses(self, direction: Direction) -> list[str]:
        path = self.hypothesis_files.get(direction)
        lines = read_lines(path, self.results["paths"]["encoding"]) if path else []
        if len(lines) != self.directions[direction]["sentences"]:
            raise UserError(f"The {direction} translations of {self.folder} have changed. Score the run again.")
        return lines

    def identifies(self, language: str) -> bool:
        """Whether the identifier knows `language` well enough for an off-target rate to mean something."""
        return self.results["identifier_accuracy"][language] >= RELIABLE_IDENTIFIER
