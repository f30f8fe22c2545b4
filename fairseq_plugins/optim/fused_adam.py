"""AdamW in one fused kernel, which leaves alone the layers of languages that an update did not see."""

from collections.abc import Iterable
from typing import Any

import torch
from fairseq.optim import FairseqOptimizer, register_optimizer
from fairseq.optim.adam import FairseqAdam, FairseqAdamConfig
from torch import Tensor


def scale_learning_rate(parameters: Iterable[Any], scale: float) -> None:
    """fairseq hands an optimiser nothing but the parameters, so they carry their settings."""
    for parameter in parameters:
        parameter.lr_scale = scale


def mark_as_rows(parameter: Any, ids: Tensor) -> None:
    """Rows of a frozen table are not decayed, since the others are not."""
    parameter.row_ids = ids


@register_optimizer("fused_adam", dataclass=FairseqAdamConfig)
class FusedAdam(FairseqAdam):
    def __init__(self, cfg: FairseqAdamConfig, params: Iterable[Tensor]) -> None:
        FairseqOptimizer.__init__(self, cfg)
        self._optimizer = torch.optim.AdamW(parameter_groups(list(params)), fused=True, **self.optimizer_config)

    def get_lr(self) -> float:
        first = self.param_groups[0]
        return first["lr"] / first.get("lr_scale", 1.0)

    def set_lr(self, lr: float) -> None:
        for group in self.param_groups:
            group["lr"] = lr * group.get("lr_scale", 1.0)

    def load_state_dict(self, state_dict: dict, optimizer_overrides: dict | None = None) -> None:
        super().load_state_dict(state_dict, optimizer_overrides)
        # Checkpoints of 0.1.0 have moments for the whole table.
        for parameter, state in self.optimizer.state.items():
            if hasattr(parameter, "row_ids") and state["exp_avg"].shape != parameter.shape:
                for moment in ("exp_avg", "exp_avg_sq"):
                    state[moment] = state[moment][parameter.row_ids]

    def clip_grad_norm(self, max_norm: float, aggregate_norm_fn: Any = None) -> Tensor:
        """Clip, and drop gradients that are all zero.

        One worker has no gradient for an absent language, but several exchange zeros, which Adam
        would follow with momentum and decay. The exchange is over by now, so all workers agree.
        """
        params = [param for param in self.params if param.grad is not None]
        norms = torch.stack(torch._foreach_norm([param.grad for param in params]))
        total = norms.norm()
        *each_norm, total_norm = torch.cat([norms, total[None]]).tolist()  # the one wait for a GPU
        for param, norm in zip(params, each_norm, strict=True):
            if norm == 0:
                param.grad = None
        if 0 < max_norm < total_norm:
            gradients = [param.grad for param in params if param.grad is not None]
            torch._foreach_mul_(gradients, max_norm / (total + 1e-6))
        return total


def parameter_groups(params: list[Tensor]) -> list[dict[str, Any]]:
    rows = [param for param in params if hasattr(param, "row_ids")]
    by_scale: dict[float, list[Tensor]] = {1.0: []}
    for param in params:
        if not hasattr(param, "row_ids"):
            by_scale.setdefault(getattr(param, "lr_scale", 1.0), []).append(param)
    groups: list[dict[str, Any]] = [{"params": members, "lr_scale": scale} for scale, members in by_scale.items()]
    return [*groups, {"params": rows, "weight_decay": 0.0}] if rows else groups
