"""What the task's options ask for: which directions, and which pairs of them."""

from functools import cached_property
from pathlib import Path

import numpy as np
from fairseq.data import Dictionary

from ..core.directions import SUPERVISED, ZERO_RESOURCE, Direction, parse_directions, parse_weights
from ..core.errors import UserError
from ..core.languages import find_language
from ..core.manifest import Manifest
from ..core.spec import ModelSpec
from ..core.vocabulary import Vocabulary
from ..data.epochs import Augmentation, Epochs
from ..data.noising import Noiser
from ..data.pairs import Pairs, first_pairs, stored_pairs
from ..data.synthetic import SyntheticPairs
from ..lexicon.lexicons import Lexicons
from .config import DirectionTranslationConfig


class Plan:
    def __init__(self, cfg: DirectionTranslationConfig) -> None:
        if cfg.sampling_temperature <= 0 or not 0 <= cfg.denoise < 1:
            raise UserError("--sampling-temperature must be above 0, and --denoise between 0 and 1.")
        self.cfg = cfg
        self.manifest = Manifest.load(Path(cfg.data))
        self.vocabulary = Vocabulary.load(self.manifest.folder, self.manifest.lowercase, self.manifest.fingerprint)
        self.dictionary = Dictionary()
        for symbol in self.vocabulary.symbols[len(self.dictionary) :]:
            self.dictionary.add_symbol(symbol, overwrite=True)
        central = cfg.central_lang or self.manifest.languages[0]
        self.central = None if central.lower() == "none" else find_language(central, self.manifest.languages)
        self.lexicons = Lexicons.load(Path(cfg.lexicons)) if cfg.lexicons else None
        self.noiser = Noiser(self.vocabulary, self.dictionary, cfg.denoise) if cfg.denoise else None

    @cached_property
    def named(self) -> list[Direction]:
        """The directions on the command line, if any."""
        cfg = self.cfg
        if bool(cfg.source_lang) != bool(cfg.target_lang):
            raise UserError("--source-lang and --target-lang go together.")
        text = f"{{{cfg.source_lang}}}-{{{cfg.target_lang}}}" if cfg.source_lang else cfg.directions
        return self._parse(text) if text else []

    def _parse(self, text: str) -> list[Direction]:
        return parse_directions(text, self.manifest.languages, self.central)

    def directions(self, split: str) -> list[Direction]:
        if self.noiser:
            return [Direction(name, name) for name in self.manifest.languages if self.manifest.holding(split, name)]
        return self.named or self.manifest.directions(split)

    def _pairs(self, split: str, directions: list[Direction]) -> list[Pairs]:
        parts = stored_pairs(self.manifest, split, directions)
        missing = set(directions) - {part.direction for part in parts}
        if missing or not parts:
            present = ", ".join(map(str, self.manifest.directions(split))) or "none"
            raise UserError(
                f"{self.cfg.data} has no {split} pairs for {', '.join(map(str, sorted(missing))) or 'any direction'}. "
                f"It has: {present}. Choose other --directions, or prepare more data."
            )
        return parts

    def evaluation_pairs(self, split: str, training: bool, positions: int) -> list[Pairs]:
        directions = self.directions(split)
        if self.cfg.valid_directions:
            directions = self._parse(self.cfg.valid_directions)
        elif training:  # real pairs of other directions would supervise them, through the choice of checkpoint
            directions = [direction for direction in self.supervised if self.manifest.holding(split, *direction)]
        parts = first_pairs(self._pairs(split, directions), training and self.cfg.valid_size or None)
        return [self.noiser.noised(part, self.cfg.seed, 0, positions) for part in parts] if self.noiser else parts

    @cached_property
    def supervised(self) -> list[Direction]:
        return self.directions(self.cfg.train_subset)

    @cached_property
    def real_pairs(self) -> list[Pairs]:
        return self._pairs(self.cfg.train_subset, self.supervised)

    @cached_property
    def synthetic(self) -> list[Direction]:
        if str(self.cfg.augment) == "none":
            return []
        if not self.lexicons:
            raise UserError("--augment needs --lexicons. Make them with `serumpun lexicons`.")
        if extra := set(self.lexicons.tables) - {way for d in self.supervised for way in (d, d.reversed())}:
            raise UserError(f"The lexicons were learnt from {min(extra)} pairs, which --directions leaves out.")
        wanted = self.supervised if str(self.cfg.augment) == "supervised" else self._parse("all")
        return [direction for direction in wanted if self.lexicons.covers(direction)]

    @property
    def trained(self) -> list[Direction]:
        return [*self.supervised, *self.synthetic]

    def describe(self, spec: ModelSpec, parent: ModelSpec | None) -> None:
        """Add to `spec` what this run trains it on."""
        earlier = parent.directions if parent else {}
        spec.directions = {str(direction): ZERO_RESOURCE for direction in self.synthetic} | earlier
        spec.directions |= {str(direction): SUPERVISED for direction in self.supervised if not self.noiser}
        spec.languages, spec.unseen = self.manifest.languages, parent.unseen if parent else []
        lengths = np.concatenate([part.sources.lengths(part.rows[:100_000]) for part in self.real_pairs])
        spec.longest_source = max(int(np.percentile(lengths, 99.5)), 32, parent.longest_source if parent else 0)

    def epochs(self, spec: ModelSpec) -> Epochs:
        cfg, augmentation, weights = self.cfg, None, {}
        if self.lexicons and self.synthetic:
            if not (cfg.max_update and cfg.max_tokens):
                raise UserError("--augment plans its curriculum from --max-update and --max-tokens. Give both.")
            pairs = SyntheticPairs(self.manifest, self.vocabulary, self.lexicons, self.synthetic)
            batches = cfg.max_update * cfg.update_freq[0] * (1 if cfg.share_batches else cfg.world_size)
            augmentation = Augmentation(pairs, batches * cfg.max_tokens * 5 // 6)  # padding and tags take the rest
        if cfg.sampling_weights:
            weights = parse_weights(cfg.sampling_weights, self.manifest.languages, self.central)
        if untrained := set(weights) - set(self.supervised):
            raise UserError(f"--sampling-weights names {min(untrained)}, which is not among --directions.")
        return Epochs(
            self.real_pairs,
            spec.layout.frames(self.vocabulary, self.trained),
            positions=spec.shape.positions,
            temperature=cfg.sampling_temperature,
            weights=weights,
            size=cfg.epoch_size,
            seed=cfg.seed,
            augmentation=augmentation,
            noiser=self.noiser,
        )
