"""Learning the lexicons of fairseq_plugins/lexicon from a set-up's supervised training pairs."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.lexicon.counts import Counts, tally
from fairseq_plugins.lexicon.family import Table
from fairseq_plugins.lexicon.language import EDGE
from fairseq_plugins.lexicon.lexicons import Lexicons
from fairseq_plugins.text.tokens import tokeniser
from fairseq_plugins.text.words import is_word

from ..readers.base import Source
from .alignment import Links, Sentence, align

FOLDS = 5
_LINK_WEIGHT, _UNLINKED_WEIGHT = 0.5, 0.7


class Observation(NamedTuple):
    """What one source word became in one training pair."""

    word: str
    translation: str
    weight: float
    move: int


class AlignedCorpus:
    """Rows are split into folds, so that lexicons can be tried on rows that they did not see in any language."""

    def __init__(self, tables: Sequence[Source], directions: Sequence[Direction], lexicons: Lexicons) -> None:
        self.dictionary = lexicons.dictionary
        self.rows: dict[Direction, dict[int, list[Observation]]] = {}
        texts: dict[str, dict[int, Sentence]] = {language: {} for language in lexicons.languages}
        for number, (table, row) in enumerate((each, row) for each in tables for row in each.rows()):
            for language, text in zip(table.languages, row, strict=False):
                if text and language in texts:
                    texts[language][number] = tokeniser(lexicons.orthography(language)).words(text)
        self.texts = {language: list(found.items()) for language, found in texts.items()}
        for direction in directions:
            sources, targets = texts[direction.source], texts[direction.target]
            pairs = {number: (words, targets[number]) for number, words in sources.items() if number in targets}
            if direction in self.rows or not pairs:
                continue
            aligned = list(zip(pairs.items(), align(list(pairs.values())), strict=True))
            self.rows[direction] = {number: _observe(*pair, links) for (number, pair), links in aligned}
            if direction.reversed() in directions:
                self.rows[direction.reversed()] = {
                    number: _observe(target, source, [(j, i, confidence) for i, j, confidence in links])
                    for (number, (source, target)), links in aligned
                }

    def lexicons(self, without_fold: int | None = None) -> Lexicons:
        tables = {
            direction: _table(seen for number, row in rows.items() if number % FOLDS != without_fold for seen in row)
            for direction, rows in self.rows.items()
        }
        bigrams = {
            language: _bigrams(sentence for number, sentence in text if number % FOLDS != without_fold)
            for language, text in self.texts.items()
        }
        return Lexicons(tables, self.dictionary, bigrams)

    def held_out(self, direction: Direction, fold: int) -> dict[str, Counter[str]]:
        """What each word of the fold became."""
        became: dict[str, Counter[str]] = defaultdict(Counter)
        for number, row in self.rows[direction].items():
            for seen in row if number % FOLDS == fold else ():
                became[seen.word][seen.translation] += 1
        return became


def _bigrams(sentences: Iterable[Sentence]) -> Counts:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for sentence in sentences:
        for first, second in pairwise([EDGE, *sentence, EDGE]):
            counts[first][second] += 1
    return dict(counts)


def _table(observations: Iterable[Observation]) -> Table:
    weights: dict[str, dict[str, float]] = defaultdict(tally)
    times: Counter[tuple[str, str]] = Counter()
    moved: Counter[tuple[str, str]] = Counter()
    for word, translation, weight, move in observations:
        weights[word][translation] = round(weights[word][translation] + weight, 2)
        times[word, translation] += 1
        if move:
            moved[word, translation] += move
    moves: dict[str, dict[str, float]] = defaultdict(dict)
    for (word, translation), count in moved.items():
        moves[word][translation] = round(count / (times[word, translation] + 2), 2)
    return Table(dict(weights), dict(moves))


def _observe(source: Sentence, target: Sentence, links: Links) -> list[Observation]:
    """An unlinked target word joins whichever neighbour has the less certain link."""
    seen = [Observation(word, "", _UNLINKED_WEIGHT, 0) for word in source]
    confidence = {-1: math.inf, len(target): math.inf} | {j: value for _, j, value in links}
    place = {i: j for i, j, _ in links}
    for i, j, value in links:
        before = j - 1 not in confidence and is_word(target[j - 1]) and confidence.get(j - 2, -1) > value
        after = j + 1 not in confidence and is_word(target[j + 1]) and confidence.get(j + 2, -1) >= value
        move = (place.get(i + 1, j) < j) - (place.get(i - 1, j) > j)
        seen[i] = Observation(source[i], " ".join(target[j - before : j + 1 + after]), _LINK_WEIGHT + value, move)
    # Numbers, addresses and marks are always carried over.
    return [each for each in seen if is_word(each.word) and all(map(is_word, each.translation.split()))]
