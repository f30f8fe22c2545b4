"""Sharing a batch between a CPU's cores. Small operations spread badly, so each core takes sentences of its own."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import TypeVar

import numpy as np
import torch

Result = TypeVar("Result")
MOST_LANES = 4  # more would wait for the interpreter's lock
_LEAST_SENTENCES = 24  # in a lane
_COST_EXPONENT = 1.2  # a sentence's cost grows a little faster than its length


def in_lanes(work: Callable[[Sequence[int]], list[Result]], sizes: list[int], device: torch.device) -> list[Result]:
    """A result for each sentence, from `work`, which is given the rows of one lane in their order."""
    threads = torch.get_num_threads()
    count = min(threads, MOST_LANES, len(sizes) // _LEAST_SENTENCES)
    if count < 2 or device.type != "cpu":
        return work(range(len(sizes)))
    lanes = _equal_shares(sizes, count)
    try:
        with ThreadPoolExecutor(count, initializer=_use_threads, initargs=(threads // count,)) as pool:
            by_row = dict(zip(chain(*lanes), chain(*pool.map(work, lanes)), strict=True))
    finally:
        torch.set_num_threads(threads)
    return [by_row[row] for row in range(len(sizes))]


def _equal_shares(sizes: list[int], count: int) -> list[list[int]]:
    """Rows of similar length, which cost each lane about the same."""
    order = np.argsort(sizes, kind="stable")
    cost = np.cumsum(np.take(sizes, order) ** _COST_EXPONENT)
    cuts = cost.searchsorted(cost[-1] * np.arange(1, count) / count)
    return [sorted(rows.tolist()) for rows in np.split(order, cuts) if len(rows)]


def _use_threads(count: int) -> None:
    torch.get_num_threads()  # a thread's first call takes over the global setting, so it must come before ours
    torch.set_num_threads(count)
