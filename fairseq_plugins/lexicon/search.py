"""Choosing a translation for every word of many sentences at once."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import regex

from ..core.directions import Direction
from ..text.names import Capital
from . import unlike_text
from .candidates import Proposer
from .context import FLUENCY_WEIGHT, OPTION, SHORTLIST, Options, in_sentences, shortlists
from .elision import Elision
from .family import OCCURRENCE, Family, move_chances
from .fusions import fusions
from .patterns import Patterns
from .ranker import Features, Ranker, logit, sigmoid
from .sparse import best_first, distinct, run_starts
from .word_list import CAPITAL_CODES, EDGE, NOTHING, Text

T = TypeVar("T")
LONGEST_WORD = 40  # letters. A longer one is copied
_NEW_WORDS_AT_ONCE = 2000  # so that their arrays stay in the processor's cache
_MALFORMED = regex.compile(r"^[\p{P}--['’]]|[\p{P}--['’]]$|--|^[\p{P}\p{N}]+$", regex.V1)

# An option's utility, tuned on the validation sets of benchmarks/quality.py.
_OVERLAP_WEIGHT = 0.4  # of being partly right, beside that of being right
_LENGTH_POWER = 0.8  # a longer translation has more to be right about
_PHRASE_BONUS, _COPY_BONUS = 0.9, 0.2  # a copy that is wrong misleads a reader least
_CAPITAL_MARGIN = 0.1  # by which another option must beat the copy of an unknown word with a capital
_ORDINARY_WORD = 1.5 * OCCURRENCE  # from this count on, a capital alone does not make a word a name
_LEAST_TO_LEAVE_OUT = 0.4  # in loose translations, "nothing" is often the commonest of many outcomes
_FORCED = 100.0  # more than any option is worth
_LEAST_MOVE = 0.05  # the chance of changing places from which the bigrams are asked
_FURTHEST_ALTERNATIVE = 2.0  # nats


class Rankers(NamedTuple):
    words: Ranker = Ranker()  # of a word's candidates, whatever its sentence
    sentences: Ranker = Ranker()  # of the best few, where the word stands


class Draft(NamedTuple):
    """What each token of a text becomes. The alternatives of all tokens are end to end, each one's best first."""

    ids: np.ndarray
    confidences: np.ndarray
    order: np.ndarray  # the places of the tokens, in the target's order
    alternatives: np.ndarray
    behind: np.ndarray  # in nats
    alternative_bounds: np.ndarray  # where each token's start, and where the last one's end

    def by_token(self, values: Sequence[T]) -> list[Sequence[T]]:
        """Cut a value for each alternative into those of each token, in the target's order."""
        starts, ends = self.alternative_bounds[self.order].tolist(), self.alternative_bounds[self.order + 1].tolist()
        return [values[start:end] for start, end in zip(starts, ends, strict=True)]


