"""The translation memory: a sentence that a person has translated comes out as they wrote it."""

from collections.abc import Sequence
from typing import NamedTuple

from fairseq_plugins.core.directions import Direction

from .given_text import PAIRED, Batch


class Remembered(NamedTuple):
    batch: int
    row: int  # with `batch`, this orders them from the oldest to the latest
    translation: str


class Memory:
    """Each direction is read when it is first asked for."""

    def __init__(self) -> None:
        self._batches: dict[int, Batch] = {}
        self._directions: dict[Direction, dict[str, Remembered]] = {}

    def add(self, batches: Sequence[Batch]) -> None:
        for batch in batches:
            if batch.kind in PAIRED:
                self._batches[batch.number] = Batch(batch.path, batch.number, batch.kind)
                for direction, known in self._directions.items():
                    known.update(_entries(batch, direction))

    def __getitem__(self, direction: Direction) -> dict[str, Remembered]:
        """By their normalised source."""
        if direction not in self._directions:
            known: dict[str, Remembered] = {}
            for batch in self._batches.values():
                known.update(_entries(batch, direction))
            self._directions[direction] = known
        return self._directions[direction]


def _entries(batch: Batch, direction: Direction) -> dict[str, Remembered]:
    return {source: Remembered(batch.number, row, target) for row, source, target in batch.pairs(direction)}
