"""The `direction_translation` task: one model over any set of directions."""

import logging
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from fairseq import models
from fairseq.data import Dictionary, iterators
from fairseq.tasks import FairseqTask, register_task

from .. import fairseq_setup
from ..criterions import tlp_cross_entropy  # noqa: F401 - importing this module registers the whole plugin
from ..data.binary import Sentences
from ..data.epochs import Augmentation, Epochs
from ..data.noising import Noiser
from ..data.pairs import PairDataset, Pairs, fill_last_round, first_pairs, stored_pairs
from ..data.synthetic import SyntheticPairs
from ..decoding.decoder import Decoder, report_cut_off
from ..decoding.generator import Detokeniser, Generator, HypothesisFiles, as_fairseq, search_options
from ..decoding.options import SearchOptions
from ..decoding.search import NetworkSearch
from ..directions import SUPERVISED, ZERO_RESOURCE, Direction, parse_directions, parse_weights
from ..errors import UserError
from ..languages import find_language
from ..lexicon import Lexicons
from ..manifest import Manifest
from ..models import cll_mbart  # noqa: F401
from ..optim import fused_adam  # noqa: F401
from ..spec import ModelSpec
from ..text import normalise
from ..validation import Validation, log_directions
from ..vocabulary import Vocabulary
from .config import DirectionTranslationConfig

logger = logging.getLogger(__name__)
fairseq_setup.install()


