"""One CTranslate2 model per target language."""

from itertools import compress
from pathlib import Path
from typing import Any

from ctranslate2 import specs

from fairseq_plugins.core.files import write_lines
from fairseq_plugins.core.vocabulary import SPECIALS, Vocabulary

from ..pretrained.model import Model
from .folding import fold

_ACTIVATIONS = {"gelu": specs.Activation.GELU, "relu": specs.Activation.RELU}


def export_ctranslate2(model: Model, target: str, folder: Path, quantization: str, shortlist: set[str]) -> None:
    shape = model.spec.shape
    weights = {name: weight.numpy() for name, weight in fold(model, target, same_width=False).items()}
    spec: Any = specs.TransformerSpec.from_config(
        (shape.encoder_layers, shape.decoder_layers),
        shape.heads,
        pre_norm=shape.normalize_before,
        activation=_ACTIVATIONS[shape.activation],
        layernorm_embedding=True,
    )

    def linear(part: Any, name: str) -> None:
        part.weight, part.bias = weights[f"{name}.weight"], weights[f"{name}.bias"]

    def norm(part: Any, name: str) -> None:
        part.gamma, part.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]

    def attention(part: Any, name: str, projections: tuple[str, ...]) -> None:
        norm(part.layer_norm, f"{name}_layer_norm")
        for slot, projection in zip(part.linear, projections, strict=True):
            linear(slot, f"{name}.{projection}_proj")

    spec.encoder.embeddings[0].weight = spec.decoder.embeddings.weight = weights["embed_tokens"]
    spec.decoder.projection.weight = weights["embed_tokens"]
    for side, stack in (("encoder", spec.encoder), ("decoder", spec.decoder)):
        stack.scale_embeddings = shape.embed_dim**0.5 if shape.scale_embedding else 1.0
        stack.position_encodings.encodings = weights[f"{side}.embed_positions"]
        norm(stack.layernorm_embedding, f"{side}.layernorm_embedding")
        if shape.normalize_before:
            norm(stack.layer_norm, f"{side}.layer_norm")
        for depth, layer in enumerate(stack.layer):
            name = f"{side}.layers.{depth}"
            attention(layer.self_attention, f"{name}.self_attn", ("qkv", "out"))
            if side == "decoder":
                attention(layer.attention, f"{name}.encoder_attn", ("q", "kv", "out"))
            norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")
            linear(layer.ffn.linear_0, f"{name}.ffn.fc1")
            linear(layer.ffn.linear_1, f"{name}.ffn.fc2")
    spec.register_source_vocabulary(model.vocabulary.symbols)
    spec.register_target_vocabulary(model.vocabulary.symbols)
    start = model.spec.layout.frame(model.vocabulary, target, target).before_target[0]
    spec.config.decoder_start_token = model.vocabulary.symbols[start]
    spec.config.bos_token, _, spec.config.eos_token, spec.config.unk_token = SPECIALS
    spec.validate()
    spec.optimize(quantization=quantization)
    folder.mkdir(parents=True)
    spec.save(str(folder))
    write_lines(folder / "vmap.txt", _vocabulary_map(model.vocabulary, shortlist))


def _vocabulary_map(vocabulary: Vocabulary, shortlist: set[str]) -> list[str]:
    """Always allow the shortlist, or else every piece, and let any other piece be copied. Tags are never allowed."""
    pieces = vocabulary.symbols[len(SPECIALS) : vocabulary.piece_count]
    is_allowed = [not shortlist or piece in shortlist for piece in pieces]
    copied = (f"{piece}\t{piece}" for piece, allowed in zip(pieces, is_allowed, strict=True) if not allowed)
    return ["\t" + " ".join(compress(pieces, is_allowed)), *copied]
