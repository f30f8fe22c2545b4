"""A scored run, as the analyses and the report read it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.files import read_versioned
from fairseq_plugins.core.languages import match_language
from fairseq_plugins.core.manifest import Manifest

from .scoring import composed, read_lines

FORMAT = ANALYSIS_FORMAT = 1
RESULTS_FILE, ANALYSIS_FILE = "results.json", "analysis.json"
SCORES = {"bleu": "BLEU", "chrf": "chrF2", "chrf++": "chrF++", "spbleu": "spBLEU"}  # a run may lack the last two
METRICS = SCORES | {"off_target": "Off-target %"}
BASELINES = {"copy": "copying the source", "word_for_word": "word for word", "draft": "the lexicons' draft"}
ANALYSED_SENTENCES = 400  # taken evenly from a longer test set
RELIABLE_IDENTIFIER = 90.0  # per cent of a language's references that it must recognise


def is_reliable(accuracy: float | None) -> bool:
    return accuracy is not None and accuracy >= RELIABLE_IDENTIFIER


def mean_of_known(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def describe_accuracy(accuracy: Mapping[str, float | None]) -> str:
    shown = {language: "unknown to it" if value is None else f"{value:.1f}%" for language, value in accuracy.items()}
    return ", ".join(f"{language} {value}" for language, value in shown.items())


def hypothesis_files(folder: Path, manifest: Manifest, split: str) -> dict[Direction, Path]:
    found, possible = {}, manifest.directions(split)
    for path in folder.glob("[!.]*.txt"):
        languages = [match_language(label, manifest.languages) for label in path.stem.split("-")]
        direction = Direction(*map(str, languages)) if len(languages) == 2 else None
        if direction is None or direction not in possible or direction in found:
            raise UserError(
                f"{path} must be the one file, named SRC-TGT.txt, for a direction with {split} pairs. "
                "Move it away, or rename it."
            )
        found[direction] = path
    if not found:
        raise UserError(f"{folder} has no files named SRC-TGT.txt.")
    return {direction: found[direction] for direction in possible if direction in found}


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

    @property
    def scores(self) -> list[str]:
        """Those of SCORES that it has."""
        return [name for name in SCORES if all(name in entry for entry in self.directions.values())]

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
        if len(lines) < (count := self.directions[direction]["sentences"]) or any(lines[count:]):
            raise UserError(f"The {direction} translations of {self.folder} have changed. Score the run again.")
        return composed(lines[:count])

    def identifies(self, language: str) -> bool:
        """Whether the identifier knows `language` well enough for an off-target rate to mean something."""
        return is_reliable(self.results["identifier_accuracy"][language])

    def off_target(self, direction: Direction, baseline: str | None = None) -> float | None:
        """The rate of the system or of a baseline, if it means something."""
        entry = self.directions[direction]
        scores = entry["baselines"][baseline] if baseline else entry
        return scores["off_target"] if self.identifies(direction.target) else None
