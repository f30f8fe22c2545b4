"""What a direction's known words teach about other words."""

from collections import defaultdict

import numpy as np

from ..core.directions import Direction
from .affixes import Affixes, Endings, Weights
from .company import Company
from .family import OCCURRENCE, Family, transliterate
from .sparse import Sparse
from .spelling import Speller
from .word_list import NOTHING

# Patterns are learnt from a word's few commonest translations, if they have this share and this count.
_USUAL_TRANSLATIONS, _USUAL_SHARE, USUAL_COUNT = 3, 0.15, 0.3


def _usual_translations(
    family: Family, direction: Direction, counts: Sparse
) -> tuple[list[str], list[str], np.ndarray]:
    """Words in the target's script, their translations, and how far each pair can be trusted."""
    rows = counts.rows
    trust = counts.values / np.maximum(counts.totals(0)[rows], OCCURRENCE / 2)
    is_usual = (trust > _USUAL_SHARE) & (counts.values > USUAL_COUNT) & (counts.columns != NOTHING)
    usual = Sparse(counts.keys, trust).where(is_usual & (family.words.sizes[rows] == 1)).best(_USUAL_TRANSLATIONS)
    words = transliterate(family.words.spell(usual.rows), family.table(direction).letters)
    return words, family.words.spell(usual.columns), usual.values


def _by_word(words: list[str], translations: list[str], weights: np.ndarray) -> dict[str, Weights]:
    found: dict[str, Weights] = defaultdict(dict)
    for word, translation, weight in zip(words, translations, weights.tolist(), strict=True):
        found[word][translation] = weight
    return dict(found)


class Patterns:
    """One more sentence hardly changes them, so they are kept while the counts grow a little."""

    def __init__(self, family: Family, direction: Direction) -> None:
        self.family, self._totals = family, family.totals(direction)
        words, translations, weights = _usual_translations(family, direction, family.counts(direction))
        self.affixes = Affixes(_by_word(words, translations, weights))
        self.company = Company(family, direction)
        self.endings = Endings(words, translations, weights)
        single = [pair for pair, translation in enumerate(translations) if " " not in translation]
        words, translations = ([texts[pair] for pair in single] for texts in (words, translations))
        self.speller = Speller(words, translations, weights[single])

    def catch_up(self, family: Family, direction: Direction) -> None:
        """Take the words whose counts have changed since as stems."""
        counts = family.counts(direction)
        has_changed = family.totals(direction)[counts.rows] != self._totals[counts.rows]
        self.affixes.add_stems(_by_word(*_usual_translations(family, direction, counts.where(has_changed))))
