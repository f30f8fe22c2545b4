"""Learning how far to trust each kind of evidence, from lexicons that are tried on rows which they have not seen."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.lexicon.candidates import Candidates
from fairseq_plugins.lexicon.context import shortlists
from fairseq_plugins.lexicon.family import Family
from fairseq_plugins.lexicon.letters import similarities
from fairseq_plugins.lexicon.patterns import Patterns
from fairseq_plugins.lexicon.ranker import Ranker, stack
from fairseq_plugins.lexicon.search import LONGEST_WORD, Rankers, Search
from fairseq_plugins.lexicon.sparse import Sparse, distinct, pair_keys, ranges
from fairseq_plugins.lexicon.word_list import NOTHING

from .alignment import Aligned
from .counts import are_words
from .perceptron import Examples, fit

_WORD_WIDTHS, _WORD_EPOCHS = (48,), 8
_SENTENCE_WIDTHS, _SENTENCE_EPOCHS = (32,), 8
_LEAST_WORDS = 300  # that were tried. From fewer, a ranker would learn only noise
_WINDOW = 2  # how far from a word's link its translation may stand
_NEARBY = 0.8  # the credit for a word there that has no link
_LEAST_CREDIT = 0.3  # for which it is worth comparing spellings
_CHANCE_LIKENESS = 0.4  # of unrelated words


class Trial:
    """Lexicons without a fold, and some of that fold's rows."""

    def __init__(self, family: Family, direction: Direction, held_out: Aligned) -> None:
        self.words, self.held_out = family.words, held_out
        self.search = Search(family, direction, Patterns(family, direction), Rankers())
        ids = held_out.source.ids
        self.places = (are_words(held_out.source, self.words) & (self.words.lengths[ids] <= LONGEST_WORD)).nonzero()[0]
        self.ids = distinct(ids[self.places]).astype(np.int64)

    @cached_property
    def candidates(self) -> Candidates:
        return self.search.proposer(self.ids)

    def word_examples(self, names: Sequence[str]) -> Examples:
        """A row for each candidate of each distinct word, with how it did on average."""
        found = self.candidates
        owners = self.ids.searchsorted(self.held_out.source.ids[self.places])
        sizes, times = np.bincount(found.owners), np.bincount(owners)[found.owners]
        tokens, rows = ranges((sizes.cumsum() - sizes)[owners], sizes[owners])
        outcomes = self._outcomes(self.places[tokens], found.ids[rows])
        targets = np.stack([np.bincount(rows, outcome) / times for outcome in outcomes], axis=1)
        prior = found.prior_logits()
        return Examples(stack(found.features, names), np.stack([prior, prior], axis=1), targets, np.sqrt(times))

    def sentence_examples(self, ranker: Ranker) -> tuple[list[str], Examples]:
        """A row for each option of each running word, after the features' names."""
        self.search.remember(self.ids, shortlists(self.candidates, ranker), np.ones(len(self.ids), bool))
        options, is_word = self.search.options(self.held_out.source)
        rows = is_word[options.places].nonzero()[0]
        places, ids = options.places[rows], options.ids[rows]
        exact, overlap = self._outcomes(places, ids)
        targets = np.stack([exact, overlap, np.where(ids == NOTHING, exact, self._is_present(places, ids))], axis=1)
        prior = options.prior_logits()
        priors = np.stack([prior, options.features["overlap_logit"], prior], axis=1)
        names = list(options.features)
        weights = np.sqrt(options.features["chance"] / options.features["best_chance"])  # the best need it most
        return names, Examples(stack(options.features, names)[rows], priors[rows], targets, weights[rows])

    def _outcomes(self, places: np.ndarray, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whether each translation was right for the token at its place, and how much of it was.

        It may stand near the token's link, unless another token has a claim to that word.
        """
        words, (source, target, forward, backward) = self.words, self.held_out
        sentences = source.sentence_numbers[places]
        first, last = target.edges[sentences] + 1, target.edges[sentences + 1] - 1
        spare = _NEARBY * (1 - backward.chances) ** 2
        sizes = words.sizes[ids]
        exact, overlap = np.zeros((2, len(ids)), np.float32)
        for offset in range(-_WINDOW, _WINDOW + 1):
            starts = (forward.places[places] + offset).clip(first, last)
            ends = np.minimum(starts + sizes - 1, last)
            free = [np.where(backward.places[at] == places, 1, spare[at]) for at in (starts, ends)]
            is_same = (target.ids[starts] == words.firsts[ids]) & (target.ids[ends] == words.lasts[ids])
            exact = np.maximum(exact, is_same * np.minimum(*free))
            open_ = (free[0] > _LEAST_CREDIT).nonzero()[0]
            overlap[open_] = np.maximum(
                overlap[open_], free[0][open_] * self._shared(ids[open_], target.ids[starts[open_]])
            )
        exact = np.where(ids == NOTHING, self.held_out.is_left_out()[places], exact)
        return exact, np.maximum(exact, overlap)

    def _shared(self, ids: np.ndarray, references: np.ndarray) -> np.ndarray:
        """About the share of each text's character n-grams that its reference has."""
        words = self.words
        likeness = similarities(words.spell(ids), words.spell(references))
        common = likeness * (words.lengths[ids] + words.lengths[references]) / 2
        beyond_chance = np.maximum(likeness - _CHANCE_LIKENESS, 0) / (1 - _CHANCE_LIKENESS)
        return common / np.maximum(words.lengths[ids], 1) * beyond_chance

    def _is_present(self, places: np.ndarray, ids: np.ndarray) -> np.ndarray:
        """The share of each translation's words that its reference has anywhere."""
        source, target, *_ = self.held_out
        present, sentences = Sparse.of(target.sentence_numbers, target.ids), source.sentence_numbers[places]
        return np.mean(
            [present.get(pair_keys(sentences, ends[ids])) > 0 for ends in (self.words.firsts, self.words.lasts)], axis=0
        )


def train_rankers(trials: Sequence[Trial]) -> Rankers:
    trials = [trial for trial in trials if len(trial.ids)]
    if sum(len(trial.ids) for trial in trials) < _LEAST_WORDS:
        return Rankers()
    names = list(trials[0].candidates.features)
    examples = Examples.joined([trial.word_examples(names) for trial in trials])
    of_words = fit(examples, names, ["exact", "overlap"], _WORD_WIDTHS, _WORD_EPOCHS)
    (names, *_), parts = zip(*(trial.sentence_examples(of_words) for trial in trials), strict=True)
    outputs = ["exact", "overlap", "present"]
    return Rankers(of_words, fit(Examples.joined(list(parts)), names, outputs, _SENTENCE_WIDTHS, _SENTENCE_EPOCHS))
