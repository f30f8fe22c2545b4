"""All analyses of one run, as the data that analysis.json stores."""

from collections.abc import Sequence
from typing import Any

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.text.tokens import lower_case_tokens

from ..evaluation.results import ANALYSIS_FORMAT, Run
from ..model import Model
from . import spelling


def analyse(run: Run, source: str, rules: Sequence[spelling.Rule], variants: Sequence[spelling.Variants]) -> dict:
    found: dict[str, Any] = {
        "format": ANALYSIS_FORMAT,
        "confusion": {str(direction): _confusion(run, direction) for direction in run.directions},
        "vocabulary": run.results["vocabulary"],
        "leak": {str(direction): entry["leak"] for direction, entry in run.directions.items() if "leak" in entry},
    }
    if len(run.models) != 1:  # another system's output, or a model per target
        return found
    model = Model.open(run.models[0])
    if not model.has_network or model.is_export:
        return found
    from .network import analyse_network  # only this needs torch

    return found | analyse_network(run, model, source, rules, variants)


def _confusion(run: Run, direction: Direction) -> dict:
    pairs = zip(run.pairs(direction), run.hypotheses(direction), strict=True)
    copied = sum(lower_case_tokens(source) == lower_case_tokens(output) for (source, _), output in pairs)
    return {"identified_as": run.directions[direction]["identified_as"], "copied": copied}
