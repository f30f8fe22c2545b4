"""Word alignment for related languages, which keep much the same order and have many look-alike words.

Two HMMs, one in each direction, are trained to agree (Liang et al., 2006). A link never counts as evidence for
itself (Wang et al., 2015), or else any two rare words of a sentence pair would prove each other right.
"""

from typing import NamedTuple

import numpy as np

from fairseq_plugins.lexicon.family import OCCURRENCE, transliterate
from fairseq_plugins.lexicon.letters import similarities
from fairseq_plugins.lexicon.sparse import Sparse, Tally, pair_keys
from fairseq_plugins.lexicon.word_list import Text, WordList

from . import hmm
from .cells import Cells

ROUNDS = 4
_JUMP_PRIOR = 100  # links' worth of trust in hmm.USUAL_JUMPS
DOUBT = 4.0  # how many occurrences' worth of trust a word's spelling gets
DISCOUNT = 0.3
LIKENESS = 11.0
LIKENESS_FROM = 0.25
STEM = 4
STEM_DOUBT = 3.0
LINKED = 0.35  # from this chance on, a link that both words prefer is taken as made


class Links(NamedTuple):
    """For each token of one side, the place of the likeliest token on the other, and the chance of that link."""

    places: np.ndarray
    chances: np.ndarray

    def among(self, own: np.ndarray, others: np.ndarray, size: int) -> "Links":
        """If only those places were left, of the other side's `size`."""
        renumbered = np.zeros(size, np.int64)
        renumbered[others] = np.arange(len(others))
        return Links(renumbered[self.places[own]], self.chances[own])


class Aligned(NamedTuple):
    source: Text
    target: Text
    forward: Links
    backward: Links

    def reversed(self) -> "Aligned":
        return Aligned(self.target, self.source, self.backward, self.forward)

    def take(self, rows: np.ndarray) -> "Aligned":
        sources, targets = self.source.places(rows), self.target.places(rows)
        forward = self.forward.among(sources, targets, len(self.target.ids))
        backward = self.backward.among(targets, sources, len(self.source.ids))
        return Aligned(self.source.take(rows), self.target.take(rows), forward, backward)

    def is_linked(self) -> np.ndarray:
        """For each source token."""
        is_mutual = self.backward.places[self.forward.places] == np.arange(len(self.source.ids))
        return is_mutual & (self.forward.chances > LINKED)

    def anchors(self) -> np.ndarray:
        """For each source token, the place of its link, or -1. A sentence's edges are linked to the other's."""
        anchors = np.where(self.is_linked(), self.forward.places, -1)
        anchors[self.source.edges] = self.target.edges
        return anchors

    def is_left_out(self) -> np.ndarray:
        """For each source token: it has no link, and nothing stands between its neighbours' translations."""
        anchors = self.anchors()
        before, after = np.roll(anchors, 1), np.roll(anchors, -1)
        return (anchors < 0) & (before >= 0) & (after == before + 1)


class Known(NamedTuple):
    """What was learnt before."""

    counts: Sparse  # of source words with target words
    source: Tally
    target: Tally
    letters: dict[str, str]


def align(source: Text, target: Text, words: WordList, known: Known) -> tuple[Aligned, "Aligner"]:
    aligner = Aligner(source, target, words, known)
    aligner.train()
    return aligner.links(aligner.chances), aligner


class _Level:
    """The cells' words, or their stems, numbered so that what they were linked to can be counted."""

    def __init__(self, cells: Cells, source_ids: np.ndarray, target_ids: np.ndarray) -> None:
        self.ids = source_ids, target_ids
        keys = pair_keys(source_ids[cells.sources], target_ids[cells.targets])
        unique, pair_of_cell = np.unique(keys, return_inverse=True)
        self.pairs, self.pair_of_cell = Sparse(unique, np.zeros(len(unique))), pair_of_cell.astype(np.int32)

    def others(self, chances: np.ndarray) -> np.ndarray:
        """For each cell, how often its two were linked elsewhere."""
        counts = (np.bincount(self.pair_of_cell, chances) + self.pairs.values).astype(np.float32)
        return np.maximum(counts[self.pair_of_cell] - chances - DISCOUNT, 0)


