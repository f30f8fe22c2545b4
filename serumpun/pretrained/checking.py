"""Comparing our network with transformers' on the same weights."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.vocabulary import EOS, PAD, UNK
from fairseq_plugins.nn.network import Network

from .families import NO_ROW

TOLERANCE = 1e-4  # of the largest value, or absolute below 1


class Probe(NamedTuple):
    """A padded batch of sources and decoder inputs, in our ids. It reaches the last symbols too."""

    source: Tensor
    previous: Tensor
    rows: Tensor  # transformers' id for each of ours, or NO_ROW

    @classmethod
    def of(cls, rows: Sequence[int]) -> "Probe":
        their_ids = torch.tensor(rows)
        symbols = (their_ids != NO_ROW).nonzero()[UNK:, 0]
        drawn = torch.randint(len(symbols), (2, 2, 12), generator=torch.Generator().manual_seed(0))
        source, previous = symbols[drawn]
        source[0, :4] = symbols[-4:]
        source[:, 7] = previous[:, 0] = EOS
        source[1, 8:] = PAD
        return cls(source, previous, their_ids)

    @torch.inference_mode()
    def theirs(self, model: Any) -> Tensor:
        """The logits of a transformers model, or its last states if it is an encoder."""
        inputs = {"input_ids": self.rows[self.source], "attention_mask": self.source != PAD}
        if not model.config.is_encoder_decoder:
            return model(**inputs).last_hidden_state[self.source != PAD]
        logits = model(**inputs, decoder_input_ids=self.rows[self.previous]).logits
        return logits[:, :, self.rows[self.rows != NO_ROW]]

    @torch.inference_mode()
    def ours(self, network: Network, language: int = 0) -> Tensor:
        logits = network.logits(self.source, self.previous, torch.full((len(self.source),), language))
        return logits[:, :, self.rows != NO_ROW]

    @torch.inference_mode()
    def our_states(self, network: Network) -> Tensor:
        return network.encode(self.source)[0]


def difference(found: Tensor, expected: Tensor) -> float:
    return float((found - expected).abs().max() / expected.abs().max().clamp(min=1))


def quiet_transformers() -> Any:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def load_original(folder: Path, name: str, is_encoder: bool) -> Any:
    transformers = quiet_transformers()
    kind = transformers.AutoModel if is_encoder else transformers.AutoModelForSeq2SeqLM
    try:
        return kind.from_pretrained(folder, dtype=torch.float32, trust_remote_code=False).eval()
    except (RuntimeError, ValueError, OSError) as error:
        raise UserError(
            f"transformers cannot open {name}. Do its weights and config.json belong together? "
            f"{str(error).splitlines()[0]}"
        ) from None
