"""Running a function over a stream on all cores, in order and in bounded memory."""

import multiprocessing
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from itertools import chain, islice
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")
_WORTH_A_POOL = 12  # items; fewer are done before the workers have started
_function: Any = None


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def ordered_map(function: Callable[[T], R], items: Iterable[T], workers: int) -> Iterator[R]:
    """Like map(). `function` is sent to each worker once, so it may carry large state."""
    items = iter(items)
    head = list(islice(items, _WORTH_A_POOL))
    if workers == 1 or len(head) < _WORTH_A_POOL:
        yield from map(function, chain(head, items))
        return
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _remember, (function,)) as pool:
        pending: deque[Future] = deque()
        for item in chain(head, items):
            pending.append(pool.submit(_call, item))
            if len(pending) > 3 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _remember(function: Callable) -> None:
    global _function
    _function = function


def _call(item: Any) -> Any:
    return _function(item)