class Aligner:
    def __init__(self, source: Text, target: Text, words: WordList, known: Known) -> None:
        self.texts, self.known = (source, target), known
        self.cells = Cells(source, target)
        self._words = _Level(self.cells, source.ids, target.ids)
        pairs = self._words.pairs
        pairs.values += known.counts.get(pairs.keys) / OCCURRENCE
        self._stems = _Level(self.cells, _stems(source.ids, words), _stems(target.ids, words))
        self._spelling = _spelling_ratios(pairs, words, known.letters)[self._words.pair_of_cell]
        self._jumps = [hmm.USUAL_JUMPS, hmm.USUAL_JUMPS]
        self.chances = np.zeros(len(self.cells.sources), np.float32)

    def train(self) -> None:
        is_used = np.ones(len(self.texts[0].lengths), bool)
        self.chances = self._round(self._first_guess(), is_used)
        for _ in range(ROUNDS - 1):
            self.chances = self._round(self.chances, is_used)

    def without(self, is_left_out: np.ndarray) -> Aligned:
        """The links, had those rows been no evidence."""
        is_used = ~is_left_out
        chances = self.chances * is_used[self.texts[0].sentence_numbers[self.cells.sources]]
        return self.links(self._round(chances, is_used))

    def _first_guess(self) -> np.ndarray:
        """Two rounds of IBM Model 1 would do no better than the words' places and spelling."""
        weights = self._spelling * np.exp(-8 * self.cells.distances())
        totals = [np.bincount(places, weights)[places] for places in (self.cells.sources, self.cells.targets)]
        return (weights / np.sqrt(totals[0] * totals[1])).astype(np.float32)

    def _round(self, chances: np.ndarray, is_used: np.ndarray) -> np.ndarray:
        ratios = self._ratios(chances, is_used)
        agreed = np.empty_like(chances)
        taken = [_JUMP_PRIOR * hmm.USUAL_JUMPS.astype(float) for _ in range(2)]
        for batch in self.cells.batches:
            grids = list(map(batch.grid, ratios))
            of_sources, source_jumps = hmm.posteriors(grids[0], self._jumps[0])
            of_targets, target_jumps = hmm.posteriors(np.ascontiguousarray(grids[1].T), self._jumps[1])
            agreed[batch.cells] = np.sqrt((of_sources * of_targets.T)[batch.is_cell])
            taken = [taken[0] + source_jumps, taken[1] + target_jumps]
        if is_used.all():
            self._jumps = [(counts / counts.sum()).astype(np.float32) for counts in taken]
        return agreed

    def _ratios(self, chances: np.ndarray, is_used: np.ndarray) -> list[np.ndarray]:
        """p(word | the other word) / p(word), for the source's words and for the target's.

        A word's counts are backed off to its stem's, and those to its spelling.
        """
        places = self.cells.sources, self.cells.targets
        weights = [np.append(is_used, False)[text.sentence_numbers] for text in self.texts]
        earlier = [known[text.ids] for known, text in zip(self.known[1:3], self.texts, strict=True)]
        ratios = [self._spelling, self._spelling]
        for level, doubt in ((self._stems, STEM_DOUBT), (self._words, DOUBT)):
            size = weights[0].sum() + (self.known.source.total if level is self._words else 0)
            linked = level.others(chances) * np.float32(size)
            counts = []
            for ids, weight, before, at in zip(level.ids, weights, earlier, places, strict=True):
                others = np.bincount(ids, weight)[ids] - weight + (before if level is self._words else 0)
                counts.append(others.astype(np.float32)[at])
            for side in (0, 1):
                ratios[side] = (linked / (counts[side] + 1) + doubt * ratios[side]) / (counts[1 - side] + doubt)
        return [ratio + np.float32(1e-4) for ratio in ratios]

    def links(self, chances: np.ndarray) -> Aligned:
        found = [Links(np.zeros(len(text.ids), np.int64), np.zeros(len(text.ids), np.float32)) for text in self.texts]
        for batch in self.cells.batches:
            grid = batch.grid(chances)
            views = (batch.sources, batch.targets, grid), (batch.targets, batch.sources, grid.T)
            for links, (own, other, view) in zip(found, views, strict=True):
                links.places[own] = np.take_along_axis(other, view.argmax(2), 0)
                links.chances[own] = view.max(2)
        return Aligned(*self.texts, *found)


def _stems(ids: np.ndarray, words: WordList) -> np.ndarray:
    """A number for each token's first letters, which most of its other forms share."""
    unique, places = np.unique(ids, return_inverse=True)
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(text[:STEM], len(numbers)) for text in words.spell(unique)])[places]


def _spelling_ratios(pairs: Sparse, words: WordList, letters: dict[str, str]) -> np.ndarray:
    """How much likelier it is that each two words translate each other, given how alike they look."""
    sources, places = np.unique(pairs.rows, return_inverse=True)
    copies = np.array(transliterate(words.spell(sources), letters), object)
    likeness = similarities(copies[places].tolist(), words.spell(pairs.columns))
    lengths = words.lengths[pairs.rows] + words.lengths[pairs.columns]
    likeness = likeness * np.where(
        likeness == 1, (lengths + 2) / (lengths + 4), lengths / (lengths + 2)
    )  # short words look alike by chance
    return (0.5 * np.exp(LIKENESS * np.maximum(likeness - LIKENESS_FROM, 0))).astype(np.float32)
