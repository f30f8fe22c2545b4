"""Weights for pairs of numbers, such as a word and its translation, in two sorted arrays.

SciPy's matrices do the same, but take as long to import as a model takes to load, and cannot grow.
"""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

COLUMN_BITS = 25  # room for 33 million words, which leaves 38 bits for a row
ROW_MASK = (1 << 63 - COLUMN_BITS) - 1


def pair_keys(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return rows.astype(np.int64, copy=False) << COLUMN_BITS | columns


def ranges(starts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All the numbers of several ranges, end to end, after the index of the range that each is from."""
    owners = np.arange(len(starts)).repeat(lengths)
    return owners, np.arange(len(owners)) + (starts + lengths - lengths.cumsum())[owners]


def run_starts(ordered: np.ndarray) -> np.ndarray:
    """Where each run of equal values starts."""
    is_start = np.ones(len(ordered), bool)
    is_start[1:] = ordered[1:] != ordered[:-1]
    return is_start.nonzero()[0]


def distinct(values: np.ndarray) -> np.ndarray:
    ordered = np.sort(values)
    return ordered[run_starts(ordered)]


def best_first(groups: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The order of the groups, and within each, of falling weights. No weight may be negative."""
    bits = weights.astype(np.float32, copy=False).view(np.int32)  # such floats sort as their bits do
    return ((groups.astype(np.int64, copy=False) << 31) - bits).argsort(kind="stable")


def is_among_best(groups: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Whether each weight is one of the `count` highest of its group. `groups` is sorted."""
    is_kept = np.ones(len(groups), bool)
    is_kept[best_first(groups, weights)[count:]] = groups[count:] != groups[:-count]
    return is_kept


class Sparse:
    """It is never changed, so an old one serves as a snapshot."""

    def __init__(self, keys: np.ndarray, values: np.ndarray) -> None:
        self.keys, self.values = keys, values.astype(np.float32, copy=False)

    @classmethod
    def of(cls, rows: np.ndarray, columns: np.ndarray, values: np.ndarray | None = None) -> "Sparse":
        """The values of a repeated pair add up. By default each is 1."""
        return cls._summed(pair_keys(rows, columns), np.ones(len(rows), np.float32) if values is None else values)

    @classmethod
    def ones(cls, keys: np.ndarray) -> "Sparse":
        return cls(keys, np.ones(len(keys), np.float32))

    @classmethod
    def sum(cls, parts: Iterable["Sparse"]) -> "Sparse":
        filled = [part for part in parts if len(part)]
        if len(filled) < 2:
            return filled[0] if filled else EMPTY
        keys = np.concatenate([part.keys for part in filled])
        return cls._summed(keys, np.concatenate([part.values for part in filled]))

    @classmethod
    def _summed(cls, keys: np.ndarray, values: np.ndarray) -> "Sparse":
        order = keys.argsort(kind="stable")
        keys = keys[order]
        starts = run_starts(keys)
        return cls(keys[starts], np.add.reduceat(values[order], starts))

    def __len__(self) -> int:
        return len(self.keys)

    def __add__(self, other: "Sparse") -> "Sparse":
        return Sparse.sum([self, other])

    @property
    def rows(self) -> np.ndarray:
        return self.keys >> COLUMN_BITS

    @property
    def columns(self) -> np.ndarray:
        return self.keys & (1 << COLUMN_BITS) - 1

    @cached_property
    def shares(self) -> "Sparse":
        """Each row adds up to 1."""
        rows = self.rows
        return Sparse(self.keys, self.values / np.bincount(rows, self.values)[rows])

    def get(self, keys: np.ndarray) -> np.ndarray:
        """0 for a pair that is missing."""
        if not len(self.keys):
            return np.zeros(len(keys), np.float32)
        places = self.keys.searchsorted(keys)
        return self.values.take(places, mode="clip") * (self.keys.take(places, mode="clip") == keys)

    def find(self, rows: np.ndarray) -> tuple[np.ndarray, "Sparse"]:
        """The entries of `rows`, in that order, after the index in `rows` that each is for."""
        first_keys = rows.astype(np.int64, copy=False) << COLUMN_BITS
        starts = self.keys.searchsorted(first_keys)
        ends = self.keys.searchsorted(first_keys | (1 << COLUMN_BITS) - 1)
        owners, places = ranges(starts, ends - starts)
        return owners, self.where(places)

    def take(self, rows: np.ndarray) -> "Sparse":
        """Those rows, numbered from 0."""
        if not len(self):
            return self
        owners, found = self.find(rows)
        return Sparse(pair_keys(owners, found.columns), found.values)

    def renumbered(self, rows: np.ndarray) -> "Sparse":
        """The reverse of `take`, for rising `rows`."""
        return Sparse(pair_keys(rows[self.rows], self.columns), self.values)

    def __matmul__(self, other: "Sparse") -> "Sparse":
        if not len(self):
            return self
        owners, found = other.find(self.columns)
        return Sparse.of(self.rows[owners], found.columns, self.values[owners] * found.values)

    def scaled(self, factors: np.ndarray | float) -> "Sparse":
        return Sparse(self.keys, self.values * factors)

    def where(self, selection: np.ndarray) -> "Sparse":
        return Sparse(self.keys[selection], self.values[selection])

    def above(self, least: float) -> "Sparse":
        return self.where(self.values > least)

    def best(self, count: int) -> "Sparse":
        """The highest of each row."""
        return self.where(is_among_best(self.rows, self.values, count)) if len(self) > count else self

    def totals(self, size: int) -> np.ndarray:
        return np.bincount(self.rows, self.values, size)

    def maxima(self, size: int) -> np.ndarray:
        highest = np.zeros(size, np.float32)
        np.maximum.at(highest, self.rows, self.values)
        return highest

    def likeliest(self, defaults: np.ndarray) -> np.ndarray:
        """The best column of each row, or its default if it is empty."""
        best, columns = self.best(1), defaults.copy()
        columns[best.rows] = best.columns
        return columns


EMPTY = Sparse(np.zeros(0, np.int64), np.zeros(0, np.float32))


class Tally:
    """A number for each word. It is 0 for the words that came later."""

    def __init__(self, ids: np.ndarray, weights: np.ndarray | None = None) -> None:
        self._counts = np.append(np.bincount(ids, weights), 0).astype(np.float32)
        self.total = float(self._counts.sum(dtype=float))

    def __getitem__(self, ids: np.ndarray) -> np.ndarray:
        return self._counts.take(ids, mode="clip")

    def has(self, word: int | None) -> bool:
        return word is not None and word < len(self._counts) and self._counts.item(word) > 0

    @cached_property
    def ids(self) -> np.ndarray:
        return self._counts.nonzero()[0]
