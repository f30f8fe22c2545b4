"""The `cll_mbart` architectures, as fairseq sees them."""

import logging
from argparse import Namespace
from pathlib import Path
from typing import Any, NamedTuple

import torch
from fairseq.models import BaseFairseqModel, register_model, register_model_architecture
from omegaconf import OmegaConf
from torch import Tensor

from ..compat import make_training_safe
from ..core.errors import UserError
from ..core.spec import ModelSpec, load_spec
from ..core.vocabulary import PAD, Vocabulary
from ..nn import initialise
from ..nn.chunked_loss import smoothed_cross_entropy
from ..nn.dropout import Dropout, dropped
from ..nn.frozen_layers import FrozenLayers
from ..nn.language_head import LanguageHead
from ..nn.linear import merge_adapters
from ..nn.network import Network
from ..nn.packing import Packing
from ..nn.trained_rows import TargetRows, TrainedRows
from ..nn.weights import (
    TRAINING_ONLY,
    build_network,
    checkpoint_spec,
    load_weights,
    network_weights,
    read_checkpoint,
    refuse_subclass,
)
from ..optim.muon import mark_matrices
from . import fine_tuning
from .config import ARCHITECTURES, CllMbartConfig, build_spec

logger = logging.getLogger(__name__)


class Losses(NamedTuple):
    translation: Tensor  # label-smoothed, summed over tokens
    nll: Tensor  # (batch,), without gradient
    language_logits: Tensor | None  # (batch, languages)


@register_model("cll_transformer", dataclass=CllMbartConfig)
class CllMbart(Network, BaseFairseqModel):
    def __init__(self, spec: ModelSpec, vocabulary: Vocabulary, cfg: CllMbartConfig) -> None:
        dropout = Dropout(cfg.dropout, cfg.attention_dropout, cfg.activation_dropout)
        super().__init__(spec, vocabulary, dropout)
        self.tlp = LanguageHead(spec.shape, dropout, len(vocabulary.languages)) if cfg.tlp_head else None
        self.register_buffer("fingerprint", torch.tensor(list(spec.fingerprint.encode()), dtype=torch.uint8))
        self.encoder.checkpoint_activations = self.decoder.checkpoint_activations = cfg.checkpoint_activations
        self.trained_rows: TrainedRows | None = None  # if the embeddings are not trained as a whole
        self.frozen_layers: FrozenLayers | None = None
        self.for_inference = False

    # Building

    @classmethod
    def build_model(cls, cfg: CllMbartConfig, task: Any) -> "CllMbart":
        if cfg.spec:
            return cls._as_stored(cfg, task.vocabulary)
        plan, parent, weights = task.plan, None, {}
        if cfg.pretrained:
            parent, parent_vocabulary = load_spec(Path(cfg.pretrained))
            _check_vocabulary(parent.fingerprint, len(parent_vocabulary), task.vocabulary)
            weights = load_weights(Path(cfg.pretrained))
            build_network(parent, parent_vocabulary, weights)  # refuses weights that are missing or do not fit
        plan.parent = parent
        spec = build_spec(cfg, task.vocabulary, [target for _, target in plan.trained], plan.central, parent)
        spec.subclass = cls._subclass_name()
        plan.describe(spec, parent)
        fine_tuning.check_options(cfg, spec, parent)
        cfg.spec = spec.to_json()
        model = cls(spec, task.vocabulary, cfg)
        if parent:
            logger.info(f"starting from the weights in {cfg.pretrained}")
            initialise.from_pretrained(model, weights)
        else:
            initialise.from_scratch(model, plan.lexicons.word_pairs() if plan.synthetic else ())
        model._choose_trained_layers(cfg, parent, list(weights or network_weights(model.state_dict())))
        model._choose_trained_rows(cfg, plan)
        mark_matrices(model)
        return model

    @classmethod
    def _subclass_name(cls) -> str:
        return "" if cls is CllMbart else cls.__name__

    @classmethod
    def _as_stored(cls, cfg: CllMbartConfig, vocabulary: Vocabulary) -> "CllMbart":
        """For fairseq-generate and its kin, which load the weights next."""
        spec = ModelSpec.from_json(cfg.spec)
        if spec.subclass != cls._subclass_name():
            refuse_subclass(spec)
        _check_vocabulary(spec.fingerprint, spec.symbols, vocabulary)
        model = cls(spec, vocabulary, OmegaConf.merge(CllMbartConfig, cfg))  # type: ignore[arg-type]
        model.for_inference = True
        return model

    def _choose_trained_layers(self, cfg: CllMbartConfig, parent: ModelSpec | None, inherited: list[str]) -> None:
        if cfg.train_only_new or cfg.lora_rank:
            fine_tuning.freeze_inherited(self, inherited, parent)
        if cfg.lora_rank:
            fine_tuning.add_adapters(self, cfg.lora_rank)
        if depth := fine_tuning.frozen_depth(cfg, self.spec):
            fine_tuning.freeze_encoder_layers(self, depth)
            if self.embed_source is not None:  # a shared table moves, and the layers' output with it
                self.frozen_layers = FrozenLayers(depth)

    def _choose_trained_rows(self, cfg: CllMbartConfig, plan: Any) -> None:
        table, started = self.embed_tokens, []
        if self.embed_source is not None:
            started = initialise.start_target_rows(table, self.embed_source, fine_tuning.target_symbols(plan))
        if not table.requires_grad:
            self.trained_rows = fine_tuning.new_rows(self, started, all_tags=cfg.train_only_new)
        elif self.embed_source is not None:
            self.trained_rows = TargetRows(table, table.any(1).nonzero()[:, 0])
        table.requires_grad = self.trained_rows is None

    # Running

    def train(self, mode: bool = True) -> "CllMbart":
        if not mode:
            self._update_table()
        return super().train(mode)

    def _update_table(self) -> None:
        if self.trained_rows:
            self.trained_rows.write_to(self.embed_tokens)

    def embed(self, tokens: Tensor) -> Tensor:
        if self.trained_rows and self.training:
            return self.trained_rows.embed(tokens, self.embed_tokens)
        return super().embed(tokens)

    def encoder_output(self, tokens: Tensor, packing: Packing) -> Tensor:
        if not self.frozen_layers:
            return super().encoder_output(tokens, packing)
        states = dropped(self.frozen_layers(self, tokens, packing), self.encoder.dropout, self.training)
        for layer in list(self.encoder.layers)[self.frozen_layers.depth :]:
            states = self.encoder.apply_layer(layer, states, packing)
        return states

    def output_embeddings(self) -> Tensor:
        if self.trained_rows and self.training:
            return self.embed_tokens.index_copy(0, self.trained_rows.ids, self.trained_rows.weight)
        return self.embed_tokens

    def forward(
        self,
        src_tokens: Tensor,
        src_lengths: Tensor,
        prev_output_tokens: Tensor,
        languages: Tensor,
        target: Tensor | None = None,
        label_smoothing: float = 0.0,
    ) -> Losses | tuple[Tensor, dict]:
        """Losses if `target` is given; otherwise logits, which fairseq's own criteria expect.

        The losses are computed here since distributed training must see every weight in one call.
        """
        if target is None:
            return self.logits(src_tokens, prev_output_tokens, languages), {}
        states, packing = self.features(src_tokens, prev_output_tokens, languages)
        if self.trained_rows and self.training:
            loss, nll = self.trained_rows.loss(states, self.embed_tokens, packing.pack(target), label_smoothing)
        else:
            loss, nll = smoothed_cross_entropy(states, self.embed_tokens, packing.pack(target), label_smoothing, PAD)
        per_sentence = nll.new_zeros(packing.batch).index_add_(0, packing.rows, nll)
        return Losses(loss, per_sentence, self.tlp(states, packing) if self.tlp else None)

    def get_normalized_probs(self, net_output: tuple, log_probs: bool, sample: Any = None) -> Tensor:
        logits = net_output[0].float()
        return logits.log_softmax(-1) if log_probs else logits.softmax(-1)

    def set_num_updates(self, num_updates: int) -> None:
        """Nothing here depends on it, and fairseq's version visits every module at every update."""

    # Checkpoints

    def state_dict(self, *arguments: Any, **options: Any) -> Any:
        self._update_table()
        return super().state_dict(*arguments, **options)

    def load_state_dict(self, state_dict: Any, strict: bool = True, **_: Any) -> Any:  # type: ignore[override]
        weights = {name: weight for name, weight in state_dict.items() if not name.startswith("trained_rows.")}
        if "fingerprint" in weights:
            fingerprint = bytes(weights["fingerprint"].tolist()).decode()
            _check_vocabulary(fingerprint, len(weights["embed_tokens"]), self.vocabulary)
        else:  # a model folder's weights, which have neither a fingerprint nor the head
            weights |= {name: own for name, own in self.state_dict().items() if name.startswith(TRAINING_ONLY)}
        if self.for_inference:
            weights = merge_adapters(weights)
        if self.trained_rows:
            weights["trained_rows.weight"] = weights["embed_tokens"][self.trained_rows.ids.cpu()]
        try:
            return torch.nn.Module.load_state_dict(self, weights, strict)
        except RuntimeError as error:
            raise UserError(
                "The checkpoint was trained with other model options. Repeat those, or use a new --save-dir. "
                f"{str(error).splitlines()[1].strip()[:300]}"
            ) from None


