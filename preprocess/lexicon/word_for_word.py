"""The baseline that a network has to beat: each word becomes its likeliest translation."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import ceil

import numpy as np

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.manifest import Manifest
from fairseq_plugins.engine import Word
from fairseq_plugins.lexicon.family import shortest_routes
from fairseq_plugins.lexicon.language import Language
from fairseq_plugins.lexicon.sparse import Sparse, pair_keys
from fairseq_plugins.lexicon.word_list import WordList
from fairseq_plugins.text.orthography import Orthography
from fairseq_plugins.text.protected import PLACEHOLDERS
from fairseq_plugins.text.sentence import Sentence
from fairseq_plugins.text.words import is_word
from fairseq_plugins.text.writing import write

from ..readers.base import Source
from .cells import Cells
from .corpus import Corpus, Pairs, even_sample, text_hash, training_tables

logger = logging.getLogger(__name__)
_MOST_ROWS = 200_000  # of a table. More would hardly change a word's likeliest translation
_ROUNDS = 6
_DIAGONAL = 6  # how quickly the prior falls with the distance from it
_IDENTICAL = 3  # the prior's factor for a word with itself
_KEPT = 5  # translations of a word, from each block


class WordForWord:
    """IBM Model 1, with a prior for the diagonal and for identical words."""

    def __init__(self, manifest: Manifest, supervised: Sequence[Direction]) -> None:
        tables, words = list(_sampled_tables(manifest)), WordList()
        self.languages = {name: Language(Orthography.learn(even_sample(tables, name))) for name in manifest.languages}
        corpus = Corpus(tables, self.languages, words)
        self.tables = {way: _likeliest(pairs, words) for way in supervised if (pairs := corpus.pairs(way))}
        self.routes = shortest_routes(self.tables)

    def covers(self, direction: Direction) -> bool:
        return direction in self.routes

    def translate_lines(self, lines: Sequence[str], direction: Direction) -> list[str]:
        return [self._translate(line, direction) for line in lines]

    def _translate(self, line: str, direction: Direction) -> str:
        source, target = (self.languages[name].orthography for name in direction)
        sentence = Sentence.read(line, source)
        texts = sentence.words
        for hop in self.routes[direction]:
            texts = [self.tables[hop].get(text, text) for text in texts]
        return write(sentence, [Word(text, place, place + 1) for place, text in enumerate(texts)], target).text()


def _sampled_tables(manifest: Manifest) -> Iterator[Source]:
    for table, corpus in zip(training_tables(manifest), manifest.holding("train"), strict=True):
        if (step := ceil(corpus.rows / _MOST_ROWS)) > 1:
            names = ", ".join(corpus.languages)
            logger.warning(
                f"word for word learns from one in {step} of the {corpus.rows:,} rows of {names}, drawn evenly"
            )
            table = replace(table, rows=partial(_one_in, step, table))
        yield table


def _one_in(step: int, table: Source) -> Iterator[tuple[str, ...]]:
    return (row for row in table.rows() if text_hash("".join(row)) % step == 0)


def _likeliest(pairs: Pairs, words: WordList) -> dict[str, str]:
    best = Sparse.sum(_expected_counts(block).best(_KEPT) for block in pairs.blocks()).best(1)
    chosen = zip(words.spell(best.rows), words.spell(best.columns), strict=True)
    return {source: target for source, target in chosen if is_word(source) and target not in PLACEHOLDERS}


def _expected_counts(pairs: Pairs) -> Sparse:
    cells = Cells(pairs.source, pairs.target)
    sources, targets = pairs.source.ids[cells.sources], pairs.target.ids[cells.targets]
    prior = np.exp(-_DIAGONAL * cells.distances()) * np.where(sources == targets, _IDENTICAL, 1)
    keys, pair_of_cell = np.unique(pair_keys(sources, targets), return_inverse=True)
    counts = Sparse.ones(keys)
    probabilities = counts.values
    for _ in range(_ROUNDS):
        posteriors = probabilities[pair_of_cell] * prior
        posteriors /= np.bincount(cells.targets, posteriors)[cells.targets]
        counts = Sparse(keys, np.bincount(pair_of_cell, posteriors))
        probabilities = counts.shares.values + 1e-12
    return counts
