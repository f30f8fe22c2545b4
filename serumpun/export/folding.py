"""Folding a language's own layers into the shared FFNs, which leaves a plain mBART."""

import torch
import torch.nn.functional as F

from fairseq_plugins.nn.weights import Weights

from ..pretrained.model import Model


def fold(model: Model, language: str, same_width: bool) -> Weights:
    """FFN(x) + w * LSL(x) is one FFN with the hidden units of both, since they share an activation.

    With `same_width`, decoder layers that have no CLL get units that do nothing.
    """
    weights = {name: weight for name, weight in model.weights.items() if ".cll." not in name}
    language = model.spec.layout.label(language)
    for depth in range(model.spec.shape.decoder_layers) if language in model.spec.cll_languages else ():
        shared, own = f"decoder.layers.{depth}.ffn", f"decoder.layers.{depth}.cll.to_{language}"
        names = ("fc1.weight", "fc1.bias", "fc2.weight", "fc2.bias")
        first, first_bias, second, second_bias = (weights[f"{shared}.{name}"] for name in names)
        if depth in model.spec.cll_layers:
            extra, gate = [model.weights[f"{own}.{name}"] for name in names], model.weights[f"{own}.gate"]
            first, first_bias = torch.cat([first, extra[0]]), torch.cat([first_bias, extra[1]])
            second, second_bias = torch.cat([second, gate * extra[2]], dim=1), second_bias + gate * extra[3]
        elif same_width:
            units = (0, model.spec.cll_dim)
            first, first_bias, second = F.pad(first, (0, 0, *units)), F.pad(first_bias, units), F.pad(second, units)
        weights |= {f"{shared}.{n}": w for n, w in zip(names, (first, first_bias, second, second_bias), strict=True)}
    return weights
