"""Making a translation model of an XLM-R-type encoder: BART's post-norm shape, under a shallow decoder."""

import math
from typing import Any

import torch
from torch import Tensor

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.spec import Shape
from fairseq_plugins.nn.initialise import TARGET_ROW_NORM
from fairseq_plugins.nn.layers import ACTIVATIONS
from fairseq_plugins.nn.weights import Weights

from .families import SUPPORTED
from .weight_names import POSITION_OFFSET, take, take_stacked, weights_and_biases

_DECODER_LAYERS = 2  # the corpus alone must train them, and each adds to the cost of every output piece
_OUR_EPSILON = 1e-5  # of the layer norms, as in BART
_MOST_GAIN = 64.0  # by then the epsilon is lost in rounding
_BERT_LAYER = {
    "self_attn.qkv_proj": ["attention.self.query", "attention.self.key", "attention.self.value"],
    "self_attn.out_proj": ["attention.output.dense"],
    "self_attn_layer_norm": ["attention.output.LayerNorm"],
    "ffn.fc1": ["intermediate.dense"],
    "ffn.fc2": ["output.dense"],
    "final_layer_norm": ["output.LayerNorm"],
}


def encoder_shape(config: Any, name: str) -> Shape:
    if config.hidden_act not in ACTIVATIONS:
        raise UserError(f"{name} has the activation {config.hidden_act}, which XLM-R does not. {SUPPORTED}")
    return Shape(
        embed_dim=config.hidden_size,
        ffn_dim=config.intermediate_size,
        heads=config.num_attention_heads,
        encoder_layers=config.num_hidden_layers,
        decoder_layers=min(_DECODER_LAYERS, config.num_hidden_layers),
        positions=config.max_position_embeddings - _first_position(config),
        activation=config.hidden_act,
        scale_embedding=False,
        normalize_before=False,
        source_embeddings=True,
    )


def _first_position(config: Any) -> int:
    return 0 if config.model_type == "bert" else POSITION_OFFSET


def from_encoder(state: Weights, shape: Shape, config: Any) -> Weights:
    """The encoder as it is, without its pre-training head, and a decoder to start from."""
    state = {name.removeprefix("roberta.").removeprefix("bert."): weight for name, weight in state.items()}
    table = take(state, "embeddings.word_embeddings.weight")
    positions = take(state, "embeddings.position_embeddings.weight")[_first_position(config) :]
    first_segment = take(state, "embeddings.token_type_embeddings.weight")[0]
    # A norm follows, so larger embeddings change nothing but to make up for a smaller epsilon.
    gain = min(math.sqrt(_OUR_EPSILON / config.layer_norm_eps), _MOST_GAIN)
    weights = {"embed_source": gain * table, "encoder.embed_positions": gain * (positions + first_segment)}
    weights |= take_stacked(state, weights_and_biases({"layernorm_embedding": ["LayerNorm"]}, "encoder", "embeddings"))
    for depth in range(shape.encoder_layers):
        names = weights_and_biases(_BERT_LAYER, f"encoder.layers.{depth}", f"encoder.layer.{depth}")
        weights |= take_stacked(state, names)

    weights["embed_tokens"] = torch.zeros_like(table)  # training starts the rows that its targets need
    weights["decoder.embed_positions"] = positions * TARGET_ROW_NORM / table.norm(dim=1).mean()
    weights |= _plain_norm("decoder.layernorm_embedding", shape)
    for depth in range(shape.decoder_layers):
        weights |= _decoder_layer(weights, depth, shape)
    return weights


def _decoder_layer(encoder: Weights, depth: int, shape: Shape) -> Weights:
    """Self-attention and FFN are those of the encoder's layer at that depth. Its norms would shrink the logits."""
    layer, prefix = {}, f"decoder.layers.{depth}"
    for module in ("self_attn.qkv_proj", "self_attn.out_proj", "ffn.fc1", "ffn.fc2"):
        for kind in ("weight", "bias"):
            layer[f"{prefix}.{module}.{kind}"] = encoder[f"encoder.layers.{depth}.{module}.{kind}"].clone()
    for norm in ("self_attn_layer_norm", "encoder_attn_layer_norm", "final_layer_norm"):
        layer |= _plain_norm(f"{prefix}.{norm}", shape)
    for projection, weight in _cross_attention(shape.embed_dim, seed=depth).items():
        layer[f"{prefix}.encoder_attn.{projection}.weight"] = weight
        layer[f"{prefix}.encoder_attn.{projection}.bias"] = torch.zeros(len(weight))
    return layer


def _cross_attention(dim: int, seed: int) -> dict[str, Tensor]:
    """It looks anywhere, and passes on unchanged what it finds.

    The encoder's states lie near the embeddings of a word's translations, so that is a rough dictionary already.
    """
    bound = dim**-0.5  # as torch starts a linear layer
    query, key = torch.empty(2, dim, dim).uniform_(-bound, bound, generator=torch.Generator().manual_seed(seed))
    return {"q_proj": query.clone(), "kv_proj": torch.cat([key, torch.eye(dim)]), "out_proj": torch.eye(dim)}


def _plain_norm(name: str, shape: Shape) -> Weights:
    return {f"{name}.weight": torch.ones(shape.embed_dim), f"{name}.bias": torch.zeros(shape.embed_dim)}
