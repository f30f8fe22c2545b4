"""Importing from a transformers folder or the hub, and proving the result against the original."""

import gc
import re
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.files import read_json
from fairseq_plugins.core.spec import Shape
from fairseq_plugins.core.vocabulary import EOS, PAD, UNK, Vocabulary
from fairseq_plugins.nn.layers import ACTIVATIONS
from fairseq_plugins.nn.network import Network
from fairseq_plugins.nn.weights import Weights, read_checkpoint
from preprocess.subwords import in_fairseq_order

from .families import INDOBART_LANGUAGES, MBART50_LANGUAGES, SUPPORTED, released_model
from .model import Model
from .weight_names import from_bart

_SUBWORDS = "sentencepiece.bpe.model"
TOLERANCE = 1e-4  # of the largest logit, or absolute below 1


def download(name: str) -> Path:
    """Fetch the configuration first, so that an unsupported model is refused before its weights are."""
    import huggingface_hub as hub

    try:
        read_shape(Path(hub.hf_hub_download(name, "config.json")).parent, name, ("mbart",))
        folder = Path(hub.snapshot_download(name, allow_patterns=["*.json", _SUBWORDS, "model*.safetensors"]))
        if not any(folder.glob("model*.safetensors")):
            hub.snapshot_download(name, allow_patterns=["pytorch_model*.bin"])
    except UserError:
        raise
    except Exception as error:  # the hub's client raises those of its HTTP library too
        raise UserError(f"{name} is not a folder, and cannot be downloaded: {str(error).splitlines()[0]}") from None
    return folder


def read_shape(folder: Path, name: str, model_types: tuple[str, ...]) -> Shape:
    from transformers import AutoConfig

    stored = read_json(folder / "config.json")
    if (kind := stored.pop("model_type", None)) not in model_types:
        raise UserError(f"{name} is a {kind} model. {SUPPORTED}")
    config = AutoConfig.for_model(kind, **stored)
    encoder = config.encoder_ffn_dim, config.encoder_attention_heads
    if config.activation_function not in ACTIVATIONS or encoder != (
        config.decoder_ffn_dim,
        config.decoder_attention_heads,
    ):
        raise UserError(f"{name} has an activation or a decoder shape that mBART does not. {SUPPORTED}")
    # IndoBART's configuration has leftovers that say post-norm, and transformers ignores them too.
    return Shape(
        config.d_model, *encoder, config.encoder_layers, config.decoder_layers, config.max_position_embeddings,
        config.activation_function, config.scale_embedding, normalize_before=kind == "mbart",
    )  # fmt: skip


def read_weights(folder: Path) -> Weights:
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


def _probe(rows: int) -> tuple[Tensor, Tensor]:
    """A padded batch of sources and decoder inputs that reaches the last embedding rows too."""
    source, previous = torch.randint(UNK, rows, (2, 2, 12), generator=torch.Generator().manual_seed(0))
    source[0, :4], source[:, 7], source[1, 8:], previous[:, 0] = torch.arange(rows - 4, rows), EOS, PAD, EOS
    return source, previous


@torch.inference_mode()
def original_logits(folder: Path) -> Tensor:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    original: Any = transformers.AutoModelForSeq2SeqLM.from_pretrained(
        folder, dtype=torch.float32, trust_remote_code=False
    )
    source, previous = _probe(original.config.vocab_size)
    return original.eval()(input_ids=source, attention_mask=source != PAD, decoder_input_ids=previous).logits


@torch.inference_mode()
def logit_difference(network: Network, expected: Tensor) -> float:
    source, previous = _probe(len(network.embed_tokens))
    found = network.logits(source, previous, torch.zeros(len(source), dtype=torch.long))
    return float((found - expected).abs().max() / expected.abs().max().clamp(min=1))


def _tags(folder: Path, name: str) -> tuple[str, list[str]]:
    """The family and its tags in id order, from the tokeniser's files."""
    stored: dict[str, Any] = {}
    for file in ("config.json", "tokenizer_config.json", "special_tokens_map.json"):
        stored |= read_json(folder / file) if (folder / file).exists() else {}
    tokenizer = stored.get("tokenizer_class") or ""
    listed = str(stored.get("additional_special_tokens") or stored.get("extra_special_tokens") or "")
    if "IndoNLG" in tokenizer or "[java" in listed:
        return "indobart", list(INDOBART_LANGUAGES)
    if tokenizer and not tokenizer.startswith("MBart50"):
        raise UserError(f"{name} uses {tokenizer}, whose tags are laid out otherwise. {SUPPORTED}")
    codes = re.findall(r"'([a-z]{2})_[A-Z]{2}'", listed)
    if codes and codes != MBART50_LANGUAGES:
        raise UserError(f"{name} lists language tags that are not mBART-50's, or not in their order. {SUPPORTED}")
    # With no tokeniser named, the number of rows after the pieces tells.
    pieces = Vocabulary(in_fairseq_order((folder / _SUBWORDS).read_bytes()), [], False).piece_count
    is_indobart = not tokenizer and stored["vocab_size"] == pieces + len(INDOBART_LANGUAGES) + 1
    return ("indobart", list(INDOBART_LANGUAGES)) if is_indobart else ("mbart50", MBART50_LANGUAGES)


def import_huggingface(folder: Path, name: str) -> Model:
    shape = read_shape(folder, name, ("mbart",))
    if not (folder / _SUBWORDS).is_file():
        raise UserError(f"{name} has no {_SUBWORDS}. Copy it from the model that this one was fine-tuned from.")
    style, labels = _tags(folder, name)

    def converted() -> Model:
        weights = from_bart(read_weights(folder), shape)
        return released_model(name, shape, weights, (folder / _SUBWORDS).read_bytes(), labels, style)

    converted().network()  # refuses a bad file with our own messages, and frees it before transformers loads
    expected = original_logits(folder)
    gc.collect()
    model = converted()
    if not (difference := logit_difference(model.network(), expected)) <= TOLERANCE:
        raise UserError(
            f"The converted model's logits differ from those of {name} by {difference:.2g}, so it is refused."
        )
    print(f"The logits match those of transformers, within {difference:.1e}.")
    return model
