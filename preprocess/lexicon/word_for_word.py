"""The baseline that a network has to beat: each word becomes its likeliest translation."""

from collections.abc import Sequence

import numpy as np

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.manifest import Manifest
from fairseq_plugins.lexicon.family import shortest_routes
from fairseq_plugins.text.words import join, respace, spaced_words, words

from .alignment import Cooccurrences, Sentence


class WordForWord:
    """Six rounds of IBM Model 1, with a prior for the diagonal that is tripled for identical words."""

    def __init__(self, manifest: Manifest, supervised: Sequence[Direction]) -> None:
        self.tables = {}
        for direction in supervised:
            pairs = [
                (words(source.lower()), words(target.lower())) for source, target in manifest.pairs("train", direction)
            ]
            if pairs:
                self.tables[direction] = _likeliest(pairs)
        self.routes = shortest_routes(self.tables)

    def covers(self, direction: Direction) -> bool:
        return direction in self.routes

    def translate_lines(self, lines: Sequence[str], direction: Direction) -> list[str]:
        return [self._translate(line, direction) for line in lines]

    def _translate(self, text: str, direction: Direction) -> str:
        sentence = spaced_words(text)
        for hop in self.routes[direction]:
            lowered = [word.lower() for _, word in sentence]
            sentence = respace(sentence, [self.tables[hop].get(word, word) for word in lowered])
        return join(sentence)


def _likeliest(pairs: Sequence[tuple[Sentence, Sentence]]) -> dict[str, str]:
    cells = Cooccurrences(pairs)
    sources, targets = cells.words_of_pair
    position = cells.target_words.searchsorted(cells.source_words).clip(max=len(cells.target_words) - 1)
    twin = np.where(cells.target_words[position] == cells.source_words, position, -1)
    identical = (twin[sources] == targets)[cells.pair_of_cell]
    probability, _ = cells.model1(np.exp(-6 * cells.distance) * np.where(identical, 3, 1), given=0)
    order = np.lexsort((probability, sources))
    best = order[np.diff(sources[order], append=-1) != 0]
    chosen = zip(cells.source_words[sources[best]].tolist(), cells.target_words[targets[best]].tolist(), strict=True)
    return {source: target for source, target in chosen if source[0].isalnum()}
