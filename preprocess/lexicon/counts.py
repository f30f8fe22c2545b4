"""From links between words to counts of what each word became."""

import numpy as np

from fairseq_plugins.lexicon.family import OCCURRENCE, Table, context_rows
from fairseq_plugins.lexicon.sparse import Sparse, pair_keys
from fairseq_plugins.lexicon.word_list import NOTHING, Text, WordList

from .alignment import Aligned

LEAST_CHANCE = 0.2
_LEFT_OUT_WEIGHT = 0.7
ATTACHED = 0.7


def are_words(text: Text, words: WordList) -> np.ndarray:
    unique, places = np.unique(text.ids, return_inverse=True)
    return words.are_words(unique)[places]


def count(aligned: Aligned, words: WordList, is_used: np.ndarray) -> Table:
    """In the rows that are used. Marks and placeholders are always carried over, so they are not counted."""
    source, target, forward, _ = aligned
    is_counted = are_words(source, words) & np.append(is_used, False)[source.sentence_numbers]
    is_target_word = are_words(target, words)
    is_left_out = aligned.is_left_out()
    left_out = (is_counted & is_left_out).nonzero()[0]
    linked = (is_counted & ~is_left_out & (forward.chances > LEAST_CHANCE) & is_target_word[forward.places]).nonzero()[
        0
    ]
    phrases = _phrases(aligned, linked, is_target_word, words)
    weights = OCCURRENCE * forward.chances[linked]
    is_phrase = phrases != target.ids[forward.places[linked]]

    places = np.concatenate([linked, linked[is_phrase], left_out])
    translations = np.concatenate(
        [target.ids[forward.places[linked]], phrases[is_phrase], np.full(len(left_out), NOTHING)]
    )
    weights = np.concatenate(
        [weights * (1 - ATTACHED * is_phrase), ATTACHED * weights[is_phrase], np.full(len(left_out), _LEFT_OUT_WEIGHT)]
    )
    moves = _moves(aligned)[places]
    moved = moves.nonzero()[0]
    rows = np.concatenate([context_rows(source, places, offset) for offset in (-1, 1)])
    return Table(
        Sparse.of(source.ids[places], translations, weights),
        Sparse.of(source.ids[places[moved]], translations[moved], (moves * weights)[moved]),
        Sparse.of(rows, np.tile(translations, 2), np.tile(weights, 2)).above(0.3),
    )


def _phrases(aligned: Aligned, places: np.ndarray, is_target_word: np.ndarray, words: WordList) -> np.ndarray:
    """The translations of those source tokens. A target word that was added joins a neighbour.

    That is the neighbour beside which it is more often found.
    """
    target = aligned.target
    is_added = aligned.reversed().is_left_out() & is_target_word
    added = is_added.nonzero()[0]
    bigrams, unigrams = Sparse.of(target.ids[:-1], target.ids[1:]), np.bincount(target.ids)
    ties = []
    for offset in (-1, 1):
        first, second = np.minimum(added, added + offset), np.maximum(added, added + offset)
        together = bigrams.get(pair_keys(target.ids[first], target.ids[second]))
        ties.append(is_target_word[added + offset] * (together - 0.9) / unigrams[target.ids[added + offset]])
    joins_last, joins_next = np.zeros((2, len(is_added)), bool)
    joins_last[added], joins_next[added] = ties[0] > ties[1], ties[0] <= ties[1]
    heads = aligned.forward.places[places]
    is_linked = aligned.is_linked()[places]
    starts, ends = heads - (joins_next[heads - 1] & is_linked), heads + 1 + (joins_last[heads + 1] & is_linked)
    longer = (ends - starts > 1).nonzero()[0]
    texts = words.spell(target.ids)
    translations = target.ids[heads].astype(np.int64)
    spans = zip(starts[longer].tolist(), ends[longer].tolist(), strict=True)
    translations[longer] = words.ids([" ".join(texts[start:end]) for start, end in spans])
    return translations


def _moves(aligned: Aligned) -> np.ndarray:
    """For each source token: 1 if it changed places with the next, and -1 if with the last."""
    anchors = aligned.anchors()
    distances = anchors[:-1] - anchors[1:]
    is_swap = (anchors[1:] >= 0) & (distances > 0) & (distances <= 2)
    return np.append(is_swap, False).astype(int) - np.append(False, is_swap)
