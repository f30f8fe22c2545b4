"""All analyses of one run, as the data that analysis.json stores."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import torch

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.nn.network import Network
from fairseq_plugins.nn.weights import load_network
from fairseq_plugins.text.words import words

from ..evaluation.results import ANALYSIS_FORMAT, Run
from ..translator import Translator
from . import geometry, probe, spelling

_SENTENCES = 400
_POINTS = 1000  # in the t-SNE plot
_LEAST_SENTENCES = 10


def analyse(run: Run, source: str, rules: Sequence[spelling.Rule], variants: Sequence[spelling.Variants]) -> dict:
    found: dict[str, Any] = {
        "format": ANALYSIS_FORMAT,
        "confusion": {str(direction): _confusion(run, direction) for direction in run.directions},
        "vocabulary": run.results["vocabulary"],
        "leak": {str(direction): entry["leak"] for direction, entry in run.directions.items() if "leak" in entry},
    }
    if len(run.models) != 1:  # another system's output, or a model per target
        return found
    network = load_network(run.models[0]).to("cuda" if torch.cuda.is_available() else "cpu")
    found["gates"] = {
        language: {
            depth + 1: float(network.get_parameter(f"decoder.layers.{depth}.cll.to_{language}.gate"))
            for depth in network.spec.cll_layers
        }
        for language in network.spec.cll_languages
    }
    by_rule = []
    for rule in rules:
        # Like the paper, into the central language where there is such a direction.
        for direction in [direction for direction in run.directions if direction.source == rule.language][:1]:
            by_rule.append(spelling.by_rule(rule, direction, run.pairs(direction)[:_SENTENCES]))
    found["spelling"] = [_perplexities(network, each) for each in (*variants, *by_rule) if each.triples]
    return found | _representations(run, network, source)


def _confusion(run: Run, direction: Direction) -> dict:
    pairs = zip(run.pairs(direction), run.hypotheses(direction), strict=True)
    copied = sum(words(source.lower()) == words(output.lower()) for (source, _), output in pairs)
    return {"identified_as": run.directions[direction]["identified_as"], "copied": copied}


def _perplexities(network: Network, variants: spelling.Variants) -> dict:
    original, variant = (
        probe.perplexity(network, variants.direction, [(triple[side], triple[2]) for triple in variants.triples])
        for side in (0, 1)
    )
    counts = {"sentences": len(variants.triples), "original": original, "variant": variant}
    return {"direction": str(variants.direction), "origin": variants.origin, **counts}


def _representations(run: Run, network: Network, source: str) -> dict:
    """The same sentences under each target's tag. The decoder reads the model's own translations."""
    directions = [direction for direction in run.directions if direction.source == source]
    if (
        len(directions) < 2
        or len(texts := [text for text, _ in run.pairs(directions[0])[:_SENTENCES]]) < _LEAST_SENTENCES
    ):
        return {}
    states = {}
    for direction in directions:
        outputs = dict(zip((text for text, _ in run.pairs(direction)), run.hypotheses(direction), strict=True))
        if missing := [text for text in texts if text not in outputs]:
            translated = Translator.load(run.models[0]).translate(missing, direction.target, source, beam=1)
            outputs |= dict(zip(missing, translated, strict=True))
        states[direction.target] = probe.pooled_states(network, direction, [(text, outputs[text]) for text in texts])
    found: dict[str, Any] = {"source": source}
    found["svcca"] = {
        stack: {
            f"{a}-{b}": [
                round(geometry.svcca(*layers), 4) for layers in zip(states[a][stack], states[b][stack], strict=True)
            ]
            for a, b in combinations(states, 2)
        }
        for stack in ("encoder", "decoder")
    }
    if network.spec.layout.target_tag != "decoder":  # otherwise the encoder never learns the target
        last = [stacks["encoder"][-1] for stacks in states.values()]
        points = geometry.embed([group[: max(_POINTS // len(last), _LEAST_SENTENCES)] for group in last])
        found["separation"] = geometry.separation(last)
        found["tsne"] = {target: group.round(2).tolist() for target, group in zip(states, points, strict=True)}
    return found
