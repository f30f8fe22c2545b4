"""The Transformer layers of mBART, on packed tokens, and the central-language-aware layer."""

from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..core.spec import Shape
from .dropout import Dropout, dropped
from .linear import Linear
from .packing import Packing

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {"gelu": F.gelu, "relu": F.relu}
# Consecutive tokens that share a target language: (language, number of tokens).
LanguageRuns = Sequence[tuple[str, int]]


def split_heads(states: Tensor, parts: int, heads: int) -> tuple[Tensor, ...]:
    """(batch, time, parts * dim) to `parts` tensors of (batch, heads, time, dim / heads)."""
    return tuple(part.transpose(1, 2) for part in states.unflatten(-1, (parts, heads, -1)).unbind(2))


def join_heads(states: Tensor) -> Tensor:
    return states.transpose(1, 2).flatten(2)


class Attention(nn.Module):
    """Queries, keys and values come from as few matrix products as their inputs allow."""

    def __init__(self, shape: Shape, dropout: float, cross: bool) -> None:
        super().__init__()
        dim, self.heads, self.dropout = shape.embed_dim, shape.heads, dropout
        if cross:
            self.q_proj, self.kv_proj = Linear(dim, dim), Linear(dim, 2 * dim)
        else:
            self.qkv_proj = Linear(dim, 3 * dim)
        self.out_proj = Linear(dim, dim)

    def within(self, states: Tensor, packing: Packing, causal: bool) -> Tensor:
        query, key, value = split_heads(packing.pad(self.qkv_proj(states)), 3, self.heads)
        # Padding is on the right, so a causal mask hides it already.
        return self._attend(query, key, value, packing, None if causal else packing.key_mask, causal)

    def across(self, states: Tensor, packing: Packing, memory: Tensor, memory_packing: Packing) -> Tensor:
        (query,) = split_heads(packing.pad(self.q_proj(states)), 1, self.heads)
        key, value = self.keys_and_values(memory, memory_packing)
        return self._attend(query, key, value, packing, memory_packing.key_mask, False)

    def keys_and_values(self, memory: Tensor, packing: Packing) -> tuple[Tensor, ...]:
        return split_heads(packing.pad(self.kv_proj(memory)), 2, self.heads)

    def _attend(
        self, query: Tensor, key: Tensor, value: Tensor, packing: Packing, mask: Tensor | None, causal: bool
    ) -> Tensor:
        dropout = self.dropout if self.training else 0.0
        attended = F.scaled_dot_product_attention(query, key, value, mask, dropout, is_causal=causal)
        return self.out_proj(packing.pack(join_heads(attended)))


class FeedForward(nn.Module):
    def __init__(self, shape: Shape, width: int, dropout: float) -> None:
        super().__init__()
        self.fc1, self.fc2 = Linear(shape.embed_dim, width), Linear(width, shape.embed_dim)
        self.activation, self.dropout = ACTIVATIONS[shape.activation], dropout

    def forward(self, states: Tensor) -> Tensor:
        return self.fc2(dropped(self.activation(self.fc1(states)), self.dropout, self.training))


class LanguageLayer(FeedForward):
    """w_l * LSL_l of equation 7 in Hudi et al. (2024).

    It has the shared FFN's activation, so that the two fold exactly into one wider FFN.
    """

    def __init__(self, shape: Shape, width: int, dropout: float) -> None:
        super().__init__(shape, width, dropout)
        self.gate = nn.Parameter(torch.tensor([0.1]))

    def forward(self, states: Tensor) -> Tensor:
        output = super().forward(states)
        return output * self.gate.to(output.dtype)


class EncoderLayer(nn.Module):
    def __init__(self, shape: Shape, dropout: Dropout) -> None:
        super().__init__()
        self.normalize_before, self.dropout = shape.normalize_before, dropout.residual
        self.self_attn = Attention(shape, dropout.attention, cross=False)
        self.self_attn_layer_norm = nn.LayerNorm(shape.embed_dim)
        self.ffn = FeedForward(shape, shape.ffn_dim, dropout.activation)
        self.final_layer_norm = nn.LayerNorm(shape.embed_dim)

    def residual(self, states: Tensor, norm: nn.LayerNorm, block: Callable[[Tensor], Tensor]) -> Tensor:
        change = block(norm(states) if self.normalize_before else states)
        states = states + dropped(change, self.dropout, self.training)
        return states if self.normalize_before else norm(states)

    def forward(self, states: Tensor, packing: Packing) -> Tensor:
        states = self.residual(states, self.self_attn_layer_norm, lambda x: self.self_attn.within(x, packing, False))
        return self.residual(states, self.final_layer_norm, self.ffn)


class DecoderLayer(EncoderLayer):
    def __init__(self, shape: Shape, dropout: Dropout, languages: Sequence[str], width: int) -> None:
        super().__init__(shape, dropout)
        self.encoder_attn = Attention(shape, dropout.attention, cross=True)
        self.encoder_attn_layer_norm = nn.LayerNorm(shape.embed_dim)
        # The prefix keeps a label such as "to" from clashing with a method of Module.
        self.cll = nn.ModuleDict({f"to_{name}": LanguageLayer(shape, width, dropout.activation) for name in languages})

    def forward(  # type: ignore[override]
        self, states: Tensor, attend_self: Callable, attend_source: Callable, runs: LanguageRuns
    ) -> Tensor:
        """The attention blocks are passed in, since decoding step by step serves them from a cache."""
        states = self.residual(states, self.self_attn_layer_norm, attend_self)
        states = self.residual(states, self.encoder_attn_layer_norm, attend_source)
        return self.residual(states, self.final_layer_norm, lambda x: self.central_language_aware(x, runs))

    def central_language_aware(self, states: Tensor, runs: LanguageRuns) -> Tensor:
        """Equation 7. A token goes through its own language's layer only; absent ones get no gradient."""
        shared = self.ffn(states)
        if not any(f"to_{language}" in self.cll for language, _ in runs):
            return shared
        parts = states.split([count for _, count in runs])
        own = [
            self.cll[f"to_{language}"](part) if f"to_{language}" in self.cll else shared.new_zeros(part.shape)
            for (language, _), part in zip(runs, parts, strict=True)
        ]
        return shared + (own[0] if len(own) == 1 else torch.cat(own))
