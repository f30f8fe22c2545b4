"""Where a network decodes, and how much at once."""

import torch

from ..core.errors import UserError


def find_device(name: str | None) -> torch.device:
    """By default, a CUDA GPU if there is one. Apple's GPU must be asked for, as "mps"."""
    available = {"cpu": True, "cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    name = name or ("cuda" if available["cuda"] else "cpu")
    if not available.get(name.partition(":")[0]):
        raise UserError(f"There is no {name} device here. Use {' or '.join(filter(available.get, available))}.")
    return torch.device(name)
