"""Finding a column that has slipped by a few rows, as after a cell was deleted.

Long sentences have long translations, so such a column's lengths follow those of other rows than its own.
"""

import numpy as np

WINDOW, _FURTHEST = 40, 5  # rows
_UNRELATED, _RELATED, _LEAD = 0.3, 0.7, 0.2  # correlations


def shifted_cells(lengths: np.ndarray) -> np.ndarray:
    """Which cells lie in a slipped stretch, given `lengths` (rows, languages), with 0 for an empty cell."""
    shifted, rows = np.zeros(lengths.shape, bool), np.flatnonzero(lengths.sum(1))
    if len(rows) < WINDOW or lengths.shape[1] < 2:
        return shifted
    windows = rows[np.r_[0 : len(rows) - WINDOW : WINDOW // 2, len(rows) - WINDOW][:, None] + np.arange(WINDOW)]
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
