"""Cutting a stream of lines into batches to translate."""

import queue
import threading
from collections.abc import Iterable, Iterator

_SHORTEST_LINE = 100  # characters that any line counts for, since each takes some memory and time
_LINES_READ_AHEAD = 20_000


def windows(lines: Iterable[str], characters: int) -> Iterator[list[str]]:
    """Of a file, whose next line is always there."""
    window: list[str] = []
    size = 0
    for line in lines:
        window.append(line)
        size += max(len(line), _SHORTEST_LINE)
        if size >= characters:
            yield window
            window, size = [], 0
    if window:
        yield window


def windows_as_they_arrive(lines: Iterator[str], characters: int) -> Iterator[list[str]]:
    """Of a pipe: large ones while lines pour in, and an answer at once when they do not."""
    arrived: queue.Queue[str | Exception | None] = queue.Queue(_LINES_READ_AHEAD)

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
            if arrived.empty() or len(waiting) == _LINES_READ_AHEAD:
                yield from windows(waiting, characters)
                waiting = []
        yield from windows(waiting, characters)
        if item:
            raise item

    threading.Thread(target=read, daemon=True).start()
    return take()
