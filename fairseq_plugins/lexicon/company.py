"""Guessing translations from text that has none: a word and its translation keep the same company (Rapp, 1999)."""

import numpy as np

from ..core.directions import Direction
from .family import Family
from .language import Language
from .sparse import EMPTY, Sparse, Tally
from .word_list import WordList

_ANCHORS = 300  # the target's commonest words, by which company is measured
_LEAST_COUNT, _MOST_WORDS = 8, 2000  # of a language. Rarer words have too little company to go by
_FREQUENCY_COST = 0.03  # in cosine, for each nat between two words' frequencies
_EVEN_ODDS, _SHARPNESS = 0.47, 15  # the cosine at which a guess is as likely right as not, and nats per unit
_SHARED = 0.1  # a word is the target's too if it is at least this share as frequent there
_LEAST_CHANCE = 0.02


class Company:
    """For each common word, the chances of the target's words whose neighbours are most like its own, translated."""

    def __init__(self, family: Family, direction: Direction) -> None:
        self._rows: dict[str, int] = {}  # by text, since the word list forgets words that it made itself
        self._chances = EMPTY
        source, target = (family.languages[name] for name in direction)
        if source.has_untranslated_text and target.has_untranslated_text:
            source = _as_learnt(source, family, direction)
            sources = _commonest(source)
            if len(sources) and len(_commonest(target)):
                self._rows = {word: row for row, word in enumerate(family.words.spell(sources))}
                self._chances = _chances(source, target, family.counts(direction), family.words)

    def __call__(self, words: list[str]) -> Sparse:
        return self._chances.take(np.array([self._rows.get(word, len(self._rows)) for word in words], int))


def _chances(source: Language, target: Language, counts: Sparse, words: WordList) -> Sparse:
    """With a row for each of the source's commonest words."""
    sources, targets = _commonest(source), _commonest(target)
    anchors = targets[:_ANCHORS]
    as_anchors = Sparse.of(anchors, np.arange(len(anchors)))
    translated = counts.shares @ as_anchors + as_anchors.where(~words.are_words(as_anchors.rows))  # marks stay
    cosines = _company(source, sources, translated) @ _company(target, targets, as_anchors).T
    frequencies = source.counts[sources] / source.counts.total
    ratios = np.divide.outer(frequencies, target.counts[targets] / target.counts.total)
    odds = np.exp(_SHARPNESS * (cosines - _FREQUENCY_COST * abs(np.log(ratios)) - _EVEN_ODDS))
    odds *= words.are_words(targets) * _unexplained(counts, source, target, targets)
    odds[target.counts[sources] / target.counts.total > _SHARED * frequencies] = 0  # best copied
    chances = odds / (1 + odds.sum(1, keepdims=True))
    rows, columns = (chances > _LEAST_CHANCE).nonzero()
    return Sparse.of(rows, targets[columns], chances[rows, columns])


def _unexplained(counts: Sparse, source: Language, target: Language, ids: np.ndarray) -> np.ndarray:
    """The share of each target word's frequency that the source's known words do not account for."""
    expected = Tally(counts.columns, counts.shares.values * source.counts[counts.rows] / source.counts.total)
    return np.maximum(1 - expected[ids] * target.counts.total / target.counts[ids], 0)


def _as_learnt(source: Language, family: Family, direction: Direction) -> Language:
    """With its words spelt as they are looked up."""
    plain = family.accents(direction.source).as_learnt(np.arange(source.counts.ids[-1] + 1), family.totals(direction))
    unigrams, bigrams = source.unigrams, source.bigrams
    return Language(
        unigrams=Sparse.of(unigrams.rows, plain[unigrams.columns], unigrams.values),
        bigrams=Sparse.of(plain[bigrams.rows], plain[bigrams.columns], bigrams.values),
    )


def _commonest(language: Language) -> np.ndarray:
    counts = language.counts
    ids = counts.ids[counts[counts.ids] >= _LEAST_COUNT]
    return ids[(-counts[ids]).argsort(kind="stable")[:_MOST_WORDS]]


def _company(language: Language, ids: np.ndarray, as_anchors: Sparse) -> np.ndarray:
    """(word, anchor after it or before it): how much more often than by chance, as unit vectors."""
    bigrams, sides = language.bigrams, []
    for neighbours in (bigrams, Sparse.of(bigrams.columns, bigrams.rows, bigrams.values)):
        found, counts = neighbours.take(ids) @ as_anchors, np.zeros((len(ids), _ANCHORS), np.float32)
        counts[found.rows, found.columns] = found.values
        expected = np.outer(counts.sum(1), counts.sum(0)) / max(counts.sum(), 1)
        sides.append(np.sqrt(counts) - np.sqrt(expected))
    vectors = np.hstack(sides)
    vectors -= vectors.mean(0)
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6)