def _check_vocabulary(fingerprint: str, symbols: int, vocabulary: Vocabulary) -> None:
    if fingerprint != vocabulary.fingerprint:
        size = f"{symbols:,} symbols, " if symbols else ""
        raise UserError(
            f"The model's vocabulary ({size}{fingerprint}) is not the data's ({len(vocabulary):,} symbols, "
            f"{vocabulary.fingerprint}). Trimming a model or adding a language changes it. "
            "Prepare the data again with `serumpun prepare --vocabulary MODEL`."
        )


def _architecture(args: Any) -> None:
    """fairseq's only hook between parsing the command line and acting on it."""
    if isinstance(args, Namespace) and hasattr(args, "save_dir"):
        make_training_safe(args)
        _keep_tags_on_resuming(args)


def _keep_tags_on_resuming(args: Namespace) -> None:
    """A run goes on with its tags where they were, whatever its parent's placement. 0.1.0 had other defaults."""
    checkpoint = Path(args.save_dir) / "checkpoint_last.pt"
    if not (getattr(args, "pretrained", None) and checkpoint.is_file()):
        return
    layout = checkpoint_spec(read_checkpoint(checkpoint), checkpoint).layout
    args.target_tag = getattr(args, "target_tag", None) or layout.target_tag
    if not (getattr(args, "source_tag", False) or getattr(args, "no_source_tag", False)):
        args.source_tag, args.no_source_tag = layout.source_tag, not layout.source_tag


for name in ARCHITECTURES:
    register_model_architecture("cll_transformer", name)(_architecture)
