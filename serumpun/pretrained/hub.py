"""The files of a transformers model: fetching them, and reading its shape, weights and licence."""

import re
from pathlib import Path
from typing import Any

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.files import read_json
from fairseq_plugins.core.spec import Shape
from fairseq_plugins.nn.layers import ACTIVATIONS
from fairseq_plugins.nn.weights import Weights, read_checkpoint

from .families import SUBWORDS, SUPPORTED

ENCODER_TYPES = ("xlm-roberta", "bert")  # a BERT only if it has XLM-R's subwords, as the multilingual MiniLM does
MODEL_TYPES = ("mbart", "m2m_100", *ENCODER_TYPES)
_CARD = "README.md"


def download(name: str) -> Path:
    """Fetch the small files first, so that an unsupported model is refused before its weights are."""
    import huggingface_hub as hub

    try:
        read_config(Path(hub.hf_hub_download(name, "config.json")).parent, name)
        folder = Path(hub.snapshot_download(name, allow_patterns=["*.json", SUBWORDS, _CARD]))
        if (folder / SUBWORDS).exists():
            hub.snapshot_download(name, allow_patterns=["model*.safetensors"])
            if not any(folder.glob("model*.safetensors")):
                hub.snapshot_download(name, allow_patterns=["pytorch_model*.bin"])
    except UserError:
        raise
    except Exception as error:  # the hub's client raises those of its HTTP library too
        raise UserError(f"{name} is not a folder, and cannot be downloaded: {str(error).splitlines()[0]}") from None
    return folder


def read_config(folder: Path, name: str, model_types: tuple[str, ...] = MODEL_TYPES) -> Any:
    from transformers import AutoConfig

    stored = read_json(folder / "config.json")
    if (kind := stored.pop("model_type", None)) not in model_types:
        raise UserError(f"{name} is a {kind} model. {SUPPORTED}")
    return AutoConfig.for_model(kind, **stored)


def translator_shape(config: Any, name: str) -> Shape:
    same_widths = config.encoder_ffn_dim == config.decoder_ffn_dim
    same_heads = config.encoder_attention_heads == config.decoder_attention_heads
    if not (same_widths and same_heads and config.activation_function in ACTIVATIONS):
        raise UserError(f"{name} has an activation or a decoder shape that mBART does not. {SUPPORTED}")
    return Shape(
        embed_dim=config.d_model,
        ffn_dim=config.encoder_ffn_dim,
        heads=config.encoder_attention_heads,
        encoder_layers=config.encoder_layers,
        decoder_layers=config.decoder_layers,
        positions=config.max_position_embeddings,
        activation=config.activation_function,
        scale_embedding=config.scale_embedding,
        # IndoBART's configuration has leftovers that say post-norm, and transformers ignores them too.
        normalize_before=config.model_type != "bart",
        sinusoidal=config.model_type == "m2m_100",
    )


def read_weights(folder: Path) -> Weights:
    """They are mapped, and take memory only as they are used."""
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    state: Weights = {}
    for path in sorted(folder.glob("model*.safetensors")) or sorted(folder.glob("pytorch_model*.bin")):
        try:
            state |= read_checkpoint(path) if path.suffix == ".bin" else load_file(path)
        except SafetensorError as error:
            raise UserError(f"{path} is damaged or cut short ({error}). Download it again.") from None
    if not state:
        raise UserError(f"{folder} has neither model.safetensors nor pytorch_model.bin.")
    return state


def read_licence(folder: Path) -> str:
    """As the model card's header gives it, or empty."""
    card = (folder / _CARD).read_text(encoding="utf-8", errors="replace") if (folder / _CARD).is_file() else ""
    found = re.search(r"^license:[\s\-\"']*([\w.-]+)", card, re.MULTILINE)
    return found[1].lower() if found else ""
