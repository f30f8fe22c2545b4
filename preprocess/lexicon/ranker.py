"""Learning how far to trust each kind of evidence, from words that the lexicons are made to miss."""

import random
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.lexicon.candidates import Candidates, Layers, prior_logits
from fairseq_plugins.lexicon.family import Family

from ..parallel import ordered_map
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


def train_ranker(corpus: AlignedCorpus, workers: int) -> Layers:
    trials = [(fold, direction) for fold in range(FOLDS) for direction in corpus.rows]
    if not trials:
        return []
    trials = sorted(random.Random(0).sample(trials, min(len(trials), _MAX_TRIALS)))
    rows = [
        word for found in ordered_map(_Trials(corpus, _MAX_WORDS // len(trials)), trials, workers) for word in found
    ]
    return _fit(np.concatenate(rows)) if len(rows) > 1 else []


def _fit(rows: np.ndarray) -> Layers:
    import torch
    from torch import nn

    torch.manual_seed(0)
    torch.set_num_threads(1)  # so that the result does not depend on the number of cores
    mean, spread = rows[:, :-2].mean(0), rows[:, :-2].std(0) + 0.05
    evidence, prior, right, weight = map(
        torch.from_numpy, ((rows[:, :-2] - mean) / spread, prior_logits(rows), rows[:, -2], rows[:, -1])
    )
    layers = [nn.Linear(*sizes) for sizes in pairwise((len(mean), *_WIDTHS))]
    nn.init.zeros_(layers[-1].weight)
    network = nn.Sequential(layers[0], *(module for layer in layers[1:] for module in (nn.ReLU(), layer)))
    batches = [batch for _ in range(_EPOCHS) for batch in torch.randperm(len(rows)).split(_BATCH)]
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, len(batches))
    for batch in batches:
        logits = prior[batch] + network(evidence[batch])[:, 0]
        optimiser.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(logits, right[batch], weight[batch]).backward()
        optimiser.step()
        schedule.step()
    (first, bias), *rest = ((layer.weight.detach().numpy().T, layer.bias.detach().numpy()) for layer in layers)
    return [(first / spread[:, None], bias - (mean / spread) @ first), *rest]
