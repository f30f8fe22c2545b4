"""Finding a column that has slipped by a few rows, as after a cell was deleted.

Long sentences have long translations, so over many rows such a column's lengths follow those of other rows than its
own. Between related languages a few rows are enough, since each cell looks like its translation.
"""

import numpy as np
from rapidfuzz import fuzz
from rapidfuzz.process import cpdist

from fairseq_plugins.core.sampling import evenly_spaced

WINDOW, _FURTHEST = 40, 5  # rows
_UNRELATED, _RELATED, _LEAD = 0.3, 0.7, 0.2  # correlations of lengths
_SHIFTS = [shift for shift in range(-_FURTHEST, _FURTHEST + 1) if shift]
_ALIKE = 52  # per cent of their letters. Two sentences that have nothing to do with each other share about 40
_CLEARLY_MORE_ALIKE = 15  # per cent, of sentences
_CLEARLY_MORE_ALIKE_WORDS = 45  # in a sorted list, each word looks like its neighbours
_SHORT = 20  # characters, of a word or a phrase
_LEAST_ROWS = 3  # that have slipped alike. One or two may by chance, among sentences that share a pattern
_SAMPLE = 20  # rows that show whether two languages look alike
_PARTNERS = 6  # the columns with which each is compared, of the first ones
_MOST_LANGUAGES = 30  # in a wider table, the comparisons would take longer than all other cleaning
_COMPARED = 300  # characters of a cell, since the time grows with their square


