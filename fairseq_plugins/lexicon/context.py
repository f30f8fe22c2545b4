"""The few translations of each word that could win, and what its sentence says about them."""

from typing import NamedTuple

import numpy as np

from ..core.directions import Direction
from .candidates import Candidates
from .family import OCCURRENCE, Family, context_rows
from .ranker import Features, Ranker, logit, sigmoid
from .sparse import Sparse, best_first, distinct, pair_keys, ranges
from .word_list import CAPITAL_CODES, NOTHING, Text

SHORTLIST = 6  # options of a word
FLUENCY_WEIGHT = 0.3  # of the PMI of neighbouring translations
_OVERLAP_WEIGHT = 0.3  # in making the shortlist
_LEAST_RATIO = 0.08  # of an option's chance to the best one's
_UNLISTED = 0.01  # the chance of a translation that only a context proposes
_CONTEXT_DOUBT = 2 * OCCURRENCE  # the count that a word's chances anywhere are worth
_COMPANY_COUNT = 6  # the count at which a word's own translations halve the trust in its company
_USUAL_WORDS = 2  # that are added to each sentence, so that a short one's means are not extreme
_SIDES = {"left": -1, "right": 1}
_CARRIED = ("share", "like_word", "character_model", "reverse_share")  # features of candidates that options keep
OPTION = np.dtype([("id", np.int64), *((name, np.float32) for name in ("chance", "overlap", *_CARRIED))])


def shortlists(candidates: Candidates, ranker: Ranker) -> np.ndarray:
    """(word, SHORTLIST) options. The first is always the word's copy, which a name needs. Spare ones have no chance."""
    corrections = ranker(candidates.features)
    prior = candidates.prior_logits()
    chances = sigmoid(prior + corrections.get("exact", 0))
    chances = np.maximum(chances, _chances_by_company(candidates.features))
    overlaps = np.maximum(sigmoid(prior + corrections.get("overlap", -np.inf)), chances)
    worth = chances + _OVERLAP_WEIGHT * overlaps
    order = best_first(candidates.owners, np.where(candidates.features["is_copy"], np.inf, worth))
    ranks = np.arange(len(order)) - candidates.owners.searchsorted(candidates.owners)
    kept, ranks = order[ranks < SHORTLIST], ranks[ranks < SHORTLIST]
    options = np.zeros((candidates.owners[-1] + 1, SHORTLIST), OPTION)
    columns = {**candidates.features, "id": candidates.ids, "chance": np.maximum(chances, 1e-6), "overlap": overlaps}
    for name in OPTION.names or ():
        options[name][candidates.owners[kept], ranks] = columns[name][kept]
    return options


def _chances_by_company(features: Features) -> np.ndarray:
    """The corpus has too few words that are common only outside it for the ranker to learn what that is worth."""
    return features["by_company"] ** 2 * _COMPANY_COUNT / (_COMPANY_COUNT + np.expm1(features["word_total"]))


class Options(NamedTuple):
    """Rows for each token of a text, marks and edges included, in its order."""

    places: np.ndarray
    ids: np.ndarray
    features: dict[str, np.ndarray]

    def prior_logits(self) -> np.ndarray:
        """A word's chance, moved towards what it became beside these neighbours, and by the target's bigrams."""
        found = self.features
        beside = found["count_left"] + found["count_right"]
        total = found["total_left"] + found["total_right"]
        chances = (beside + _CONTEXT_DOUBT * found["chance"]) / (total + _CONTEXT_DOUBT)
        fluency = found["fluency_left"] + found["fluency_right"]
        return logit(chances) + fluency * (1 + chances)  # about what multiplying the chance by it would do


def in_sentences(family: Family, direction: Direction, text: Text, listed: np.ndarray, is_word: np.ndarray) -> Options:
    """From the shortlist of each token, and whether it is a word."""
    word_places = is_word.nonzero()[0]
    beside = {}
    for side, offset in _SIDES.items():
        beside[side] = family.in_context(direction, context_rows(text, word_places, offset)).renumbered(word_places)
    is_open = listed["chance"] > _LEAST_RATIO * listed["chance"].max(1, keepdims=True)
    is_open[:, 0] |= text.capitals > 0
    open_keys = pair_keys(is_open.nonzero()[0], listed["id"][is_open])
    keys = distinct(np.concatenate([open_keys, *(counts.best(2).keys for counts in beside.values())]))
    found = Sparse.ones(keys)
    places, ids = found.rows, found.columns
    features = _listed_features(listed, places, ids)
    for side, counts in beside.items():
        count, total = counts.get(keys), counts.totals(len(text.ids))[places]
        features |= {f"count_{side}": count, f"total_{side}": total, f"share_{side}": count / (total + 0.5)}
        features |= {f"log_count_{side}": np.log1p(count), f"log_rivals_{side}": np.log1p(np.maximum(total - count, 0))}
    options = Options(places, ids, features)
    features |= _fluency_features(family, direction, options)
    of_tokens = _token_features(family, direction, text, listed)
    of_tokens |= _sentence_features(text, is_word, of_tokens, beside["left"].totals(len(text.ids)) == 0)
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
    found: dict[str, np.ndarray] = {}
    for side, own, other in (("right", firsts, seconds), ("left", seconds, firsts)):
        gains = np.bincount(own, weights[other] * np.exp(FLUENCY_WEIGHT * pmi), len(ids))
        fluency = np.log(np.where(gains > 0, gains, 1))
        usual = np.bincount(places, weights * fluency)[places]
        found |= {f"fluency_{side}": fluency - usual, f"usual_fluency_{side}": usual}
        found[f"bigram_{side}"] = np.bincount(own, weights[other] * (pmi > 0), len(ids))
        found[f"repeats_{side}"] = np.bincount(own, weights[other] * (last_words == first_words), len(ids))
    return found


def _token_features(family: Family, direction: Direction, text: Text, listed: np.ndarray) -> dict[str, np.ndarray]:
    best = listed["chance"].max(1)
    totals, counts = family.totals(direction)[text.ids], family.languages[direction.source].translated_counts[text.ids]
    return {
        "best_chance": best,
        "best_chance_left": np.append(np.float32(1), best[:-1]),
        "best_chance_right": np.append(best[1:], np.float32(1)),
        "all_chances": listed["chance"].sum(1),
        "word_total": np.log1p(totals),
        "word_linked_share": totals / (OCCURRENCE * counts + 1),
        "has_capital": text.capitals > 0,
        **{f"capital_{capital.name.lower()}": text.capitals == code for capital, code in CAPITAL_CODES.items()},
    }


def _sentence_features(
    text: Text, is_word: np.ndarray, of_tokens: Features, is_new_pair: np.ndarray
) -> dict[str, np.ndarray]:
    """For each token, means over the words of its sentence."""
    sentences = text.sentence_numbers
    sizes = np.bincount(sentences, is_word)

    def mean(values: np.ndarray, usual: float) -> np.ndarray:
        return ((np.bincount(sentences, values * is_word) + _USUAL_WORDS * usual) / (sizes + _USUAL_WORDS))[sentences]

    is_unknown = of_tokens["word_total"] == 0
    return {
        "sentence_length": np.log1p(sizes)[sentences],
        "sentence_chance": mean(of_tokens["best_chance"], 0.5),
        "sentence_familiarity": mean(of_tokens["word_total"], 2),
        "sentence_capitals": mean(of_tokens["has_capital"], 0),
        "sentence_unknown": mean(is_unknown, 0),
        "sentence_novelty": mean(0.5 * is_unknown + 0.5 * is_new_pair, 0.25),
    }
