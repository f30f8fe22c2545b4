"""Word alignment for related languages, which keep much the same order and many look-alike words."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

Sentence = list[str]
_GAP, _SWAP = -3.5, -1.0  # what an unlinked word and a swap add to a path's log score


class Cooccurrences:
    """Every (source word, target word) position of every sentence pair, as flat arrays."""

    def __init__(self, pairs: Sequence[tuple[Sentence, Sentence]]) -> None:
        self.shapes = [(len(source), len(target)) for source, target in pairs]
        sides = [np.unique([word for pair in pairs for word in pair[side]], return_inverse=True) for side in (0, 1)]
        (self.source_words, source_ids), (self.target_words, target_ids) = sides
        starts = np.cumsum([(0, 0), *self.shapes], axis=0)
        grids = [np.indices(shape).reshape(2, -1) for shape in self.shapes]
        # The running number of each cell's source token, and of its target token.
        self.tokens = np.concatenate([grid + start[:, None] for grid, start in zip(grids, starts, strict=False)], 1)
        relative = [(grid + 0.5) / np.array(shape)[:, None] for grid, shape in zip(grids, self.shapes, strict=True)]
        self.distance = np.concatenate([abs(row - column) for row, column in relative])
        keys = source_ids[self.tokens[0]] * len(self.target_words) + target_ids[self.tokens[1]]
        distinct, self.pair_of_cell = np.unique(keys, return_inverse=True)
        self.words_of_pair = np.divmod(distinct, len(self.target_words))

    @cached_property
    def similarity(self) -> np.ndarray:
        """Dice's coefficient over letters and letter pairs, for each distinct pair of words."""
        sets = [
            np.array([_letter_bits(word) for word in words], np.uint64)
            for words in (self.source_words, self.target_words)
        ]
        source, target = (bits[ids] for bits, ids in zip(sets, self.words_of_pair, strict=True))
        sizes = np.bitwise_count(source).sum(1) + np.bitwise_count(target).sum(1)
        return 2 * np.bitwise_count(source & target).sum(1) / sizes

    def model1(self, prior: np.ndarray, given: int, rounds: int = 6) -> tuple[np.ndarray, np.ndarray]:
        """IBM Model 1: p(other word | word of side `given`) per pair of words, and each cell's posterior."""
        owner, explained = self.words_of_pair[given], self.tokens[1 - given]
        probability = np.ones(len(owner))
        for _ in range(rounds):
            posterior = probability[self.pair_of_cell] * prior
            posterior /= np.bincount(explained, posterior)[explained]
            counts = np.bincount(self.pair_of_cell, posterior)
            probability = counts / np.bincount(owner, counts)[owner] + 1e-12
        return probability, posterior


def _letter_bits(word: str, slots: int = 256) -> list[int]:
    """The word's letters and letter pairs as a bit set, so that millions of pairs compare at once."""
    codes = [ord(letter) for letter in f"^{word}$"]
    bits = 0
    for first, second in zip(codes, codes[1:], strict=False):
        bits |= 1 << (32 + (first * 37 + second * 101 + first * second) % (slots - 32))
    for code in codes[1:-1]:
        bits |= 1 << code % 32
    return [(bits >> shift) & (2**64 - 1) for shift in range(0, slots, 64)]


def align(pairs: Sequence[tuple[Sentence, Sentence]]) -> list[list[tuple[int, int, float]]]:
    """One-to-one links (source position, target position, confidence) for each pair."""
    cells = Cooccurrences(pairs)
    similar = cells.similarity[cells.pair_of_cell] ** 2
    prior = np.exp(4 * similar - 6 * cells.distance)
    ends = np.cumsum([rows * columns for rows, columns in cells.shapes])[:-1]
    (_, forward), (_, backward) = (cells.model1(prior, given, rounds=3) for given in (0, 1))
    agreed = np.sqrt(forward * backward)
    score = np.log(agreed + 0.004) + similar
    return [
        [(i, j, float(confidence[i * shape[1] + j])) for i, j in _best_path(block.reshape(shape).tolist())]
        for block, confidence, shape in zip(np.split(score, ends), np.split(agreed, ends), cells.shapes, strict=True)
    ]


def _best_path(score: list[list[float]]) -> list[tuple[int, int]]:
    """The best links that keep the word order, apart from swapped neighbours."""
    rows, columns = len(score), len(score[0])
    total = [[_GAP * (i + j) for j in range(columns + 1)] for i in range(rows + 1)]
    moves = [[(0, 0)] * (columns + 1) for _ in range(rows + 1)]
    for i in range(1, rows + 1):
        for j in range(1, columns + 1):
            best, move = total[i - 1][j - 1] + score[i - 1][j - 1], (1, 1)
            if (value := total[i - 1][j] + _GAP) > best:
                best, move = value, (1, 0)
            if (value := total[i][j - 1] + _GAP) > best:
                best, move = value, (0, 1)
            if (
                i > 1
                and j > 1
                and (value := total[i - 2][j - 2] + score[i - 1][j - 2] + score[i - 2][j - 1] + _SWAP) > best
            ):
                best, move = value, (2, 2)
            total[i][j], moves[i][j] = best, move
    links, i, j = [], rows, columns
    while i and j:
        down, right = moves[i][j]
        if down == right:
            links += [(i - 1, j - 1)] if down == 1 else [(i - 1, j - 2), (i - 2, j - 1)]
        i, j = i - down, j - right
    return links[::-1]
