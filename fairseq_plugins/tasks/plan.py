"""What the task's options ask for: which directions, and which pairs of them."""

import logging
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
from fairseq.data import Dictionary

from ..core.directions import SUPERVISED, ZERO_RESOURCE, Direction, parse_directions, parse_weights
from ..core.errors import UserError
from ..core.languages import find_language
from ..core.layout import TEXT_IN_A_BATCH
from ..core.manifest import SYNTHETIC, Manifest
from ..core.spec import ModelSpec
from ..core.vocabulary import MASK, Vocabulary
from ..data.curriculum import Curriculum
from ..data.epochs import Augmentation, Epochs, Sampling
from ..data.noising import Noiser
from ..data.pairs import Origin, Pairs, stored_pairs
from ..data.sampling import direction_sizes, even_sample
from ..data.synthetic import SyntheticPairs
from ..lexicon.lexicons import Lexicons
from .config import DirectionTranslationConfig

logger = logging.getLogger(__name__)

# A line is translated in parts if it is longer than this percentile of the training sources, and than a short sentence.
_USUAL_SOURCES, _SHORT_SENTENCE = 99.5, 32


class Plan:
    def __init__(self, cfg: DirectionTranslationConfig) -> None:
        if not (cfg.sampling_temperature > 0 and 0 <= cfg.denoise < 1):
            raise UserError("--sampling-temperature must be above 0, and --denoise between 0 and 1.")
        if not (0 <= cfg.synthetic_weight < np.inf and cfg.epoch_size >= 0 and cfg.valid_size >= 0):
            raise UserError("--synthetic-weight, --epoch-size and --valid-size must be numbers from 0 up.")
        self.cfg = cfg
        self.manifest = Manifest.load(Path(cfg.data))
        self.vocabulary = Vocabulary.load(self.manifest.folder, self.manifest.lowercase, self.manifest.fingerprint)
        self.dictionary = _as_fairseq(self.vocabulary)
        central = cfg.central_lang or self.manifest.languages[0]
        self.central = None if central.lower() == "none" else find_language(central, self.manifest.languages)
        self.lexicons = Lexicons.load(Path(cfg.lexicons)) if cfg.lexicons else None
        self.noiser = Noiser(self.vocabulary, self.dictionary, cfg.denoise) if cfg.denoise else None
        self.parent: ModelSpec | None = None  # set by the model, if it starts from another

    # Directions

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

    @cached_property
    def supervised(self) -> list[Direction]:
        """Those with real pairs. One that has no pairs of any kind stays here, to be refused."""
        split = self.cfg.train_subset
        return [
            direction
            for direction in self.directions(split)
            if self.manifest.holding(split, *direction) or direction not in self.machine_made
        ]

    @cached_property
    def machine_made(self) -> list[Direction]:
        """Those with pairs from `prepare --synthetic`."""
        if self.noiser or not self.cfg.synthetic_weight:
            return []
        return [direction for direction in self.directions(SYNTHETIC) if self.manifest.holding(SYNTHETIC, *direction)]

    @cached_property
    def synthetic(self) -> list[Direction]:
        """Those with pairs from the lexicons, which would teach a parent that knows a direction only to do worse."""
        if str(self.cfg.augment) == "none":
            return []
        if not self.lexicons:
            raise UserError("--augment needs --lexicons. Make them with `serumpun lexicons`.")
        allowed = {way for direction in self.supervised for way in (direction, direction.reversed())}
        if extra := set(self.lexicons.tables) - allowed:
            raise UserError(f"The lexicons were learnt from {min(extra)} pairs, which --directions leaves out.")
        wanted = self.supervised if str(self.cfg.augment) == "supervised" else self._parse("all")
        covered = [direction for direction in wanted if self.lexicons.covers(direction)]
        return [direction for direction in covered if not (self.parent and self.parent.parent_translates(direction))]

    @property
    def trained(self) -> list[Direction]:
        return [*self.supervised, *self.machine_made, *self.synthetic]

    # Pairs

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

    @cached_property
    def real_pairs(self) -> list[Pairs]:
        return self._pairs(self.cfg.train_subset, self.supervised)

    def _machine_made_pairs(self) -> list[Pairs]:
        """Tagged, so that the model can tell their sources from people's (Caswell et al., 2019).

        The tag is the mask, which every vocabulary has and no translation needs.
        """
        parts = stored_pairs(self.manifest, SYNTHETIC, self.machine_made)
        return [
            replace(part, origin=Origin.GIVEN, weight=self.cfg.synthetic_weight, tag=self.vocabulary.control_id(MASK))
            for part in parts
        ]

    def evaluation_pairs(self, split: str, training: bool, positions: int) -> list[Pairs]:
        directions = self.directions(split)
        if self.cfg.valid_directions:
            directions = self._parse(self.cfg.valid_directions)
        elif training:  # real pairs of other directions would supervise them, through the choice of checkpoint
            directions = [direction for direction in self.supervised if self.manifest.holding(split, *direction)]
        parts = self._pairs(split, directions)
        if training and 0 < self.cfg.valid_size < max(direction_sizes(parts).values()):
            logger.warning(f"validating on {self.cfg.valid_size} pairs of each direction, evenly spaced")
            parts = even_sample(parts, self.cfg.valid_size)
        return [self.noiser.noised(part, self.cfg.seed, 0, positions) for part in parts] if self.noiser else parts

    # The run

    def describe(self, spec: ModelSpec, parent: ModelSpec | None) -> None:
        """Add to `spec` what this run trains it on."""
        spec.directions = {str(direction): ZERO_RESOURCE for direction in (*self.synthetic, *self.machine_made)}
        spec.directions |= parent.directions if parent else {}
        spec.directions |= {str(direction): SUPERVISED for direction in self.supervised if not self.noiser}
        spec.languages = self.manifest.languages
        spec.unseen = parent.unseen if parent else []
        spec.longest_source = max(self._usual_source_length(), _SHORT_SENTENCE, parent.longest_source if parent else 0)

    def _usual_source_length(self) -> int:
        # Counts by length, since all directions together may have hundreds of millions of pairs.
        longest = max(int(part.sources.sizes.max()) for part in self.real_pairs)
        counts = sum(np.bincount(part.sources.lengths(part.rows), minlength=longest) for part in self.real_pairs)
        return int(np.percentile(np.arange(longest), _USUAL_SOURCES, weights=counts, method="inverted_cdf"))

    def epochs(self, spec: ModelSpec, workers: int) -> Epochs:
        return Epochs(
            [*self.real_pairs, *self._machine_made_pairs()],
            spec.layout.frames(self.vocabulary, self.trained),
            spec.shape.positions,
            self._sampling(),
            self._augmentation(workers),
            self.noiser,
        )

    def _sampling(self) -> Sampling:
        cfg, weights = self.cfg, {}
        if cfg.sampling_weights:
            weights = parse_weights(cfg.sampling_weights, self.manifest.languages, self.central)
        if untrained := set(weights) - {*self.supervised, *self.machine_made}:
            raise UserError(f"--sampling-weights names {min(untrained)}, which is not among --directions.")
        return Sampling(cfg.sampling_temperature, weights, cfg.epoch_size, cfg.seed)

    def _augmentation(self, workers: int) -> Augmentation | None:
        cfg = self.cfg
        if not (self.lexicons and self.synthetic):
            return None
        if not (cfg.max_update and cfg.max_tokens):
            raise UserError("--augment plans its curriculum from --max-update and --max-tokens. Give both.")
        if cfg.epoch_size:
            raise UserError(
                "--augment sizes its own epochs, as steps of its curriculum. Remove --epoch-size. "
                "To save or validate more often, use --save-interval-updates."
            )
        batches = cfg.max_update * cfg.update_freq[0] * (1 if cfg.share_batches else workers)
        curriculum = Curriculum(int(batches * cfg.max_tokens * TEXT_IN_A_BATCH))
        return Augmentation(SyntheticPairs(self.manifest, self.vocabulary, self.lexicons, self.synthetic), curriculum)


def _as_fairseq(vocabulary: Vocabulary) -> Dictionary:
    dictionary = Dictionary()  # which starts with the same special symbols
    for symbol in vocabulary.symbols[len(dictionary) :]:
        dictionary.add_symbol(symbol, overwrite=True)
    return dictionary
