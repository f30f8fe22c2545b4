"""Cutting a stream of lines into batches to translate."""

import queue
import threading
from collections.abc import Iterable, Iterator

# How much is translated at once. Engines are quicker on more, and hold more in memory.
_WINDOW_LINES, _WINDOW_CHARACTERS = 5000, 600_000


def windows(lines: Iterable[str]) -> Iterator[list[str]]:
    """Of a file, whose next line is always there."""
    window: list[str] = []
    size = 0
    for line in lines:
        window.append(line)
        size += len(line)
        if len(window) == _WINDOW_LINES or size > _WINDOW_CHARACTERS:
            yield window
            window, size = [], 0
    if window:
        yield window


def windows_as_they_arrive(lines: Iterator[str]) -> Iterator[list[str]]:
    """Of a pipe: large ones while lines pour in, and an answer at once when they do not."""
    arrived: queue.Queue[str | Exception | None] = queue.Queue(_WINDOW_LINES)

    def read() -> None:
        try:
            for line in lines:
                arrived.put(line)
            arrived.put(None)
        except Exception as error:
            arrived.put(error)

    def take() -> Iterator[list[str]]:
        waiting: list[str] = []
        while isinstance(item := arrived.get(), str):
            waiting.append(item)
            if arrived.empty() or len(waiting) == _WINDOW_LINES:
                yield from windows(waiting)
                waiting = []
        yield from windows(waiting)
        if item:
            raise item

    threading.Thread(target=read, daemon=True).start()
    return take()
