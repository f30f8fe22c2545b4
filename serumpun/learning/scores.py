"""How well a model translates sentences that it has not learnt, beside leaving them as they are."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

from fairseq_plugins.core.directions import Direction

from ..evaluation.scoring import Scorer
from .building import even_sample

Translate = Callable[[Sequence[str], Direction], list[str]]
_EXAMPLES = 3


def score(translate: Translate, direction: Direction, pairs: Sequence[tuple[str, str]]) -> dict[str, Any]:
    """Ignoring letter case, which people's sheets are seldom consistent in."""
    sources, references = zip(*pairs, strict=True)
    outputs = translate(sources, direction)
    scorer = Scorer(references, direction.target, lowercase=True)
    examples = even_sample(zip(sources, outputs, references, strict=True), _EXAMPLES, itemgetter(0))
    return {
        **scorer(outputs),
        "copy": scorer(sources),
        "sentences": len(pairs),
        "signatures": scorer.signatures(),
        "examples": examples,
    }
