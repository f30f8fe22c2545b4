"""The `direction_translation` task: one model over any set of directions."""

import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from fairseq import models
from fairseq.data import Dictionary, iterators
from fairseq.distributed import utils as distributed_utils
from fairseq.tasks import FairseqTask, register_task

from .. import compat
from ..core.binary import Sentences
from ..core.directions import Direction
from ..core.errors import UserError
from ..core.spec import ModelSpec
from ..criterions import tlp_cross_entropy  # noqa: F401 - importing this module registers the whole plugin
from ..data.epochs import Epochs
from ..data.pairs import PairDataset, Pairs, fill_last_round, share_batches
from ..data.sampling import direction_sizes
from ..decoding.engine import NetworkEngine, report_cut_off
from ..decoding.kernels import cpu_precision
from ..decoding.options import SearchOptions
from ..decoding.search import NetworkSearch
from ..models import cll_mbart  # noqa: F401
from ..nn.precision import automatic_precision
from ..optim import fused_adam  # noqa: F401
from ..text.words import normalise
from .config import DirectionTranslationConfig
from .devices import log_device
from .generation import Detokeniser, Generator, HypothesisFiles, TypedLines, search_options
from .plan import Plan
from .validation import Validation, log_directions

logger = logging.getLogger(__name__)
compat.install()


