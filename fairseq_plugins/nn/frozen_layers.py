"""Running the frozen bottom of an encoder once for each sentence, not once in each epoch."""

import torch
from torch import Tensor

from .network import Network
from .packing import Packing

_MOST_BYTES = 10**9  # about 50,000 short sentences at a width of 384. Others are computed each time


class FrozenLayers:
    """The output of the first `depth` layers of an encoder whose embeddings are frozen too. They have no dropout."""

    def __init__(self, depth: int) -> None:
        self.depth = depth
        self.known: dict[tuple[int, ...], Tensor] = {}
        self.room = _MOST_BYTES

    @torch.no_grad()
    def __call__(self, network: Network, tokens: Tensor, packing: Packing) -> Tensor:
        """Right-padded ids (batch, time) to packed states (tokens, dim)."""
        if not tokens.is_cpu:  # a GPU computes them faster than the host could look them up
            return self._compute(network, tokens, packing)
        sentences = [tuple(row[:size]) for row, size in zip(tokens.tolist(), packing.sizes, strict=True)]
        states = {sentence: self.known[sentence] for sentence in sentences if sentence in self.known}
        if new := [row for row, sentence in enumerate(sentences) if sentence not in states]:
            new_packing = Packing(packing.is_real[new])
            computed = self._compute(network, tokens[new], new_packing)
            states.update(zip((sentences[row] for row in new), computed.split(new_packing.sizes), strict=True))
            if computed.nbytes <= self.room:
                self.room -= computed.nbytes
                self.known.update(states)
        return torch.cat([states[sentence] for sentence in sentences])

    def _compute(self, network: Network, tokens: Tensor, packing: Packing) -> Tensor:
        encoder, was_training = network.encoder, network.encoder.training
        encoder.eval()
        states = network.encoder_input(tokens, packing)
        for layer in list(encoder.layers)[: self.depth]:
            states = encoder.apply_layer(layer, states, packing)
        encoder.train(was_training)
        return states
