"""Translating a word by its stem and its affixes, as other words with those affixes were translated."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from .letters import REACH, Letters
from .sparse import COLUMN_BITS, Sparse, pair_keys
from .spelling import Guesses

Weights = dict[str, float]
_LONGEST_AFFIX, _SHORTEST_STEM = 5, 3
_LEAST_STEMS, _LEAST_STEMS_TO_STRIP = 2, 4  # known stems on which an affix was seen, before it is used
_LEAST_CHANCE = 0.06
_GUESSES = 5
# How many cases' worth of doubt there is: that an affix is one, of each rule, and that the letter beside it matters.
_AFFIX_DOUBT, _RULE_DOUBT, _LETTER_DOUBT = 4, 2, 3
_SUREST_STRIPPING = 0.5  # a stem that was never seen alone may be no word
_REMEMBERED_ENDS = 50_000


class Rule(NamedTuple):
    lost: int  # letters of the base, which give way
    text: str
    chance: float


class _Side:
    """What each suffix becomes, or each prefix. Inside, a prefix is the suffix of a word that is written backwards."""

    def __init__(self, translations: Mapping[str, Weights], is_suffix: bool) -> None:
        self._step = 1 if is_suffix else -1
        self._stems_with: Counter[str] = Counter()
        # By the affix, and by the affix with the letter that it meets, with which it often varies.
        self._became: dict[tuple[str, str], dict[tuple[int, str], float]] = defaultdict(lambda: defaultdict(float))
        for word, found in translations.items():
            for size in range(1, min(_LONGEST_AFFIX, len(word) - _SHORTEST_STEM) + 1):
                if (stem := word[:-size] if is_suffix else word[size:]) in translations:
                    self._count(word[-size:] if is_suffix else word[:size], {stem: 1, **translations[stem]}, found)
        self.rules = cache(self._rules)
        self.affixes = lru_cache(_REMEMBERED_ENDS)(self._affixes)

    def _count(self, affix: str, bases: Iterable[str], translations: Weights) -> None:
        self._stems_with[affix] += 1
        for base in (base[:: self._step] for base in bases):
            for translation, share in translations.items():
                text = translation[:: self._step]
                lost = int(not text.startswith(base))
                if lost and not (len(base) > _SHORTEST_STEM and text.startswith(base[:-1])):
                    continue
                if len(rest := text[len(base) - lost :][:: self._step]) <= _LONGEST_AFFIX + 2:
                    self._became[affix, base[-1]][lost, rest] += share
                    if not lost:
                        self._became[affix, ""][lost, rest] += share

    def _rules(self, affix: str, letter: str) -> list[Rule]:
        """For a base that meets the affix with `letter`."""
        anywhere, here = self._became.get((affix, ""), {}), self._became.get((affix, letter), {})
        trust = self._stems_with[affix] / (self._stems_with[affix] + _AFFIX_DOUBT)
        total_anywhere, total_here = sum(anywhere.values()) + _RULE_DOUBT, sum(here.values()) + _LETTER_DOUBT
        rules = []
        for rule in {**anywhere, **here}:
            chance = (here.get(rule, 0) + _LETTER_DOUBT * anywhere.get(rule, 0) / total_anywhere) / total_here
            if chance > _LEAST_CHANCE:
                rules.append(Rule(*rule, trust * chance))
        return rules

    def _affixes(self, end: str, least_stems: int = _LEAST_STEMS) -> list[str]:
        """Those that are in one end of a word."""
        if not end:
            return []
        shorter = self.affixes(end[1:] if self._step > 0 else end[:-1], least_stems)  # which other words share
        return [*shorter, end] if self._stems_with.get(end, 0) >= least_stems and self.rules(end, "") else shorter


def _ends(word: str) -> tuple[str, str]:
    """As much of its start and of its end as could be an affix."""
    size = max(min(_LONGEST_AFFIX, len(word) - _SHORTEST_STEM), 0)
    return word[:size], word[len(word) - size :]


class Affixes:
    def __init__(self, translations: dict[str, Weights]) -> None:
        """From the usual translations of each word, with their shares."""
        self._prefixes, self._suffixes = _Side(translations, is_suffix=False), _Side(translations, is_suffix=True)
        self._hidden_stems: dict[str, Weights] = defaultdict(lambda: defaultdict(float))  # seen only with an affix
        for word, found in translations.items():
            for translation, share in found.items():
                for stem, base, chance in self._stripped(word, translation):
                    if len(base) >= _SHORTEST_STEM:
                        self._hidden_stems[stem][base] += share * min(chance, _SUREST_STRIPPING)
        self._bases: dict[str, Weights] = {}  # what each stem may become
        self.add_stems(dict.fromkeys(self._hidden_stems, {}) | translations)

    def _stripped(self, word: str, translation: str) -> Iterator[tuple[str, str, float]]:
        """Both without an affix, and the chance that one became the other."""
        start, end = _ends(word)
        for prefix in self._prefixes.affixes(start, _LEAST_STEMS_TO_STRIP):
            for _, text, chance in self._prefixes.rules(prefix, ""):
                if translation.startswith(text):
                    yield word.removeprefix(prefix), translation.removeprefix(text), chance
        for suffix in self._suffixes.affixes(end, _LEAST_STEMS_TO_STRIP):
            for _, text, chance in self._suffixes.rules(suffix, ""):
                if translation.endswith(text):
                    yield word.removesuffix(suffix), translation.removesuffix(text), chance

    def add_stems(self, translations: Mapping[str, Weights]) -> None:
        for stem, found in translations.items():
            if hidden := self._hidden_stems.get(stem):
                total = max(sum(found.values()) + sum(hidden.values()), 1)
                found = {base: (found.get(base, 0) + hidden.get(base, 0)) / total for base in {**found, **hidden}}
            self._bases[stem] = found

    def __call__(self, words: Sequence[str]) -> Guesses:
        """Guesses that do not rest on the words' own translations."""
        found = [sorted(self._guesses(word).items(), key=itemgetter(1), reverse=True)[:_GUESSES] for word in words]
        owners = np.arange(len(words)).repeat([len(guesses) for guesses in found])
        weights = np.array([weight for guesses in found for _, weight in guesses], np.float32)
        return Guesses(owners, [text for guesses in found for text, _ in guesses], weights)

    def _guesses(self, word: str) -> Weights:
        start, end = _ends(word)
        prefixes = self._prefixes.affixes(start)
        guesses = self._with_prefixes(word, prefixes, self._hidden_stems.get(word, {}))
        for suffix in self._suffixes.affixes(end):
            stem = word[: -len(suffix)]
            for base, weight in self._with_prefixes(stem, prefixes, self._bases.get(stem, {})).items():
                for lost, text, chance in self._suffixes.rules(suffix, base[-1]) if base else ():
                    guess = base[: len(base) - lost] + text
                    guesses[guess] = guesses.get(guess, 0) + weight * chance
        return guesses

    def _with_prefixes(self, word: str, prefixes: list[str], known: Weights) -> Weights:
        guesses = dict(known)
        for prefix in prefixes:
            if (stem := word[len(prefix) :]) in self._bases and len(stem) >= _SHORTEST_STEM:
                for base, weight in self._bases[stem].items():
                    for lost, text, chance in self._prefixes.rules(prefix, base[0]):
                        guess = text + base[lost:]
                        guesses[guess] = guesses.get(guess, 0) + weight * chance
        return guesses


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
