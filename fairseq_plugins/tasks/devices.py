"""What a run computes on, and in what precision."""

import logging

import torch

logger = logging.getLogger(__name__)  # the recipes show this logger's lines


def log_device(on_gpu: bool, workers: int, precision: str) -> None:
    device = torch.cuda.get_device_name() if on_gpu else f"CPU, {torch.get_num_threads()} thread(s)"
    count = f"{workers} workers, each with " if workers > 1 else ""
    logger.info(f"device: {count}{device}, {precision}")
