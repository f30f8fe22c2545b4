"""What some tables and dictionaries add to a family's counts."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace

import numpy as np

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.lexicon.family import OCCURRENCE, Family, Table, shortest_routes
from fairseq_plugins.lexicon.language import TRANSLATED, Language
from fairseq_plugins.lexicon.sparse import EMPTY, Sparse
from fairseq_plugins.text.orthography import Orthography

from ..readers.base import Source
from .alignment import Known, align
from .conventions import with_conventions
from .corpus import Corpus, Pairs, even_sample
from .counts import count
from .dictionary import read_dictionaries
from .folds import Folds
from .ranker import Trial
from .scripts import learn_segmenter, letter_counterparts

_MOST_CONTEXTS = 2_000_000  # of a direction. Beyond that, those that were seen only once are dropped


class Lesson:
    def __init__(
        self, known: Family, tables: Sequence[Source], dictionaries: Sequence[Source], languages: Sequence[str]
    ) -> None:
        self._known, self._words = known, known.words
        self._languages = dict(known.languages)
        for name in languages:
            if name not in self._languages:
                self._languages[name] = _new_language([*tables, *dictionaries], name)
        self._dictionary = dict(known.dictionary)
        self._add_entries(dictionaries)
        self._corpus = Corpus(tables, self._languages, self._words)
        self._tables = dict(known.tables)

    def _add_entries(self, dictionaries: Sequence[Source]) -> None:
        for direction, entries in read_dictionaries(dictionaries, self._languages).items():
            counts = self._words.numbered(entries)
            self._dictionary[direction] = self._dictionary.get(direction, EMPTY) + counts
            language, ids = self._languages[direction.source], np.unique(counts.rows)
            ids = ids[(self._words.sizes[ids] == 1) & (language.counts[ids] == 0)]
            listed = Sparse.of(np.full(len(ids), TRANSLATED), ids)
            self._languages[direction.source] = replace(language, unigrams=language.unigrams + listed)

    def align(self, directions: Sequence[Direction], folds: Folds | None = None) -> Iterator[float]:
        """Count every pair of those directions, and give `folds` its share. Yields how much is done."""
        directions = list(dict.fromkeys(directions))
        one_way = [way for place, way in enumerate(directions) if way.reversed() not in directions[:place]]
        for place, direction in enumerate(one_way):
            if pairs := self._corpus.pairs(direction):
                ways = [way for way in (direction, direction.reversed()) if way in directions]
                self._open_tables(pairs, ways)
                for done in self._align_blocks(pairs, ways, folds):
                    yield (place + done) / len(one_way)

    def _align_blocks(self, pairs: Pairs, ways: list[Direction], folds: Folds | None) -> Iterator[float]:
        """Each block is aligned with the help of those before it. The first is an even sample, for the folds."""
        seen, done = [self._languages[name].unigrams for name in ways[0]], 0
        for block in pairs.blocks():
            aligned, aligner = align(block.source, block.target, self._words, self._known_so_far(ways[0], seen))
            if folds and not done:
                folds.add(ways, block.folds, aligned, aligner, self._tables)
            for way, view in zip(ways, (aligned, aligned.reversed()), strict=False):
                self._tables[way] = _bounded(self._tables[way] + count(view, self._words))
            for side, text in enumerate((block.source, block.target)):
                seen[side] += Sparse.of(np.full(len(text.ids), TRANSLATED), text.ids)
            done += len(block.folds)
            yield done / len(pairs.folds)

    def _known_so_far(self, direction: Direction, unigrams: list[Sparse]) -> Known:
        table = self._tables[direction]
        counts = table.words + self._dictionary.get(direction, EMPTY)
        if self._known.is_pivoted(direction):
            counts = self._known.counts(direction)
        source, target = (Language(unigrams=each).translated_counts for each in unigrams)
        return Known(counts, source, target, table.letters)

    def _open_tables(self, pairs: Pairs, ways: list[Direction]) -> None:
        if any(way not in self._tables for way in ways):
            counterparts = letter_counterparts(pairs.source, pairs.target, self._words)
            for way, letters in zip(ways, counterparts, strict=False):
                if way in self._known.routes:
                    self._tables.setdefault(way, Table(letters=self._known.table(way).letters, is_partial=True))
                else:
                    self._tables[way] = Table(letters=letters)

    def family(self, unrelated: Container[Direction] = ()) -> Family:
        """A dictionary between languages that nothing else links is a lexicon by itself."""
        routes = shortest_routes(self._tables)
        alone = [way for way in self._dictionary if way not in routes and way not in unrelated]
        tables = self._tables | dict.fromkeys(alone, Table(is_partial=True))
        return Family(self._words, self._counted(), tables, self._dictionary)

    def trials(self, folds: Folds) -> Iterator[Trial]:
        for fold, tables in folds.tables.items():
            family = Family(self._words, self._counted(fold), tables, self._dictionary)
            yield from (Trial(family, direction, rows) for direction, rows in folds.held_out[fold].items())

    def _counted(self, without_fold: int | None = None) -> dict[str, Language]:
        return {name: self._corpus.counted(name, without_fold) for name in self._languages}


def _new_language(sources: Sequence[Source], name: str) -> Language:
    sample = even_sample(sources, name)
    orthography = with_conventions(Orthography.learn(sample), sample)
    return Language(orthography, learn_segmenter(sample, orthography))


def _bounded(table: Table) -> Table:
    return replace(table, contexts=table.contexts.above(OCCURRENCE)) if len(table.contexts) > _MOST_CONTEXTS else table
