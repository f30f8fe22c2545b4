"""A small perceptron that corrects a prior, from features that it knows by name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..core.errors import UserError

Features = Mapping[str, np.ndarray]


class Layer(NamedTuple):
    weights: np.ndarray  # (inputs, outputs)
    bias: np.ndarray


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


def logit(probabilities: np.ndarray) -> np.ndarray:
    clipped = probabilities.clip(1e-3, 1 - 1e-3)
    return np.log(clipped / (1 - clipped))


def stack(features: Features, names: Sequence[str]) -> np.ndarray:
    """(row, feature)"""
    return np.array([features[name] for name in names], np.float32).T


@dataclass(frozen=True)
class Ranker:
    """With no layers it adds nothing, which is how lexicons work until there is enough to learn from."""

    features: Sequence[str] = ()
    outputs: Sequence[str] = ()
    layers: Sequence[Layer] = ()
    limits: np.ndarray | None = None  # (2, feature): the range that it was trained on, beyond which it is not trusted
    means: Mapping[str, float] = field(default_factory=dict)  # of the features that it was trained on

    def __call__(self, features: Features) -> dict[str, np.ndarray]:
        """What to add to the prior's logit, for each output."""
        if not self.layers:
            return {}
        if missing := [name for name in self.features if name not in features]:
            raise UserError(f"These lexicons need a later release, which knows of {missing[0]}. Upgrade serumpun.")
        states = stack(features, self.features)
        if self.limits is not None:
            states = np.minimum(np.maximum(states, self.limits[0]), self.limits[1])
        for layer in self.layers[:-1]:
            states = np.maximum(states @ layer.weights + layer.bias, 0)
        last = self.layers[-1]
        return dict(zip(self.outputs, (states @ last.weights + last.bias).T, strict=True))
