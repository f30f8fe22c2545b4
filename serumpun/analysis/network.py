"""The analyses that look inside a network: its gates, its perplexities and its states."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import torch

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.sampling import evenly
from fairseq_plugins.nn.network import Network
from fairseq_plugins.nn.weights import load_network

from ..evaluation.results import ANALYSED_SENTENCES, Run
from ..model import NETWORK, Model
from ..translator import Translator
from . import geometry, probe, spelling

States = dict[str, np.ndarray]  # (layers, sentences, dim) for the encoder and for the decoder
_POINTS = 1000  # in the t-SNE plot
_LEAST_SENTENCES = 10


def analyse_network(
    run: Run, model: Model, source: str, rules: Sequence[spelling.Rule], variants: Sequence[spelling.Variants]
) -> dict[str, Any]:
    network = load_network(model.folder).to("cuda" if torch.cuda.is_available() else "cpu")
    spellings = [each for each in (*variants, *_by_rules(run, rules)) if each.triples]
    return {
        "gates": _gates(network),
        "spelling": [_perplexities(network, each) for each in spellings],
        **_representations(run, model, network, source),
    }


def _gates(network: Network) -> dict[str, dict[int, float]]:
    def gate(language: str, depth: int) -> float:
        return float(network.get_parameter(f"decoder.layers.{depth}.cll.to_{language}.gate").detach())

    spec = network.spec
    return {
        language: {depth + 1: gate(language, depth) for depth in spec.cll_layers} for language in spec.cll_languages
    }


def _by_rules(run: Run, rules: Sequence[spelling.Rule]) -> Iterator[spelling.Variants]:
    for rule in rules:
        # Like the paper, into the central language where there is such a direction. It comes first.
        if direction := next((direction for direction in run.directions if direction.source == rule.language), None):
            yield spelling.by_rule(rule, direction, evenly(run.pairs(direction), ANALYSED_SENTENCES))


def _perplexities(network: Network, variants: spelling.Variants) -> dict:
    originals = [(original, reference) for original, _, reference in variants.triples]
    changed = [(variant, reference) for _, variant, reference in variants.triples]
    return {
        "direction": str(variants.direction),
        "origin": variants.origin,
        "sentences": len(variants.triples),
        "original": probe.perplexity(network, variants.direction, originals),
        "variant": probe.perplexity(network, variants.direction, changed),
    }


def _representations(run: Run, model: Model, network: Network, source: str) -> dict:
    """The same sentences under each target's tag."""
    directions = [direction for direction in run.directions if direction.source == source]
    texts = [text for text, _ in evenly(run.pairs(directions[0]), ANALYSED_SENTENCES)]
    if len(directions) < 2 or len(texts) < _LEAST_SENTENCES:
        return {}
    states = {
        direction.target: probe.pooled_states(network, direction, _with_outputs(run, model, direction, texts))
        for direction in directions
    }
    svcca = {stack: _svcca(states, stack) for stack in ("encoder", "decoder")}
    found = {"source": source, "sentences": len(texts), "svcca": svcca}
    if network.spec.layout.target_tag == "decoder":  # the encoder never learns the target
        return found
    last_layers = [stacks["encoder"][-1] for stacks in states.values()]
    plotted = evenly(range(len(texts)), max(_POINTS // len(states), _LEAST_SENTENCES))
    points = geometry.embed([layer[plotted] for layer in last_layers])
    tsne = {target: group.round(2).tolist() for target, group in zip(states, points, strict=True)}
    return found | {"separation": geometry.separation(last_layers), "tsne": tsne}


def _with_outputs(run: Run, model: Model, direction: Direction, texts: list[str]) -> list[tuple[str, str]]:
    """The decoder reads the model's own translations."""
    outputs = dict(zip((text for text, _ in run.pairs(direction)), run.hypotheses(direction), strict=True))
    if missing := [text for text in texts if text not in outputs]:
        translated = Translator(model).translate(missing, direction.target, direction.source, engine=NETWORK, beam=1)
        outputs |= dict(zip(missing, translated, strict=True))
    return [(text, outputs[text]) for text in texts]


def _svcca(states: dict[str, States], stack: str) -> dict[str, list[float]]:
    """For each two targets, layer by layer."""
    scores = {}
    for first, second in combinations(states, 2):
        layers = zip(states[first][stack], states[second][stack], strict=True)
        scores[f"{first}-{second}"] = [round(geometry.svcca(*pair), 4) for pair in layers]
    return scores
