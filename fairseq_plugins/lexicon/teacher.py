"""Translating a sentence word by word."""

import math
from collections.abc import Container
from functools import lru_cache, partial
from itertools import pairwise

from ..core.directions import Direction
from ..text.words import Spaced, is_plain, join, respace
from .candidates import Candidates, Layers, log_chances
from .counts import Weights, best
from .family import Family
from .language import CACHED_WORDS, EDGE

# Tuned on NusaX's training and validation sets.
_FLUENCY_WEIGHT, _LEAST_SHARE, _LEAST_MOVE, _FURTHEST_RIVAL = 0.3, 0.15, 0.05, 1.2
_LONGEST_WORD, LONGEST_PHRASE = 40, 4
_ORDINARY_WORD = 5  # from this count on, a capital does not make a word a name


class Teacher:
    def __init__(self, family: Family, direction: Direction, ranker: Layers) -> None:
        self.candidates, self.ranker = Candidates(family, direction), ranker
        self.source, self.target = self.candidates.source, self.candidates.target
        self.phrases = {text: family.counts(direction, text) for text in family.words(direction) if " " in text}
        self.choices = lru_cache(CACHED_WORDS)(self._choices)
        self.move = lru_cache(CACHED_WORDS)(partial(family.move, direction))

    def _choices(self, word: str) -> Weights:
        """The translations that could win, with their log-probabilities."""
        if word in self.phrases:
            return {translation: math.log(count) for translation, count in self.phrases[word].items()}
        if not is_plain(word) or len(word) > _LONGEST_WORD:
            return {word: 0.0}
        candidates, evidence = self.candidates(word)
        scores = dict(zip(candidates, log_chances(evidence, self.ranker).tolist(), strict=True))
        # In loose translations, "nothing" is often the commonest of many outcomes. Losing a word takes a majority.
        ranked = best({choice: score for choice, score in scores.items() if choice or score > math.log(0.5)}, 5)
        return {choice: score for choice, score in ranked if score > ranked[0][1] + math.log(_LEAST_SHARE)}

    def rewrite(self, sentence: Spaced, names: Container[str] = (), invented: Container[str] = ()) -> Spaced:
        """`names` are kept as they are, and `invented` words get the quick guess."""
        sentence, translations, _ = self._translate(sentence, names, invented)
        return respace(sentence, translations) or sentence

    def offer(self, sentence: Spaced, names: Container[str]) -> list[dict[str, float]]:
        """What `rewrite` gives, cut at spaces. Each part comes with its rivals, and how many nats they are behind."""
        sentence, translations, choices = self._translate(sentence, names, ())
        if not any(translations):
            return [{join(sentence): 0.0}]
        padded = [EDGE, *translations, EDGE]
        # A mark after a dropped word clings to the word before it.
        clings = [not t and not space for t, (space, _) in zip(translations, [*sentence[1:], (" ", "")], strict=True)]
        starts = [place for place, (space, _) in enumerate(sentence) if not place or (space and not clings[place])]
        offered = []
        for start, end in pairwise([*starts, len(sentence)]):
            part, chosen = sentence[start:end], translations[start:end]
            rivals = {join(respace(part, chosen)): 0.0}
            for place in range(start, end) if end - start <= LONGEST_PHRASE else ():
                for rival, behind in self._rivals(choices[place], *padded[place : place + 3]):
                    if rival or len(part) == 1:
                        changed = [*chosen[: place - start], rival, *chosen[place - start + 1 :]]
                        rivals.setdefault(join(respace(part, changed)), behind)
            offered.append(rivals)
        return offered

    def _rivals(self, choices: Weights, before: str, chosen: str, after: str) -> list[tuple[str, float]]:
        if len(choices) == 1:
            return []
        scores = {c: weight + _FLUENCY_WEIGHT * self._fluency(before, c, after) for c, weight in choices.items()}
        behind = ((rival, max(scores[chosen] - score, 0)) for rival, score in scores.items() if rival != chosen)
        return [(rival, nats) for rival, nats in behind if nats < _FURTHEST_RIVAL]

    def _options(self, word: str, names: Container[str], invented: Container[str]) -> Weights:
        if word in invented:
            return {self.candidates.quick(word): 0.0}
        if word in names and self.source.counts.get(word, 0) < _ORDINARY_WORD:
            return {word: 0.0}
        return self.choices(word)

    def _translate(
        self, sentence: Spaced, names: Container[str], invented: Container[str]
    ) -> tuple[Spaced, list[str], list[Weights]]:
        """The source in the target's order, each word's translation, and all its choices."""
        sentence = self._join_phrases(sentence) if self.phrases else sentence
        words = [word.lower() for _, word in sentence]
        choices = [self._options(word, names, invented) for word in words]
        translations = self._most_fluent(choices)
        sentence = list(sentence)
        for place in self._swaps(words, translations):
            (space, word), (next_space, next_word) = sentence[place : place + 2]
            sentence[place : place + 2] = (space, next_word), (next_space, word)
            translations[place : place + 2] = translations[place + 1], translations[place]
            choices[place : place + 2] = choices[place + 1], choices[place]
        return sentence, translations, choices

    def _join_phrases(self, sentence: Spaced) -> Spaced:
        joined, start = [], 0
        while start < len(sentence):
            ahead = [word for _, word in sentence[start : start + LONGEST_PHRASE]]
            length = next((n for n in range(len(ahead), 1, -1) if " ".join(ahead[:n]).lower() in self.phrases), 1)
            joined.append((sentence[start][0], " ".join(ahead[:length])))
            start += length
        return joined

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
            if first and second and is_plain(first) and is_plain(second):
                gain = self._fluency(before, second, first, after) - self._fluency(before, first, second, after)
                if math.log(chance / (1 - chance)) + _FLUENCY_WEIGHT * gain > 0:
                    places.append(place)
        return places

    def _fluency(self, *texts: str) -> float:
        return sum(
            self.target.affinity(a.rpartition(" ")[2], b.partition(" ")[0]) for a, b in pairwise(filter(None, texts))
        )
