"""Where bf16 pays."""

from functools import cache

import torch
from torch import Tensor

from ..core.spec import Shape

_FIRST_GPU_WITH_BF16 = 8  # compute capability: Ampere
# On a CPU. In narrower models, converting costs more than the faster products save. Training has larger products.
_LEAST_WIDTH_FOR_BF16, _LEAST_WIDTH_IN_TRAINING = 384, 128
_ROW_MULTIPLE = 64


@cache
def has_fast_bf16(device: torch.device) -> bool:
    """Elsewhere torch emulates it, many times slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def automatic_precision(on_gpu: bool, shape: Shape, training: bool = False) -> str:
    if on_gpu:
        is_faster = torch.cuda.get_device_capability()[0] >= _FIRST_GPU_WITH_BF16
    else:
        least_width = _LEAST_WIDTH_IN_TRAINING if training else _LEAST_WIDTH_FOR_BF16
        is_faster = has_fast_bf16(torch.device("cpu")) and shape.embed_dim >= least_width
    return "bf16" if is_faster else "fp32"


def spare_rows(states: Tensor) -> int:
    """How many rows to add to states (rows, dim) before a product, in training.

    A CPU compiles a bf16 kernel for each new number of rows, which takes a small model longer than the product.
    """
    is_compiled = states.is_cpu and torch.is_grad_enabled() and torch.is_autocast_enabled("cpu")
    return -len(states) % _ROW_MULTIPLE if is_compiled else 0
