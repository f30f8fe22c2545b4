"""AdamW in one fused kernel, which leaves alone the layers of languages that an update did not see."""

from collections.abc import Iterable
from typing import Any

import torch
from fairseq.optim import FairseqOptimizer, register_optimizer
from fairseq.optim.adam import FairseqAdam, FairseqAdamConfig
from torch import Tensor


@register_optimizer("fused_adam", dataclass=FairseqAdamConfig)
class FusedAdam(FairseqAdam):
    def __init__(self, cfg: FairseqAdamConfig, params: Iterable[Tensor]) -> None:
        FairseqOptimizer.__init__(self, cfg)
        params = list(params)
        groups: list[dict[str, Any]] = [{"params": [p for p in params if not hasattr(p, "partly_frozen")]}]
        if undecayed := [p for p in params if hasattr(p, "partly_frozen")]:
            groups.append({"params": undecayed, "weight_decay": 0.0})
        self._optimizer = torch.optim.AdamW(groups, fused=True, **self.optimizer_config)

    def clip_grad_norm(self, max_norm: float, aggregate_norm_fn: Any = None) -> Tensor:
        """Clip, and drop gradients that are all zero.

        One worker has no gradient for an absent language, but several exchange zeros, which Adam
        would follow with momentum and decay. The exchange is over by now, so all workers agree.
        """
        params = [p for p in self.params if p.grad is not None]
        norms = torch.stack(torch._foreach_norm([p.grad for p in params]))
        for param, norm in zip(params, norms.tolist(), strict=True):
            if norm == 0:
                param.grad = None
        total = norms.norm()
        if 0 < max_norm < total:
            torch._foreach_mul_([p.grad for p in params if p.grad is not None], max_norm / (total + 1e-6))
        return total
