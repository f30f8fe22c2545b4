"""How many pairs of each direction an epoch holds, and which. All follows from the seed and the epoch."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from ..core.directions import Direction
from ..core.sampling import evenly_spaced
from .pairs import Pairs


def direction_shares(
    sizes: Mapping[Direction, float], temperature: float, weights: Mapping[Direction, float]
) -> dict[Direction, float]:
    """Shares in proportion to size ** (1 / temperature) or, if there are any, to `weights` (default 1)."""
    if weights:
        unscaled = {direction: weights.get(direction, 1.0) for direction in sizes}
    else:
        largest = max(sizes.values())  # so that a low temperature does not overflow
        unscaled = {direction: (size / largest) ** (1 / temperature) for direction, size in sizes.items()}
    total = sum(unscaled.values())
    return {direction: value / total for direction, value in unscaled.items()}


def direction_sizes(parts: Sequence[Pairs]) -> Counter[Direction]:
    sizes: Counter[Direction] = Counter()
    for part in parts:
        sizes[part.direction] += len(part)
    return sizes


def weighted_sizes(parts: Sequence[Pairs]) -> dict[Direction, float]:
    sizes: dict[Direction, float] = defaultdict(float)
    for part in parts:
        sizes[part.direction] += part.weight * len(part)
    return dict(sizes)


def draw(parts: Sequence[Pairs], shares: Mapping[Direction, float], before: int, count: int, seed: int) -> list[Pairs]:
    """The next `count` pairs of an endless stream, after its first `before`."""
    sizes, drawn = weighted_sizes(parts), []
    for number, part in enumerate(parts):
        share = shares[part.direction] * part.weight * len(part) / sizes[part.direction]
        start, stop = round(before * share), round((before + count) * share)
        if start < stop:
            drawn.append(part.select(_shuffled_passes(len(part), start, stop, (seed, number))))
    return drawn


def _shuffled_passes(size: int, start: int, stop: int, seed: tuple[int, int]) -> np.ndarray:
    """A stretch of one permutation after another, in which no pair repeats before all were seen."""
    passes = range(start // size, (stop - 1) // size + 1)
    order = np.concatenate([np.random.default_rng([*seed, number]).permutation(size) for number in passes])
    return order[start % size :][: stop - start]


def even_sample(parts: Sequence[Pairs], most: int) -> list[Pairs]:
    """Up to `most` pairs of each direction, evenly spaced over all its parts."""
    chosen = {direction: evenly_spaced(size, most) for direction, size in direction_sizes(parts).items()}
    passed: Counter[Direction] = Counter()
    sample = []
    for part in parts:
        places = chosen[part.direction] - passed[part.direction]
        sample.append(part.select(places[(places >= 0) & (places < len(part))]))
        passed[part.direction] += len(part)
    return [part for part in sample if len(part)]
