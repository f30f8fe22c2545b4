"""What one language's text says about its words: how common they are, how they look, and what follows what."""

import math
from collections import Counter
from collections.abc import Callable
from functools import cached_property, lru_cache

from ..text.words import is_word
from .counts import Counts, best
from .look_alikes import LookAlikes

EDGE = "</s>"
CACHED_WORDS = 50_000
_SEARCHED_WORDS = 20_000  # the commonest, which bounds the time that a search for look-alikes takes
_DISCOUNT, _LETTER_PRIOR = 0.9, 6


class Language:
    def __init__(self, bigrams: Counts) -> None:
        self.bigrams = bigrams
        self.counts = {word: sum(followers.values()) for word, followers in bigrams.items()}
        self.size = sum(self.counts.values())
        self.naturalness = lru_cache(CACHED_WORDS)(self._naturalness)
        self._letter = lru_cache(4 * CACHED_WORDS)(self._last_letter)

    def affinity(self, first: str, second: str) -> float:
        """log p(second | first) / p(second), with absolute discounting."""
        followers = self.bigrams.get(first)
        if not followers or second not in self.counts:
            return 0.0
        seen = max(followers.get(second, 0) - _DISCOUNT, 0) * self.size / self.counts[second]
        return math.log((seen + _DISCOUNT * len(followers)) / self.counts[first])

    @cached_property
    def common_words(self) -> list[str]:
        return [word for word, _ in best(self.counts, _SEARCHED_WORDS) if is_word(word)]

    @cached_property
    def look_alikes(self) -> Callable[[str], list[tuple[str, float]]]:
        return lru_cache(CACHED_WORDS)(LookAlikes(self.common_words))

    def _naturalness(self, word: str) -> float:
        """The log-probability of its spelling."""
        padded = f"^^^{word}$"
        return sum([self._letter(padded[start : start + 4]) for start in range(len(word) + 1)])

    @cached_property
    def _letter_runs(self) -> Counter[str]:
        text = "".join(f"^^^{word}$" for word in self.common_words)
        runs = Counter(text[start : start + length] for length in range(1, 5) for start in range(len(text)))
        return runs + Counter({"": len(text) + 1})

    def _last_letter(self, four: str) -> float:
        runs = self._letter_runs
        probability = (runs[four[-1]] + 0.5) / runs[""]
        for run in (four[2:], four[1:], four):
            probability = (runs[run] + _LETTER_PRIOR * probability) / (runs[run[:-1]] + _LETTER_PRIOR)
        return math.log(probability)
