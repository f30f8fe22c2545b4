"""The counts of all supervised directions, and what follows from them for every other direction."""

import math
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache

from ..core.directions import Direction
from .counts import Counts, Weights, best, likeliest, shares, tally
from .language import CACHED_WORDS, Language
from .look_alikes import similarity

_RELATIVES = 4


@dataclass
class Table:
    """One direction's counts. A translation is a word, a few words, or nothing."""

    words: Counts
    moves: Counts = field(default_factory=dict)  # how often it changes places with the next word (+) or the last (-)


def shortest_routes(directions: Iterable[Direction]) -> dict[Direction, list[Direction]]:
    onward: dict[str, list[Direction]] = {}
    for direction in directions:
        onward.setdefault(direction.source, []).append(direction)
    routes: dict[Direction, list[Direction]] = {}
    for start in onward:
        queue = deque([hop] for hop in onward[start])
        while queue:
            route = queue.popleft()
            if (end := route[-1].target) != start and Direction(start, end) not in routes:
                routes[Direction(start, end)] = route
                queue += ([*route, hop] for hop in onward.get(end, ()))
    return routes


class Family:
    """A direction without counts of its own multiplies out those on the shortest way, word by word."""

    def __init__(
        self, tables: Mapping[Direction, Table], dictionary: Mapping[Direction, Counts], bigrams: Mapping[str, Counts]
    ) -> None:
        self.tables, self.dictionary = tables, dictionary
        self.languages = {name: Language(counts) for name, counts in bigrams.items()}
        self.routes = shortest_routes(tables)
        self.counts = lru_cache(4 * CACHED_WORDS)(self._counts)
        self.shares = lru_cache(4 * CACHED_WORDS)(lambda direction, word: shares(self.counts(direction, word)))
        self.synonyms = lru_cache(CACHED_WORDS)(self._synonyms)
        self.relatives = cache(self._relatives)

    def words(self, direction: Direction) -> list[str]:
        """Those that have counts."""
        hop = self.routes[direction][0]
        earlier = self.tables[hop].words if hop == direction else self.words(hop)
        return list(dict.fromkeys((*earlier, *self.dictionary.get(direction, ()))))

    def _counts(self, direction: Direction, word: str) -> Weights:
        counts = tally()
        if direction in self.tables:
            counts.update(self.tables[direction].words.get(word, {}))
        elif direction in self.routes:
            hop = self.routes[direction][0]
            for pivot, count in self.counts(hop, word).items():
                onward = self._onward(Direction(hop.target, direction.target), pivot)
                # The pivot may have merged two words that the target keeps apart, as the source does.
                cognate = {t: share * math.exp(1.5 * similarity(word, t) ** 2) for t, share in onward.items()}
                for translation, share in shares(cognate).items():
                    counts[translation] += count * share
        for translation, count in self.dictionary.get(direction, {}).get(word, {}).items():
            counts[translation] += count
        return dict(best(counts, 12))

    def _onward(self, direction: Direction, pivot: str) -> Weights:
        if " " not in pivot:
            return self.shares(direction, pivot) or {pivot: 1.0}
        return {" ".join(filter(None, (likeliest(self.counts(direction, word), word) for word in pivot.split()))): 1.0}

    def move(self, direction: Direction, word: str, translation: str) -> float:
        if direction in self.tables:
            return self.tables[direction].moves.get(word, {}).get(translation, 0.0)
        hop = self.routes[direction][0]
        rest, moved, total = Direction(hop.target, direction.target), 0.0, 1e-9
        for pivot, count in self.counts(hop, word).items():
            if weight := count * self._onward(rest, pivot).get(translation, 0):
                moved += weight * (self.move(hop, word, pivot) + self.move(rest, pivot, translation))
                total += weight
        return moved / total

    def _relatives(self, language: str) -> list[str]:
        """The other languages, those that share the most words with it first."""
        words = self.languages[language].counts.keys()
        others = (name for name in self.languages if name != language)
        return sorted(others, key=lambda name: -len(words & self.languages[name].counts.keys()))[:_RELATIVES]

    def _synonyms(self, language: str, word: str) -> list[tuple[str, float]]:
        """What `word` comes back as from other languages. Its other spellings are among them."""
        ways = [way for name in self.languages if (way := Direction(language, name)) in self.tables][:_RELATIVES]
        found = tally()
        for way in ways:
            for translation, share in self.shares(way, word).items():
                if share > 0.03:
                    for synonym, back in self.shares(way.reversed(), translation).items():
                        found[synonym] += share * back / len(ways)
        return best(found, 8)
