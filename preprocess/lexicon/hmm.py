"""The forward-backward algorithm of the HMM alignment model (Vogel et al., 1996), for many sentence pairs at once."""

import numpy as np

UNLINKED = 0.15  # the prior chance that a word translates none of the other sentence's
SWAP = 0.03  # that two neighbours change places, which would otherwise take three unlikely jumps
_FURTHEST = 8  # longer jumps are all as likely
JUMPS = np.arange(-_FURTHEST, _FURTHEST + 1)
# Before any learning: related languages mostly step to the next word.
USUAL_JUMPS = (0.02 + 0.6 * (JUMPS == 1) + 0.15 * 0.5 ** abs(JUMPS - 1.0)).astype(np.float32)


def posteriors(ratios: np.ndarray, jumps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The chance of each link (step, pair, state), and the expected count of each of JUMPS.

    Each step is a word of one sentence, and each state a word of the other. `ratios` has the same shape, and says how
    much likelier the state makes the step's word than it is by itself. It is 0 for padding.
    An unlinked word leaves the state as it was.
    """
    steps, pairs, states = ratios.shape
    distances = np.arange(states) - np.arange(-1, states)[:, None]  # the first row is from before the sentence
    kinds = distances.clip(-_FURTHEST, _FURTHEST) + _FURTHEST
    transitions = jumps[kinds] * np.where(abs(distances) < _FURTHEST, 1, 1 / _FURTHEST).astype(np.float32)
    transitions *= 1 - UNLINKED

    swaps = SWAP * ratios[:-1, :, 1:] * ratios[1:, :, :-1]

    forward = np.zeros((steps + 1, pairs, states + 1), np.float32)
    forward[0, :, 0] = 1
    linked = np.empty_like(ratios)
    scales = np.empty((steps, pairs, 1), np.float32)
    for step in range(steps):
        np.multiply(forward[step] @ transitions, ratios[step], out=linked[step])
        reached = np.multiply(forward[step], UNLINKED, out=forward[step + 1])
        reached[:, 1:] += linked[step]
        if step:
            swaps[step - 1] *= scales[step - 1]
            reached[:, 2:] += forward[step - 1, :, :-2] * swaps[step - 1]
        scales[step] = 1 / reached.sum(1, keepdims=True)
        reached *= scales[step]

    backward = later = np.ones((pairs, states + 1), np.float32)
    onward = np.empty_like(ratios)
    for step in reversed(range(steps)):
        scaled = backward * scales[step]
        linked[step] *= scaled[:, 1:]
        np.multiply(ratios[step], scaled[:, 1:], out=onward[step])
        backward = onward[step] @ transitions.T + UNLINKED * scaled
        if step < steps - 1:
            swaps[step] *= later[:, 2:]
            backward[:, :-2] += swaps[step]
        later = scaled
    swaps *= forward[:-2, :, :-2]
    linked[:-1, :, 1:] += swaps
    linked[1:, :, :-1] += swaps
    taken = forward[:-1].reshape(-1, states + 1).T @ onward.reshape(-1, states) * transitions
    return linked, np.bincount(kinds.ravel(), taken.ravel(), len(JUMPS))
