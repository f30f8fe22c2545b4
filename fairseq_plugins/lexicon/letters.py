"""The letters of many words as one array, and the character language model."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Indel

from .sparse import ranges

REACH = 3  # how far one can look from a word without seeing its neighbour
START, END = "\x02", "\x03"
_GAP = "\0" * REACH
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio, which spreads hashes evenly
_LETTER_PRIOR = 6  # how many letters' worth of trust a shorter context gets
_SLOTS_PER_LETTER, _MOST_BITS = 8, 22  # of a hash table, in which few n-grams should collide


def similarities(first: Sequence[str], second: Sequence[str]) -> np.ndarray:
    """For each pair, the share of their letters that they have in common, in order."""
    return process.cpdist(first, second, scorer=Indel.normalized_similarity, dtype=np.float32)


def mix(hashes: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return (hashes + codes) * _MIXER


class Letters:
    """Each word stands between START and END, with a gap on both sides."""

    def __init__(self, words: Sequence[str]) -> None:
        self.text = f"{_GAP}{START}{f'{END}{_GAP}{START}'.join(words)}{END}{_GAP}"
        self.codes = np.frombuffer(self.text.encode("utf-32-le", "surrogatepass"), np.uint32).astype(np.uint64)
        self.lengths = np.fromiter(map(len, words), np.int64, len(words)) + 2
        self.ends = (self.lengths + REACH).cumsum()
        self.starts = self.ends - self.lengths

    def places(self) -> tuple[np.ndarray, np.ndarray]:
        """Of each letter, START and END, after the number of its word."""
        return ranges(self.starts, self.lengths)

    @cached_property
    def ngrams(self) -> np.ndarray:
        """(order, place): the hash of the one to four letters that end at each place."""
        hashes = np.zeros((REACH + 1, len(self.codes)), np.uint64)
        hashes[0] = self.codes * _MIXER
        for order in range(1, len(hashes)):
            hashes[order, 1:] = mix(hashes[order - 1, :-1] ^ hashes[order - 1, :-1] >> np.uint64(29), self.codes[1:])
        return hashes


class CharacterModel:
    """How likely a spelling is, by the 4-grams of a language's distinct words."""

    def __init__(self, words: Sequence[str]) -> None:
        letters = Letters(words)
        bits = min((_SLOTS_PER_LETTER * len(letters.codes)).bit_length(), _MOST_BITS)
        self._shift = np.uint64(64 - bits)
        self._counts = np.bincount(self._slots(letters).ravel(), minlength=1 << bits).astype(np.float32)
        self._size = len(letters.codes)

    def _slots(self, letters: Letters) -> np.ndarray:
        slots = (letters.ngrams >> self._shift).view(np.int64)
        return slots ^ np.arange(len(slots))[:, None]  # a gap hashes to 0 in every order

    def log_probabilities(self, letters: Letters) -> np.ndarray:
        counts = self._counts.take(self._slots(letters))
        probability = (counts[0, 1:] + 0.5) / self._size
        for order in range(1, len(counts)):
            history = counts[order - 1, :-1]
            seen = np.minimum(counts[order, 1:], history)  # it could be more only by a collision
            probability = (seen + _LETTER_PRIOR * probability) / (history + _LETTER_PRIOR)
        bounds = np.stack([letters.starts, letters.ends - 1], axis=1).ravel()
        return np.add.reduceat(np.log(probability), bounds)[::2]
