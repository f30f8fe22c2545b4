"""The output projection and label-smoothed cross-entropy in one, a block of tokens at a time."""

from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from .precision import spare_rows

# Logits held at once. On a CPU they should stay in its cache; a GPU wants few, large products.
_LOGITS_PER_BLOCK = {"cpu": 2**21, "cuda": 2**27}
_LOGITS_ELSEWHERE = 2**24
_MIN_BLOCK = 256  # fewer rows would spend their time reading the embeddings
_MOST_LOGITS_FOR_MIN_BLOCK = 2**24  # with NLLB's vocabulary, that many rows would take 0.8 GB


class Rows(NamedTuple):
    """The rows of a frozen table that are trained."""

    ids: Tensor
    weight: Tensor  # the same values as the table has there. The gradient goes to this


class _Problem(NamedTuple):
    table: Tensor  # (symbols, dim)
    learnt_ids: Tensor | None  # the rows whose gradient is wanted, or None for all
    bias: Tensor | None  # (symbols,), constant
    target: Tensor
    smoothing: float
    ignore: int
    learn: bool


def smoothed_cross_entropy(
    states: Tensor,
    embeddings: Tensor,
    target: Tensor,
    smoothing: float,
    ignore: int,
    *,
    rows: Rows | None = None,
    bias: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """The summed loss and each token's negative log-likelihood, for states (tokens, dim)."""
    tokens = len(states)
    if spare := spare_rows(states):
        states, target = F.pad(states, (0, 0, 0, spare)), F.pad(target, (0, spare), value=ignore)
    learnt_ids, learnt = rows or (None, embeddings)
    problem = _Problem(embeddings.detach(), learnt_ids, bias, target, smoothing, ignore, torch.is_grad_enabled())
    loss, nll = _Loss.apply(states, learnt, problem)
    return loss, nll[:tokens]


class _Loss(torch.autograd.Function):
    """Takes the gradients while each block's logits are at hand, so none are kept for the backward pass."""

    @staticmethod
    def forward(ctx: Any, states: Tensor, learnt: Tensor, problem: _Problem) -> tuple[Tensor, Tensor]:
        device, symbols = states.device.type, len(problem.table)
        dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else states.dtype
        # fairseq's definition: the other symbols share `smoothing` between them.
        on_each = problem.smoothing / (symbols - 1)
        on_target = 1 - problem.smoothing - on_each
        nll = states.new_empty(len(states), dtype=torch.promote_types(dtype, torch.float32))
        nll_of_all = torch.empty_like(nll)  # summed over the symbols
        counted = problem.target != problem.ignore
        state_gradient, table_gradient = torch.empty_like(states), None
        step = _block_size(device, symbols)
        with torch.autocast(device, enabled=False):
            table = problem.table.to(dtype)
            for start in range(0, len(states), step):
                block = slice(start, start + step)
                inputs, wanted = states[block].to(dtype), problem.target[block, None]
                log_probs = _log_probabilities(inputs, table, problem.bias, nll.dtype)
                nll[block] = -log_probs.gather(1, wanted)[:, 0]
                nll_of_all[block] = -log_probs.sum(1)
                if not problem.learn:
                    continue
                gradient = _logit_gradient(log_probs, wanted, on_each, on_target).to(dtype)
                state_gradient[block] = (gradient @ table) * counted[block, None]
                if problem.learnt_ids is not None:
                    gradient = gradient[:, problem.learnt_ids]
                table_gradient = _add_product(table_gradient, gradient.T, inputs * counted[block, None], learnt.dtype)
        ctx.gradients = state_gradient, table_gradient
        nll *= counted
        ctx.mark_non_differentiable(nll)
        return on_target * nll.sum() + on_each * (nll_of_all * counted).sum(), nll

    @staticmethod
    def backward(ctx: Any, scale: Tensor, _: Tensor) -> tuple[Tensor, Tensor, None]:
        state_gradient, table_gradient = ctx.gradients
        ctx.gradients = None  # so that autograd may keep them without a copy
        return state_gradient.mul_(scale), table_gradient.mul_(scale), None


def _block_size(device: str, symbols: int) -> int:
    least = min(_MIN_BLOCK, _MOST_LOGITS_FOR_MIN_BLOCK // symbols)
    return max(least, _LOGITS_PER_BLOCK.get(device, _LOGITS_ELSEWHERE) // symbols)


def _log_probabilities(states: Tensor, table: Tensor, bias: Tensor | None, dtype: torch.dtype) -> Tensor:
    logits = (states @ table.T).to(dtype)
    return (logits if bias is None else logits.add_(bias)).log_softmax(1)


def _logit_gradient(log_probs: Tensor, wanted: Tensor, on_each: float, on_target: float) -> Tensor:
    """The probabilities less the smoothed target, written over `log_probs`."""
    gradient = log_probs.exp_().sub_(on_each)
    return gradient.scatter_add_(1, wanted, gradient.new_full(wanted.shape, -on_target))


def _add_product(total: Tensor | None, left: Tensor, right: Tensor, dtype: torch.dtype) -> Tensor:
    """total + left @ right, with no second tensor of the table's size where that can be helped."""
    if total is None:
        return (left @ right).to(dtype)
    return total.addmm_(left, right) if left.dtype == dtype else total.add_(left @ right)
