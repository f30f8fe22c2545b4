"""The lexicons' matrices are small. More threads gain nothing on them, and spin on cores that other processes need."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)  # finding the libraries takes longer than translating a sentence
_lock, _limit = threading.Lock(), ExitStack()
_callers = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so it is the last caller that gives the program its own back."""
    global _callers
    with _lock:
        if not _callers:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _callers += 1
    try:
        yield
    finally:
        with _lock:
            _callers -= 1
            if not _callers:
                _limit.close()
