"""The few translations of each word that could win, and what its sentence says about them."""

from typing import NamedTuple

import numpy as np

from ..core.directions import Direction
from .candidates import Candidates
from .family import OCCURRENCE, Family, context_rows
from .ranker import Ranker, logit, sigmoid
from .sparse import Sparse, best_first, distinct, pair_keys, ranges
from .word_list import CAPITAL_CODES, NOTHING, Text

SHORTLIST = 6
FLUENCY_WEIGHT = 0.3
_LEAST_RATIO = 0.08  # of an option's chance to the best one's
_UNLISTED = 0.01  # the chance of a translation that only a context proposes
_CONTEXT_DOUBT = 2 * OCCURRENCE
_SIDES = {"left": -1, "right": 1}
_CARRIED = ("share", "like_word", "character_model", "reverse_share")  # features of candidates that options keep
OPTION = np.dtype([("id", np.int64), *((name, np.float32) for name in ("chance", "overlap", *_CARRIED))])


def shortlists(candidates: Candidates, ranker: Ranker) -> np.ndarray:
    """(word, SHORTLIST) options. The first is always the word's copy, which a name needs. Spare ones have no chance."""
    corrections = ranker(candidates.features)
    prior = candidates.prior_logits()
    chances = sigmoid(prior + corrections.get("exact", 0))
    overlaps = sigmoid(prior + corrections["overlap"]) if "overlap" in corrections else chances
    order = best_first(candidates.owners, np.where(candidates.features["is_copy"], 3, chances + 0.3 * overlaps))
    ranks = np.arange(len(order)) - candidates.owners.searchsorted(candidates.owners)
    kept, ranks = order[ranks < SHORTLIST], ranks[ranks < SHORTLIST]
    options = np.zeros((candidates.owners[-1] + 1, SHORTLIST), OPTION)
    columns = {**candidates.features, "id": candidates.ids, "chance": np.maximum(chances, 1e-6), "overlap": overlaps}
    for name in OPTION.names or ():
        options[name][candidates.owners[kept], ranks] = columns[name][kept]
    return options


class Options(NamedTuple):
    """Rows for each token of a text, marks and edges included, in its order."""

    places: np.ndarray
    ids: np.ndarray
    features: dict[str, np.ndarray]

    def prior_logits(self) -> np.ndarray:
        """A word's chance, moved towards what it became beside these neighbours, and by the target's bigrams."""
        found = self.features
        beside = found["count_left"] + found["count_right"]
        chances = (beside + _CONTEXT_DOUBT * found["chance"]) / (
            found["total_left"] + found["total_right"] + _CONTEXT_DOUBT
        )
        return logit(chances) + (found["fluency_left"] + found["fluency_right"]) * (1 + chances)


def in_sentences(family: Family, direction: Direction, text: Text, listed: np.ndarray, is_word: np.ndarray) -> Options:
    """From the shortlist of each token, and whether it is a word."""
    word_places = is_word.nonzero()[0]
    beside = {}
    for side, offset in _SIDES.items():
        counts = family.in_context(direction, context_rows(text, word_places, offset))
        beside[side] = Sparse(pair_keys(word_places[counts.rows], counts.columns), counts.values)
    is_open = listed["chance"] > _LEAST_RATIO * listed["chance"].max(1, keepdims=True)
    is_open[:, 0] |= text.capitals > 0
    open_keys = pair_keys(is_open.nonzero()[0], listed["id"][is_open])
    keys = distinct(np.concatenate([open_keys, *(counts.best(2).keys for counts in beside.values())]))
    found = Sparse(keys, np.ones(len(keys), np.float32))
    places, ids = found.rows, found.columns
    features = _listed_features(listed, places, ids)
    for side, counts in beside.items():
        count, total = counts.get(keys), counts.totals(len(text.ids))[places]
        features |= {f"count_{side}": count, f"total_{side}": total, f"share_{side}": count / (total + 0.5)}
        features |= {f"log_count_{side}": np.log1p(count), f"log_rivals_{side}": np.log1p(np.maximum(total - count, 0))}
    options = Options(places, ids, features)
    features |= _fluency_features(family, direction, options)
    of_tokens = _token_features(family, direction, text, listed, is_word)
    features |= {name: values[places] for name, values in of_tokens.items()}
    words = family.words
    target = family.languages[direction.target]
    features |= {
        "is_nothing": ids == NOTHING,
        "is_phrase": words.sizes[ids] > 1,
        "length": words.lengths[ids],
        "length_ratio": (words.lengths[ids] + 1) / (words.lengths[text.ids[places]] + 1),
        "in_target": np.log1p(target.counts[ids]),
        "in_pairs": np.log1p(target.translated_counts[ids]),
        "chance_elsewhere": _chances_elsewhere(text, options),
    }
    return options


