"""Folding a language's own layers into the shared FFNs, which leaves a plain Transformer."""

import torch
import torch.nn.functional as F

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.nn.weights import Weights

from ..pretrained.checking import TOLERANCE
from ..pretrained.model import Model

_FFN_WEIGHTS = ("fc1.weight", "fc1.bias", "fc2.weight", "fc2.bias")


def fold(model: Model, language: str, same_width: bool) -> Weights:
    """FFN(x) + w * LSL(x) is one FFN with the hidden units of both, since they share an activation.

    With `same_width`, decoder layers that have no CLL get units that do nothing.
    """
    spec = model.spec
    spec.require_trained()
    if spec.variant:
        raise UserError(
            f"The model has the layers of the variant {spec.variant}, and an export would run the stock ones in "
            "their place. Translate with the model's own folder."
        )
    weights = {name: weight for name, weight in model.weights.items() if ".cll." not in name}
    language = spec.layout.label(language)
    if language not in spec.cll_languages:
        return weights
    for depth in range(spec.shape.decoder_layers):
        layer = f"decoder.layers.{depth}"
        ffn = {name: weights[f"{layer}.ffn.{name}"] for name in _FFN_WEIGHTS}
        if depth in spec.cll_layers:
            own = {name: model.weights[f"{layer}.cll.to_{language}.{name}"] for name in (*_FFN_WEIGHTS, "gate")}
            ffn = _side_by_side(ffn, own)
        elif same_width:
            ffn = _with_idle_units(ffn, spec.cll_dim)
        weights |= {f"{layer}.ffn.{name}": weight for name, weight in ffn.items()}
    return weights


def _side_by_side(shared: Weights, own: Weights) -> Weights:
    return {
        "fc1.weight": torch.cat([shared["fc1.weight"], own["fc1.weight"]]),
        "fc1.bias": torch.cat([shared["fc1.bias"], own["fc1.bias"]]),
        "fc2.weight": torch.cat([shared["fc2.weight"], own["gate"] * own["fc2.weight"]], dim=1),
        "fc2.bias": shared["fc2.bias"] + own["gate"] * own["fc2.bias"],
    }


def _with_idle_units(ffn: Weights, units: int) -> Weights:
    return {
        "fc1.weight": F.pad(ffn["fc1.weight"], (0, 0, 0, units)),
        "fc1.bias": F.pad(ffn["fc1.bias"], (0, units)),
        "fc2.weight": F.pad(ffn["fc2.weight"], (0, units)),
        "fc2.bias": ffn["fc2.bias"],
    }


def check_export(distance: float) -> None:
    """`distance` is that of the export's output from the model's, on a probe."""
    if not distance <= TOLERANCE:
        raise UserError(f"The export's output differs from the model's by {distance:.2g}, so it is not written.")
