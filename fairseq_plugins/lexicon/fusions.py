"""Two neighbours that become one word, as "en el" becomes "nel". Choosing for each alone would say it twice."""

from typing import NamedTuple

import numpy as np

from ..core.directions import Direction
from .family import OCCURRENCE, Family, context_rows, fusion_rows
from .sparse import Sparse
from .word_list import Text

_LEAST_COUNT = 2.5 * OCCURRENCE
_LEAST_SHARE = 0.6  # of the times that the two stood together


class Fusion(NamedTuple):
    share: float
    place: int  # of the first of the two
    word: int


def fusions(family: Family, direction: Direction, text: Text, ids: np.ndarray, is_word: np.ndarray) -> list[Fusion]:
    """Of pairs that usually became one, or that did so once and would now repeat a word. `ids` are the choices."""
    can_fuse = is_word & (text.names == 0)
    firsts = (can_fuse[:-1] & can_fuse[1:]).nonzero()[0]
    counts = family.in_context(direction, fusion_rows(text, firsts)).renumbered(firsts)
    if not len(best := counts.best(1)):
        return []
    places, shares = best.rows, _shares(family, direction, text, counts, best.rows)
    is_usual = (best.values > _LEAST_COUNT) & (shares > _LEAST_SHARE)
    is_repeat = (ids[places] == ids[places + 1]) & (text.ids[places] != text.ids[places + 1])
    columns = shares, places, np.where(is_usual, best.columns, ids[places])
    return _without_overlaps(list(map(Fusion, *(column[is_usual | is_repeat].tolist() for column in columns))))


def _shares(family: Family, direction: Direction, text: Text, counts: Sparse, places: np.ndarray) -> np.ndarray:
    times_fused = counts.totals(0)[places]
    rows = np.concatenate([context_rows(text, places, 1), context_rows(text, places + 1, -1)])
    together = family.in_context(direction, rows).totals(len(rows)).reshape(2, -1).max(0)
    return times_fused / (np.maximum(together, times_fused) + OCCURRENCE)


def _without_overlaps(found: list[Fusion]) -> list[Fusion]:
    """The surer one wins."""
    kept: dict[int, Fusion] = {}
    for fusion in sorted(found, reverse=True):
        if fusion.place - 1 not in kept and fusion.place + 1 not in kept:
            kept[fusion.place] = fusion
    return list(kept.values())
