"""Which of a pretrained model's weights a run trains: all, the new ones, adapters, or all above some layer."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..core.binary import StoredSentences
from ..core.errors import UserError
from ..core.spec import ModelSpec
from ..core.vocabulary import SPECIALS, tag
from ..nn.linear import Linear
from ..nn.network import Network
from ..nn.trained_rows import TrainedRows
from ..optim.fused_adam import mark_as_rows, scale_learning_rate
from .config import CllMbartConfig

# Adapters want about ten times the rate of full fine-tuning, which --lr gives to the layers that are trained in full.
_LORA_LR_SCALE = 10.0


def frozen_depth(cfg: CllMbartConfig, spec: ModelSpec) -> int:
    """How many encoder layers stay fixed. A small corpus has little to teach a pretrained encoder below its top."""
    if cfg.freeze_encoder_layers is not None:
        return cfg.freeze_encoder_layers
    return spec.shape.encoder_layers - 1 if spec.shape.source_embeddings and not cfg.lora_rank else 0


def check_options(cfg: CllMbartConfig, spec: ModelSpec, parent: ModelSpec | None) -> None:
    if cfg.lora_rank < 0 or not 0 <= frozen_depth(cfg, spec) <= spec.shape.encoder_layers:
        raise UserError(
            f"--lora-rank must be at least 0, and --freeze-encoder-layers from 0 to {spec.shape.encoder_layers}."
        )
    if cfg.lora_rank and cfg.train_only_new:
        raise UserError("Choose one of --lora-rank and --train-only-new. LoRA trains the new weights too.")
    if (cfg.lora_rank or cfg.freeze_encoder_layers) and not parent:
        raise UserError(
            "--lora-rank and --freeze-encoder-layers keep pretrained weights fixed. Add --pretrained MODEL."
        )


def freeze_inherited(network: Network, inherited: Iterable[str], parent: ModelSpec | None) -> None:
    """Freeze the weights with these names, but for the language layers and a decoder that was never trained."""
    frozen = {name for name in inherited if ".cll." not in name}
    if parent and parent.untrained_decoder:
        frozen = {name for name in frozen if name.startswith("encoder.")}
    for name, parameter in network.named_parameters():
        parameter.requires_grad = name not in frozen


def add_adapters(network: Network, rank: int) -> None:
    """To every frozen matrix of attention and of the FFNs."""
    for module in list(network.modules()):
        if isinstance(module, Linear) and not module.weight.requires_grad:
            scale_learning_rate(module.add_adapter(rank).parameters(), _LORA_LR_SCALE)


def freeze_encoder_layers(network: Network, depth: int) -> None:
    encoder = network.encoder
    encoder.embed_positions.requires_grad = False
    for module in (encoder.layernorm_embedding, *list(encoder.layers)[:depth]):
        module.requires_grad_(False)


def new_rows(network: Network, started: list[int], all_tags: bool) -> TrainedRows:
    """The rows of added characters, those just `started`, and the tags of the added languages or of all."""
    spec, vocabulary = network.spec, network.vocabulary
    ids = {*started, *range(vocabulary.piece_count - spec.added_pieces, vocabulary.piece_count)}
    if all_tags:
        ids.update(range(vocabulary.piece_count, len(vocabulary)))
    else:
        ids.update(vocabulary.control_id(tag(language)) for language in spec.unseen)
    rows = TrainedRows(network.embed_tokens, torch.tensor(sorted(ids), dtype=torch.long))
    mark_as_rows(rows.weight, rows.ids)
    return rows


def target_symbols(plan: Any) -> Tensor:
    """For each symbol, whether the decoder will meet it: all but the pieces that no target's training text has."""
    manifest, vocabulary = plan.manifest, plan.vocabulary
    is_used = np.ones(len(vocabulary), bool)
    is_used[len(SPECIALS) : vocabulary.piece_count] = False
    for language in {target for _, target in plan.trained}:
        for corpus in manifest.holding(plan.cfg.train_subset, language):
            is_used[StoredSentences(corpus.path(manifest.folder, language, "bin")).tokens] = True
    return torch.from_numpy(is_used)
