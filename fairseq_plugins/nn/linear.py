"""Linear layers: products in the order that suits their size, and low-rank adapters (LoRA; Hu et al., 2022).

The adapters are not peft's, which cannot train single rows of a bare table and would need transformers on a cluster.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .precision import spare_rows

# A CPU is up to twice as fast weight first when a large weight meets a few rows, as in decoding.
_LARGE_WEIGHT, _FEW_ROWS = 500_000, 32


def project(states: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """F.linear, for states (rows, dim)."""
    if weight.numel() < _LARGE_WEIGHT and (spare := spare_rows(states)):
        padded = F.pad(states.to(torch.get_autocast_dtype("cpu")), (0, 0, 0, spare))
        return F.linear(padded, weight, bias)[: len(states)]
    if weight.numel() < _LARGE_WEIGHT or weight.is_cuda or not 1 < states.shape[0] <= _FEW_ROWS:
        return F.linear(states, weight, bias)
    transposed = weight @ states.T if bias is None else torch.addmm(bias[:, None], weight, states.T)
    return transposed.T.contiguous()


class Adapter(nn.Module):
    """Adds up @ down to a frozen weight, and starts as a no-op."""

    def __init__(self, inputs: int, outputs: int, rank: int) -> None:
        super().__init__()
        bound = inputs**-0.5  # as in peft
        self.down = nn.Parameter(torch.empty(rank, inputs).uniform_(-bound, bound))
        self.up = nn.Parameter(torch.zeros(outputs, rank))

    def forward(self, states: Tensor) -> Tensor:
        return F.linear(F.linear(states, self.down), self.up)


class Linear(nn.Linear):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        self.lora: Adapter | None = None

    def add_adapter(self, rank: int) -> Adapter:
        self.lora = Adapter(self.in_features, self.out_features, rank)
        return self.lora

    def forward(self, states: Tensor) -> Tensor:
        output = project(states, self.weight, self.bias)
        return output if self.lora is None else output + self.lora(states)


def merge_adapters(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """The weights of a network without adapters that computes the same."""
    merged = {name: weight for name, weight in weights.items() if ".lora." not in name}
    for name, down in weights.items():
        if name.endswith(".lora.down"):
            layer = name.removesuffix(".lora.down")
            merged[f"{layer}.weight"] = torch.addmm(weights[f"{layer}.weight"], weights[f"{layer}.lora.up"], down)
    return merged
