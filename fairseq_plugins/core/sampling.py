import numpy as np


def evenly_spaced(total: int, most: int) -> np.ndarray:
    """Up to `most` of the numbers below `total`. A corpus is often in order of topic, so its start is no sample."""
    count = min(total, most)
    return np.arange(count) * total // max(count, 1)
