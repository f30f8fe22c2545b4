"""Normalising and filtering rows, with a count of every sentence that is left out and why."""

import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any

import numpy as np

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.text.words import normalise

from .readers.base import Source
from .shifts import WINDOW, misplaced_cells, shifted_cells

EMPTY, IN_EVALUATION = "empty", "in validation or test"
TOO_LONG, LENGTH_RATIO, OUT_OF_STEP = "too long", "length ratio", "out of step"
FLAWS = (TOO_LONG, LENGTH_RATIO, OUT_OF_STEP)  # the reasons that point to a fault in the corpus
Dropped = Counter[tuple[str, str]]  # by (language, reason)
_RATIO_SLACK = 10  # bytes added to both sides, so that "Ya." may translate "Of course it is."


@dataclass(frozen=True)
class Filters:
    max_length: int = 2000  # characters
    max_ratio: float = 3.0
    min_score: float | None = None


@dataclass
class Block:
    """Clean rows. `hashes` (rows, languages) identifies each cell's text, and is 0 for an empty one."""

    languages: list[str]
    cells: np.ndarray  # of str, (rows, languages)
    hashes: np.ndarray
    dropped: Dropped = field(default_factory=Counter)
    shift: str = ""  # where a column slipped, in words
    has_composed: bool = False  # whether references were written with their accents apart

    def rows(self, which: np.ndarray | slice) -> "Block":
        return Block(self.languages, self.cells[which], self.hashes[which])

    def joined(self, other: "Block") -> "Block":
        cells, hashes = np.concatenate([self.cells, other.cells]), np.concatenate([self.hashes, other.hashes])
        return Block(self.languages, cells, hashes)

    def count_dropped(self, which: np.ndarray, reason: str) -> None:
        for language, count in zip(self.languages, which.sum(0).tolist(), strict=True):
            if count:
                self.dropped[language, reason] += count

    def drop_cells(self, which: np.ndarray, reason: str) -> None:
        if which.any():
            which = which & (self.hashes != 0)
            self.count_dropped(which, reason)
            self.cells[which], self.hashes[which] = "", 0

    def drop_rows(self, which: np.ndarray, reason: str) -> None:
        if which.any():
            self.drop_cells(which[:, None], reason)
            self.cells, self.hashes = self.cells[~which], self.hashes[~which]

    def drop_unpaired(self) -> None:
        self.drop_rows((self.hashes != 0).sum(1) < min(2, len(self.languages)), "no translation")

    def row_keys(self) -> np.ndarray:
        return self.hashes.sum(1)

    def pair_keys(self) -> np.ndarray:
        """(pairs of languages, rows). Monolingual text is identified by its sentence alone."""
        if len(self.languages) == 1:
            return self.hashes.T
        first, second = (self.hashes.T[side] for side in np.triu_indices(len(self.languages), 1))
        return np.where((first != 0) & (second != 0), first + second, 0)

    def language_pairs(self) -> list[tuple[str, str]]:
        """The ordered pairs of languages that share a row."""
        present = self.hashes != 0
        return [(self.languages[a], self.languages[b]) for a, b in np.argwhere(present.T @ present).tolist()]


