"""Matrix products in the order that suits their size."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def project(states: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """F.linear. For a few rows and a large weight, as in decoding, a CPU is up to twice as fast weight first."""
    if weight.numel() < 500_000 or weight.is_cuda or not 1 < states.shape[0] <= 32:
        return F.linear(states, weight, bias)
    return (weight @ states.T if bias is None else torch.addmm(bias[:, None], weight, states.T)).T.contiguous()


class Linear(nn.Linear):
    def forward(self, states: Tensor) -> Tensor:
        return project(states, self.weight, self.bias)
