"""The model's command-line options, and the spec that they stand for."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Optional

from fairseq.dataclass import ChoiceEnum, FairseqDataclass

from ..core.errors import UserError
from ..core.languages import find_language, split_assignment
from ..core.layout import TAG_PLACES, Layout
from ..core.spec import ModelSpec, Shape
from ..core.vocabulary import Vocabulary

ARCHITECTURES = {
    "cll_mbart": Shape(1024, 4096, 16, 12, 12),
    "cll_mbart_base": Shape(768, 3072, 12, 6, 6, scale_embedding=False),
    "cll_mbart_small": Shape(192, 384, 4, 2, 2, positions=512, activation="relu"),
}
_ENCODER_SHARE = 0.75  # of a pretrained encoder's layers. The top ones serve its pre-training task, and blur the words
_NARROWER_WITH_LORA = 4  # as wide as the FFN, each language's layers would take NLLB-600M 1.6 GB to train
_SHAPE_OPTIONS = {
    "encoder_embed_dim": "embed_dim",
    "encoder_ffn_embed_dim": "ffn_dim",
    "encoder_attention_heads": "heads",
    "encoder_layers": "encoder_layers",
    "decoder_layers": "decoder_layers",
    "max_positions": "positions",
    "activation_fn": "activation",
}


def option(default: Any, help: str) -> Any:
    return field(default=default, metadata={"help": help})


# fairseq reads `Optional[...]` from the annotations, and does not understand `... | None`.
@dataclass
class CllMbartConfig(FairseqDataclass):
    encoder_embed_dim: Optional[int] = option(None, "width of the encoder and the decoder")
    encoder_ffn_embed_dim: Optional[int] = option(None, "width of every shared FFN")
    encoder_attention_heads: Optional[int] = option(None, "heads of every attention block")
    encoder_layers: Optional[int] = option(None, "number of encoder layers")
    decoder_layers: Optional[int] = option(None, "number of decoder layers")
    max_positions: Optional[int] = option(None, "longest sequence, tags included")
    activation_fn: Optional[ChoiceEnum(["gelu", "relu"])] = option(None, "FFN activation")  # type: ignore[valid-type]
    dropout: float = option(0.1, "dropout on embeddings and residual branches")
    attention_dropout: float = option(0.0, "dropout on attention weights")
    activation_dropout: float = option(0.0, "dropout inside FFNs")
    cll_layers: str = option("all", "decoder layers with CLL: all, none, or numbers from 1 such as 1,3")
    cll_dim: Optional[int] = option(None, "width of a language-specific layer (default: the FFN's, or 1/4 with LoRA)")
    target_tag: Optional[ChoiceEnum(list(TAG_PLACES))] = option(  # type: ignore[valid-type]
        None, "where the target's tag goes (default: as in the pretrained model, or else encoder)"
    )
    source_tag: bool = option(False, "give the encoder the source language's tag (default: as in the pretrained model)")
    no_source_tag: bool = option(False, "leave out the tag that the parent has. --source-tag overrides this")
    tag_as: str = option("", "label one language as another, as in msa=ind")
    pretrained: Optional[str] = option(None, "model folder to start from, which also sets the shape")
    train_only_new: bool = option(False, "freeze all but the language-specific layers, the tags and the TLP head")
    lora_rank: int = option(0, "freeze the pretrained weights, and train adapters of this rank beside the new weights")
    freeze_encoder_layers: Optional[int] = option(
        None, "keep the first N fixed (default: of a pretrained encoder, all but one)"
    )
    checkpoint_activations: bool = option(False, "save memory by computing each layer again in the backward pass")
    variant: Optional[str] = option(None, "use the layers that an extension registered under this name")
    tlp_head: bool = option(False, "set by the criterion: build the language-prediction head")
    spec: str = option("", "set by the model: its whole description, which checkpoints are rebuilt from")


def build_spec(
    cfg: CllMbartConfig, vocabulary: Vocabulary, targets: list[str], central: str | None, parent: ModelSpec | None
) -> ModelSpec:
    """The spec for a new run that trains towards `targets`, from scratch or from `parent`."""
    shape, layout = _shape(cfg, parent), _layout(cfg, vocabulary, parent)
    spec = ModelSpec(shape, layout, vocabulary.fingerprint, vocabulary.lowercase, symbols=len(vocabulary))
    layers = _parse_layers(cfg.cll_layers, shape.decoder_layers)
    languages = {layout.label(target) for target in targets} - {central} if layers else set()
    spec.cll_dim = cfg.cll_dim or shape.ffn_dim // (_NARROWER_WITH_LORA if cfg.lora_rank else 1)
    spec.variant = cfg.variant or ""
    if parent and parent.cll_languages:
        if cfg.cll_dim not in (None, parent.cll_dim) or not set(parent.cll_layers) <= set(layers):
            raise UserError(
                f"{cfg.pretrained} has language-specific layers that these options would discard. "
                "Train with CLL, and leave out --cll-layers and --cll-dim."
            )
        languages.update(parent.cll_languages)
        spec.cll_dim = parent.cll_dim
    spec.cll_languages, spec.cll_layers = sorted(languages), layers if languages else []
    if parent:
        if parent.variant and cfg.variant not in (None, parent.variant):
            raise UserError(f"{cfg.pretrained} is of the variant {parent.variant}. Leave out --variant.")
        spec.variant = spec.variant or parent.variant
        spec.parent, spec.licence, spec.added_pieces = parent.parent, parent.licence, parent.added_pieces
        spec.parent_languages = parent.parent_languages
    return spec


def _shape(cfg: CllMbartConfig, parent: ModelSpec | None) -> Shape:
    given = {name: getattr(cfg, flag) for flag, name in _SHAPE_OPTIONS.items() if getattr(cfg, flag) is not None}
    usual = parent.shape if parent else ARCHITECTURES[cfg._name]
    if parent and parent.untrained_decoder:
        depth = given.get("encoder_layers", math.ceil(_ENCODER_SHARE * usual.encoder_layers))
        if not 1 <= depth <= usual.encoder_layers:
            raise UserError(f"--encoder-layers must be from 1 to the {usual.encoder_layers} that the encoder has.")
        usual = replace(usual, encoder_layers=depth)
    shape = replace(usual, **given)
    if parent and shape != usual:
        raise UserError("--pretrained sets the model's shape. Remove the shape options.")
    if shape.embed_dim % shape.heads:
        raise UserError(f"The width {shape.embed_dim} must be a multiple of the {shape.heads} attention heads.")
    return shape


def _layout(cfg: CllMbartConfig, vocabulary: Vocabulary, parent: ModelSpec | None) -> Layout:
    """The tags stay where the parent learnt to read them, unless an option moves them."""
    usual = parent.layout if parent else Layout()
    tag_as = {}
    for assignment in filter(None, cfg.tag_as.split(",")):
        language, label = (
            find_language(name, vocabulary.languages) for name in split_assignment(assignment, "msa=ind")
        )
        tag_as[language] = label
    source_tag = cfg.source_tag or (usual.source_tag and not cfg.no_source_tag)
    return Layout(usual.style, str(cfg.target_tag or usual.target_tag), source_tag, tag_as)


def _parse_layers(text: str, count: int) -> list[int]:
    if text in ("all", "none"):
        return list(range(count)) if text == "all" else []
    numbers = text.split(",")
    if not all(number.strip().isdecimal() and 1 <= int(number) <= count for number in numbers):
        raise UserError(f"--cll-layers must be all, none, or numbers from 1 to {count}, not {text!r}.")
    return sorted({int(number) - 1 for number in numbers})
