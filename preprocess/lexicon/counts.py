"""From links between words to counts of what each word became."""

from typing import NamedTuple

import numpy as np

from fairseq_plugins.lexicon.family import OCCURRENCE, Table, context_rows, fusion_rows
from fairseq_plugins.lexicon.sparse import Sparse, pair_keys
from fairseq_plugins.lexicon.word_list import NOTHING, Text, WordList

from .alignment import Aligned

_LEAST_CHANCE = 0.2  # of a link that is counted
_LEFT_OUT_WEIGHT = 0.7  # about half a clear occurrence, since loose translations leave out much
_PHRASE_SHARE = 0.7  # of a link's weight. The linked word by itself gets the rest
_LEAST_IN_CONTEXT = 0.3


class _Seen(NamedTuple):
    """What source tokens became."""

    places: np.ndarray
    translations: np.ndarray
    weights: np.ndarray


def are_words(text: Text, words: WordList) -> np.ndarray:
    unique, places = np.unique(text.ids, return_inverse=True)
    return words.are_words(unique)[places]


def count(aligned: Aligned, words: WordList) -> Table:
    places, translations, weights = _observe(aligned, words)
    ids, moves = aligned.source.ids[places], _moves(aligned)[places]
    moved = moves.nonzero()[0]
    contexts = (Sparse.of(context_rows(aligned.source, places, offset), translations, weights) for offset in (-1, 1))
    return Table(
        Sparse.of(ids, translations, weights),
        Sparse.of(ids[moved], translations[moved], (moves * weights)[moved]),
        Sparse.sum([*contexts, _fusions(aligned, words)]).above(_LEAST_IN_CONTEXT),
    )


def _observe(aligned: Aligned, words: WordList) -> _Seen:
    """Marks and placeholders are always carried over, so they are not counted."""
    source, target, forward, _ = aligned
    is_word, is_target_word, is_left_out = are_words(source, words), are_words(target, words), aligned.is_left_out()
    left_out = (is_word & is_left_out).nonzero()[0]
    is_likely = (forward.chances > _LEAST_CHANCE) & is_target_word[forward.places]
    linked = (is_word & is_likely & ~is_left_out).nonzero()[0]
    heads, weights = target.ids[forward.places[linked]], OCCURRENCE * forward.chances[linked]
    phrases = _phrases(aligned, linked, is_target_word, words)
    is_phrase = phrases != heads
    kinds = (
        _Seen(linked, heads, weights * (1 - _PHRASE_SHARE * is_phrase)),
        _Seen(linked[is_phrase], phrases[is_phrase], _PHRASE_SHARE * weights[is_phrase]),
        _Seen(left_out, np.full(len(left_out), NOTHING), np.full(len(left_out), _LEFT_OUT_WEIGHT)),
    )
    return _Seen(*map(np.concatenate, zip(*kinds, strict=True)))


def _fusions(aligned: Aligned, words: WordList) -> Sparse:
    """The one word that two neighbours became: one of them has the link, and the other is left out."""
    source, target, forward, _ = aligned
    is_word = are_words(source, words)
    is_linked = is_word & aligned.is_linked() & are_words(target, words)[forward.places]
    is_left_out = is_word & (aligned.is_left_out() | aligned.is_absorbed())
    firsts = (is_linked[:-1] & is_left_out[1:] | is_left_out[:-1] & is_linked[1:]).nonzero()[0]
    heads = forward.places[firsts + is_left_out[firsts]]
    return Sparse.of(fusion_rows(source, firsts), target.ids[heads]).scaled(OCCURRENCE)


def _phrases(aligned: Aligned, places: np.ndarray, is_target_word: np.ndarray, words: WordList) -> np.ndarray:
    """The translations of those source tokens, with the words that the translator added beside them."""
    target, heads, is_linked = aligned.target, aligned.forward.places[places], aligned.is_linked()[places]
    sides = _sides_joined(target, aligned.reversed().is_left_out() & is_target_word, is_target_word)
    starts = heads - (is_linked & (sides[heads - 1] > 0))
    ends = heads + 1 + (is_linked & (sides[heads + 1] < 0))
    longer = (ends - starts > 1).nonzero()[0]
    texts, spans = words.spell(target.ids), zip(starts[longer].tolist(), ends[longer].tolist(), strict=True)
    translations = target.ids[heads].astype(np.int64)
    translations[longer] = words.ids([" ".join(texts[start:end]) for start, end in spans])
    return translations


def _sides_joined(text: Text, is_added: np.ndarray, is_word: np.ndarray) -> np.ndarray:
    """An added word joins the last word (-1) or the next (1): whichever has it as a neighbour more regularly."""
    added, ids = is_added.nonzero()[0], text.ids
    bigrams, unigrams = Sparse.of(ids[:-1], ids[1:]), np.bincount(ids)
    repeats = [bigrams.get(pair_keys(ids[first], ids[first + 1])) - 0.9 for first in (added - 1, added)]
    with_last = is_word[added - 1] * repeats[0] / unigrams[ids[added - 1]]
    with_next = is_word[added + 1] * repeats[1] / unigrams[ids[added + 1]]
    sides = np.zeros(len(ids), int)
    sides[added] = np.where(with_last > with_next, -1, 1)
    return sides


def _moves(aligned: Aligned) -> np.ndarray:
    """For each source token: 1 if it changed places with the next, and -1 if with the last."""
    anchors = aligned.anchors()
    distances = anchors[:-1] - anchors[1:]
    is_swap = (anchors[1:] >= 0) & (distances > 0) & (distances <= 2)
    return np.append(is_swap, False).astype(int) - np.append(False, is_swap)