@register_task("direction_translation", dataclass=DirectionTranslationConfig)
class DirectionTranslationTask(FairseqTask):
    cfg: DirectionTranslationConfig
    spec: ModelSpec  # the model's, known once it is built

    def __init__(self, cfg: DirectionTranslationConfig, **_: Any) -> None:
        super().__init__(cfg)
        self.manifest = Manifest.load(Path(cfg.data))
        self.vocabulary = Vocabulary.load(self.manifest.folder, self.manifest.lowercase, self.manifest.fingerprint)
        self.dictionary = Dictionary()
        for symbol in self.vocabulary.symbols[len(self.dictionary) :]:
            self.dictionary.add_symbol(symbol, overwrite=True)
        central = cfg.central_lang or self.manifest.languages[0]
        self.central = None if central.lower() == "none" else find_language(central, self.manifest.languages)
        self.lexicons = Lexicons.load(Path(cfg.lexicons)) if cfg.lexicons else None
        if cfg.sampling_temperature <= 0 or not 0 <= cfg.denoise < 1:
            raise UserError("--sampling-temperature must be above 0, and --denoise between 0 and 1.")
        self.training = False
        self.validation: Validation | None = None
        self.hypothesis_files: HypothesisFiles | None = None

    @property
    def source_dictionary(self) -> Dictionary:
        return self.dictionary

    target_dictionary = source_dictionary

    def directions(self, split: str, named: str | None = None) -> list[Direction]:
        """The directions that the options name, or else all that `split` has."""
        languages = self.manifest.languages
        if self.cfg.denoise:
            return [Direction(name, name) for name in languages if self.manifest.holding(split, name)]
        if self.cfg.source_lang and self.cfg.target_lang:
            named = named or f"{{{self.cfg.source_lang}}}-{{{self.cfg.target_lang}}}"
        named = named or self.cfg.directions
        return parse_directions(named, languages, self.central) if named else self.manifest.directions(split)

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

    # Training

    @cached_property
    def real_pairs(self) -> list[Pairs]:
        return self._pairs(self.cfg.train_subset, self.directions(self.cfg.train_subset))

    @cached_property
    def synthetic_directions(self) -> list[Direction]:
        if str(self.cfg.augment) == "none":
            return []
        if not self.lexicons:
            raise UserError("--augment needs --lexicons. Make them with `serumpun lexicons`.")
        supervised = self.directions(self.cfg.train_subset)
        if extra := set(self.lexicons.tables) - {way for d in supervised for way in (d, d.reversed())}:
            raise UserError(f"The lexicons were learnt from {min(extra)} pairs, which --directions leaves out.")
        wanted = (
            supervised if str(self.cfg.augment) == "supervised" else parse_directions("all", self.manifest.languages)
        )
        return [direction for direction in wanted if self.lexicons.covers(direction)]

    def targets(self) -> list[str]:
        return [d.target for d in [*self.directions(self.cfg.train_subset), *self.synthetic_directions]]

    def describe_training(self, spec: ModelSpec, parent: ModelSpec | None) -> ModelSpec:
        """Add to `spec` what this run trains it on."""
        self.training = True
        supervised = [] if self.cfg.denoise else self.directions(self.cfg.train_subset)
        earlier = parent.directions if parent else {}
        spec.directions = {str(direction): ZERO_RESOURCE for direction in self.synthetic_directions} | earlier
        spec.directions |= {str(direction): SUPERVISED for direction in supervised}
        spec.languages, spec.unseen = self.manifest.languages, parent.unseen if parent else []
        lengths = np.concatenate([part.sources.lengths(part.rows[:100_000]) for part in self.real_pairs])
        spec.longest_source = max(int(np.percentile(lengths, 99.5)), 32, parent.longest_source if parent else 0)
        return spec

    def build_model(self, cfg: Any, from_checkpoint: bool = False) -> Any:
        if not str(getattr(cfg, "_name", "")).startswith("cll_mbart"):
            raise UserError("This task needs a cll_mbart model. Convert other models with `serumpun import`.")
        model = models.build_model(cfg, self, from_checkpoint)
        self.spec = model.spec
        return model

    @cached_property
    def epochs(self) -> Epochs:
        cfg, augmentation = self.cfg, None
        directions = [*self.directions(cfg.train_subset), *self.synthetic_directions]
        if self.lexicons and self.synthetic_directions:
            if not (cfg.max_update and cfg.max_tokens):
                raise UserError("--augment plans its curriculum from --max-update and --max-tokens. Give both.")
            pairs = SyntheticPairs(self.manifest, self.vocabulary, self.lexicons, self.synthetic_directions)
            # Padding and tags take about a sixth of a batch.
            batches = cfg.max_update * cfg.update_freq[0] * cfg.world_size
            augmentation = Augmentation(pairs, batches * cfg.max_tokens * 5 // 6)
        weights = (
            parse_weights(cfg.sampling_weights, self.manifest.languages, self.central) if cfg.sampling_weights else {}
        )
        if untrained := set(weights) - set(directions):
            raise UserError(f"--sampling-weights names {min(untrained)}, which is not among --directions.")
        frames = self.spec.layout.frames(self.vocabulary, directions)
        return Epochs(
            self.real_pairs, frames, self.spec.shape.positions, cfg.sampling_temperature, weights, cfg.epoch_size,
            cfg.seed, augmentation, self.noiser,
        )  # fmt: skip

    @cached_property
    def noiser(self) -> Noiser | None:
        return Noiser(self.vocabulary, self.dictionary, self.cfg.denoise) if self.cfg.denoise else None

    def has_sharded_data(self, split: str) -> bool:
        return True  # makes fairseq ask for each epoch's data anew

    def load_dataset(self, split: str, epoch: int = 1, **_: Any) -> None:
        if self.training and split == self.cfg.train_subset:
            self.datasets[split] = self.epochs.dataset(epoch)
            return
        directions = self.directions(split, self.cfg.valid_directions)
        if self.training and not self.cfg.valid_directions:
            supervised = self.directions(self.cfg.train_subset)
            directions = [direction for direction in supervised if self.manifest.holding(split, *direction)]
        most = self.cfg.valid_size if self.training and self.cfg.valid_size else None
        parts = first_pairs(self._pairs(split, directions), most)
        if self.noiser:
            parts = [self.noiser.noised(part, self.cfg.seed, 0, self.spec.shape.positions - 4) for part in parts]
        dataset = self.datasets[split] = PairDataset(parts, self.spec.layout.frames(self.vocabulary, directions))
        dataset.validation = Validation(self.manifest, split, directions, most)
        if self.cfg.hyp_dir:
            self.hypothesis_files = HypothesisFiles(Path(self.cfg.hyp_dir), self.manifest, split, directions)

    def get_batch_iterator(
        self, dataset: PairDataset, max_tokens: int | None = None, max_sentences: int | None = None, **given: Any
    ) -> iterators.EpochBatchIterator:
        """Unlike fairseq's, this never drops a sentence for its length or for the size of its batch."""
        epoch, shards = given.get("epoch", 1), given.get("num_shards", 1)
        shuffled = self.training and dataset is self.datasets.get(self.cfg.train_subset)
        batches = dataset.batches(
            max_tokens, max_sentences, np.random.default_rng([self.cfg.seed, epoch]) if shuffled else None
        )
        if not shuffled:
            self.validation = getattr(dataset, "validation", None)
        return iterators.EpochBatchIterator(
            dataset,
            dataset.collater,
            fill_last_round(batches, shards) if shuffled else batches,
            num_shards=shards,
            shard_id=given.get("shard_id", 0),
            # On a CPU, loader processes only compete with the model.
            num_workers=given.get("num_workers", 0) if shuffled and torch.cuda.is_available() else 0,
            epoch=epoch,
            disable_shuffling=True,
            persistent_workers=False,
        )

    def train_step(
        self, sample: dict, model: Any, criterion: Any, optimizer: Any, update_num: int, ignore_grad: bool = False
    ) -> tuple:
        precision, device = str(self.cfg.precision), sample["target"].device.type
        half = {"bf16": torch.bfloat16, "fp16": torch.float16}.get(precision)
        try:
            with torch.autocast(device, half, enabled=half is not None):
                loss, sample_size, log = criterion(model, sample)
            optimizer.backward(loss * 0 if ignore_grad else loss)
        except RuntimeError as error:
            if "out of memory" not in str(error):
                raise
            # fairseq would drop the batch and carry on alone, while the other workers wait for ever.
            raise SystemExit(f"error: {error}\nLower --max-tokens, and raise --update-freq to match.") from None
        return loss, sample_size, log

    def get_checkpoint_dict(self) -> dict:
        stopper = fairseq_setup.early_stopping()
        return {type(self).__name__: {"patience": dict(vars(stopper)) if stopper else {}, "batching": self.batching}}

    def set_checkpoint_dict(self, stored: dict) -> None:
        if stopper := fairseq_setup.early_stopping():
            vars(stopper).update(stored["patience"])
        if stored["batching"] != self.batching:
            logger.warning("the batch size or the number of workers changed: this epoch repeats or skips some pairs")

    @property
    def batching(self) -> tuple:
        return self.cfg.max_tokens, self.cfg.batch_size, self.cfg.world_size

    # Validation

    def valid_step(self, sample: dict, model: Any, criterion: Any) -> tuple:
        assert self.validation
        loss, sample_size, log = super().valid_step(_within(sample, self.spec.shape.positions), model, criterion)
        generator = None
        if not (self.cfg.no_eval_bleu or self.cfg.denoise):
            options = SearchOptions(beam=self.cfg.eval_bleu_beam, draft_weight=self.cfg.draft_weight)
            generator = Generator(self._decoder([model]), options)
        sums = self.validation.sums(sample, log.pop("sentence_nll", None), generator)
        return loss, sample_size, log | sums

    def reduce_metrics(self, logging_outputs: list[dict], criterion: Any) -> None:
        super().reduce_metrics(logging_outputs, criterion)
        log_directions(logging_outputs)

    # Generation

    def _decoder(self, networks: list) -> Decoder:
        search = NetworkSearch(networks)
        return Decoder(self.spec, self.vocabulary, search, self.lexicons, search.batch_tokens)

    def build_generator(self, models: list, args: Any, **_: Any) -> Generator:
        weight = self.spec.draft_weight if self.cfg.draft_weight is None else self.cfg.draft_weight
        if weight and not self.lexicons:
            raise UserError(
                "The search is to lean on lexicons, and has none. Add --lexicons MODEL/lexicons.json, "
                "or --draft-weight 0 for the network alone."
            )
        return Generator(self._decoder(models), search_options(args, self.cfg.draft_weight))

    def build_bpe(self, args: Any) -> Detokeniser:
        return Detokeniser(self.vocabulary)

    def inference_step(self, generator: Generator, models: list, sample: dict, **_: Any) -> list[list[dict]]:
        if "directions" in sample:
            directions = [Direction.named(name) for name in sample["directions"]]
        else:  # fairseq-interactive passes on nothing but the source
            directions = [self.interactive_direction] * len(sample["net_input"]["src_tokens"])
        found = generator.translate(sample, directions)
        report_cut_off(found)
        if self.hypothesis_files:
            for index, direction, (best, *_rest) in zip(sample["id"].tolist(), directions, found, strict=True):
                self.hypothesis_files.add(generator.decoder, index, direction, best)
        return [[as_fairseq(hypothesis) for hypothesis in hypotheses] for hypotheses in found]

    @cached_property
    def interactive_direction(self) -> Direction:
        if not (self.cfg.directions or (self.cfg.source_lang and self.cfg.target_lang)) or len(self.directions("")) > 1:
            raise UserError("fairseq-interactive needs one direction, as in --directions ind-jav.")
        return self.directions("")[0]

    def get_interactive_tokens_and_lengths(self, lines: list[str], encode_fn: Callable) -> tuple[list, list[int]]:
        sources = self.vocabulary.encode([normalise(line) for line in lines])
        return sources, [len(source) for source in sources]

    def build_dataset_for_inference(self, src_tokens: list, src_lengths: list[int], **_: Any) -> PairDataset:
        sources, direction = Sentences.of(src_tokens), self.interactive_direction
        part = Pairs(direction, sources, sources, np.arange(len(src_tokens)))
        return PairDataset([part], self.spec.layout.frames(self.vocabulary, [direction]))


def _within(sample: dict, positions: int) -> dict:
    """For the loss, a validation pair that is longer than the model is cut to fit."""
    if max(sample["net_input"]["src_tokens"].shape[1], sample["target"].shape[1]) <= positions:
        return sample
    logger.warning(f"the validation loss counts only the first {positions} pieces of longer sentences")
    cut = {key: value[:, :positions] if value.dim() == 2 else value for key, value in sample["net_input"].items()}
    return {**sample, "net_input": cut, "target": sample["target"][:, :positions]}
