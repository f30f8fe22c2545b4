"""Sentence pairs in several directions as one fairseq dataset, and their batches."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import NamedTuple

import numpy as np
import torch
from fairseq.data import FairseqDataset

from .. import compat
from ..core.binary import Sentences, StoredSentences
from ..core.directions import Direction
from ..core.layout import Frame
from ..core.manifest import Manifest
from ..nn.packing import padded

_TARGETS_IN_A_BATCH = 5  # each target has layers of its own to read and to update, so a batch takes only a few


class Origin(Enum):
    """Who made a pair, as the log says it."""

    PEOPLE = "real"
    LEXICONS = "synthetic"
    GIVEN = "tagged synthetic"  # to `prepare --synthetic`


@dataclass
class Pairs:
    """Chosen rows of two parallel columns."""

    direction: Direction
    sources: Sentences
    targets: Sentences
    rows: np.ndarray
    origin: Origin = Origin.PEOPLE
    weight: float = 1.0  # how often one of these is drawn, against a real pair of its direction
    tag: int | None = None  # a symbol before each source's text

    def __len__(self) -> int:
        return len(self.rows)

    def select(self, which: np.ndarray) -> "Pairs":
        return replace(self, rows=self.rows[which])

    def source(self, row: int) -> list[int]:
        return self.sources[row] if self.tag is None else [self.tag, *self.sources[row]]

    def widths(self, frame: Frame) -> np.ndarray:
        """The length of each pair's longer side, with its tags."""
        sources = self.sources.lengths(self.rows) + frame.around_source + (self.tag is not None)
        return np.maximum(sources, self.targets.lengths(self.rows) + len(frame.before_target))


def stored_pairs(manifest: Manifest, split: str, directions: Sequence[Direction]) -> list[Pairs]:
    """For each direction and each corpus, the rows that have both languages."""
    columns: dict[object, Sentences] = {}
    found = []
    for direction in directions:
        for corpus in manifest.holding(split, *direction):
            paths = [corpus.path(manifest.folder, language, "bin") for language in direction]
            columns |= {path: StoredSentences(path) for path in paths if path not in columns}
            sources, targets = (columns[path] for path in paths)
            rows = np.flatnonzero((sources.sizes > 1) & (targets.sizes > 1)).astype(np.uint32)
            if len(rows):
                found.append(Pairs(direction, sources, targets, rows))
    return found


class Example(NamedTuple):
    id: int
    direction: Direction
    source: list[int]
    target: list[int]


class PairDataset(FairseqDataset):
    """Ids count through `parts` in order, so they are unique across directions."""

    def __init__(self, parts: list[Pairs], frames: dict[Direction, Frame]) -> None:
        self.parts, self.frames = parts, frames
        self.starts = np.cumsum([0, *map(len, parts)])
        self.sizes = np.concatenate([part.widths(frames[part.direction]) for part in parts])

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, index: int) -> Example:
        number = int(self.starts.searchsorted(index, "right")) - 1
        part = self.parts[number]
        row = int(part.rows[index - self.starts[number]])
        return Example(int(index), part.direction, part.source(row), part.targets[row])

    def collater(self, samples: list[Example]) -> dict:
        if not samples:
            return {}
        # Rows of one language lie together, so that its layer runs once on a slice.
        samples = sorted(samples, key=lambda example: self.frames[example.direction].language)
        framed = [(self.frames[example.direction], example) for example in samples]
        sources = [frame.source(example.source) for frame, example in framed]
        return {
            "id": torch.tensor([example.id for example in samples]),
            "directions": [str(example.direction) for example in samples],
            "nsentences": len(samples),
            "ntokens": sum(len(example.target) + 1 for example in samples),
            "net_input": {
                "src_tokens": padded(sources),
                "src_lengths": torch.tensor([len(source) for source in sources]),
                "prev_output_tokens": padded([frame.before_target + example.target for frame, example in framed]),
                "languages": torch.tensor([frame.language for frame, _ in framed]),
            },
            "target": padded([frame.labels(example.target) for frame, example in framed]),
        }

    def batches(self, max_tokens: int | None, max_sentences: int | None, rng: np.random.Generator | None) -> list:
        """Batches of similar length that hold every pair once, shuffled if there is an `rng`."""
        order = rng.permutation(len(self)) if rng else np.arange(len(self))
        order = order[np.argsort(self.sizes[order], kind="stable")]
        if rng:
            order = self._grouped_by_target(order, rng)
        batches = compat.batch_by_size(order, self.sizes[order], max_tokens, max_sentences)
        return [batches[index] for index in rng.permutation(len(batches))] if rng else batches

    def _grouped_by_target(self, order: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Deal many targets into random groups, and put the pairs of each group together, still in `order`."""
        targets = sorted({part.direction.target for part in self.parts})
        if len(targets) <= _TARGETS_IN_A_BATCH:
            return order
        group_of_target = rng.permutation(len(targets)) % math.ceil(len(targets) / _TARGETS_IN_A_BATCH)
        group_of_part = group_of_target[[targets.index(part.direction.target) for part in self.parts]]
        group_of_pair = group_of_part.repeat(np.diff(self.starts))
        return order[np.argsort(group_of_pair[order], kind="stable")]


def share_batches(batches: list[np.ndarray], workers: int, update_freq: int) -> list[np.ndarray]:
    """Cut each batch into a part for every worker, so that any number of workers make the same updates."""
    shared = []
    for start in range(0, len(batches), update_freq):
        # A small batch leaves some workers a dummy. After a dummy, fairseq forgets the size of the real batches
        # that the worker has accumulated, so within an update the small batches go first.
        for batch in sorted(batches[start : start + update_freq], key=len):
            shared += [batch[worker::workers] for worker in range(workers)]
    return shared


def fill_last_round(batches: list[np.ndarray], workers: int) -> list[np.ndarray]:
    """Cut up the last batches until every worker has one, and none ends the update on a dummy."""
    if not (left_over := len(batches) % workers):
        return batches
    last = batches[-left_over:]
    while len(last) < workers and len(max(last, key=len)) > 1:
        last.sort(key=len)
        last += np.array_split(last.pop(), 2)
    return batches[:-left_over] + last
