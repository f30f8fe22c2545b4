"""Grouping tokens into what is translated as one: subwords in a script without spaces, and a dictionary's phrases."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
import regex

from ..text.sentence import Sentence
from ..text.words import UNSPACED_LETTER
from .word_list import CAPITAL_CODES, EDGE, RESERVED, Text, WordList

LONGEST_PHRASE = 4  # words
LONGEST_SUBWORD = 8  # tokens, each of which is a letter with its marks
UNSPACED = regex.compile(f"[{UNSPACED_LETTER}]", regex.V1)
_UNKNOWN_COST = 15.0  # nats, more than the rarest subword costs


class Segmenter:
    """Finds the likeliest subwords. It has none for a language that is written with spaces."""

    def __init__(self, costs: dict[str, float] | None = None) -> None:
        self.costs = costs or {}  # in nats

    def bounds(self, tokens: Sequence[str], spaces: Sequence[str]) -> Sequence[int]:
        """Where each unit starts, and where the last one ends."""
        if not self.costs:
            return range(len(tokens) + 1)
        totals, starts = [0.0], [0]
        for end in range(1, len(tokens) + 1):
            text = tokens[end - 1]
            best = totals[-1] + self.costs.get(text, _UNKNOWN_COST), end - 1
            for start in range(end - 2, max(end - LONGEST_SUBWORD, 0) - 1, -1):
                if spaces[start + 1]:
                    break
                text = tokens[start] + text
                if text in self.costs:
                    best = min(best, (totals[start] + self.costs[text], start))
            totals.append(best[0])
            starts.append(best[1])
        bounds = [len(tokens)]
        while bounds[-1]:
            bounds.append(starts[bounds[-1]])
        return bounds[::-1]

    def split(self, tokens: Sequence[str], spaces: Sequence[str]) -> tuple[Sequence[str], Sequence[int]]:
        """The units, and their bounds."""
        bounds = self.bounds(tokens, spaces)
        return ["".join(tokens[start:end]) for start, end in pairwise(bounds)] if self.costs else tokens, bounds


class Phrases:
    def __init__(self, phrases: Iterable[str]) -> None:
        self._by_first_word: dict[str, set[str]] = defaultdict(set)
        for phrase in phrases:
            self._by_first_word[phrase.partition(" ")[0]].add(phrase)

    def join(self, units: Sequence[str], bounds: Sequence[int]) -> tuple[Sequence[str], Sequence[int]]:
        """From the left, the longest first."""
        if not self._by_first_word or self._by_first_word.keys().isdisjoint(units):
            return units, bounds
        joined, kept, start = [], [0], 0
        while start < len(units):
            known = self._by_first_word.get(units[start], ())
            ends = range(min(start + LONGEST_PHRASE, len(units)), start + 1, -1) if known else ()
            end = next((end for end in ends if " ".join(units[start:end]) in known), start + 1)
            joined.append(" ".join(units[start:end]))
            kept.append(bounds[end])
            start = end
        return joined, kept


class Units(NamedTuple):
    sentences: list[Sentence]
    text: Text
    bounds: list[Sequence[int]]  # of each sentence's units, in its tokens

    def spans(self) -> tuple[np.ndarray, np.ndarray]:
        """For each place of the text, the tokens of its sentence where it starts and ends."""
        ends = np.fromiter(chain(*self.bounds, [0]), np.int64, len(self.text.ids))
        return np.roll(ends, 1), ends


def read_units(sentences: Iterable[Sentence], words: WordList, segmenter: Segmenter, phrases: Phrases) -> Units:
    """A phrase has the capital of its first word."""
    texts, all_bounds, capitals = [RESERVED[EDGE]], [], {}
    sentences = list(sentences)
    for sentence in sentences:
        units, bounds = phrases.join(*segmenter.split(sentence.words, sentence.spaces))
        for token, capital in sentence.capitals.items():
            if bounds[unit := bisect_left(bounds, token)] == token:
                capitals[len(texts) + unit] = CAPITAL_CODES[capital]
        texts += units
        texts.append(RESERVED[EDGE])
        all_bounds.append(bounds)
    codes = np.zeros(len(texts), np.int8)
    codes[list(capitals)] = list(capitals.values())
    return Units(sentences, Text(words.ids(texts), codes), all_bounds)
