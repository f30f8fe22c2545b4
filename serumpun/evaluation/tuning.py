"""Choosing on validation data how far to trust the lexicons."""

from collections.abc import Sequence
from itertools import islice
from statistics import fmean

from fairseq_plugins.core.bleu import bleu_metric
from fairseq_plugins.core.directions import SUPERVISED, Direction
from fairseq_plugins.core.manifest import Manifest
from fairseq_plugins.decoding.decoder import Decoder
from fairseq_plugins.decoding.options import CAUTIOUS_WEIGHT, SearchOptions

from .scoring import SIGNIFICANT, paired_test

DRAFT_WEIGHTS = (0.1, 2.0, 4.0, CAUTIOUS_WEIGHT)  # never 0: the draft also carries numbers and addresses over
_SENTENCES = 1000
_ENOUGH = 20  # sentences of a direction. Fewer prove nothing, however many languages they are in


class _Sample:
    """The first validation pairs of each direction."""

    def __init__(self, manifest: Manifest, directions: Sequence[Direction]) -> None:
        count = max(_SENTENCES // max(len(directions), 1), _ENOUGH)
        self.pairs = {d: found for d in directions if (found := list(islice(manifest.pairs("valid", d), count)))}
        self.directions = [direction for direction, found in self.pairs.items() for _ in found]
        self.sources, self.references = ([p[side] for found in self.pairs.values() for p in found] for side in (0, 1))

    def bleu(self, outputs: Sequence[str]) -> dict[Direction, float]:
        rest = iter(outputs)
        return {
            d: bleu_metric(d.target, True).corpus_score([next(rest) for _ in found], [[r for _, r in found]]).score
            for d, found in self.pairs.items()
        }


def choose_draft_weight(manifest: Manifest, decoder: Decoder) -> tuple[float, dict[float, float]]:
    """With the mean BLEU at each weight, on the supervised directions only: the others have no pairs to tune on.

    A network that is given more freedom can lose or garble words, so it must have clearly earned it.
    """
    sample = _Sample(
        manifest, [Direction.named(n) for n, kind in decoder.spec.directions.items() if kind == SUPERVISED]
    )
    outputs = {}
    for weight in DRAFT_WEIGHTS:
        found = decoder(sample.sources, sample.directions, SearchOptions(draft_weight=weight))
        outputs[weight] = [decoder.vocabulary.decode(best.ids) for best, *_ in found]
    scores = {weight: fmean(sample.bleu(lines).values() or [0.0]) for weight, lines in outputs.items()}
    best = max(scores, key=scores.__getitem__)
    if scores[best] > scores[CAUTIOUS_WEIGHT] and max(map(len, sample.pairs.values())) >= _ENOUGH:
        targets = (direction.target for direction in sample.pairs)
        gain, p = paired_test([outputs[CAUTIOUS_WEIGHT], outputs[best]], sample.references, targets, lowercase=True)
        if gain > 0 and p < SIGNIFICANT:
            return best, scores
    return CAUTIOUS_WEIGHT, scores
