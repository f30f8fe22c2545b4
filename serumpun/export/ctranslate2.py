"""One CTranslate2 model per target language."""

from itertools import compress
from pathlib import Path
from typing import Any

import ctranslate2
import torch
from ctranslate2 import specs

from fairseq_plugins.core.files import write_lines
from fairseq_plugins.core.layout import Frame
from fairseq_plugins.core.spec import Shape
from fairseq_plugins.core.vocabulary import EOS, SPECIALS, Vocabulary
from fairseq_plugins.nn.weights import Weights

from ..pretrained.checking import difference
from ..pretrained.model import Model
from .folding import check_export, fold

_ACTIVATIONS = {"gelu": specs.Activation.GELU, "relu": specs.Activation.RELU}
_PROBE_PIECES = 8


def export_ctranslate2(model: Model, target: str, folder: Path, quantization: str, shortlist: set[str]) -> None:
    frame = model.spec.layout.frame(model.vocabulary, target, target)
    folder.mkdir(parents=True)
    _save(model, target, frame, folder, quantization)
    write_lines(folder / "vmap.txt", _vocabulary_map(model.vocabulary, shortlist))
    if quantization == "float32":  # int8 differs by design
        check_export(_distance(model, frame, folder))


def _save(model: Model, target: str, frame: Frame, folder: Path, quantization: str) -> None:
    symbols = model.vocabulary.symbols
    spec = _SpecBuilder(fold(model, target, same_width=False), model.spec.shape).build()
    spec.register_source_vocabulary(symbols)
    spec.register_target_vocabulary(symbols)
    spec.config.decoder_start_token = symbols[frame.before_target[0]]
    spec.config.bos_token, _, spec.config.eos_token, spec.config.unk_token = SPECIALS
    spec.validate()
    spec.optimize(quantization=quantization)
    spec.save(str(folder))


class _SpecBuilder:
    """Puts each of our weights in its place in CTranslate2's description of a Transformer."""

    def __init__(self, weights: Weights, shape: Shape) -> None:
        self.weights = {name: weight.numpy() for name, weight in weights.items()}
        self.shape = shape

    def build(self) -> Any:
        shape, table = self.shape, self.weights["embed_tokens"]
        spec: Any = specs.TransformerSpec.from_config(
            (shape.encoder_layers, shape.decoder_layers),
            shape.heads,
            pre_norm=shape.normalize_before,
            activation=_ACTIVATIONS[shape.activation],
            layernorm_embedding=not shape.sinusoidal,
        )
        spec.encoder.embeddings[0].weight = self.weights.get("embed_source", table)
        spec.decoder.embeddings.weight = spec.decoder.projection.weight = table
        self._stack(spec.encoder, "encoder")
        self._stack(spec.decoder, "decoder")
        return spec

    def _stack(self, stack: Any, side: str) -> None:
        stack.scale_embeddings = self.shape.embed_dim**0.5 if self.shape.scale_embedding else 1.0
        stack.position_encodings.encodings = self.weights[f"{side}.embed_positions"]
        if not self.shape.sinusoidal:
            self._norm(stack.layernorm_embedding, f"{side}.layernorm_embedding")
        if self.shape.normalize_before:
            self._norm(stack.layer_norm, f"{side}.layer_norm")
        for depth, layer in enumerate(stack.layer):
            name = f"{side}.layers.{depth}"
            self._attention(layer.self_attention, f"{name}.self_attn", ("qkv", "out"))
            if side == "decoder":
                self._attention(layer.attention, f"{name}.encoder_attn", ("q", "kv", "out"))
            self._norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")
            self._linear(layer.ffn.linear_0, f"{name}.ffn.fc1")
            self._linear(layer.ffn.linear_1, f"{name}.ffn.fc2")

    def _attention(self, part: Any, name: str, projections: tuple[str, ...]) -> None:
        self._norm(part.layer_norm, f"{name}_layer_norm")
        for slot, projection in zip(part.linear, projections, strict=True):
            self._linear(slot, f"{name}.{projection}_proj")

    def _linear(self, part: Any, name: str) -> None:
        part.weight, part.bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def _norm(self, part: Any, name: str) -> None:
        part.gamma, part.beta = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]


@torch.inference_mode()
def _distance(model: Model, frame: Frame, folder: Path) -> float:
    """Between the log-probabilities that the export and the model give to one pair. CTranslate2 shows no logits."""
    vocabulary, generator = model.vocabulary, torch.Generator().manual_seed(0)
    text = torch.randint(len(SPECIALS), vocabulary.piece_count, (_PROBE_PIECES,), generator=generator).tolist()
    source, previous = frame.source(text), frame.before_target + text
    logits = model.network().logits(torch.tensor([source]), torch.tensor([previous]), torch.tensor([frame.language]))
    expected = logits[0].log_softmax(1)[range(len(previous)), [*previous[1:], EOS]]
    (scored,) = ctranslate2.Translator(str(folder)).score_batch(
        [[vocabulary.symbols[index] for index in source]], [[vocabulary.symbols[index] for index in previous[1:]]]
    )
    return difference(torch.tensor(scored.log_probs), expected)


def _vocabulary_map(vocabulary: Vocabulary, shortlist: set[str]) -> list[str]:
    """Always allow the shortlist, or else every piece, and let any other piece be copied. Tags are never allowed."""
    pieces = vocabulary.symbols[len(SPECIALS) : vocabulary.piece_count]
    is_allowed = [not shortlist or piece in shortlist for piece in pieces]
    copied = (f"{piece}\t{piece}" for piece, allowed in zip(pieces, is_allowed, strict=True) if not allowed)
    return ["\t" + " ".join(compress(pieces, is_allowed)), *copied]
