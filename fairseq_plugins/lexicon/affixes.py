"""Translating a word by its stem and its affixes, as other words with those affixes were translated."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from operator import itemgetter

import numpy as np

from .letters import REACH, Letters
from .sparse import COLUMN_BITS, Sparse, pair_keys
from .spelling import Guesses

Weights = dict[str, float]
_LONGEST_AFFIX, _SHORTEST_STEM = 5, 3
_LEAST_STEMS, _LEAST_STEMS_TO_STRIP = 2, 4  # known stems on which an affix was seen, before it is used
_LEAST_CHANCE = 0.06
_GUESSES = 5
_UNKNOWN_STEM = 0.15  # the chance that a stem of which nothing is known stays as it is


def _tally() -> defaultdict[str, float]:
    return defaultdict(float)


class _Suffixes:
    """What each suffix becomes. Given words that are written backwards, it learns prefixes."""

    def __init__(self, translations: Mapping[str, Weights]) -> None:
        self.stems_with: Counter[str] = Counter()
        # By the suffix, and by the suffix with the letter that it meets, with which it often varies.
        self._became: dict[tuple[str, str], defaultdict[tuple[int, str], float]] = defaultdict(_tally)
        for word, found in translations.items():
            for cut in range(max(_SHORTEST_STEM, len(word) - _LONGEST_AFFIX), len(word)):
                if (stem := word[:cut]) in translations:
                    self._count(word[cut:], dict.fromkeys((stem, *translations[stem])), found)
        self.known = {suffix for suffix, count in self.stems_with.items() if count >= _LEAST_STEMS}
        self.rules = cache(self._rules)

    def _count(self, suffix: str, bases: Iterable[str], translations: Weights) -> None:
        self.stems_with[suffix] += 1
        for base in bases:
            for translation, share in translations.items():
                lost = int(not translation.startswith(base))  # its last letter may give way
                if lost and not (len(base) > _SHORTEST_STEM and translation.startswith(base[:-1])):
                    continue
                rest = translation[len(base) - lost :]
                if len(rest) <= _LONGEST_AFFIX + 2:
                    self._became[suffix, base[-1]][lost, rest] += share
                    if not lost:
                        self._became[suffix, ""][lost, rest] += share

    def _rules(self, suffix: str, letter: str) -> list[tuple[int, str, float]]:
        """For a base that ends in `letter`: how many letters it loses, what it gains, and how likely that is."""
        anywhere, here = self._became.get((suffix, ""), {}), self._became.get((suffix, letter), {})
        trust = self.stems_with[suffix] / (self.stems_with[suffix] + 4)
        total_anywhere, total_here = sum(anywhere.values()) + 2, sum(here.values()) + 3
        rules = []
        for rule in {**anywhere, **here}:
            chance = (here.get(rule, 0) + 3 * anywhere.get(rule, 0) / total_anywhere) / total_here
            if chance > _LEAST_CHANCE:
                rules.append((*rule, trust * chance))
        return rules

    def cuts(self, word: str) -> list[tuple[str, str]]:
        """Into a stem and a suffix."""
        known = self.known
        places = range(max(_SHORTEST_STEM, len(word) - _LONGEST_AFFIX), len(word))
        return [(word[:cut], word[cut:]) for cut in places if word[cut:] in known]

    def attach(self, suffix: str, bases: Weights, guesses: Weights) -> None:
        for base, weight in bases.items():
            for lost, text, chance in self.rules(suffix, base[-1]):
                if guess := base[: len(base) - lost] + text:
                    guesses[guess] = guesses.get(guess, 0) + weight * chance

    def strip(self, word: str, translations: Weights) -> Iterable[tuple[str, str, float]]:
        """Its possible stems, each with what is left of a translation."""
        for stem, suffix in self.cuts(word):
            if self.stems_with[suffix] >= _LEAST_STEMS_TO_STRIP:
                for _, text, chance in self.rules(suffix, ""):
                    for translation, share in translations.items():
                        if translation.endswith(text) and len(translation) - len(text) >= _SHORTEST_STEM:
                            yield stem, translation[: len(translation) - len(text)], share * min(chance, 0.5)


def _backwards(weights: Weights) -> Weights:
    return {text[::-1]: weight for text, weight in weights.items()}


class Affixes:
    def __init__(self, translations: dict[str, Weights]) -> None:
        """From the usual translations of each word, with their shares."""
        self.translations = translations
        backwards = {word[::-1]: _backwards(found) for word, found in translations.items()}
        self._suffixes, self._prefixes = _Suffixes(translations), _Suffixes(backwards)
        self._hidden_stems: dict[str, Weights] = defaultdict(_tally)  # seen only with an affix
        for word, found in translations.items():
            for stem, base, weight in self._suffixes.strip(word, found):
                self._hidden_stems[stem][base] += weight
        for word, found in backwards.items():
            for stem, base, weight in self._prefixes.strip(word, found):
                self._hidden_stems[stem[::-1]][base[::-1]] += weight

    def __call__(self, words: Sequence[str]) -> Guesses:
        """Guesses that do not rest on the words' own translations."""
        owners, texts, weights = [], [], []
        for owner, word in enumerate(words):
            for text, weight in sorted(self._guesses(word).items(), key=itemgetter(1), reverse=True)[:_GUESSES]:
                owners.append(owner)
                texts.append(text)
                weights.append(weight)
        return Guesses(np.array(owners, np.int64), texts, np.array(weights, np.float32))

    def _guesses(self, word: str) -> Weights:
        guesses = dict(self._hidden_stems.get(word, ()))
        prefixes = [prefix for _, prefix in self._prefixes.cuts(word[::-1])]
        self._attach_prefixes(word, prefixes, guesses)
        for stem, suffix in self._suffixes.cuts(word):
            bases = self._bases(stem)
            self._attach_prefixes(stem, prefixes, bases)
            self._suffixes.attach(suffix, bases, guesses)
        return guesses

    def _attach_prefixes(self, word: str, prefixes: list[str], guesses: Weights) -> None:
        for prefix in prefixes:
            if len(stem := word[len(prefix) :]) >= _SHORTEST_STEM and (bases := self._bases(stem)):
                found: Weights = {}
                self._prefixes.attach(prefix, _backwards(bases), found)
                for text, weight in found.items():
                    guesses[text[::-1]] = guesses.get(text[::-1], 0) + weight

    def _bases(self, stem: str) -> Weights:
        """What a stem may become."""
        bases = dict(self.translations.get(stem, ()))
        if hidden := self._hidden_stems.get(stem):
            for base, weight in hidden.items():
                bases[base] = bases.get(base, 0) + weight
            if (total := sum(bases.values())) > 1:
                return {base: weight / total for base, weight in bases.items()}
        return bases