@register_task("direction_translation", dataclass=DirectionTranslationConfig)
class DirectionTranslationTask(FairseqTask):
    cfg: DirectionTranslationConfig
    spec: ModelSpec  # the model's, known once it is built

    def __init__(self, cfg: DirectionTranslationConfig, **_: Any) -> None:
        super().__init__(cfg)
        self.plan = Plan(cfg)
        self.vocabulary = self.plan.vocabulary
        self.on_gpu = torch.cuda.is_available() and not cfg.cpu
        self.precision = str(cfg.precision)
        self.epochs: Epochs | None = None  # only when training
        self.validations: dict[PairDataset, Validation] = {}
        self.validation: Validation | None = None  # that of the dataset being read
        self.hypothesis_files: HypothesisFiles | None = None

    @property
    def source_dictionary(self) -> Dictionary:
        return self.plan.dictionary

    target_dictionary = source_dictionary

    def build_model(self, cfg: Any, from_checkpoint: bool = False) -> Any:
        if not str(getattr(cfg, "_name", "")).startswith("cll_mbart"):
            raise UserError("This task needs a cll_mbart model. Convert other models with `serumpun import`.")
        model = models.build_model(cfg, self, from_checkpoint)
        self.spec = model.spec
        if not from_checkpoint:
            self._start_training()
        return model

    def _start_training(self) -> None:
        self.epochs = self.plan.epochs(self.spec, self.workers)
        if self.precision == "auto":
            self.precision = automatic_precision(self.on_gpu, self.spec.shape, training=True)
        log_device(self.on_gpu, self.workers, self.precision)
        compat.fork_data_loaders()

    @property
    def workers(self) -> int:
        return distributed_utils.get_data_parallel_world_size()

    # Data

    def has_sharded_data(self, split: str) -> bool:
        return True  # makes fairseq ask for each epoch's data anew

    def load_dataset(self, split: str, epoch: int = 1, **_: Any) -> None:
        if self.epochs and split == self.cfg.train_subset:
            self.datasets[split] = self.epochs.dataset(epoch)
            return
        parts = self.plan.evaluation_pairs(split, self.epochs is not None, self.spec.shape.positions)
        sizes = direction_sizes(parts)
        dataset = self.datasets[split] = PairDataset(parts, self.spec.layout.frames(self.vocabulary, list(sizes)))
        self.validations[dataset] = Validation(self.plan.manifest, split, sizes)
        if self.cfg.hyp_dir:
            if self.cfg.world_size > 1:
                raise UserError(
                    "--hyp-dir needs --distributed-world-size 1. To share the work, give each job its own --directions."
                )
            self.hypothesis_files = HypothesisFiles(Path(self.cfg.hyp_dir), sizes)

    def get_batch_iterator(
        self, dataset: PairDataset, max_tokens: int | None = None, max_sentences: int | None = None, **given: Any
    ) -> iterators.EpochBatchIterator:
        """Unlike fairseq's, this never drops a sentence for its length or for the size of its batch."""
        epoch, shards = given.get("epoch", 1), given.get("num_shards", 1)
        self.validation = self.validations.get(dataset)
        shuffled = self.epochs is not None and self.validation is None
        rng = np.random.default_rng([self.cfg.seed, epoch]) if shuffled else None
        batches = dataset.batches(max_tokens, max_sentences, rng)
        return iterators.EpochBatchIterator(
            dataset,
            dataset.collater,
            self._for_workers(batches, shards, epoch) if shuffled and shards > 1 else batches,
            num_shards=shards,
            shard_id=given.get("shard_id", 0),
            # On a CPU, loader processes only compete with the model.
            num_workers=given.get("num_workers", 0) if shuffled and self.on_gpu else 0,
            epoch=epoch,
            disable_shuffling=True,
            persistent_workers=False,
        )

    def _for_workers(self, batches: list[np.ndarray], workers: int, epoch: int) -> list[np.ndarray]:
        if not self.cfg.share_batches:
            return fill_last_round(batches, workers)
        by_epoch = self.cfg.update_freq
        return share_batches(batches, workers, by_epoch[min(epoch, len(by_epoch)) - 1])

    # Training

    def train_step(
        self, sample: dict, model: Any, criterion: Any, optimizer: Any, update_num: int, ignore_grad: bool = False
    ) -> tuple:
        half = {"bf16": torch.bfloat16, "fp16": torch.float16}.get(self.precision)
        try:
            with torch.autocast(sample["target"].device.type, half, enabled=half is not None):
                loss, sample_size, log = criterion(model, sample)
            optimizer.backward(loss * 0 if ignore_grad else loss)
        except RuntimeError as error:
            if "out of memory" not in str(error):
                raise
            # fairseq would drop the batch and carry on alone, while the other workers wait for ever.
            raise SystemExit(f"error: {error}\nLower --max-tokens, and raise --update-freq to match.") from None
        if ignore_grad:  # fairseq discounts a dummy only when it is the last batch of an update
            return loss, 0, {name: value * 0 for name, value in log.items()}
        return loss, sample_size, log

    def optimizer_step(self, optimizer: Any, model: Any, update_num: int) -> None:
        compat.step(optimizer)

    def get_checkpoint_dict(self) -> dict:
        return {type(self).__name__: {"patience": dict(compat.patience()), "batching": self.batching}}

    def set_checkpoint_dict(self, stored: dict) -> None:
        compat.patience().update(stored["patience"])
        if stored["batching"] != self.batching:
            logger.warning("the batch size or the number of workers changed: this epoch repeats or skips some pairs")

    @property
    def batching(self) -> tuple:
        return self.cfg.max_tokens, self.cfg.batch_size, 1 if self.cfg.share_batches else self.workers

    # Validation

    def valid_step(self, sample: dict, model: Any, criterion: Any) -> tuple:
        assert self.validation
        loss, sample_size, log = super().valid_step(_within(sample, self.spec.shape.positions), model, criterion)
        generator = None
        if not (self.cfg.no_eval_bleu or self.cfg.denoise):
            options = SearchOptions(beam=self.cfg.eval_bleu_beam, draft_weight=self.cfg.draft_weight)
            generator = Generator(self._engine(NetworkSearch([model], is_training=True)), options)
        sums = self.validation.sums(sample, log.pop("sentence_nll", None), generator)
        return loss, sample_size, log | sums

    def reduce_metrics(self, logging_outputs: list[dict], criterion: Any) -> None:
        super().reduce_metrics(logging_outputs, criterion)
        log_directions(logging_outputs)

    # Generation

    def _engine(self, search: NetworkSearch) -> NetworkEngine:
        return NetworkEngine(self.spec, self.vocabulary, search, self.plan.lexicons)

    def build_generator(self, models: list, args: Any, **_: Any) -> Generator:
        weight = self.spec.draft_weight if self.cfg.draft_weight is None else self.cfg.draft_weight
        if weight and not self.plan.lexicons:
            raise UserError(
                "The search is to lean on lexicons, and has none. Add --lexicons MODEL/lexicons.json, "
                "or --draft-weight 0 for the network alone."
            )
        options = search_options(args, self.cfg.draft_weight, self.cfg.beam_margin)
        precision = "fp32" if self.on_gpu else cpu_precision(self.precision, self.spec.shape)
        log_device(self.on_gpu, self.workers, precision)
        return Generator(self._engine(NetworkSearch(models)), replace(options, precision=precision))

    def build_bpe(self, args: Any) -> Detokeniser:
        return Detokeniser(self.vocabulary)

    def inference_step(self, generator: Generator, models: list, sample: dict, **given: Any) -> list[list[dict]]:
        if self.validation:
            ids, directions = sample["id"].tolist(), [Direction.named(name) for name in sample["directions"]]
            found = generator([self.validation.texts[index][0] for index in ids], directions)
        else:
            ids = given["constraints"].tolist()  # see TypedLines
            directions = [self.interactive_direction] * len(ids)
            found = generator([self.typed_lines[index] for index in ids], directions)
        report_cut_off([best for (_, best), *_ in found])
        if self.hypothesis_files:
            for index, direction, ((text, _), *_) in zip(ids, directions, found, strict=True):
                self.hypothesis_files.add(index, direction, text)
        return [[generator.as_fairseq(*written) for written in nbest] for nbest in found]

    @property
    def interactive_direction(self) -> Direction:
        if len(self.plan.named) != 1:
            raise UserError("fairseq-interactive needs one direction, as in --directions ind-jav.")
        return self.plan.named[0]

    def get_interactive_tokens_and_lengths(self, lines: list[str], encode_fn: Callable) -> tuple[list, list[int]]:
        self.typed_lines = [normalise(line) for line in lines]
        sources = self.vocabulary.encode(self.typed_lines)
        return sources, [len(source) for source in sources]

    def build_dataset_for_inference(self, src_tokens: list, src_lengths: list[int], **_: Any) -> PairDataset:
        sources, direction = Sentences.of(src_tokens), self.interactive_direction
        part = Pairs(direction, sources, sources, np.arange(len(src_tokens)))
        return TypedLines([part], self.spec.layout.frames(self.vocabulary, [direction]))


def _within(sample: dict, positions: int) -> dict:
    """For the loss, a validation pair that is longer than the model is cut to fit."""
    if max(sample["net_input"]["src_tokens"].shape[1], sample["target"].shape[1]) <= positions:
        return sample
    logger.warning(f"the validation loss counts only the first {positions} pieces of longer sentences")
    cut = {key: value[:, :positions] if value.dim() == 2 else value for key, value in sample["net_input"].items()}
    return {**sample, "net_input": cut, "target": sample["target"][:, :positions]}
