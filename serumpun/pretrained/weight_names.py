"""How this project's weights correspond to those of transformers and fairseq, for import and export alike."""

import re
from collections.abc import Mapping

import torch
from torch import Tensor

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.spec import Shape
from fairseq_plugins.nn.weights import Weights

POSITION_OFFSET = 2  # BART's first two position rows are never used
_TIED = re.compile(r"(shared|lm_head|(en|de)coder\.embed_tokens|decoder\.output_projection)\.weight")
_NOT_WEIGHTS = re.compile(r"(en|de)coder\.version|.*\._float_tensor")


def _their_names(shape: Shape) -> dict[str, list[str]]:
    """For each of our weights but the embeddings, those of theirs that are stacked in it."""
    modules: dict[str, list[str]] = {}
    for stack, depth in (("encoder", shape.encoder_layers), ("decoder", shape.decoder_layers)):
        same = ["layernorm_embedding", *(["layer_norm"] if shape.normalize_before else [])]
        modules |= {f"{stack}.{name}": [f"{stack}.{name}"] for name in same}
        parts = {name: [name] for name in ("self_attn.out_proj", "self_attn_layer_norm", "final_layer_norm")}
        parts |= {"self_attn.qkv_proj": [f"self_attn.{x}_proj" for x in "qkv"], "ffn.fc1": ["fc1"], "ffn.fc2": ["fc2"]}
        if stack == "decoder":
            parts |= {
                name: [name] for name in ("encoder_attn.q_proj", "encoder_attn.out_proj", "encoder_attn_layer_norm")
            }
            parts["encoder_attn.kv_proj"] = [f"encoder_attn.{x}_proj" for x in "kv"]
        for layer in (f"{stack}.layers.{number}" for number in range(depth)):
            modules |= {f"{layer}.{ours}": [f"{layer}.{name}" for name in theirs] for ours, theirs in parts.items()}
    return {
        f"{ours}.{kind}": [f"{name}.{kind}" for name in theirs]
        for ours, theirs in modules.items()
        for kind in ("weight", "bias")
    }


def from_bart(state: Mapping[str, Tensor], shape: Shape) -> Weights:
    """Convert a state dict of transformers or fairseq. Any weight that is missing or left over is an error."""
    left = {name.removeprefix("model."): value for name, value in state.items() if not _NOT_WEIGHTS.fullmatch(name)}
    tied = [left.pop(name) for name in list(left) if _TIED.fullmatch(name)]
    if not tied or not all(other.data_ptr() == tied[0].data_ptr() or torch.equal(other, tied[0]) for other in tied):
        raise UserError("The model's input and output embeddings are not one tied matrix, which is not supported.")
    if left.pop("final_logits_bias", torch.zeros(1)).any():
        raise UserError("The model has a final_logits_bias that is not zero, which is not supported.")
    weights = {"embed_tokens": tied[0].float()}
    try:
        for stack in ("encoder", "decoder"):
            weights[f"{stack}.embed_positions"] = (
                left.pop(f"{stack}.embed_positions.weight")[POSITION_OFFSET:].float().clone()
            )
        for ours, theirs in _their_names(shape).items():
            weights[ours] = (
                torch.cat([left.pop(name) for name in theirs]) if theirs[1:] else left.pop(theirs[0])
            ).float()
    except KeyError as error:
        raise UserError(f"The model lacks the weight {error}, which its configuration implies.") from None
    if left:
        raise UserError(f"The model has the weight {next(iter(left))}, which mBART does not. It is not supported.")
    return weights


def to_bart(weights: Weights, shape: Shape) -> Weights:
    """transformers' state dict for weights that have no language-specific layers."""
    state = {"model.shared.weight": weights["embed_tokens"]}
    for stack in ("encoder", "decoder"):
        positions = weights[f"{stack}.embed_positions"]
        unused = positions.new_zeros(POSITION_OFFSET, shape.embed_dim)
        state[f"model.{stack}.embed_positions.weight"] = torch.cat([unused, positions])
    for ours, theirs in _their_names(shape).items():
        state |= {f"model.{name}": part for name, part in zip(theirs, weights[ours].chunk(len(theirs)), strict=True)}
    return state
