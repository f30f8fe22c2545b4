"""The counts of all supervised directions, and what follows from them for every other direction."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, reduce

import numpy as np

from ..core.directions import Direction
from .accents import Accents
from .language import Language
from .letters import CharacterModel, similarities
from .look_alikes import LookAlikes
from .sparse import EMPTY, ROW_MASK, Sparse, Tally, pair_keys
from .word_list import Text, WordList

OCCURRENCE = 1.5  # what a translation counts for each time that it is clearly seen
MOVE_DOUBT = 2 * OCCURRENCE  # as if each word had also stayed in place twice
_RELATIVES = 4
_TRANSLATIONS, _SYNONYMS = 12, 8  # of a word, that are worth working out
_LEAST_SHARE = 0.03
_DETOUR_SHARE = 0.35
_COGNATE_BONUS = 1.5  # nats


@dataclass(frozen=True)
class Table:
    """One direction's counts. A translation is a word, a few words, or nothing."""

    words: Sparse = EMPTY
    moves: Sparse = EMPTY  # how much of that count changed places with the next word (+) or the last (-)
    contexts: Sparse = EMPTY  # the counts beside each neighbour. See `context_rows`
    letters: dict[str, str] = field(default_factory=dict)  # the counterparts of those that the target's script lacks
    is_partial: bool = False  # a few corrections, which add to what other directions imply

    def scaled(self, factor: float) -> "Table":
        return replace(self, words=self.words.scaled(factor), moves=self.moves.scaled(factor))

    def __add__(self, other: "Table") -> "Table":
        counts = self.words + other.words, self.moves + other.moves, self.contexts + other.contexts
        return Table(*counts, other.letters | self.letters, self.is_partial)


def context_rows(text: Text, places: np.ndarray, offset: int) -> np.ndarray:
    """A hash of the word at each place with its neighbour at `offset`, or with the whole name that it is part of."""
    neighbours = np.where(text.names[places], text.names[places], text.ids[places + offset])
    return _hashed(pair_keys(text.ids[places], neighbours) * 4 + offset)


def fusion_rows(text: Text, places: np.ndarray) -> np.ndarray:
    """A hash of the word at each place with the next, for the counts of the one word that both became."""
    return _hashed(pair_keys(text.ids[places], text.ids[places + 1]) * 4)


