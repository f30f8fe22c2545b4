"""Running a function over a stream on all cores, in order and in bounded memory."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from itertools import chain, islice
from typing import Any, TypeVar

from fairseq_plugins.core.errors import UserError

T = TypeVar("T")
R = TypeVar("R")
_WORTH_A_POOL = 12  # items; fewer are done before the workers have started
_MAX_WORKERS = 16  # each holds a copy of the function's state, and one process feeds them all
_function: Any = None


def ordered_map(function: Callable[[T], R], items: Iterable[T], workers: int) -> Iterator[R]:
    """Like map(). `function` is sent to each worker once, so it may carry large state."""
    items = iter(items)
    head = list(islice(items, _WORTH_A_POOL))
    if workers == 1 or len(head) < _WORTH_A_POOL:
        yield from map(function, chain(head, items))
        return
    workers = min(workers, _MAX_WORKERS)
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker, (function,)) as pool:
        pending: deque[Future] = deque()
        try:
            for item in chain(head, items):
                pending.append(pool.submit(_call, item))
                if len(pending) > 3 * workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        except BrokenExecutor:
            raise UserError("A worker was killed, most likely for lack of memory. Free some, and run again.") from None


def _start_worker(function: Callable) -> None:
    global _function
    _function = function
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it without a traceback
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    multiprocessing.parent_process().join()  # type: ignore[union-attr]
    os._exit(1)


def _call(item: Any) -> Any:
    return _function(item)
