"""Where bf16 pays."""

from functools import cache

import torch

from ..core.spec import Shape

_FIRST_GPU_WITH_BF16 = 8  # compute capability: Ampere
_LEAST_WIDTH_FOR_BF16 = 384  # on a CPU. In narrower models, converting costs more than the faster products save


@cache
def has_fast_bf16(device: torch.device) -> bool:
    """Elsewhere torch emulates it, many times slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def automatic_precision(on_gpu: bool, shape: Shape) -> str:
    if on_gpu:
        is_faster = torch.cuda.get_device_capability()[0] >= _FIRST_GPU_WITH_BF16
    else:
        is_faster = has_fast_bf16(torch.device("cpu")) and shape.embed_dim >= _LEAST_WIDTH_FOR_BF16
    return "bf16" if is_faster else "fp32"
