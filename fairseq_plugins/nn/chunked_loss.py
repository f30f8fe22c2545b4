"""The output projection and label-smoothed cross-entropy in one, a block of tokens at a time."""

from typing import Any

import torch
from torch import Tensor

# Logits held at once. On a CPU they should stay in its cache; a GPU wants few, large products.
_LOGITS_PER_BLOCK = {"cpu": 2**21, "cuda": 2**27}
_MIN_BLOCK = 256  # fewer rows would spend their time reading the embeddings


class _Loss(torch.autograd.Function):
    """Takes the gradients while each block's logits are at hand, so none are kept for the backward pass."""

    @staticmethod
    def forward(
        ctx: Any, states: Tensor, embeddings: Tensor, target: Tensor, smoothing: float, ignore: int, learn: bool
    ) -> tuple[Tensor, Tensor]:
        device, size = states.device.type, len(embeddings)
        dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else states.dtype
        exact = torch.promote_types(dtype, torch.float32)
        # fairseq's definition: the other symbols share `smoothing` between them.
        on_each = smoothing / (size - 1)
        on_target = 1 - smoothing - on_each
        nll, spread = (torch.empty(len(states), dtype=exact, device=states.device) for _ in range(2))
        state_gradient, table_gradient = torch.empty_like(states), None
        counted = (target != ignore).to(exact)
        step = max(_MIN_BLOCK, _LOGITS_PER_BLOCK.get(device, 2**24) // size)
        with torch.autocast(device, enabled=False):
            table = embeddings.to(dtype)
            for start in range(0, len(states), step):
                rows = slice(start, start + step)
                block, wanted = states[rows].to(dtype), target[rows, None]
                log_probs = torch.log_softmax(block @ table.T, -1, dtype=exact)
                nll[rows], spread[rows] = -log_probs.gather(1, wanted)[:, 0], -log_probs.sum(1)
                if not learn:
                    continue
                gradient = log_probs.exp_().sub_(on_each)
                gradient = gradient.scatter_add_(1, wanted, gradient.new_full(wanted.shape, -on_target)).to(dtype)
                state_gradient[rows] = (gradient @ table) * counted[rows, None]
                block = block * counted[rows, None].to(dtype)
                if table_gradient is None:
                    table_gradient = (gradient.T @ block).to(embeddings.dtype)
                elif dtype == embeddings.dtype:
                    table_gradient.addmm_(gradient.T, block)
                else:
                    table_gradient.add_(gradient.T @ block)
        ctx.gradients = state_gradient, table_gradient
        nll *= counted
        ctx.mark_non_differentiable(nll)
        return on_target * nll.sum() + on_each * (spread * counted).sum(), nll

    @staticmethod
    def backward(ctx: Any, scale: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        (state_gradient, table_gradient), ctx.gradients = ctx.gradients, None
        return state_gradient.mul_(scale), table_gradient.mul_(scale), None, None, None, None


def smoothed_cross_entropy(
    states: Tensor, embeddings: Tensor, target: Tensor, smoothing: float, ignore: int
) -> tuple[Tensor, Tensor]:
    """The summed loss and each token's negative log-likelihood, for states (tokens, dim)."""
    return _Loss.apply(states, embeddings, target, smoothing, ignore, torch.is_grad_enabled())