class Cleaner:
    """Turns raw rows into a Block. Without `filters` they are references, dropped only if they have no pair."""

    def __init__(self, source: Source, filters: Filters | None) -> None:
        self.name, self.languages, self.scored, self.filters = source.name, source.languages, source.scored, filters

    def __call__(self, rows: list[tuple[str, ...]]) -> Block:
        columns = list(zip(*rows, strict=True))
        written = columns[: len(self.languages)]
        texts = [_normalised(column) for column in written]
        lengths = _table([list(map(len, column)) for column in texts], int)
        block = self._block(texts, written, is_empty=lengths == 0)
        self._drop_slips(block, lengths)
        if self.filters:
            if self.scored and self.filters.min_score is not None:
                block.drop_cells(self._scores(columns[-1])[:, None] < self.filters.min_score, "low score")
            block.drop_cells(lengths > self.filters.max_length, TOO_LONG)
            # Bytes, since a Japanese character says as much as about three Latin letters.
            sizes = _table([list(map(len, map(str.encode, column))) for column in texts], int) + _RATIO_SLACK
            block.drop_cells(_ratios(sizes, block.hashes != 0) > self.filters.max_ratio, LENGTH_RATIO)
        block.drop_unpaired()
        return block

    def _block(self, texts: list[list[str]], written: Sequence[Sequence[str]], is_empty: np.ndarray) -> Block:
        hashes = _table([_hashes(column, name) for column, name in zip(texts, self.languages, strict=True)], "<u8")
        has_composed = False
        if not self.filters:
            texts = [[normalise(cell, for_scoring=True) for cell in column] for column in written]
            has_composed = not all(unicodedata.is_normalized("NFC", cell) for column in written for cell in column)
        block = Block(self.languages, _table(texts, object), hashes, has_composed=has_composed)
        block.cells[is_empty], block.hashes[is_empty] = "", 0
        block.count_dropped(is_empty, EMPTY)
        return block

    def _drop_slips(self, block: Block, lengths: np.ndarray) -> None:
        """References are never dropped. A long slip in them is refused, and a short one is pointed out."""
        long_slip = shifted_cells(lengths)
        shifted = (long_slip | misplaced_cells(block.cells)) & (lengths > 0)
        if not shifted.any():
            return
        column = np.argwhere(shifted)[0, 1]
        # A long slip's first window may start before the slip does.
        example = block.cells[shifted[:, column], column][: WINDOW // 2 if long_slip.any() else 1][-1]
        block.shift = (
            f"{self.name}: {self.languages[column]} is out of step with its translations at {example[:60]!r}. "
            "Look just above it for a cell or a line that was added or deleted."
        )
        if self.filters:
            block.drop_cells(shifted, OUT_OF_STEP)
        elif long_slip.any():
            raise UserError(block.shift)

    def _scores(self, column: tuple[str, ...]) -> np.ndarray:
        try:
            return np.array(column, dtype=float)
        except ValueError as error:
            raise UserError(f"The scores of {self.name} must be one number a line ({error}).") from None


def describe_drops(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {reason}" for reason, count in counts.items())


def _table(columns: Sequence[Any], kind: Any) -> np.ndarray:
    return np.array(columns, kind).T


def _normalised(cells: Sequence[str]) -> list[str]:
    """Most cells need only their ends trimmed, which is quicker to see than to normalise them."""
    return [
        text if text.isprintable() and "  " not in text and unicodedata.is_normalized("NFC", text) else normalise(text)
        for text in map(str.strip, cells)
    ]


def _hashes(texts: list[str], language: str) -> np.ndarray:
    """Of each text in lower case. They choose the rows to hold out, so they must never change."""
    start = blake2b(f"{language} ".encode(), digest_size=8)
    digests = []
    for text in texts:
        state = start.copy()  # quicker than making one
        state.update(text.lower().encode())
        digests.append(state.digest())
    return np.frombuffer(b"".join(digests), "<u8")


def _ratios(sizes: np.ndarray, present: np.ndarray) -> np.ndarray:
    """How far each cell's length is from the closest other in its row, as a factor; 1 if it is alone."""
    closest = np.full(sizes.shape, np.inf)
    for column in range(sizes.shape[1]):
        ratio = np.maximum(sizes / sizes[:, [column]], sizes[:, [column]] / sizes)
        ratio[~present[:, column]], ratio[:, column] = np.inf, np.inf
        closest = np.minimum(closest, ratio)
    return np.where(np.isinf(closest), 1, closest)


class KeySet:
    """A set of 64-bit keys in 8 bytes each: a few sorted runs, merged as they grow."""

    def __init__(self) -> None:
        self.runs: list[np.ndarray] = []

    def holds(self, keys: np.ndarray) -> np.ndarray:
        found = np.zeros(keys.shape, bool)
        for run in self.runs:
            found |= run[run.searchsorted(keys).clip(max=len(run) - 1)] == keys
        return found

    def add(self, keys: np.ndarray) -> np.ndarray:
        """Add `keys`, and return which of them had been seen before."""
        distinct, first = np.unique(keys, return_index=True)
        new = ~self.holds(distinct)
        run = distinct[new]
        while self.runs and len(self.runs[-1]) <= 2 * len(run):
            run = np.concatenate([self.runs.pop(), run])
            run.sort(kind="stable")
        if len(run):
            self.runs.append(run)
        seen = np.ones(len(keys), bool)
        seen[first[new]] = False
        return seen
