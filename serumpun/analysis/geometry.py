"""Measures of how a model's states depend on the target language."""

from collections.abc import Sequence

import numpy as np
from sklearn.manifold import TSNE
from sklearn.metrics import silhouette_score

_VARIANCE_KEPT = 0.99
_SAMPLES_PER_COMPONENT = 10  # with fewer, CCA finds strong correlations in noise


def svcca(first: np.ndarray, second: np.ndarray) -> float:
    """The mean canonical correlation between the main directions of two (samples, dim) matrices."""
    bases = []
    for states in (first, second):
        left, singular, _ = np.linalg.svd(states - states.mean(0, dtype=np.float64), full_matrices=False)
        needed = np.searchsorted(np.cumsum(singular**2), _VARIANCE_KEPT * np.sum(singular**2)) + 1
        bases.append(left[:, : min(int(needed), max(len(states) // _SAMPLES_PER_COMPONENT, 1))])
    return float(np.linalg.svd(bases[0].T @ bases[1], compute_uv=False).mean())


def separation(groups: Sequence[np.ndarray]) -> float:
    """The silhouette of the states by target: near 0 if the targets overlap, 1 if each is a point of its own.

    It is taken before t-SNE, whose distances mean nothing across runs.
    """
    labels = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    return float(silhouette_score(np.concatenate(groups), labels))


def embed(groups: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Equally large groups of states, in two dimensions."""
    states = np.concatenate(groups)
    points = TSNE(perplexity=min(30, (len(states) - 1) / 3), random_state=0).fit_transform(states)
    return np.split(points.astype(float), len(groups))
