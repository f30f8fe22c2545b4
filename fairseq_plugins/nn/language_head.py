"""Target language prediction: section 2.2 of Hudi et al. (2024)."""

from torch import Tensor, nn

from ..core.spec import Shape
from .dropout import Dropout
from .layers import EncoderLayer
from .packing import Packing


class LanguageHead(nn.Module):
    """Two encoder layers over the decoder's last states, a mean over the sentence, and a classifier."""

    def __init__(self, shape: Shape, dropout: Dropout, languages: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(EncoderLayer(shape, dropout) for _ in range(2))
        self.layer_norm = nn.LayerNorm(shape.embed_dim)
        self.classifier = nn.Linear(shape.embed_dim, languages)

    def forward(self, states: Tensor, packing: Packing) -> Tensor:
        """Packed states (tokens, dim) to logits (batch, languages)."""
        for layer in self.layers:
            states = layer(states, packing)
        return self.classifier(packing.means(self.layer_norm(states)))
