"""Multi-head attention, on packed tokens."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..core.spec import Shape
from .dropout import dropped
from .linear import Linear
from .packing import Packing

# From the H100 on, torch prefers cuDNN's kernel, which builds a plan for each shape. Our batches have hundreds.
torch.backends.cuda.enable_cudnn_sdp(False)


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
        if query.is_cpu and query.dtype == torch.bfloat16:
            attended = _unfused_attention(query, key, value, mask, dropout, causal)
        else:
            attended = F.scaled_dot_product_attention(query, key, value, mask, dropout, is_causal=causal)
        return self.out_proj(packing.pack(join_heads(attended)))


def _unfused_attention(
    query: Tensor, key: Tensor, value: Tensor, visible: Tensor | None, dropout: float, causal: bool
) -> Tensor:
    """scaled_dot_product_attention, whose bf16 kernel for CPUs takes four to nine times as long to train."""
    scores = (query * query.shape[-1] ** -0.5) @ key.mT
    if causal:
        visible = torch.ones(scores.shape[-2:], dtype=torch.bool).tril()
    if visible is not None:
        scores = scores + torch.where(visible, 0.0, -torch.inf).to(scores.dtype)
    return dropped(scores.softmax(-1), dropout, training=True) @ value
