"""How many pairs of each direction an epoch holds, and which. All follows from the seed and the epoch."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from ..core.directions import Direction
from .pairs import Pairs


def direction_shares(
    sizes: Mapping[Direction, int], temperature: float, weights: Mapping[Direction, float]
) -> dict[Direction, float]:
    """Shares in proportion to size ** (1 / temperature) or, if there are any, to `weights` (default 1)."""
    largest = max(sizes.values())
    raw = {d: weights.get(d, 1.0) if weights else (size / largest) ** (1 / temperature) for d, size in sizes.items()}
    return {direction: value / sum(raw.values()) for direction, value in raw.items()}


def direction_sizes(parts: Sequence[Pairs]) -> Counter[Direction]:
    sizes: Counter[Direction] = Counter()
    for part in parts:
        sizes[part.direction] += len(part)
    return sizes


def draw(parts: Sequence[Pairs], shares: Mapping[Direction, float], before: int, count: int, seed: int) -> list[Pairs]:
    """The next `count` pairs of an endless stream, after its first `before`.

    Each part is read in one shuffled pass after another, so no pair repeats before all were seen.
    """
    sizes, drawn = direction_sizes(parts), []
    for number, part in enumerate(parts):
        share = shares[part.direction] * len(part) / sizes[part.direction]
        start, stop = round(before * share), round((before + count) * share)
        if start < stop:
            passes = range(start // len(part), (stop - 1) // len(part) + 1)
            order = np.concatenate([np.random.default_rng([seed, number, n]).permutation(len(part)) for n in passes])
            drawn.append(part.select(order[start % len(part) :][: stop - start]))
    return drawn