class Search:
    def __init__(self, family: Family, direction: Direction, patterns: Patterns, rankers: Rankers) -> None:
        self.family, self.direction, self.rankers, self.words = family, direction, rankers, family.words
        self.proposer = Proposer(family, direction, patterns)
        self._source_accents, self._target_accents = map(patterns.family.accents, direction)
        target = self.proposer.target
        self._elision = Elision(target, self.words) if target.orthography.proclitics else None
        self._rows: dict[int, int] = {}  # of the words that it has met, in `_shortlists`
        self._shortlists = np.zeros((0, SHORTLIST), OPTION)
        self._is_word = np.zeros(0, bool)

    def __call__(self, text: Text) -> Draft:
        learnt = Text(self._source_accents.as_learnt(text.ids, self.family.totals(self.direction)), text.capitals)
        options, is_word = self.options(learnt)
        prior, corrections = options.prior_logits(), self.rankers.sentences(options.features)
        novelties = unlike_text.novelty(options, self.proposer.source, self.rankers.sentences)
        utilities = self._utilities(options, sigmoid(prior + corrections.get("exact", 0)), corrections, novelties)
        if self._elision:
            utilities *= self._elision.fits(options, utilities)
        order, starts = best_first(options.places, utilities), run_starts(options.places)
        chosen = order[starts]
        ids, spelt = options.ids[chosen], self._as_the_corpus_spells(options)
        keeps_accents = (text.capitals > 0) | (self.proposer.target.counts[ids] == 0)  # a name, or a foreign word
        written = np.where((ids == learnt.ids) & keeps_accents, text.ids, spelt[chosen])
        logits = unlike_text.doubted(prior + corrections.get("present", 0), options, novelties)
        confidences = np.where(is_word, sigmoid(logits[chosen]), 1)
        behind = np.log(utilities[chosen][options.places] / utilities[order])
        is_alternative = (behind < _FURTHEST_ALTERNATIVE) & self._can_replace(
            spelt[order], spelt[chosen][options.places]
        )
        for share, place, word in fusions(self.family, self.direction, learnt, ids, is_word):
            pair = slice(place, place + 2)
            ids[pair] = written[pair] = word, NOTHING
            confidences[pair] = max(share, confidences[pair].min())
            is_alternative[starts[place] : starts[place + 2]] = False
        return Draft(
            written,
            confidences,
            self._reordered(learnt, ids, is_word),
            spelt[order[is_alternative]],
            behind[is_alternative],
            np.append(0, is_alternative.cumsum())[np.append(starts, len(order))],
        )

    def _can_replace(self, others: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """An elided word and a whole one would need other spaces."""
        if not self._elision:
            return others != chosen
        return (others != chosen) & (self._elision.is_elided(others) == self._elision.is_elided(chosen))

    def _as_the_corpus_spells(self, options: Options) -> np.ndarray:
        """Text without translations may have given a word accents that the corpus does without."""
        if not self.proposer.target.has_untranslated_text:
            return options.ids
        plain = self._target_accents.as_learnt(options.ids, self.proposer.target.translated_counts)
        return np.where(options.features["is_copy"], options.ids, plain)

    def options(self, text: Text) -> tuple[Options, np.ndarray]:
        """And whether each token is a word."""
        is_kept = self._is_unknown_name(text)
        looked_up = np.where(is_kept, EDGE, text.ids)
        ids = distinct(looked_up)
        new = [word for word in ids.tolist() if word not in self._rows]
        for start in range(0, len(new), _NEW_WORDS_AT_ONCE):
            self._meet(np.array(new[start : start + _NEW_WORDS_AT_ONCE]))
        rows = np.array([self._rows[word] for word in ids.tolist()])[ids.searchsorted(looked_up)]
        listed, is_word = self._shortlists.take(rows, axis=0), self._is_word[rows] | is_kept
        listed["id"][is_kept, 0], listed["like_word"][is_kept, 0] = text.ids[is_kept], 1
        return in_sentences(self.family, self.direction, text, listed, is_word), is_word

    def _is_unknown_name(self, text: Text) -> np.ndarray:
        """It will be kept, so it needs no guesses. In news and encyclopedias, a third of the new words are such."""
        is_name = (text.capitals == CAPITAL_CODES[Capital.NAME]) | (
            text.capitals == CAPITAL_CODES[Capital.PERHAPS_NAME]
        )
        return is_name & (self.family.totals(self.direction)[text.ids] == 0) & (not self.proposer.table.letters)

    def _meet(self, ids: np.ndarray) -> None:
        is_word = self.words.are_words(ids)
        listed = np.zeros((len(ids), SHORTLIST), OPTION)
        listed["id"][:, 0], listed["chance"][:, 0] = ids, 1
        is_phrase = self.words.sizes[ids] > 1
        for selection, ranker in ((is_word & ~is_phrase, self.rankers.words), (is_phrase, Ranker())):
            if len(rows := (selection & (self.words.lengths[ids] <= LONGEST_WORD)).nonzero()[0]):
                listed[rows] = shortlists(self.proposer(ids[rows]), ranker)
        self.remember(ids, listed, is_word)

    def remember(self, ids: np.ndarray, listed: np.ndarray, is_word: np.ndarray) -> None:
        """The shortlists of words. A guess that is no word, such as one that ends in a hyphen, is struck out."""
        rows, ranks = (listed["chance"][:, 1:] > 0).nonzero()
        guesses = self.words.spell(listed["id"][rows, ranks + 1])
        is_malformed = [not text.isalpha() and bool(_MALFORMED.search(text)) for text in guesses]  # the first is quick
        listed["chance"][rows, ranks + 1] *= ~np.array(is_malformed, bool)
        start, end = len(self._rows), len(self._rows) + len(ids)
        if end > len(self._is_word):
            self._shortlists = np.concatenate([self._shortlists, np.zeros((end, SHORTLIST), OPTION)])
            self._is_word = np.concatenate([self._is_word, np.zeros(end, bool)])
        self._shortlists[start:end], self._is_word[start:end] = listed, is_word
        self._rows.update(zip(ids.tolist(), range(start, end), strict=True))

    def _utilities(
        self, options: Options, chances: np.ndarray, corrections: Features, novelties: np.ndarray
    ) -> np.ndarray:
        """What each option is worth: mostly its chance of being right, and partly how much of it would be."""
        features = options.features
        utilities = chances * (1 + _PHRASE_BONUS * features["is_phrase"])
        if corrections:
            utilities += _OVERLAP_WEIGHT * sigmoid(features["overlap_logit"] + corrections["overlap"])
            utilities *= features["length_ratio"] ** _LENGTH_POWER * (1 + _COPY_BONUS * features["is_copy"])
        utilities = utilities * np.exp(unlike_text.preferences(options, novelties, self.proposer.target))
        utilities = np.where(features["is_nothing"], chances * (chances > _LEAST_TO_LEAVE_OUT), utilities)
        if not self.proposer.table.letters:
            utilities += features["is_copy"] * _capital_margins(options)
        return np.maximum(utilities, 1e-6)

    def _reordered(self, text: Text, ids: np.ndarray, is_word: np.ndarray) -> np.ndarray:
        """Neighbours change places where they did in training, as "sangat enak" does to become "enak banget"."""
        moves = move_chances(self.proposer.table, text.ids, ids)
        chances = np.maximum(moves[:-1], -moves[1:])
        can_move = is_word & (ids != NOTHING) & (text.capitals != CAPITAL_CODES[Capital.NAME])
        places = ((chances > _LEAST_MOVE) & can_move[:-1] & can_move[1:]).nonzero()[0]
        order = np.arange(len(ids))
        if len(places):
            before, first, second, after = (ids[places + offset] for offset in range(-1, 3))
            gains = self._fluency(before, second, first, after) - self._fluency(before, first, second, after)
            for place in places[logit(chances[places]) + FLUENCY_WEIGHT * gains > 0].tolist():
                if order[place] == place:
                    order[place], order[place + 1] = place + 1, place
        return order

    def _fluency(self, *columns: np.ndarray) -> np.ndarray:
        """Of several runs of translations, given as a column for each place."""
        lasts, firsts = self.words.lasts[np.concatenate(columns[:-1])], self.words.firsts[np.concatenate(columns[1:])]
        return self.proposer.target.pmi(lasts, firsts).reshape(len(columns) - 1, -1).sum(0)


def _capital_margins(options: Options) -> np.ndarray:
    """For keeping a word as it is. A name is kept, unless that very name was translated before."""
    features = options.features
    is_name = features["capital_name"] & (features["total_left"] == 0)
    is_name |= features["capital_perhaps_name"] & (features["word_total"] < np.log1p(_ORDINARY_WORD))
    return np.where(is_name, _FORCED, _CAPITAL_MARGIN * (features["has_capital"] & (features["word_total"] == 0)))
