"""The Transformer layers of mBART, on packed tokens, and the central-language-aware layer."""

from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..core.spec import Shape
from .attention import Attention
from .dropout import Dropout, dropped
from .linear import Linear
from .packing import Packing

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {"gelu": F.gelu, "relu": F.relu}
INITIAL_GATE = 0.1  # as in Hudi et al. (2024)
# Consecutive tokens that share a target language: (language, number of tokens).
LanguageRuns = Sequence[tuple[str, int]]


class FeedForward(nn.Module):
    def __init__(self, shape: Shape, width: int, dropout: float) -> None:
        super().__init__()
        self.fc1, self.fc2 = Linear(shape.embed_dim, width), Linear(width, shape.embed_dim)
        self.activation, self.dropout = ACTIVATIONS[shape.activation], dropout

    def forward(self, states: Tensor) -> Tensor:
        return self.fc2(dropped(self.activation(self.fc1(states)), self.dropout, self.training))


class LanguageLayer(FeedForward):
    """w_l * LSL_l of equation 7 in Hudi et al. (2024).

    It has the shared FFN's activation, so that the two fold exactly into one wider FFN.
    """

    def __init__(self, shape: Shape, width: int, dropout: float) -> None:
        super().__init__(shape, width, dropout)
        self.gate = nn.Parameter(torch.tensor([INITIAL_GATE]))

    def forward(self, states: Tensor) -> Tensor:
        output = super().forward(states)
        return output * self.gate.to(output.dtype)


class EncoderLayer(nn.Module):
    def __init__(self, shape: Shape, dropout: Dropout) -> None:
        super().__init__()
        self.normalize_before, self.dropout = shape.normalize_before, dropout.residual
        self.self_attn = Attention(shape, dropout.attention, cross=False)
        self.self_attn_layer_norm = nn.LayerNorm(shape.embed_dim)
        self.ffn = FeedForward(shape, shape.ffn_dim, dropout.activation)
        self.final_layer_norm = nn.LayerNorm(shape.embed_dim)

    def residual(self, states: Tensor, norm: nn.LayerNorm, block: Callable[[Tensor], Tensor]) -> Tensor:
        change = block(norm(states) if self.normalize_before else states)
        states = states + dropped(change, self.dropout, self.training)
        return states if self.normalize_before else norm(states)

    def forward(self, states: Tensor, packing: Packing) -> Tensor:
        states = self.residual(states, self.self_attn_layer_norm, lambda x: self.self_attn.within(x, packing, False))
        return self.residual(states, self.final_layer_norm, self.ffn)


class DecoderLayer(EncoderLayer):
    def __init__(self, shape: Shape, dropout: Dropout, languages: Sequence[str], width: int) -> None:
        super().__init__(shape, dropout)
        self.encoder_attn = Attention(shape, dropout.attention, cross=True)
        self.encoder_attn_layer_norm = nn.LayerNorm(shape.embed_dim)
        # The prefix keeps a label such as "to" from clashing with a method of Module.
        self.cll = nn.ModuleDict({f"to_{name}": LanguageLayer(shape, width, dropout.activation) for name in languages})

    def forward(  # type: ignore[override]
        self, states: Tensor, attend_self: Callable, attend_source: Callable, runs: LanguageRuns
    ) -> Tensor:
        """The attention blocks are passed in, since decoding step by step serves them from a cache."""
        states = self.residual(states, self.self_attn_layer_norm, attend_self)
        states = self.residual(states, self.encoder_attn_layer_norm, attend_source)
        return self.residual(states, self.final_layer_norm, lambda x: self.central_language_aware(x, runs))

    def central_language_aware(self, states: Tensor, runs: LanguageRuns) -> Tensor:
        """Equation 7: the shared FFN, and beside it the target language's own."""
        shared = self.ffn(states)
        if not any(f"to_{language}" in self.cll for language, _ in runs):
            return shared
        return shared + self.language_specific(states, runs).to(shared.dtype)

    def language_specific(self, states: Tensor, runs: LanguageRuns) -> Tensor:
        """Each token through its own language's layer, so absent ones get no gradient. The central one's is zero."""
        outputs = []
        for (language, _), part in zip(runs, states.split([count for _, count in runs]), strict=True):
            name = f"to_{language}"
            outputs.append(self.cll[name](part) if name in self.cll else torch.zeros_like(part))
        return outputs[0] if len(outputs) == 1 else torch.cat(outputs)
