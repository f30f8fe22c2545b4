"""What some tables and dictionaries add to a family's counts."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace

import numpy as np

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.lexicon.family import OCCURRENCE, Family, Table, shortest_routes
from fairseq_plugins.lexicon.language import TRANSLATED, Language
from fairseq_plugins.lexicon.sparse import EMPTY, Sparse, Tally
from fairseq_plugins.text.orthography import Orthography

from ..readers.base import Source
from .alignment import Aligned, Aligner, Known, align
from .corpus import FOLDS, Corpus, Pairs, even_sample
from .counts import count
from .dictionary import read_dictionaries
from .ranker import Trial
from .scripts import learn_segmenter, letter_counterparts

_MOST_CONTEXTS = 2_000_000  # of a direction. Beyond that, those that were seen only once are dropped
TRIED_TOKENS = 80_000  # which bounds the time that the rankers take, however large the corpus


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
        self._without_fold: dict[int, dict[Direction, Table]] = defaultdict(dict)
        self._held_out: dict[int, dict[Direction, Aligned]] = defaultdict(dict)

    def _add_entries(self, dictionaries: Sequence[Source]) -> None:
        for direction, entries in read_dictionaries(dictionaries, self._languages).items():
            counts = self._words.numbered(entries)
            self._dictionary[direction] = self._dictionary.get(direction, EMPTY) + counts
            language, ids = self._languages[direction.source], np.unique(counts.rows)
            ids = ids[(self._words.sizes[ids] == 1) & (language.counts[ids] == 0)]
            listed = Sparse.of(np.full(len(ids), TRANSLATED), ids)
            self._languages[direction.source] = replace(language, unigrams=language.unigrams + listed)

    def align(self, directions: Sequence[Direction], with_trials: bool) -> Iterator[float]:
        """Count every pair of those directions. Yields the share that is done."""
        directions = list(dict.fromkeys(directions))
        one_way = [way for place, way in enumerate(directions) if way.reversed() not in directions[:place]]
        tokens = TRIED_TOKENS // max(len(directions), 1) if with_trials else 0
        folds = None
        for place, direction in enumerate(one_way):
            if pairs := self._corpus.pairs(direction):
                folds = min(-(-tokens * FOLDS // len(pairs.source.ids)), FOLDS) if folds is None else folds
                ways = [way for way in (direction, direction.reversed()) if way in directions]
                for done in self._align_blocks(pairs, ways, folds, tokens):
                    yield (place + done) / len(one_way)

    def _align_blocks(self, pairs: Pairs, ways: list[Direction], folds: int, tokens: int) -> Iterator[float]:
        """Each block is aligned with the help of those before it. The trials are on the first."""
        direction = ways[0]
        self._open_tables(pairs, ways)
        seen = [self._languages[name].unigrams for name in direction]
        done = 0
        for number, block in enumerate(pairs.blocks()):
            table = self._tables[direction]
            counts = self._known.counts(direction) if number == 0 and self._known.is_pivoted(direction) else table.words
            counts = counts + self._dictionary.get(direction, EMPTY)
            tallies = (Tally(each.columns, each.values * (each.rows == TRANSLATED)) for each in seen)
            aligned, aligner = align(block.source, block.target, self._words, Known(counts, *tallies, table.letters))
            for fold in range(folds if number == 0 else 0):
                self._leave_out(fold, block.folds == fold, aligner, aligned, ways, tokens // folds)
            for way, view in zip(ways, (aligned, aligned.reversed()), strict=False):
                self._tables[way] = _bounded(
                    self._tables[way] + count(view, self._words, np.ones(len(block.folds), bool))
                )
            seen = [
                each + Sparse.of(np.full(len(text.ids), TRANSLATED), text.ids)
                for each, text in zip(seen, block, strict=False)
            ]
            done += len(block.folds)
            yield done / len(pairs.folds)

    def _open_tables(self, pairs: Pairs, ways: list[Direction]) -> None:
        if any(way not in self._tables for way in ways):
            counterparts = letter_counterparts(pairs.source, pairs.target, self._words)
            for way, letters in zip(ways, counterparts, strict=False):
                if way in self._known.routes:
                    self._tables.setdefault(way, Table(letters=self._known.table(way).letters, is_partial=True))
                else:
                    self._tables[way] = Table(letters=letters)

    def _leave_out(
        self, fold: int, is_left_out: np.ndarray, aligner: Aligner, aligned: Aligned, ways: list[Direction], tokens: int
    ) -> None:
        """The other rows are aligned again: a link must not be surer because its words recur in the fold."""
        unhelped = aligner.without(is_left_out)
        rows = is_left_out.nonzero()[0]
        held_out = aligned.take(rows[aligned.source.lengths[rows].cumsum() - aligned.source.lengths[rows] < tokens])
        for way, view, tried in zip(
            ways, (unhelped, unhelped.reversed()), (held_out, held_out.reversed()), strict=False
        ):
            self._without_fold[fold][way] = self._tables[way] + count(view, self._words, ~is_left_out)
            self._held_out[fold][way] = tried

    def family(self, unrelated: Container[Direction] = ()) -> Family:
        """A dictionary between languages that nothing else links is a lexicon by itself."""
        routes = shortest_routes(self._tables)
        alone = [way for way in self._dictionary if way not in routes and way not in unrelated]
        tables = self._tables | dict.fromkeys(alone, Table(is_partial=True))
        return Family(self._words, self._counted(), tables, self._dictionary)

    def trials(self) -> Iterator[tuple[float, Trial]]:
        """Each after the share that is done."""
        total, done = sum(map(len, self._held_out.values())), 0
        for fold, tables in self._without_fold.items():
            family = Family(self._words, self._counted(fold), tables, self._dictionary)
            for direction, held_out in self._held_out[fold].items():
                done += 1
                yield done / total, Trial(family, direction, held_out)

    def _counted(self, without_fold: int | None = None) -> dict[str, Language]:
        return {name: self._corpus.counted(name, without_fold) for name in self._languages}


def _new_language(sources: Sequence[Source], name: str) -> Language:
    sample = even_sample(sources, name)
    orthography = Orthography.learn(sample)
    return Language(orthography, learn_segmenter(sample, orthography))


def _bounded(table: Table) -> Table:
    return replace(table, contexts=table.contexts.above(OCCURRENCE)) if len(table.contexts) > _MOST_CONTEXTS else table
