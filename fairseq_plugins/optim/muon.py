"""Muon (Jordan et al., 2024) for the layers' matrices, and AdamW for the rest. It learns more from each update.

torch has a Muon only since 2.9, for matrices alone, and fairseq saves, schedules and scales a single optimiser.
"""

from collections.abc import Iterable
from typing import Any

import torch
from fairseq.optim import FairseqOptimizer, register_optimizer
from fairseq.optim.adam import FairseqAdamConfig
from torch import Tensor, nn

from ..nn.linear import Linear
from ..nn.precision import has_fast_bf16
from .fused_adam import FusedAdam, parameter_groups

_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # Jordan et al.'s quintic, which lifts small singular values fastest
_NEWTON_SCHULZ_STEPS = 5
_ADAM_RMS = 0.2  # the usual size of AdamW's update, so that one learning rate serves both (Liu et al., 2025)


def mark_matrices(model: nn.Module) -> None:
    """Those of attention and the FFNs. Embeddings, classifiers and adapters are left to AdamW."""
    for module in model.modules():
        if isinstance(module, Linear):
            module.weight.is_matrix = True  # type: ignore[attr-defined]


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with the same singular vectors, and all singular values near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    linear, cubic, quintic = _NEWTON_SCHULZ
    result = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = result @ result.T
        polynomial = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        result = torch.addmm(result, polynomial, result, beta=linear)
    return result


class _MuonAndAdam(torch.optim.AdamW):
    def __init__(self, groups: list[dict], **settings: Any) -> None:
        super().__init__(groups, fused=True, **settings)
        self._step_supports_amp_scaling = False  # so that fp16's scaler itself skips an update that overflowed

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for parameter in group["params"]:
                if hasattr(parameter, "is_matrix") and parameter.grad is not None:
                    self._update_matrix(parameter, parameter.grad, group)
                    parameter.grad = None  # so AdamW passes it over
        return super().step(closure)

    def _update_matrix(self, matrix: Tensor, gradient: Tensor, group: dict) -> None:
        state, beta = self.state[matrix], group["betas"][0]
        if not state:
            state.update(momentum=torch.zeros_like(matrix), step=torch.zeros(()))  # AdamW loads no state without a step
        state["momentum"].lerp_(gradient, 1 - beta)
        direction = gradient.lerp_(state["momentum"], beta)  # Nesterov's
        if has_fast_bf16(matrix.device):
            direction = direction.bfloat16()
        matrix.mul_(1 - group["lr"] * group["weight_decay"])
        matrix.sub_(orthogonalised(direction), alpha=group["lr"] * _ADAM_RMS * max(matrix.shape) ** 0.5)


@register_optimizer("muon", dataclass=FairseqAdamConfig)
class Muon(FusedAdam):
    def __init__(self, cfg: FairseqAdamConfig, params: Iterable[Tensor]) -> None:
        FairseqOptimizer.__init__(self, cfg)
        self._optimizer = _MuonAndAdam(parameter_groups(list(params)), **self.optimizer_config)