def _chances_elsewhere(text: Text, options: Options) -> np.ndarray:
    """How often the other words of its sentence are expected to become the same as each option."""
    sentences, chances = text.sentence_numbers[options.places], options.features["chance"]
    _, same = np.unique(pair_keys(sentences, options.ids), return_inverse=True)
    return np.sqrt(np.maximum(np.bincount(same, chances)[same] - chances, 0))


def _listed_features(listed: np.ndarray, places: np.ndarray, ids: np.ndarray) -> dict[str, np.ndarray]:
    matches = listed["id"][places] == ids[:, None]
    rows = listed[places, matches.argmax(1)]
    is_listed = (rows["id"] == ids) & (rows["chance"] > 0)
    chances = np.where(is_listed, rows["chance"], _UNLISTED)
    return {
        "chance": chances,
        "word_logit": logit(chances),
        "overlap_logit": logit(np.where(is_listed, rows["overlap"], _UNLISTED)),
        "is_copy": matches[:, 0],
        **{name: rows[name] * is_listed for name in _CARRIED},
    }


def _fluency_features(family: Family, direction: Direction, options: Options) -> dict[str, np.ndarray]:
    """How well each option goes with those of the next token and the last, on average over their chances."""
    places, ids, features = options
    counts = np.bincount(places, minlength=places[-1] + 2)
    firsts, seconds = ranges((counts.cumsum() - counts)[places + 1], counts[places + 1])
    last_words, first_words = family.words.lasts[ids][firsts], family.words.firsts[ids][seconds]
    pmi = family.languages[direction.target].pmi(last_words, first_words)
    weights = features["chance"] + features["share_left"] + features["share_right"]
    weights /= np.bincount(places, weights)[places]
    found = {}
    for side, own, other in (("right", firsts, seconds), ("left", seconds, firsts)):
        gains = np.bincount(own, weights[other] * np.exp(FLUENCY_WEIGHT * pmi), len(ids))
        fluency = np.log(np.where(gains > 0, gains, 1))
        usual = np.bincount(places, weights * fluency)[places]
        found |= {f"fluency_{side}": fluency - usual, f"usual_fluency_{side}": usual}
        found[f"bigram_{side}"] = np.bincount(own, weights[other] * (pmi > 0), len(ids))
        found[f"repeats_{side}"] = np.bincount(own, weights[other] * (last_words == first_words), len(ids))
    return found


def _token_features(
    family: Family, direction: Direction, text: Text, listed: np.ndarray, is_word: np.ndarray
) -> dict[str, np.ndarray]:
    best = listed["chance"].max(1)
    seen = family.totals(direction)[text.ids]
    sentences = text.sentence_numbers
    sizes = np.bincount(sentences, is_word)
    return {
        "best_chance": best,
        "best_chance_left": np.roll(best, 1),
        "best_chance_right": np.roll(best, -1),
        "word_total": np.log1p(seen),
        "sentence_familiarity": ((np.bincount(sentences, np.log1p(seen)) + 4) / (sizes + 2))[sentences],
        "sentence_capitals": (np.bincount(sentences, text.capitals > 0) / (sizes + 2))[sentences],
        "sentence_length": np.log1p(sizes)[sentences],
        "sentence_chance": ((np.bincount(sentences, best * is_word) + 1) / (sizes + 2))[sentences],
        "sentence_unknown": (np.bincount(sentences, is_word & (seen == 0)) / (sizes + 2))[sentences],
        "has_capital": text.capitals > 0,
        **{f"capital_{capital.name.lower()}": text.capitals == code for capital, code in CAPITAL_CODES.items()},
    }
