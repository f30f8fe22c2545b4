"""Dropout, with cheaper masks on a CPU, where torch's own take a twelfth of a small model's time."""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor


@dataclass(frozen=True)
class Dropout:
    residual: float = 0.0
    attention: float = 0.0
    activation: float = 0.0


def dropped(states: Tensor, rate: float, training: bool) -> Tensor:
    if not (training and rate):
        return states
    if states.device.type != "cpu":
        return F.dropout(states, rate)
    # Seeded from torch, which fairseq seeds for each update, so a resumed run draws the same masks.
    generator = np.random.SFC64(int(torch.randint(2**62, ())))
    draws = generator.random_raw(states.numel() // 4 + 1).view(np.uint16)[: states.numel()]  # four from each 64 bits
    kept = draws >= round(rate * 2**16)
    mask = torch.from_numpy(kept * np.float32(1 / (1 - rate)))
    return states * mask.view(states.shape).to(states.dtype)
