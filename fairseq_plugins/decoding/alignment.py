"""Finding which token of a source each token of its translation came from, given only the two texts."""

from collections.abc import Container, Sequence

import numpy as np
from rapidfuzz.distance import Indel
from rapidfuzz.process import cdist

from ..text.words import is_word

_LEAST_LIKENESS = 0.5  # unrelated words often share less than this by chance
_FURTHEST_COST = 0.6  # of any distance, so that a word spelt the same is found wherever it went
_HALF_DISTANCE = 2.0  # in tokens: the distance that costs half as much as that


def align(output: Sequence[str], source: Sequence[str], names: Container[int] = ()) -> list[int]:
    """For each token of `output`, its place in `source`, which is not empty. Give both in lower case.

    Tokens that the two have in the same order are anchors. The others pair up by their looks, and by how near they
    are to where the anchors put them. The places in `names` go only to look-alikes and to tokens just there.
    """
    places = _anchors(output, source)
    rows = [row for row in range(len(output)) if row not in places]
    if rows:
        expected = np.interp(rows, [-1, *places, len(output)], [-1, *places.values(), len(source)])
        fit = _fit([output[row] for row in rows], expected, source, names)
        places |= dict(zip(rows, _pair_up(fit, taken=set(places.values())), strict=True))
    return [places[row] for row in range(len(output))]


def _anchors(output: Sequence[str], source: Sequence[str]) -> dict[int, int]:
    blocks = Indel.editops(output, source).as_matching_blocks()
    return {block.a + step: block.b + step for block in blocks for step in range(block.size)}


def _fit(tokens: list[str], expected: np.ndarray, source: Sequence[str], names: Container[int]) -> np.ndarray:
    """How well each token fits each place, (tokens, places). Below -1, it is only a last resort."""
    likeness = cdist(tokens, source, scorer=Indel.normalized_similarity, score_cutoff=_LEAST_LIKENESS)
    distance = np.abs(expected[:, None] - np.arange(len(source)))
    is_name = np.array([place in names for place in range(len(source))])
    is_other_kind = np.not_equal.outer(list(map(is_word, tokens)), list(map(is_word, source)))
    is_unfit = is_other_kind | (is_name & (likeness == 0) & (distance > 0))
    return likeness - _FURTHEST_COST * distance / (distance + _HALF_DISTANCE) - 2 * is_unfit


def _pair_up(fit: np.ndarray, taken: set[int]) -> list[int]:
    """A place for each token, the best fits first. A token that finds none free shares one."""
    places = fit.argmax(1).tolist()
    free = [place for place in range(fit.shape[1]) if place not in taken]
    open_fit = fit[:, free]
    for _ in range(min(open_fit.shape)):
        token, column = divmod(int(open_fit.argmax()), len(free))
        if open_fit[token, column] < -1:
            break
        places[token] = free[column]
        open_fit[token] = open_fit[:, column] = -np.inf
    return places
