"""What a run computes on."""

import logging

import torch

from ..core.errors import UserError

logger = logging.getLogger(__name__)  # the recipes show this logger's lines


def require_working_gpus() -> None:
    """torch falls back on the CPU when it cannot start CUDA, as under a driver that is older than its build."""
    if torch.cuda.is_available() or not torch.cuda.device_count():  # which asks the driver, and starts nothing
        return
    raise UserError(
        f"This machine has a GPU, which torch {torch.__version__} cannot use. It is built for CUDA "
        f"{torch.version.cuda}: if `nvidia-smi` shows an older version, install a torch that is built for that one. "
        "To train on the CPU instead, add --cpu (in a recipe: -- --cpu)."
    )


def log_device(on_gpu: bool, workers: int, precision: str) -> None:
    device = torch.cuda.get_device_name() if on_gpu else f"CPU, {torch.get_num_threads()} thread(s)"
    count = f"{workers} workers, each with " if workers > 1 else ""
    logger.info(f"device: {count}{device}, {precision}")
