"""Translation directions, and the shorthand for sets of them."""

import math
import re
from collections.abc import Sequence
from itertools import permutations, product
from typing import NamedTuple

from .errors import UserError
from .languages import find_language, match_language, split_assignment

SUPERVISED, ZERO_RESOURCE, ZERO_SHOT = KINDS = ("supervised", "zero-resource", "zero-shot")
_COMMA_OUTSIDE_BRACES = re.compile(r",(?![^{}]*\})")
_SIDE = r"\s*(\{[^{}]+\}|[^-<>{},]+?)\s*"
_ITEM = re.compile(f"{_SIDE}(<->|->|-){_SIDE}")


class Direction(NamedTuple):
    source: str
    target: str

    def __str__(self) -> str:
        return f"{self.source}-{self.target}"

    @classmethod
    def named(cls, name: str) -> "Direction":
        """The inverse of str(), for names that this toolkit stored."""
        return cls(*name.split("-"))

    def reversed(self) -> "Direction":
        return Direction(self.target, self.source)


def parse_directions(text: str, languages: Sequence[str], central: str | None = None) -> list[Direction]:
    """Expand a list of `centred`, `perimeter`, `all`, `ja-{id,ms}` and `id<->ms`, without repeats.

    `perimeter` joins neighbours in `languages`; `centred` joins all to `central`, or to the first.
    """
    directions: list[Direction] = []
    for item in _COMMA_OUTSIDE_BRACES.split(text):
        found = [Direction(*pair) for pair in _expand(item.strip(), languages, central or languages[0])]
        found = [direction for direction in found if direction.source != direction.target]
        if not found:
            raise UserError(f"{item!r} names no direction: a direction needs two different languages.")
        directions += found
    return list(dict.fromkeys(directions))


def _expand(item: str, languages: Sequence[str], central: str) -> list[tuple[str, ...]]:
    pairs: list[tuple[str, ...]]
    if item.lower() == "all":
        return list(permutations(languages, 2))
    if item.lower() in ("centred", "centered"):
        pairs = [(central, language) for language in languages]
    elif item.lower() == "perimeter":
        pairs = list(zip(languages, [*languages[1:], languages[0]], strict=True))
    elif match := _ITEM.fullmatch(item):
        sides = [
            [find_language(label.strip(), languages) for label in side.strip("{}").split(",")]
            for side in (match[1], match[3])
        ]
        pairs = list(product(*sides))
        if match[2] != "<->":
            return pairs
    else:
        raise UserError(
            f"Cannot read the direction {item!r}. Write centred, perimeter, all, or a list like 'ja-{{id,ms}},id<->ms'."
        )
    return [way for pair in pairs for way in (pair, pair[::-1])]


def parse_weights(text: str, languages: Sequence[str], central: str | None = None) -> dict[Direction, float]:
    """Read `ja-id=3,id<->ms=0.5`. A language alone stands for denoising its own text."""
    weights = {}
    for item in _COMMA_OUTSIDE_BRACES.split(text):
        directions, number = split_assignment(item, "ind-jav=2")
        try:
            weight = float(number)
        except ValueError:
            weight = math.nan
        if not 0 < weight < math.inf:
            raise UserError(f"The weight in {item!r} must be a number above 0.")
        alone = None if "-" in directions else match_language(directions, languages)
        named = [Direction(alone, alone)] if alone else parse_directions(directions, languages, central)
        weights.update(dict.fromkeys(named, weight))
    return weights
