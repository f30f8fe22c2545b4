from collections.abc import Sequence
from typing import TypeVar

import numpy as np

T = TypeVar("T")


def evenly_spaced(total: int, most: int) -> np.ndarray:
    """Up to `most` of the numbers below `total`. A corpus is often in order of topic, so its start is no sample."""
    count = min(total, most)
    return np.arange(count) * total // max(count, 1)


def evenly(items: Sequence[T], most: int) -> list[T]:
    return [items[place] for place in evenly_spaced(len(items), most).tolist()]
