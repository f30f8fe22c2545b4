"""Word alignment for related languages, which keep much the same order and have many look-alike words.

Two HMMs, one in each direction, are trained to agree (Liang et al., 2006). A link never counts as evidence for
itself (Wang et al., 2015), or else any two rare words of a sentence pair would prove each other right.
"""

from typing import NamedTuple

import numpy as np

from fairseq_plugins.lexicon.family import OCCURRENCE, transliterate
from fairseq_plugins.lexicon.letters import similarities
from fairseq_plugins.lexicon.sparse import EMPTY, Sparse, Tally, pair_keys
from fairseq_plugins.lexicon.word_list import Text, WordList

from . import hmm
from .cells import Cells

_ROUNDS = 4
_JUMP_PRIOR = 100  # links' worth of trust in hmm.USUAL_JUMPS
_DIAGONAL = 8  # how quickly the first guess falls with the distance from it
_STEM = 4  # letters
_WORD_DOUBT, _STEM_DOUBT = 4.0, 3.0  # how many occurrences' worth of trust the level below gets
_DISCOUNT = 0.3  # of each count, so that faint links do not add up to a firm one
# Words that share under a quarter of their letters are half as likely to be linked as any two. More makes it likelier.
_UNLIKE_RATIO, _CHANCE_LIKENESS, _NATS_PER_LIKENESS = 0.5, 0.25, 11.0
_SHARED = 0.15  # from this chance on, two neighbours with the same likeliest link became one word
_LINKED = 0.35  # from this chance on, a link that both words prefer is taken as made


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
        return is_mutual & (self.forward.chances > _LINKED)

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

    def is_absorbed(self) -> np.ndarray:
        """For each source token: it has no link, because a neighbour has its likeliest one."""
        anchors, (places, chances) = self.anchors(), self.forward
        is_taken = (places == np.roll(anchors, 1)) | (places == np.roll(anchors, -1))
        return (anchors < 0) & (chances > _SHARED) & is_taken


class Known(NamedTuple):
    """What was learnt before."""

    counts: Sparse  # of source words with target words
    source: Tally
    target: Tally
    letters: dict[str, str]


NOTHING_KNOWN = Known(EMPTY, Tally(EMPTY.keys), Tally(EMPTY.keys), {})


def align(source: Text, target: Text, words: WordList, known: Known) -> tuple[Aligned, "Aligner"]:
    aligner = Aligner(source, target, words, known)
    aligner.train()
    return aligner.links(aligner.chances), aligner


class _Level:
    """The words of both sides, or their stems, numbered so that their links can be counted."""

    def __init__(self, cells: Cells, ids: list[np.ndarray], doubt: float, known: Known = NOTHING_KNOWN) -> None:
        self._cells, self._ids, self._doubt, self._known = cells, ids, doubt, known
        keys, pair_of_cell = np.unique(pair_keys(ids[0][cells.sources], ids[1][cells.targets]), return_inverse=True)
        self.pairs = Sparse(keys, known.counts.get(keys) / OCCURRENCE)
        self.pair_of_cell = pair_of_cell.astype(np.int32)

    def ratios(self, chances: np.ndarray, are_used: list[np.ndarray], below: list[np.ndarray]) -> list[np.ndarray]:
        """p(word | the other word) / p(word) in each cell, for its source and its target, backed off to `below`."""
        counts = (np.bincount(self.pair_of_cell, chances) + self.pairs.values).astype(np.float32)
        linked_elsewhere = np.maximum(counts[self.pair_of_cell] - chances - _DISCOUNT, 0)
        linked_elsewhere *= np.float32(are_used[0].sum() + self._known.source.total)
        sources = _seen_elsewhere(self._ids[0], are_used[0], self._known.source)[self._cells.sources]
        targets = _seen_elsewhere(self._ids[1], are_used[1], self._known.target)[self._cells.targets]
        return [
            (linked_elsewhere / (own + 1) + self._doubt * backed_off) / (other + self._doubt)
            for own, other, backed_off in ((sources, targets, below[0]), (targets, sources, below[1]))
        ]


