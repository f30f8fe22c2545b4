"""Word alignment for related languages, which keep much the same order and many look-alike words."""

from collections.abc import Sequence

import numpy as np
from rapidfuzz import process

from fairseq_plugins.lexicon.look_alikes import similarity

Sentence = list[str]
Links = list[tuple[int, int, float]]  # source position, target position, confidence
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

    def similarity(self) -> np.ndarray:
        """How alike each distinct pair of words is spelt, from 0 to 1."""
        sources, targets = self.words_of_pair
        spelt = self.source_words.astype(object)[sources], self.target_words.astype(object)[targets]
        return process.cpdist(*spelt, scorer=similarity)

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


def align(pairs: Sequence[tuple[Sentence, Sentence]]) -> list[Links]:
    """One-to-one links for each pair."""
    cells = Cooccurrences(pairs)
    similar = cells.similarity()[cells.pair_of_cell] ** 3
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
