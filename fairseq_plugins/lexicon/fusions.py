"""Two neighbours that become one word, as "en el" becomes "nel". Choosing for each alone would say it twice."""

import numpy as np

from ..core.directions import Direction
from .family import OCCURRENCE, Family, context_rows, fusion_rows
from .sparse import best_first, pair_keys
from .word_list import NOTHING, Text

_LEAST_COUNT = 2.5 * OCCURRENCE
_LEAST_SHARE = 0.6  # of the times that the two stood together


def fused(family: Family, direction: Direction, text: Text, ids: np.ndarray, is_word: np.ndarray) -> np.ndarray:
    """`ids`, the translation of each token, with the second of such a pair left out."""
    can_fuse = is_word & (text.names == 0)
    firsts = (can_fuse[:-1] & can_fuse[1:]).nonzero()[0]
    ids, taken = ids.copy(), set()
    for place, word in _as_in_training(family, direction, text, firsts):
        if place not in taken and place + 1 not in taken:
            ids[place : place + 2] = word, NOTHING
            taken |= {place, place + 1}
    repeats = firsts[(ids[firsts] == ids[firsts + 1]) & (text.ids[firsts] != text.ids[firsts + 1])]
    is_unheard_of = family.languages[direction.target].bigrams.get(pair_keys(ids[repeats], ids[repeats])) == 0
    ids[repeats[is_unheard_of] + 1] = NOTHING
    return ids


def _as_in_training(family: Family, direction: Direction, text: Text, firsts: np.ndarray) -> list[tuple[int, int]]:
    """The place and the word of each pair that usually became one, the surest first."""
    counts = family.in_context(direction, fusion_rows(text, firsts))
    if not len(best := counts.above(_LEAST_COUNT).best(1)):
        return []
    places, times_fused = firsts[best.rows], counts.totals(len(firsts))[best.rows]
    rows = np.concatenate([context_rows(text, places, 1), context_rows(text, places + 1, -1)])
    together = family.in_context(direction, rows).totals(len(rows)).reshape(2, -1).max(0)
    shares = times_fused / (np.maximum(together, times_fused) + OCCURRENCE)
    order = best_first(np.zeros_like(places), shares)
    order = order[shares[order] > _LEAST_SHARE]
    return list(zip(places[order].tolist(), best.columns[order].tolist(), strict=True))