def shifted_cells(lengths: np.ndarray) -> np.ndarray:
    """Which cells lie in a long slipped stretch, given `lengths` (rows, languages), with 0 for an empty cell."""
    shifted, rows = np.zeros(lengths.shape, bool), np.flatnonzero(lengths.sum(1))
    if len(rows) < WINDOW or lengths.shape[1] < 2:
        return shifted
    starts = np.append(np.arange(0, len(rows) - WINDOW, WINDOW // 2), len(rows) - WINDOW)
    windows = rows[starts[:, None] + np.arange(WINDOW)]
    scores = _standardised(lengths.T[:, windows].swapaxes(0, 1))
    in_place = _best_correlation(scores, 0)
    if (is_alone := in_place < _UNRELATED).any():
        elsewhere = np.max([_best_correlation(scores, shift) for shift in range(1, _FURTHEST + 1)], 0)
        # After one clear window, less evidence will do.
        has_slipped = np.logical_or.accumulate(is_alone & (elsewhere > _RELATED))
        found, columns = np.nonzero(has_slipped & (elsewhere > in_place + _LEAD))
        shifted[windows[found], columns[:, None]] = True
    return shifted & (lengths > 0)


def _standardised(lengths: np.ndarray) -> np.ndarray:
    """(windows, languages, rows). Clipped, so that a few odd cells prove nothing."""
    logs, present = np.log(lengths.clip(1), dtype=np.float32), lengths > 0
    count = present.sum(2, keepdims=True).clip(1)
    centred = (logs - logs.sum(2, keepdims=True) / count) * present
    return (centred / (np.sqrt((centred**2).sum(2, keepdims=True) / count) + 0.01)).clip(-2, 2)


def _best_correlation(scores: np.ndarray, shift: int) -> np.ndarray:
    """(windows, languages): with any other column, moved up or down by `shift`."""
    matrix = scores[..., shift:] @ scores[..., : WINDOW - shift].swapaxes(1, 2) / (WINDOW - shift)
    return np.maximum(matrix, matrix.swapaxes(1, 2)).max(2, initial=0, where=~np.eye(scores.shape[1], dtype=bool))


def misplaced_cells(cells: np.ndarray) -> np.ndarray:
    """Which `cells` (rows, languages) look much more like those of a nearby row, for several rows on end.

    A column is compared with the two that are most like it, so that a third can tell which one has slipped.
    """
    misplaced = np.zeros(cells.shape, bool)
    if not 2 <= cells.shape[1] <= _MOST_LANGUAGES or len(misplaced) <= _LEAST_ROWS:
        return misplaced
    texts = list(cells.T)
    if len(texts) == 2:  # either may be the one that has slipped
        if _likeness(*texts) > _ALIKE:
            misplaced[_slipped_rows(*texts)] = True
        return misplaced
    slips = [
        {other: _slipped_rows(own, texts[other]) for other in _partners(texts, column)}
        for column, own in enumerate(texts)
    ]
    for column, against in enumerate(slips):
        for other, slipped in against.items():  # a partner that disagrees with a third column is no witness
            elsewhere = [rows for third, rows in slips[other].items() if third != column]
            misplaced[:, column] |= slipped & ~np.any(elsewhere, axis=0)
        for other in against:  # a cell that is like any of its neighbours is in place
            rows = np.flatnonzero(misplaced[:, column])
            misplaced[rows, column] = _similarity(texts[column][rows], texts[other][rows]) < _ALIKE
    return misplaced


def _partners(texts: list[np.ndarray], column: int) -> list[int]:
    others = [other for other in range(len(texts))[:_PARTNERS] if other != column]
    likeness = {other: _likeness(texts[column], texts[other]) for other in others}
    return [other for other in sorted(likeness, key=likeness.__getitem__)[-2:] if likeness[other] > _ALIKE]


def _similarity(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """From 0 to 100, cell by cell. An empty cell is like nothing."""
    sides = [[text[:_COMPARED].lower() for text in side.tolist()] for side in (first, second)]
    return cpdist(*sides, scorer=fuzz.QRatio)


def _beside(cells: np.ndarray, rows: np.ndarray, shift: int) -> np.ndarray:
    places = rows + shift
    return np.where((places >= 0) & (places < len(cells)), cells.take(places, mode="clip"), "")


def _likeness(first: np.ndarray, second: np.ndarray) -> float:
    """How alike a cell and its translation usually are, even if the columns have slipped."""
    rows = evenly_spaced(len(first), _SAMPLE)
    in_place = _similarity(first[rows], second[rows])
    if np.median(in_place) <= _ALIKE:
        in_place = np.max([_similarity(first[rows], _beside(second, rows, shift)) for shift in (0, *_SHIFTS)], axis=0)
    return float(np.median(in_place))


def _slipped_rows(own: np.ndarray, other: np.ndarray) -> np.ndarray:
    in_place = _similarity_in_place(own, other)
    slipped = np.zeros(len(own), bool)
    rows = np.flatnonzero(_in_runs(in_place < _ALIKE))
    if not len(rows):
        return slipped
    lead = np.where([len(text) < _SHORT for text in own[rows]], _CLEARLY_MORE_ALIKE_WORDS, _CLEARLY_MORE_ALIKE)
    for shift in _SHIFTS:
        elsewhere = _similarity(own[rows], _beside(other, rows, shift))
        fits = np.zeros(len(own), bool)
        # The cell that it resembles must have no translation beside it, or the two rows are merely alike.
        is_free = in_place.take(rows + shift, mode="clip") < elsewhere
        fits[rows] = (elsewhere > _ALIKE) & (elsewhere > in_place[rows] + lead) & is_free
        slipped |= _in_runs(fits)
    # A slip goes on as far as the rows are unlike, though not every sentence resembles its translation.
    stretches = np.cumsum(in_place >= _ALIKE)
    return np.isin(stretches, stretches[slipped]) & (in_place < _ALIKE)


def _similarity_in_place(own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Measured only near those of every third row that are unlike, since a slip has one. Elsewhere it is 100."""
    in_place = np.full(len(own), 100.0)
    in_place[::_LEAST_ROWS] = _similarity(own[::_LEAST_ROWS], other[::_LEAST_ROWS])
    is_near = np.convolve(in_place < _ALIKE, np.ones(2 * _LEAST_ROWS - 1))[_LEAST_ROWS - 1 : 1 - _LEAST_ROWS] > 0
    is_near[::_LEAST_ROWS] = False
    in_place[is_near] = _similarity(own[is_near], other[is_near])
    return in_place


def _in_runs(flags: np.ndarray) -> np.ndarray:
    """Those of the true `flags` that lie in a run of at least _LEAST_ROWS."""
    runs = np.cumsum(~flags)
    return flags & (np.bincount(runs, flags)[runs] >= _LEAST_ROWS)