class Endings:
    """How well the first and the last letters of a translation go with those of its word, whatever the stems are."""

    NAMES = ("first_2_agree", "first_3_agree", "last_1_agree", "last_2_agree", "last_3_agree")

    def __init__(self, words: Sequence[str], translations: Sequence[str], weights: np.ndarray) -> None:
        sources, targets = self.of(Letters(words)).ravel(), self.of(Letters(translations)).ravel()
        weights = np.tile(weights, len(self.NAMES))
        self._pairs = Sparse.of(sources, targets, weights)
        self._sources = Sparse.of(np.zeros_like(sources), sources, weights)

    @staticmethod
    def of(letters: Letters) -> np.ndarray:
        """(kind, word): hashes of the ends, which include START or END."""
        firsts = [letters.ngrams[order, letters.starts + order] for order in (2, REACH)]
        lasts = [letters.ngrams[order, letters.ends - 1] for order in (1, 2, REACH)]
        return (np.stack(firsts + lasts) >> np.uint64(64 - COLUMN_BITS)).view(np.int64)

    def agreement(self, sources: np.ndarray, targets: np.ndarray, owners: np.ndarray) -> dict[str, np.ndarray]:
        """About the probability of each target's ends, given those of its owner among the sources."""
        totals = self._sources.get(sources.ravel()).reshape(sources.shape)[:, owners]
        sources = sources[:, owners]
        counts = self._pairs.get(pair_keys(sources, targets).ravel()).reshape(targets.shape)
        return dict(zip(self.NAMES, np.sqrt((counts + 0.5 * (sources == targets)) / (totals + 1)), strict=True))
