"""Translating a sentence word by word."""

import math
from functools import lru_cache, partial
from itertools import pairwise
from typing import NamedTuple

from ..core.directions import Direction
from ..engine import Word
from ..text.names import Capital
from ..text.sentence import Sentence
from ..text.words import is_word
from .candidates import Candidates, Layers, log_chances
from .counts import Weights, best
from .family import Family
from .language import CACHED_WORDS, EDGE

# Tuned on NusaX's training and validation sets.
_FLUENCY_WEIGHT, _LEAST_SHARE, _LEAST_MOVE = 0.3, 0.15, 0.05
_LONGEST_WORD, LONGEST_PHRASE = 40, 4
_ORDINARY_WORD = 5  # from this count on, a capital does not make a word a name


class Choice(NamedTuple):
    word: Word
    behind: dict[str, float]  # each of its alternatives, with how many nats it is behind in this sentence


class Search:
    def __init__(self, family: Family, direction: Direction, ranker: Layers) -> None:
        self.candidates, self.ranker = Candidates(family, direction), ranker
        self.source, self.target = self.candidates.source, self.candidates.target
        self.phrases = {text: family.counts(direction, text) for text in family.words(direction) if " " in text}
        self.options = lru_cache(CACHED_WORDS)(self._options)
        self.move = lru_cache(CACHED_WORDS)(partial(family.move, direction))

    def _options(self, word: str) -> Weights:
        """The translations that could win, with their log-probabilities."""
        if counts := self.phrases.get(word):
            return {
                translation: math.log(count / (sum(counts.values()) + 0.5)) for translation, count in counts.items()
            }
        if not is_word(word) or len(word) > _LONGEST_WORD:
            return {word: 0.0}
        candidates, evidence = self.candidates(word)
        scores = dict(zip(candidates, log_chances(evidence, self.ranker).tolist(), strict=True))
        # In loose translations, "nothing" is often the commonest of many outcomes. Losing a word takes a majority.
        ranked = best({choice: score for choice, score in scores.items() if choice or score > math.log(0.5)}, 5)
        return {choice: score for choice, score in ranked if score > ranked[0][1] + math.log(_LEAST_SHARE)}

    def __call__(self, sentence: Sentence) -> list[Choice]:
        spans = self._spans(sentence)
        words = [" ".join(sentence.words[start:end]) for start, end in spans]
        options = [
            {word: 0.0} if self._is_name(sentence, start) else self.options(word)
            for word, (start, _) in zip(words, spans, strict=True)
        ]
        translations = self._most_fluent(options)
        padded = [EDGE, *translations, EDGE]
        choices = []
        for place, text in enumerate(translations):
            behind = self._behind(options[place], *padded[place : place + 3])
            choices.append(Choice(Word(text, *spans[place], math.exp(options[place][text]), list(behind)), behind))
        for place in self._swaps(words, translations):
            choices[place], choices[place + 1] = choices[place + 1], choices[place]
        return choices

    def _is_name(self, sentence: Sentence, place: int) -> bool:
        capital = sentence.capitals.get(place)
        is_rare = self.source.counts.get(sentence.words[place], 0) < _ORDINARY_WORD
        return capital is Capital.NAME or (capital is Capital.PERHAPS_NAME and is_rare)

    def _behind(self, options: Weights, before: str, chosen: str, after: str) -> dict[str, float]:
        if len(options) == 1:
            return {}
        scores = {c: weight + _FLUENCY_WEIGHT * self._fluency(before, c, after) for c, weight in options.items()}
        return {other: max(scores[chosen] - score, 0) for other, score in best(scores, 5) if other != chosen}

    def _spans(self, sentence: Sentence) -> list[tuple[int, int]]:
        spans, start = [], 0
        while start < len(sentence):
            ahead = sentence.words[start : start + LONGEST_PHRASE]
            length = next((n for n in range(len(ahead), 1, -1) if " ".join(ahead[:n]) in self.phrases), 1)
            spans.append((start, start + length))
            start += length
        return spans

    def _most_fluent(self, choices: list[Weights]) -> list[str]:
        # Viterbi search. A path is (score, (earlier choices, last choice)), keyed by its last word.
        paths: dict[str, tuple[float, tuple]] = {EDGE: (0.0, ())}
        for options in choices:
            extended: dict[str, tuple[float, tuple]] = {}
            certain = len(options) == len(paths) == 1
            for choice, weight in options.items():
                for last, (score, chosen) in paths.items():
                    if choice and not certain:
                        score += _FLUENCY_WEIGHT * self.target.affinity(last, choice.partition(" ")[0])
                    key = choice.rpartition(" ")[2] or last
                    if key not in extended or score + weight > extended[key][0]:
                        extended[key] = (score + weight, (chosen, choice))
            paths = extended
        _, chosen = max(paths.values(), key=lambda path: path[0])
        backwards = []
        while chosen:
            chosen, choice = chosen
            backwards.append(choice)
        return backwards[::-1]

    def _swaps(self, words: list[str], translations: list[str]) -> list[int]:
        """The places whose word changes places with the next, as "sangat enak" does to become "enak banget"."""
        moves, padded = list(map(self.move, words, translations)), [EDGE, *translations, EDGE]
        places: list[int] = []
        for place, (forward, backward) in enumerate(pairwise(moves)):
            chance = min(max(forward, -backward), 0.99)
            if chance < _LEAST_MOVE or place - 1 in places[-1:]:
                continue
            before, first, second, after = padded[place : place + 4]
            if first and second and is_word(first) and is_word(second):
                gain = self._fluency(before, second, first, after) - self._fluency(before, first, second, after)
                if math.log(chance / (1 - chance)) + _FLUENCY_WEIGHT * gain > 0:
                    places.append(place)
        return places

    def _fluency(self, *texts: str) -> float:
        return sum(
            self.target.affinity(a.rpartition(" ")[2], b.partition(" ")[0]) for a, b in pairwise(filter(None, texts))
        )
