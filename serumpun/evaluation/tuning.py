"""Choosing on validation data how far a network leans on the lexicons, and which of the two a model starts with."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from statistics import fmean

from fairseq_plugins.core.bleu import bleu_metric
from fairseq_plugins.core.directions import SUPERVISED, Direction
from fairseq_plugins.core.manifest import Manifest
from fairseq_plugins.core.spec import ModelSpec
from fairseq_plugins.decoding.engine import NetworkEngine
from fairseq_plugins.decoding.options import CAUTIOUS_WEIGHT, SearchOptions
from fairseq_plugins.lexicon.lexicons import Lexicons

from .scoring import SIGNIFICANT, paired_test

DRAFT_WEIGHTS = (0.0, 1.0, 2.0, 4.0, CAUTIOUS_WEIGHT)
_SENTENCES = 1000
_ENOUGH = 20  # sentences of a direction. Fewer prove nothing, however many languages they are in
_NOTABLE = 1.0  # BLEU. A direction that differs from the others by less is not worth a test of its own

Outputs = dict[Direction, list[str]]  # a system's translations of a sample


@dataclass
class Sample:
    sources: dict[Direction, list[str]]
    references: dict[Direction, list[str]]

    @classmethod
    def draw(cls, manifest: Manifest, directions: Sequence[Direction]) -> "Sample":
        """As many validation pairs of each direction, spread evenly over its own."""
        most = max(_SENTENCES // max(len(directions), 1), _ENOUGH)
        sample = cls({}, {})
        for direction in directions:
            if size := sum(1 for _ in manifest.pairs("valid", direction)):
                wanted = {number * size // most for number in range(most)}
                pairs = [pair for row, pair in enumerate(manifest.pairs("valid", direction)) if row in wanted]
                sample.sources[direction], sample.references[direction] = map(list, zip(*pairs, strict=True))
        return sample

    def bleu(self, outputs: Outputs) -> dict[Direction, float]:
        return {
            direction: bleu_metric(direction.target, True, self.references[direction]).corpus_score(lines, None).score
            for direction, lines in outputs.items()
        }

    def is_clearly_better(self, outputs: Outputs, rival: Outputs, directions: Sequence[Direction]) -> bool:
        if max((len(self.sources[direction]) for direction in directions), default=0) < _ENOUGH:
            return False
        rival_lines, lines, references = (
            [line for direction in directions for line in each[direction]] for each in (rival, outputs, self.references)
        )
        targets = [direction.target for direction in directions for _ in self.references[direction]]
        gain, p = paired_test([rival_lines, lines], references, targets, lowercase=True)
        return gain > 0 and p < SIGNIFICANT


def translate_by_lexicons(sample: Sample, lexicons: Lexicons) -> Outputs:
    return {direction: lexicons.translate_lines(lines, direction) for direction, lines in sample.sources.items()}


def translate_by_network(sample: Sample, engine: NetworkEngine, weights: Sequence[float]) -> dict[float, Outputs]:
    """At each draft weight, from one draft and one search."""
    directions = [direction for direction, lines in sample.sources.items() for _ in lines]
    sentences = engine.read([line for lines in sample.sources.values() for line in lines], directions)
    outputs = {}
    for weight, found in engine.at_each_weight(sentences, directions, weights, SearchOptions()).items():
        take = partial(islice, map(engine.text, sentences, (best for best, *_ in found), directions))
        outputs[weight] = {direction: list(take(len(lines))) for direction, lines in sample.sources.items()}
    return outputs


def choose_draft_weight(sample: Sample, outputs: Mapping[float, Outputs], spec: ModelSpec) -> float:
    """By the supervised directions only, so that the others stay untouched by any pairs of their own.

    A network that is given more freedom can lose or garble words, so it must have clearly earned it.
    """
    directions = [d for d in sample.sources if spec.kind(d) == SUPERVISED and not spec.parent_translates(d)]
    if not directions:
        return CAUTIOUS_WEIGHT
    scores = {weight: fmean(sample.bleu({d: own[d] for d in directions}).values()) for weight, own in outputs.items()}
    best = max(sorted(scores, reverse=True), key=scores.__getitem__)
    is_earned = best != CAUTIOUS_WEIGHT and sample.is_clearly_better(
        outputs[best], outputs[CAUTIOUS_WEIGHT], directions
    )
    return best if is_earned else CAUTIOUS_WEIGHT


def where_lexicons_suffice(
    sample: Sample, by_lexicons: Outputs, by_network: Outputs, covered: Iterable[Direction], spec: ModelSpec
) -> list[Direction]:
    """The `covered` directions in which the network, which is slower, was not clearly better.

    Directions that the network learnt alike are judged together, since each has few sentences or none. One that
    clearly goes the other way is an exception.
    """
    groups = defaultdict(list)
    for direction in covered:
        groups[spec.parent_translates(direction), spec.kind(direction)].append(direction)
    of_lexicons, of_network = sample.bleu(by_lexicons), sample.bleu(by_network)
    chosen = []
    for (is_parents, _), group in groups.items():
        measured = [direction for direction in group if direction in sample.sources]
        network_wins = sample.is_clearly_better(by_network, by_lexicons, measured) if measured else is_parents
        winner, loser = (by_network, by_lexicons) if network_wins else (by_lexicons, by_network)
        for direction in group:
            gain = of_network.get(direction, 0) - of_lexicons.get(direction, 0)
            is_against = gain < -_NOTABLE if network_wins else gain > _NOTABLE
            is_exception = is_against and sample.is_clearly_better(loser, winner, [direction])
            if network_wins == is_exception:
                chosen.append(direction)
    return chosen
