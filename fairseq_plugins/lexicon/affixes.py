"""Translating a word by its stem and its affixes, as other words with those affixes were translated."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from .counts import Counts, best, shares, tally

_LONGEST, _SHORTEST_STEM = 4, 3


class Affix(NamedTuple):
    text: str
    is_suffix: bool

    def join(self, stem: str, text: str) -> str:
        return stem + text if self.is_suffix else text + stem

    def meets(self, stem: str) -> str:
        """Affixes often vary with the sound next to them."""
        return stem[-1 if self.is_suffix else 0]


_affix = lru_cache(100_000)(Affix)


def _cuts(word: str) -> Iterator[tuple[str, Affix]]:
    for length in range(1, min(_LONGEST, len(word) - _SHORTEST_STEM) + 1):
        yield word[:-length], _affix(word[-length:], True)
        yield word[length:], _affix(word[:length], False)


class Affixes:
    def __init__(self, table: Counts) -> None:
        self.usual = {
            word: {translation: share for translation, share in best(shares(counts), 3) if translation and share > 0.15}
            for word, counts in table.items()
        }
        cuts = [(stem, affix, translations) for word, translations in self.usual.items() for stem, affix in _cuts(word)]
        self.on_known_stems = Counter(affix for stem, affix, _ in cuts if stem in table)
        self.became: dict[object, defaultdict[str, float]] = defaultdict(tally)  # by affix, and by (affix, sound)
        for stem, affix, translations in cuts:
            if self.on_known_stems[affix] > 1:
                self._count(affix, stem, translations)
        self.rules = cache(self._rules)
        self.hidden_stems: dict[str, defaultdict[str, float]] = defaultdict(tally)  # seen only with an affix
        for stem, affix, translations in cuts:
            if self.on_known_stems[affix] >= 4:
                self._strip(affix, stem, translations)

    def _count(self, affix: Affix, stem: str, translations: dict[str, float]) -> None:
        for base in dict.fromkeys((stem, *self.usual.get(stem, ()))):
            for translation, share in translations.items():
                rest = translation.removeprefix(base) if affix.is_suffix else translation.removesuffix(base)
                if rest != translation and len(rest) <= _LONGEST + 1 and " " not in rest:
                    self.became[affix][rest] += share
                    self.became[affix, affix.meets(base)][rest] += share

    def _strip(self, affix: Affix, stem: str, translations: dict[str, float]) -> None:
        for text, chance in self.rules(affix, ""):
            for translation, share in translations.items():
                base = translation.removesuffix(text) if affix.is_suffix else translation.removeprefix(text)
                if _SHORTEST_STEM <= len(base) < len(translation):
                    self.hidden_stems[stem][base] += share * min(chance, 0.5)

    def _rules(self, affix: Affix, sound: str) -> list[tuple[str, float]]:
        """What the affix becomes next to `sound`, and how likely that is."""
        anywhere, here = self.became.get(affix, tally()), self.became.get((affix, sound), tally())
        trust = self.on_known_stems[affix] / (self.on_known_stems[affix] + 4)
        total_anywhere, total_here = sum(anywhere.values()) + 2, sum(here.values()) + 3
        chances = ((text, (here.get(text, 0) + 3 * n / total_anywhere) / total_here) for text, n in anywhere.items())
        return [(text, trust * chance) for text, chance in chances if chance > 0.06]

    def __call__(self, word: str) -> dict[str, float]:
        """Guesses that do not rest on the word's own translations, with their weights."""
        guesses = tally()
        guesses.update(self.hidden_stems.get(word, {}))
        for stem, affix in _cuts(word):
            if self.on_known_stems[affix] > 1:
                bases = self._stem(stem)
                for inner, prefix in _cuts(stem) if affix.is_suffix else ():
                    if not prefix.is_suffix and self.on_known_stems[prefix] > 1:
                        self._attach(prefix, self._stem(inner), bases)
                self._attach(affix, bases, guesses)
        return dict(best(guesses, 5))

    def _stem(self, stem: str) -> defaultdict[str, float]:
        bases = tally()
        bases.update(self.usual.get(stem, {}))
        for base, weight in self.hidden_stems.get(stem, {}).items():
            bases[base] += weight
        if (total := sum(bases.values())) > 1:
            bases.update({base: weight / total for base, weight in bases.items()})
        return bases

    def _attach(self, affix: Affix, bases: dict[str, float], guesses: dict[str, float]) -> None:
        for base, weight in bases.items():
            for text, chance in self.rules(affix, affix.meets(base)):
                guesses[affix.join(base, text)] += weight * chance
