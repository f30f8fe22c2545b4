"""Reading and writing weights, without importing fairseq and without running code from a file."""

import pickle
from argparse import Namespace
from collections import defaultdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..core.errors import UserError
from ..core.spec import ModelSpec, load_spec
from ..core.vocabulary import Vocabulary
from .linear import merge_adapters
from .network import Network

WEIGHTS_FILE = "model.pt"
TRAINING_ONLY = ("tlp.", "trained_rows.", "fingerprint")
Weights = dict[str, Tensor]

# Restricted loading stays on. fairseq's checkpoints need only these plain containers beyond it.
torch.serialization.add_safe_globals([Namespace, defaultdict, dict])


def read_checkpoint(path: Path) -> Any:
    if not path.is_file():
        raise UserError(f"{path} does not exist. Give the path of a checkpoint.")
    with path.open("rb") as file:
        can_map = file.read(2) == b"PK"  # files from before torch 1.6 are not zip archives
    try:
        return torch.load(path, map_location="cpu", weights_only=True, mmap=can_map)
    except (pickle.UnpicklingError, RuntimeError, EOFError, OSError) as error:
        if "GLOBAL" in str(error):
            raise UserError(f"{path} holds objects that could run code when loaded, so it is refused.") from None
        raise UserError(f"{path} is damaged or cut short. Copy it again, or delete it and train again.") from None


def network_weights(weights: Weights) -> Weights:
    """A checkpoint's weights, without those that only training needs, and with LoRA merged in."""
    return merge_adapters({name: weight for name, weight in weights.items() if not name.startswith(TRAINING_ONLY)})


def checkpoint_spec(checkpoint: Any, path: Path) -> ModelSpec:
    """Of what `read_checkpoint(path)` gave."""
    try:
        spec = ModelSpec.from_json(checkpoint["cfg"]["model"]["spec"])
    except (KeyError, TypeError):
        raise UserError(f"{path} is not a cll_mbart checkpoint. See `serumpun import` for others.") from None
    spec.validation_bleu = _validation_bleu(checkpoint)
    return spec


def _validation_bleu(checkpoint: Any) -> float | None:
    """What chose this checkpoint, if that was the BLEU of the network alone."""
    cfg = checkpoint["cfg"]
    if cfg.get("checkpoint", {}).get("best_checkpoint_metric") != "bleu" or cfg["task"].get("draft_weight"):
        return None
    return checkpoint["extra_state"].get("val_loss")  # fairseq's name for any such measure


def refuse_subclass(spec: ModelSpec) -> None:
    """Its weights would fit the stock network, which would then compute something else."""
    if spec.subclass:
        raise UserError(
            f"This model was trained as {spec.subclass}, which only fairseq's commands can run, with the --user-dir "
            "that defines it. To pack it, register its layers as a variant and train that: see docs/extending.md."
        )


def save_model(folder: Path, spec: ModelSpec, vocabulary: Vocabulary, weights: Weights) -> None:
    """The weights file is a minimal fairseq checkpoint, so `fairseq-generate --path` takes it too."""
    refuse_subclass(spec)
    spec.save(folder, vocabulary)
    state: dict[str, Any] = {
        "args": None,
        "cfg": {
            "model": {"_name": "cll_mbart", "spec": spec.to_json()},
            "task": {"_name": "direction_translation"},
        },
        "model": weights,
        "optimizer_history": [{"lr_scheduler_state": {}}],
        "extra_state": {},
    }
    with (folder / WEIGHTS_FILE).open("wb") as file:  # given a path, torch hides why a write failed
        torch.save(state, file)


def load_weights(folder: Path) -> Weights:
    return read_checkpoint(folder / WEIGHTS_FILE)["model"]


def build_network(spec: ModelSpec, vocabulary: Vocabulary, weights: Weights) -> Network:
    """A network in evaluation mode around `weights`, which are not copied."""
    refuse_subclass(spec)
    with torch.device("meta"):
        network = Network(spec, vocabulary)
    try:
        network.load_state_dict(weights, assign=True)
    except RuntimeError as error:
        raise UserError(f"The weights do not fit the model's description: {error}") from None
    return network.eval().requires_grad_(False)


def load_network(folder: Path) -> Network:
    return build_network(*load_spec(folder), load_weights(folder))