def _hashed(keys: np.ndarray) -> np.ndarray:
    return keys * 0x2545F4914F6CDD1D >> 20 & ROW_MASK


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
    """A snapshot: learning makes a new one. What it works out from its counts, it remembers."""

    def __init__(
        self,
        words: WordList,
        languages: dict[str, Language],
        tables: dict[Direction, Table],
        dictionary: dict[Direction, Sparse],
    ) -> None:
        self.words, self.languages, self.tables, self.dictionary = words, languages, tables, dictionary
        self.table = cache(self._table)
        self.arrivals = cache(self._arrivals)
        self.totals = cache(lambda direction: Tally(self.counts(direction).rows, self.counts(direction).values))
        self.lasting_shares = cache(self._lasting_shares)
        self.relatives = cache(self._relatives)
        self.synonyms = cache(self._synonyms)
        self.character_model = cache(lambda name: CharacterModel(words.spell(self._vocabulary(name))))
        self.look_alikes = cache(lambda name: LookAlikes(words, self._vocabulary(name)))
        self.accents = cache(lambda name: Accents(languages[name], words))
        self._vocabulary = cache(self._ordinary_words)

    @cached_property
    def routes(self) -> dict[Direction, list[Direction]]:
        whole = [direction for direction, table in self.tables.items() if not table.is_partial]
        return shortest_routes(self.tables) | shortest_routes(whole)

    @cached_property
    def size(self) -> float:
        """How much it has learnt from."""
        counted = [language.unigrams for language in self.languages.values()] + list(self.dictionary.values())
        return sum(float(np.log1p(counts.values).sum()) for counts in counted)

    def forget(self) -> None:
        """All that may hold words that the word list has forgotten: a pivot makes new phrases."""
        for remembered in (self.table, self.arrivals, self.totals):
            remembered.cache_clear()

    def counts(self, direction: Direction) -> Sparse:
        return self.table(direction).words

    def _table(self, direction: Direction) -> Table:
        """With the dictionary's entries. A direction without counts multiplies out those on the shortest way."""
        table = self.tables.get(direction, Table()) + Table(self.dictionary.get(direction, EMPTY))
        if not self.is_pivoted(direction):
            return table
        shortest = self._multiplied(*map(self.table, self._first_hop(direction)))
        if not (detour := self._detour(direction)):
            return table + shortest
        other = reduce(self._multiplied, map(self.table, detour))
        return table + shortest.scaled(1 - _DETOUR_SHARE) + other.scaled(_DETOUR_SHARE)

    def _detour(self, direction: Direction) -> list[Direction]:
        """A way through other languages, at most one step longer. Its mistakes are other ones."""
        route = self.routes[direction]
        pivots = {hop.target for hop in route[:-1]}
        hops = [hop for hop, table in self.tables.items() if not table.is_partial and pivots.isdisjoint(hop)]
        detour = shortest_routes(hops).get(direction, [])
        return detour if len(detour) <= len(route) + 1 else []

    def is_pivoted(self, direction: Direction) -> bool:
        return len(self.routes.get(direction, ())) > 1

    def _first_hop(self, direction: Direction) -> tuple[Direction, Direction]:
        """And the rest of the way."""
        hop = self.routes[direction][0]
        return hop, Direction(hop.target, direction.target)

    def _multiplied(self, first: Table, second: Table) -> Table:
        counts = first.words.best(_TRANSLATIONS)
        owners, onward = self._onward(second, counts.columns).find(np.arange(len(counts)))
        words, pivots, translations = counts.rows[owners], counts.columns[owners], onward.columns
        letters = {letter: second.letters.get(pivot, pivot) for letter, pivot in first.letters.items()}
        letters = {letter: found for letter, found in (second.letters | letters).items() if found != letter}
        # The pivot may have merged two words that the target keeps apart, as the source does.
        likeness = similarities(transliterate(self.words.spell(words), letters), self.words.spell(translations))
        weights = onward.values * np.exp(_COGNATE_BONUS * likeness**2)
        weights *= (counts.values / np.bincount(owners, weights, len(counts)))[owners]
        moves = move_chances(first, words, pivots) + move_chances(second, pivots, translations)
        multiplied = Sparse.of(words, translations, weights).best(_TRANSLATIONS)
        moved = Sparse.of(words, translations, weights * moves).get(multiplied.keys)
        moved *= 1 + MOVE_DOUBT / multiplied.values  # both hops have been doubted already
        return Table(multiplied, Sparse(multiplied.keys, moved).where(moved != 0), EMPTY, letters)

    def _onward(self, table: Table, pivots: np.ndarray) -> Sparse:
        """The shares of each pivot's translations. A phrase goes word by word, and an unknown word stays."""
        shares = table.words.shares.take(pivots).above(_LEAST_SHARE / 3)
        unknown = (shares.totals(len(pivots)) == 0).nonzero()[0]
        phrases = [text.split() for text in self.words.spell(pivots[unknown])]
        parts = [word for phrase in phrases for word in phrase]
        copies = self.words.ids(transliterate(parts, table.letters))
        likeliest = iter(self.words.spell(table.words.take(self.words.ids(parts)).likeliest(copies)))
        texts = [" ".join(filter(None, [next(likeliest) for _ in phrase])) for phrase in phrases]
        return shares + Sparse.of(unknown, self.words.ids(texts))

    def in_context(self, direction: Direction, rows: np.ndarray) -> Sparse:
        """The counts of each of `context_rows`."""
        own = self.tables.get(direction, Table()).contexts.take(rows)
        if not self.is_pivoted(direction):
            return own
        hop, rest = self._first_hop(direction)
        counts = self.tables[hop].contexts.take(rows)
        owners, onward = self._onward(self.table(rest), counts.columns).best(3).find(np.arange(len(counts)))
        return own + Sparse.of(counts.rows[owners], onward.columns, counts.values[owners] * onward.values)

    def _lasting_shares(self, direction: Direction) -> Sparse:
        """Without the phrases that a pivot made, so that they outlast `forget`."""
        shares = self.counts(direction).shares
        return shares.where(shares.columns < self.words.kept)

    def _arrivals(self, direction: Direction) -> Tally:
        """How often each translation was that of any word."""
        counts = self.counts(direction)
        return Tally(counts.columns, counts.values)

    def _ordinary_words(self, language: str) -> np.ndarray:
        ids = self.languages[language].counts.ids
        return ids[self.words.are_words(ids)]

    def _relatives(self, language: str) -> list[str]:
        """The other languages, those that share the most words with it first."""
        ids = self.languages[language].counts.ids
        others = [name for name in self.languages if name != language]
        return sorted(others, key=lambda name: -np.count_nonzero(self.languages[name].counts[ids]))[:_RELATIVES]

    def _synonyms(self, language: str) -> Sparse:
        """What each word comes back as from other languages. Its other spellings are among them."""
        ways = [way for name in self.languages if (way := Direction(language, name)) in self.tables][:_RELATIVES]
        round_trips = []
        for way in ways:
            there, back = (self.tables.get(each, Table()).words.shares for each in (way, way.reversed()))
            round_trips.append(there.above(_LEAST_SHARE) @ back.above(_LEAST_SHARE / 3))
        return Sparse.sum(round_trips).best(_SYNONYMS).scaled(1 / max(len(ways), 1))


def move_chances(table: Table, words: np.ndarray, translations: np.ndarray) -> np.ndarray:
    """That each changes places with the next word (+) or the last (-)."""
    keys = pair_keys(words, translations)
    return table.moves.get(keys) / (table.words.get(keys) + MOVE_DOUBT)


def transliterate(words: list[str], letters: dict[str, str]) -> list[str]:
    if not letters:
        return words
    table = str.maketrans(letters)
    return [word.translate(table) for word in words]
