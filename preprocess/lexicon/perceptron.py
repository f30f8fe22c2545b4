"""Fitting a ranker, by Adam on the cross-entropy."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fairseq_plugins.lexicon.ranker import Layer, Ranker, sigmoid

_BATCH = 512
_PEAK_RATE, _WARM_UP = 0.01, 0.2  # the share of the steps in which the rate rises. Then it falls to 0
_MOMENTUM, _SQUARE_MOMENTUM = 0.9, 0.99
_WEIGHT_DECAY = 0.05
_LEAST_SPREAD = 0.05  # so that a feature that hardly varies is not blown up


class Examples(NamedTuple):
    features: np.ndarray  # (row, feature)
    priors: np.ndarray  # (row, output): logits, to which the ranker's are added
    targets: np.ndarray  # (row, output): from 0 to 1
    weights: np.ndarray  # (row,)

    @classmethod
    def joined(cls, parts: list["Examples"]) -> "Examples":
        return cls(*(np.ascontiguousarray(np.concatenate(column), np.float32) for column in zip(*parts, strict=True)))


def fit(examples: Examples, features: list[str], outputs: list[str], widths: tuple[int, ...], epochs: int) -> Ranker:
    rng = np.random.default_rng(0)
    mean, spread = examples.features.mean(0), examples.features.std(0) + _LEAST_SPREAD
    scaled = examples._replace(
        features=(examples.features - mean) / spread, weights=examples.weights / examples.weights.mean()
    )
    sizes = [len(features), *widths, len(outputs)]
    parameters, layers = _flat_layers(sizes)
    for layer in layers[:-1]:  # the last starts at 0, so that the ranker starts as the prior
        layer.weights[:] = rng.uniform(-1, 1, layer.weights.shape) / len(layer.weights) ** 0.5
    gradient, gradients = _flat_layers(sizes)
    average, square = np.zeros_like(parameters), np.zeros_like(parameters)
    parts = len(scaled.features) // _BATCH + 1
    batches = [batch for _ in range(epochs) for batch in np.array_split(rng.permutation(len(scaled.features)), parts)]
    for step, batch in enumerate(batches, 1):
        _backpropagate(layers, Examples(*(column.take(batch, axis=0) for column in scaled)), gradients)
        average += (1 - _MOMENTUM) * (gradient - average)
        square += (1 - _SQUARE_MOMENTUM) * (gradient * gradient - square)
        done = step / (len(batches) + 1)
        rate = _PEAK_RATE * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
        unbiased = (1 - _SQUARE_MOMENTUM**step) ** 0.5 / (1 - _MOMENTUM**step)
        parameters -= rate * (unbiased * average / (np.sqrt(square) + 1e-8) + _WEIGHT_DECAY * parameters)
    parameters[abs(parameters) < 1e-10] = 0  # subnormal numbers are slow
    first = layers[0]
    layers[0] = Layer(first.weights / spread[:, None], first.bias - (mean / spread) @ first.weights)
    limits = np.stack([examples.features.min(0), examples.features.max(0)])
    return Ranker(features, outputs, layers, limits, dict(zip(features, mean.tolist(), strict=True)))


def _flat_layers(sizes: list[int]) -> tuple[np.ndarray, list[Layer]]:
    """Layers that are views of one array, which Adam updates at once."""
    flat = np.zeros(sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes)), np.float32)
    layers, start = [], 0
    for inputs, outputs in pairwise(sizes):
        block = flat[start : (start := start + (inputs + 1) * outputs)].reshape(inputs + 1, outputs)
        layers.append(Layer(block[:-1], block[-1]))
    return flat, layers


def _backpropagate(layers: list[Layer], batch: Examples, gradients: list[Layer]) -> None:
    states = [batch.features]
    for layer in layers[:-1]:
        states.append(np.maximum(states[-1] @ layer.weights + layer.bias, 0))
    logits = batch.priors + states[-1] @ layers[-1].weights + layers[-1].bias
    errors = (sigmoid(logits) - batch.targets) * (batch.weights / _BATCH)[:, None]
    ones = np.ones(len(errors), np.float32)
    for depth in reversed(range(len(layers))):
        np.matmul(states[depth].T, errors, out=gradients[depth].weights)
        np.matmul(ones, errors, out=gradients[depth].bias)
        if depth:
            errors = (errors @ layers[depth].weights.T) * (states[depth] > 0)
