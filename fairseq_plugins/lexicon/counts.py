"""Weighted choices as plain dictionaries, which is how lexicons are stored."""

from collections import defaultdict
from collections.abc import Mapping
from operator import itemgetter
from typing import Any

Weights = Mapping[str, float]
Counts = Mapping[str, Weights]


def tally() -> defaultdict[Any, float]:
    return defaultdict(float)


def best(weights: Weights, count: int) -> list[tuple[str, float]]:
    return sorted(weights.items(), key=itemgetter(1), reverse=True)[:count]


def likeliest(weights: Weights, default: str = "") -> str:
    return max(weights, key=weights.__getitem__, default=default)


def shares(weights: Weights) -> dict[str, float]:
    total = sum(weights.values())
    return {key: weight / total for key, weight in weights.items()}
