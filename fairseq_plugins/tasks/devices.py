"""What a run computes on, and in what precision."""

import logging

import torch

from ..core.spec import Shape
from ..nn.precision import has_fast_bf16

logger = logging.getLogger(__name__)  # the recipes show this logger's lines

_FIRST_GPU_WITH_BF16 = 8  # compute capability: Ampere
_LEAST_WIDTH_FOR_BF16 = 384  # on a CPU. In narrower models, converting costs more than the faster products save


def automatic_precision(on_gpu: bool, shape: Shape) -> str:
    if on_gpu:
        is_faster = torch.cuda.get_device_capability()[0] >= _FIRST_GPU_WITH_BF16
    else:
        is_faster = has_fast_bf16(torch.device("cpu")) and shape.embed_dim >= _LEAST_WIDTH_FOR_BF16
    return "bf16" if is_faster else "fp32"


def log_device(on_gpu: bool, workers: int, precision: str) -> None:
    device = torch.cuda.get_device_name() if on_gpu else f"CPU, {torch.get_num_threads()} thread(s)"
    count = f"{workers} workers, each with " if workers > 1 else ""
    logger.info(f"device: {count}{device}, {precision}")