def _seen_elsewhere(ids: np.ndarray, is_used: np.ndarray, earlier: Tally) -> np.ndarray:
    return (np.bincount(ids, is_used)[ids] - is_used + earlier[ids]).astype(np.float32)


class Aligner:
    """A word's counts are backed off to its stem's, and those to its spelling."""

    def __init__(self, source: Text, target: Text, words: WordList, known: Known) -> None:
        self.texts, self.cells = (source, target), Cells(source, target)
        self._stems = _Level(self.cells, [_stems(text.ids, words) for text in self.texts], _STEM_DOUBT)
        self._words = _Level(self.cells, [source.ids, target.ids], _WORD_DOUBT, known)
        self._spelling = _spelling_ratios(self._words.pairs, words, known.letters)[self._words.pair_of_cell]
        self._jumps = [hmm.USUAL_JUMPS, hmm.USUAL_JUMPS]
        self.chances = self._first_guess()  # of each cell

    def train(self) -> None:
        for _ in range(_ROUNDS):
            self.chances, self._jumps = self._round(self.chances, np.ones(len(self.texts[0].lengths), bool))

    def without(self, is_left_out: np.ndarray) -> Aligned:
        """The links, had those rows been no evidence."""
        chances = self.chances * ~is_left_out[self.texts[0].sentence_numbers[self.cells.sources]]
        return self.links(self._round(chances, ~is_left_out)[0])

    def _first_guess(self) -> np.ndarray:
        weights = self._spelling * np.exp(-_DIAGONAL * self.cells.distances())
        totals = [np.bincount(places, weights)[places] for places in (self.cells.sources, self.cells.targets)]
        return (weights / np.sqrt(totals[0] * totals[1])).astype(np.float32)

    def _round(self, chances: np.ndarray, is_used: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """Of EM, with the rows that are used as evidence. Gives the chances of the cells, and of each HMM's jumps."""
        are_used = [np.append(is_used, False)[text.sentence_numbers] for text in self.texts]
        ratios = self._words.ratios(chances, are_used, self._stems.ratios(chances, are_used, [self._spelling] * 2))
        agreed, jumps = np.empty_like(chances), [_JUMP_PRIOR * hmm.USUAL_JUMPS for _ in self.texts]
        for batch in self.cells.batches:
            of_sources, source_jumps = hmm.posteriors(batch.grid(ratios[0]), self._jumps[0])
            of_targets, target_jumps = hmm.posteriors(batch.grid(ratios[1]).T.copy(), self._jumps[1])
            agreed[batch.cells] = np.sqrt((of_sources * of_targets.T)[batch.is_cell])
            jumps[0] += source_jumps
            jumps[1] += target_jumps
        return agreed, [counts / counts.sum() for counts in jumps]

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
    return np.array([numbers.setdefault(text[:_STEM], len(numbers)) for text in words.spell(unique)])[places]


def _spelling_ratios(pairs: Sparse, words: WordList, letters: dict[str, str]) -> np.ndarray:
    """How much likelier it is that each two words translate each other, given how alike they look."""
    sources, places = np.unique(pairs.rows, return_inverse=True)
    copies = np.array(transliterate(words.spell(sources), letters), object)
    likeness = similarities(copies[places].tolist(), words.spell(pairs.columns))
    lengths = words.lengths[pairs.rows] + words.lengths[pairs.columns]
    by_chance = np.where(likeness == 1, 2 / (lengths + 4), 2 / (lengths + 2))  # short words often look alike
    nats = _NATS_PER_LIKENESS * np.maximum(likeness * (1 - by_chance) - _CHANCE_LIKENESS, 0)
    return (_UNLIKE_RATIO * np.exp(nats)).astype(np.float32)
