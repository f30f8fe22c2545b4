"""fairseq-train's settings: which file in recipes/conf/ suits a run, and how long it trains."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml

from fairseq_plugins.core.binary import StoredSentences
from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.layout import TEXT_IN_A_BATCH
from fairseq_plugins.core.manifest import SYNTHETIC, Manifest
from fairseq_plugins.core.spec import ModelSpec

_LARGE_WIDTH = 500  # from here up, a parent needs the gentle rates of fine-tuning
_PROGRESS_LINES = 40


class CorpusSize(NamedTuple):
    pairs: int
    pieces: int  # of the target text, in which a sentence counts once however many sources it has


@dataclass
class Profile:
    """One file of settings. recipes/conf/common.yaml explains the fields."""

    options: dict[str, str] = field(default_factory=dict)
    when: dict[str, dict[str, str]] = field(default_factory=dict)
    updates: int = 0
    passes: int = 0
    most_updates: int = 0
    epochs: int = 0
    warmup: Fraction = Fraction(0)
    validate_every: Fraction = Fraction(0)
    share_of_first_stage: Fraction = Fraction(1)

    @classmethod
    def load(cls, path: Path) -> "Profile":
        types = {known.name: type(getattr(cls(), known.name)) for known in fields(cls)}
        try:
            # This loader leaves every value as the text that fairseq is to get.
            stored = dict(yaml.load(path.read_bytes(), yaml.BaseLoader))
            if unknown := set(stored) - set(types):
                raise ValueError(f"'{min(unknown)}' is not one of {', '.join(types)}")
            return cls(**{name: types[name](value) for name, value in stored.items()})
        except (yaml.YAMLError, ValueError, TypeError, ZeroDivisionError) as error:
            raise UserError(f"{path} is not a profile like those in recipes/conf: {error}") from None

    def length(self, size: CorpusSize) -> int:
        """The number of updates for a corpus of this size."""
        needed = "batch-size" if self.epochs else "max-tokens"
        if not (self.options.get(needed, "").isdecimal() and (self.epochs or self.updates)):
            raise UserError("A profile needs `updates` and the option max-tokens, or `epochs` and batch-size.")
        batch = int(self.options[needed]) * int(self.options.get("update-freq", 1))
        if self.epochs:
            return math.ceil(self.epochs * size.pairs / batch)
        for_passes = math.ceil(self.passes * size.pieces / (batch * TEXT_IN_A_BATCH))
        return max(self.updates, min(for_passes, self.most_updates or for_passes))

    def schedule(self, updates: int) -> dict[str, str]:
        shares = {"warmup-updates": self.warmup, "save-interval-updates": self.validate_every}
        return {name: str(int(updates * share) + 1) for name, share in shares.items() if share}


def choose_profile(parent: ModelSpec | None, has_lexicons: bool, for_large_parent: str) -> str:
    if parent and parent.shape.source_embeddings:
        return "encoder"
    if parent and parent.shape.embed_dim >= _LARGE_WIDTH:
        return for_large_parent
    return "synthetic" if has_lexicons else "real"


def find_profile(conf: Path, name: str) -> Path:
    """`name` is that of a file in `conf`, or the path of the user's own."""
    for path in (conf / f"{name}.yaml", Path(name)):
        if path.is_file():
            return path
    names = sorted({path.stem for path in conf.glob("*.yaml")} - {"common", "second-stage"})
    raise UserError(f"--profile must be a file, or one of: {' '.join(names)}. Found '{name}'.")


def training_options(
    conf: Path, profile: Profile, conditions: Sequence[str], size: CorpusSize, max_update: int | None
) -> list[str]:
    """`conditions` are the keys of the profile's `when` that hold for this run."""
    updates = max_update or profile.length(size)
    options = Profile.load(conf / "common.yaml").options | profile.options | profile.schedule(updates)
    if "second-stage" in conditions:
        second = Profile.load(conf / "second-stage.yaml")
        updates = int(updates * second.share_of_first_stage) + 1
        options |= second.schedule(updates)
    for condition in conditions:
        options |= profile.when.get(condition, {})
    options |= {"max-update": str(updates), "log-interval": str(updates // _PROGRESS_LINES + 1)}
    words = []
    for name, value in options.items():
        if value != "no":
            words += [f"--{name}"] if value == "yes" else [f"--{name}", str(value)]
    return words


def corpus_size(manifest: Manifest, directions: Sequence[Direction]) -> CorpusSize:
    pairs = pieces = 0
    for corpus in (*manifest.holding("train"), *manifest.holding(SYNTHETIC)):
        held = [direction for direction in directions if corpus.holds(direction)]
        lengths = {
            language: StoredSentences(corpus.path(manifest.folder, language, "bin")).lengths()
            for language in {language for direction in held for language in direction}
        }
        is_target = {direction.target: np.zeros(corpus.rows, bool) for direction in held}
        for source, target in held:
            is_pair = (lengths[source] > 0) & (lengths[target] > 0)
            pairs += int(is_pair.sum())
            is_target[target] |= is_pair
        pieces += sum(int(lengths[language][rows].sum()) for language, rows in is_target.items())
    return CorpusSize(pairs, pieces)
