"""Learning how far to trust each kind of evidence, from words that the lexicons are made to miss."""

import random
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.lexicon.candidates import Candidates, Layers, prior_logits
from fairseq_plugins.lexicon.family import Family

from .counts import FOLDS, AlignedCorpus

_MAX_TRIALS, _MAX_WORDS = 50, 50_000  # which bound the time, however large the corpus
_WIDTHS, _EPOCHS, _BATCH = (96, 48, 1), 8, 1024


@dataclass
class _Trials:
    corpus: AlignedCorpus
    most_words: int
    last: tuple[int, Family] | None = None

    def __call__(self, trial: tuple[int, Direction]) -> list[np.ndarray]:
        """For each word of a fold, its candidates' rows: the evidence, how often it was right, and a weight."""
        fold, direction = trial
        if not self.last or self.last[0] != fold:
            self.last = fold, self.corpus.lexicons(without_fold=fold).family
        candidates, rows = Candidates(self.last[1], direction), []
        held_out = list(self.corpus.held_out(direction, fold).items())
        for word, became in random.Random(0).sample(held_out, min(len(held_out), self.most_words)):
            found, evidence = candidates(word)
            outcomes = [(became[candidate] / became.total(), became.total() ** 0.5) for candidate in found]
            rows.append(np.hstack([evidence, outcomes], dtype=np.float32))
        return rows


def train_ranker(corpus: AlignedCorpus) -> Layers:
    trials = [(fold, direction) for fold in range(FOLDS) for direction in corpus.rows]
    if not trials:
        return []
    trials = sorted(random.Random(0).sample(trials, min(len(trials), _MAX_TRIALS)))
    rows = [word for found in map(_Trials(corpus, _MAX_WORDS // len(trials)), trials) for word in found]
    return _fit(np.concatenate(rows)) if len(rows) > 1 else []


def _fit(rows: np.ndarray) -> Layers:
    """A perceptron, by Adam on the weighted cross-entropy."""
    rng = np.random.default_rng(0)
    mean, spread = rows[:, :-2].mean(0), rows[:, :-2].std(0) + 0.05
    evidence, prior, right, weight = (rows[:, :-2] - mean) / spread, prior_logits(rows), rows[:, -2], rows[:, -1]
    parameters = []
    for inputs, outputs in pairwise((len(mean), *_WIDTHS)):
        matrix = rng.uniform(-1, 1, (inputs, outputs)) / inputs**0.5 * (outputs > 1)
        parameters += [matrix.astype(np.float32), np.zeros(outputs, np.float32)]
    means, squares = ([np.zeros_like(parameter) for parameter in parameters] for _ in range(2))
    parts = len(rows) // _BATCH + 1
    batches = [batch for _ in range(_EPOCHS) for batch in np.array_split(rng.permutation(len(rows)), parts)]
    for step, batch in enumerate(batches, 1):
        states = [evidence[batch]]
        for matrix, bias in zip(parameters[:-2:2], parameters[1::2], strict=False):
            states.append(np.maximum(states[-1] @ matrix + bias, 0))
        logits = prior[batch] + (states[-1] @ parameters[-2] + parameters[-1])[:, 0]
        error = ((0.5 + 0.5 * np.tanh(logits / 2) - right[batch]) * weight[batch] / len(batch))[:, None]
        gradients: list[np.ndarray] = []
        for state, matrix in zip(states[::-1], parameters[-2::-2], strict=True):
            gradients[:0] = state.T @ error, error.sum(0)
            error = (error @ matrix.T) * (state > 0)
        done = step / len(batches)
        rate = 0.01 * min(done / 0.3, (1 - done) / 0.7) * (1 - 0.99**step) ** 0.5
        for parameter, gradient, average, square in zip(parameters, gradients, means, squares, strict=True):
            average += 0.1 * (gradient - average)
            square += 0.01 * (gradient**2 - square)
            parameter -= rate * average / (np.sqrt(square) + 1e-8)
    (first, bias), *rest = zip(parameters[::2], parameters[1::2], strict=True)
    return [(first / spread[:, None], bias - (mean / spread) @ first), *rest]
