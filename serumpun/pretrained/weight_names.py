"""How this project's weights correspond to those of transformers and fairseq, for import and export alike."""

import math
import re
from collections.abc import Mapping

import torch
import torch.nn.functional as F
from torch import Tensor

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.spec import Shape
from fairseq_plugins.nn.weights import Weights

POSITION_OFFSET = 2  # BART's first two position rows are never used
_TIED = re.compile(r"(shared|lm_head|(en|de)coder\.embed_tokens|decoder\.output_projection)\.weight")
_NOT_WEIGHTS = re.compile(r"(en|de)coder\.version|.*\._float_tensor|.*embed_positions\.weights")
# For each module of a layer, those of theirs that are stacked in it.
_ENCODER_LAYER = {
    "self_attn.qkv_proj": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
    "self_attn.out_proj": ["self_attn.out_proj"],
    "self_attn_layer_norm": ["self_attn_layer_norm"],
    "ffn.fc1": ["fc1"],
    "ffn.fc2": ["fc2"],
    "final_layer_norm": ["final_layer_norm"],
}
_DECODER_LAYER = _ENCODER_LAYER | {
    "encoder_attn.q_proj": ["encoder_attn.q_proj"],
    "encoder_attn.kv_proj": ["encoder_attn.k_proj", "encoder_attn.v_proj"],
    "encoder_attn.out_proj": ["encoder_attn.out_proj"],
    "encoder_attn_layer_norm": ["encoder_attn_layer_norm"],
}
Names = dict[str, list[str]]


def weights_and_biases(modules: Names, our_prefix: str, their_prefix: str) -> Names:
    """From names of modules to the full names of their parameters."""
    names = {}
    for ours, theirs in modules.items():
        for kind in ("weight", "bias"):
            names[f"{our_prefix}.{ours}.{kind}"] = [f"{their_prefix}.{name}.{kind}" for name in theirs]
    return names


def take_stacked(state: Weights, names: Names) -> Weights:
    """Our weights, made of those that it removes from `state`."""
    weights = {}
    for ours, theirs in names.items():
        parts = [take(state, name) for name in theirs]
        weights[ours] = torch.cat(parts) if len(parts) > 1 else parts[0]
    return weights


def take(state: Weights, name: str) -> Tensor:
    if name not in state:
        raise UserError(f"The model lacks the weight {name}, which its configuration implies.")
    return state.pop(name).float()


def _their_names(shape: Shape) -> Names:
    """For each of our weights but the embeddings and positions, those of theirs that are stacked in it."""
    norms: Names = {}
    if not shape.sinusoidal:
        norms["layernorm_embedding"] = ["layernorm_embedding"]
    if shape.normalize_before:
        norms["layer_norm"] = ["layer_norm"]
    names: Names = {}
    stacks = ("encoder", shape.encoder_layers, _ENCODER_LAYER), ("decoder", shape.decoder_layers, _DECODER_LAYER)
    for stack, depth, modules in stacks:
        names |= weights_and_biases(norms, stack, stack)
        for number in range(depth):
            names |= weights_and_biases(modules, f"{stack}.layers.{number}", f"{stack}.layers.{number}")
    return names


def _sinusoids(shape: Shape) -> Tensor:
    """M2M-100's positions: all the sines, then all the cosines."""
    waves = shape.embed_dim // 2
    frequencies = torch.exp(torch.arange(waves) * -(math.log(10_000) / (waves - 1)))
    angles = (torch.arange(shape.positions) + POSITION_OFFSET)[:, None] * frequencies
    return torch.cat([angles.sin(), angles.cos()], dim=1)


def from_bart(state: Mapping[str, Tensor], shape: Shape) -> Weights:
    """Convert a state dict of transformers or fairseq. Any weight that is missing or left over is an error."""
    left = {name.removeprefix("model."): value for name, value in state.items() if not _NOT_WEIGHTS.fullmatch(name)}
    tied = [left.pop(name) for name in list(left) if _TIED.fullmatch(name)]
    if not tied or not all(other.data_ptr() == tied[0].data_ptr() or torch.equal(other, tied[0]) for other in tied):
        raise UserError("The model's input and output embeddings are not one tied matrix, which is not supported.")
    if left.pop("final_logits_bias", torch.zeros(1)).any():
        raise UserError("The model has a final_logits_bias that is not zero, which is not supported.")
    weights = {"embed_tokens": tied[0].float(), **take_stacked(left, _their_names(shape))}
    for name in ("encoder.embed_positions", "decoder.embed_positions"):
        weights[name] = (
            _sinusoids(shape) if shape.sinusoidal else take(left, f"{name}.weight")[POSITION_OFFSET:].clone()
        )
    if left:
        raise UserError(f"The model has the weight {next(iter(left))}, which mBART does not. It is not supported.")
    return weights


def to_bart(weights: Weights, shape: Shape) -> Weights:
    """transformers' state dict for weights that have no language-specific layers. It names the embeddings once."""
    state = {"model.shared.weight": weights["embed_tokens"]}
    if not shape.sinusoidal:
        for stack in ("encoder", "decoder"):
            positions = F.pad(weights[f"{stack}.embed_positions"], (0, 0, POSITION_OFFSET, 0))
            state[f"model.{stack}.embed_positions.weight"] = positions
    for ours, theirs in _their_names(shape).items():
        for name, part in zip(theirs, weights[ours].chunk(len(theirs)), strict=True):
            state[f"model.{name}"] = part
    return state
