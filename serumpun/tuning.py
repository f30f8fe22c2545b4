"""Choosing on validation data how far to trust the lexicons."""

from collections.abc import Callable, Sequence
from itertools import islice
from statistics import fmean

from fairseq_plugins.bleu import bleu_metric
from fairseq_plugins.decoding.decoder import Decoder
from fairseq_plugins.decoding.options import SearchOptions
from fairseq_plugins.directions import SUPERVISED, Direction
from fairseq_plugins.lexicon.lexicons import Lexicons
from fairseq_plugins.manifest import Manifest

DRAFT_WEIGHTS = (0.1, 2.0, 4.0, 8.0)  # never 0: the draft also carries numbers and addresses over
LEAST_USEFUL_BLEU = 3.0
_SENTENCES = 1000


def _validation_bleu(
    manifest: Manifest, directions: Sequence[Direction], translate: Callable[[list[str], list[Direction]], list[str]]
) -> dict[Direction, float]:
    count = max(_SENTENCES // max(len(directions), 1), 20)
    pairs = {d: list(islice(manifest.pairs("valid", d), count)) for d in directions}
    outputs = iter(translate([s for found in pairs.values() for s, _ in found], [d for d in pairs for _ in pairs[d]]))
    return {
        d: bleu_metric(d.target, True).corpus_score([next(outputs) for _ in found], [[r for _, r in found]]).score
        for d, found in pairs.items()
        if found
    }


def useless_lexicons(manifest: Manifest, lexicons: Lexicons) -> dict[Direction, float]:
    """Directions, with their BLEU, whose languages are too unlike for word-for-word text to teach anything."""
    scores = _validation_bleu(manifest, list(lexicons.tables), lambda *rows: list(map(lexicons.translate, *rows)))
    return {direction: score for direction, score in scores.items() if score < LEAST_USEFUL_BLEU}


def draft_weight_scores(manifest: Manifest, decoder: Decoder) -> dict[float, float]:
    """Mean BLEU at each weight, on the supervised directions only: the others have no pairs to tune on."""
    directions = [Direction.named(name) for name, kind in decoder.spec.directions.items() if kind == SUPERVISED]

    def score(weight: float) -> float:
        def translate(texts: list[str], ways: list[Direction]) -> list[str]:
            found = decoder(texts, ways, SearchOptions(draft_weight=weight))
            return [decoder.vocabulary.decode(best.ids) for best, *_ in found]

        return fmean(_validation_bleu(manifest, directions, translate).values() or [0.0])

    return {weight: score(weight) for weight in DRAFT_WEIGHTS}
