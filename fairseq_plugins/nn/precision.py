"""Where bf16 pays."""

from functools import cache

import torch


@cache
def has_fast_bf16(device: torch.device) -> bool:
    """Elsewhere torch emulates it, many times slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
