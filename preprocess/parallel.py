"""Running a function over a stream on all cores, in order and in bounded memory."""

import gc
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import AbstractContextManager
from itertools import chain, islice
from typing import Any, Generic, TypeVar

from fairseq_plugins.core.errors import UserError

T = TypeVar("T")
R = TypeVar("R")
_WORTH_A_POOL = 12  # items; fewer are done before the workers have started
_MAX_WORKERS = 15  # each holds a copy of the function's state, and one process feeds them all
_QUEUED = 2  # items for each helper, so that it has the next one at hand
_AHEAD = 4  # times as many may be waiting for their turn to be given back
_function: Any = None


def ordered_map(function: Callable[[T], R], items: Iterable[T], workers: int) -> Iterator[R]:
    """Like map(). This process is one of the `workers`."""
    items = iter(items)
    head = list(islice(items, _WORTH_A_POOL))
    if workers == 1 or len(head) < _WORTH_A_POOL:
        yield from map(function, chain(head, items))
        return
    with Helpers(function, workers - 1) as helpers:
        yield from helpers.map(chain(head, items), workers - 1)


class Helpers(AbstractContextManager, Generic[T, R]):
    """Other processes, which start as they are needed. `function` is sent to each once, so it may carry large state."""

    def __init__(self, function: Callable[[T], R], most: int) -> None:
        self._function = function
        context, state = multiprocessing.get_context("spawn"), (function, gc.get_threshold())
        self._pool = ProcessPoolExecutor(min(most, _MAX_WORKERS), context, _start_worker, state)

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def map(self, items: Iterable[T], helpers: int) -> Iterator[R]:
        """While that many are busy, or are still starting, this process takes the next item itself."""
        most_queued = _QUEUED * min(helpers, _MAX_WORKERS)
        pending: deque[Future[R]] = deque()
        try:
            for item in items:
                has_room = sum(not future.done() for future in pending) < most_queued
                pending.append(self._pool.submit(_call, item) if has_room else self._done_here(item))
                while pending and (pending[0].done() or len(pending) > _AHEAD * most_queued):
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        except BrokenExecutor:
            raise UserError("A worker was killed, most likely for lack of memory. Free some, and run again.") from None

    def _done_here(self, item: T) -> Future[R]:
        """An error too waits for its turn, so that it is the first item's whichever process met it."""
        future: Future[R] = Future()
        try:
            future.set_result(self._function(item))
        except Exception as error:
            future.set_exception(error)
        return future


def _start_worker(function: Callable, gc_threshold: tuple[int, ...]) -> None:
    global _function
    _function = function
    gc.set_threshold(*gc_threshold)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it without a traceback
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    multiprocessing.parent_process().join()  # type: ignore[union-attr]
    os._exit(1)


def _call(item: Any) -> Any:
    return _function(item)
