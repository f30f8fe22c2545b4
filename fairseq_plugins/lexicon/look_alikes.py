"""Finding the words of a list that are spelt most like another."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Indel

similarity = Indel.normalized_similarity
_COMPARED, _FOUND, _LEAST = 24, 5, 0.6


def _letter_pairs(word: str) -> set[str]:
    padded = f"^{word}$"
    return {padded[start : start + 2] for start in range(len(word) + 1)}


class LookAlikes:
    """Only the words that share the most pairs of letters with it are compared in full."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words, self.lengths = words, np.array([len(word) for word in words], np.float32)
        holders = defaultdict(list)
        for number, word in enumerate(words):
            for pair in _letter_pairs(word):
                holders[pair].append(number)
        self.holders = {pair: np.array(numbers) for pair, numbers in holders.items()}

    def __call__(self, word: str) -> list[tuple[str, float]]:
        if not (holders := [self.holders[pair] for pair in _letter_pairs(word) if pair in self.holders]):
            return []
        shared = np.bincount(np.concatenate(holders), minlength=len(self.words)) / (self.lengths + len(word))
        least = np.partition(shared, -min(_COMPARED, len(shared)))[-min(_COMPARED, len(shared))]
        close = (self.words[number] for number in np.flatnonzero(shared >= max(least, 1e-6)).tolist())
        scored = [(other, score) for other in close if (score := similarity(word, other)) >= _LEAST]
        return sorted(scored, key=lambda found: -found[1])[:_FOUND]
