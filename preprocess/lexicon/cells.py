"""Every pair of a source token and a target token of the same row: what an aligner weighs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fairseq_plugins.lexicon.sparse import ranges
from fairseq_plugins.lexicon.word_list import Text

LONGEST = 200  # tokens. A longer pair is cut into equal parts, so that the work stays linear
_CELLS_PER_BATCH = 60_000


class Batch(NamedTuple):
    """Rows of like lengths, padded."""

    sources: np.ndarray  # (word, pair): places in the text. Padding has 0, which is an EDGE's
    targets: np.ndarray
    is_cell: np.ndarray  # (source word, pair, target word)
    cells: slice

    def grid(self, values: np.ndarray) -> np.ndarray:
        """From a value for each of all cells. Padding gets 0."""
        grid = np.zeros(self.is_cell.shape, np.float32)
        grid[self.is_cell] = values[self.cells]
        return grid


class Cells:
    def __init__(self, source: Text, target: Text) -> None:
        self._texts = source, target
        self.batches: list[Batch] = []
        all_sources, all_targets, size = [], [], 0
        for sources, targets in _batches(source, target):
            is_cell = (sources > 0)[:, :, None] & (targets > 0).T
            all_sources.append(np.broadcast_to(sources[:, :, None], is_cell.shape)[is_cell])
            all_targets.append(np.broadcast_to(targets.T, is_cell.shape)[is_cell])
            self.batches.append(Batch(sources, targets, is_cell, slice(size, size + len(all_sources[-1]))))
            size += len(all_sources[-1])
        self.sources, self.targets = np.concatenate(all_sources), np.concatenate(all_targets)  # each cell's places

    def distances(self) -> np.ndarray:
        """Of each cell from its row's diagonal, from 0 to 1."""
        source, target = map(_relative_places, self._texts)
        return abs(source[self.sources] - target[self.targets])


def _relative_places(text: Text) -> np.ndarray:
    sentences = text.sentence_numbers[:-1]
    return ((np.arange(len(sentences)) - text.edges[sentences] - 0.5) / text.lengths[sentences]).astype(np.float32)


def _batches(source: Text, target: Text) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    parts = (np.maximum(source.lengths, target.lengths) + LONGEST - 1) // LONGEST
    rows, part = ranges(np.zeros_like(parts), parts)
    spans = [
        [text.edges[rows] + 1 + text.lengths[rows] * cut // parts[rows] for cut in (part, part + 1)]
        for text in (source, target)
    ]
    sizes = np.maximum(*(ends - starts for starts, ends in spans))
    order = sizes.argsort(kind="stable")
    for batch in in_groups(order, sizes[order] ** 2, _CELLS_PER_BATCH):
        sources, targets = (_padded(starts[batch], ends[batch]) for starts, ends in spans)
        yield sources, targets


def _padded(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    places = starts + np.arange(max((ends - starts).max(), 1))[:, None]
    return np.where(places < ends, places, 0).astype(np.int32)


def in_groups(items: np.ndarray, sizes: np.ndarray, limit: int) -> list[np.ndarray]:
    """Runs of items whose sizes add up to about `limit`."""
    return np.split(items, np.diff(sizes.cumsum() // limit).nonzero()[0] + 1)
