"""Where a network decodes, and how much at once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch

from ..core.errors import UserError
from ..nn.network import Network
from .lanes import MOST_LANES

_MOST_FOR_A_CORE, _MOST_ON_A_GPU = 24_000, 100_000  # tokens. Larger batches gain nothing more
_CPU_BYTES = 4 * 10**9
_SHARE_OF_A_GPU = 0.5  # of its free memory, since the estimate is rough
_COPIES = 3  # a cache is copied as it grows, and logits become log-probabilities
_SHORT_SENTENCE = 12  # tokens. Each hypothesis has one row of logits, so short ones have most per token


def find_device(name: str | None) -> torch.device:
    """By default, a CUDA GPU if there is one. Apple's GPU must be asked for, as "mps"."""
    available = {"cpu": True, "cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    name = name or ("cuda" if available["cuda"] else "cpu")
    if not available.get(name.partition(":")[0]):
        raise UserError(f"There is no {name} device here. Use {' or '.join(filter(available.get, available))}.")
    return torch.device(name)


def batch_tokens_for(networks: Sequence[Network]) -> int:
    """How many source pieces, times the beam, there is memory for."""
    device, each = networks[0].embed_tokens.device, sum(map(_bytes_per_token, networks))
    if device.type != "cuda":
        cores = min(torch.get_num_threads(), MOST_LANES)
        return max(1, min(cores * _MOST_FOR_A_CORE, _CPU_BYTES // each))
    free, _ = torch.cuda.mem_get_info(device)
    free += torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)  # which torch holds in reserve
    return max(1, min(_MOST_ON_A_GPU, int(_SHARE_OF_A_GPU * free) // each))


def _bytes_per_token(network: Network) -> int:
    shape = network.spec.shape
    keys_and_values = 2 * shape.embed_dim * shape.decoder_layers * _COPIES
    logits = len(network.vocabulary) * _COPIES // _SHORT_SENTENCE
    return 4 * (keys_and_values + logits)


@contextmanager
def explaining_full_memory(batch_tokens: int) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise UserError(
            f"The GPU's memory ran out, in batches of up to {batch_tokens} tokens. Give fewer with --batch-tokens "
            "(in fairseq's commands, --max-tokens), narrow the beam, or use the CPU."
        ) from None
