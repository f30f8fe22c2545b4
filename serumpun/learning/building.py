"""From batches of text to lexicons: anew, with some rows held out for a while, or by adding to those there are."""

import heapq
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.engine import Progress
from fairseq_plugins.lexicon.lexicons import Lexicons
from preprocess.lexicon.learning import add_to, learn_lexicons
from preprocess.readers.base import Source

from ..given_text import DICTIONARY, GLOSSARY, MONOLINGUAL, PAIRED, WORD_LIST, Batch, Row, directions_of, languages_of
from ..glossary import keeps_a_name

T = TypeVar("T")
_HELD_OUT_SHARE = 0.1
_MOST_HELD_OUT = 300  # rows of each set of languages. More would make the scores little surer, and slower


def add_batches(lexicons: Lexicons, batches: Sequence[Batch]) -> None:
    add_to(lexicons, _tables(batches) + _word_lists(batches), _dictionaries(batches), directions_of(batches))


def even_sample(items: Iterable[T], count: int, text: Callable[[T], str]) -> list[T]:
    """Those whose text has the lowest hashes: the same ones in any order, and in any table that has them."""
    return heapq.nsmallest(count, items, key=lambda item: (zlib.crc32(text(item).lower().encode()), text(item)))


class HeldOut:
    """A tenth of the rows, which the lexicons learn only after they have been tried on them."""

    def __init__(self, batches: Sequence[Batch], is_needed: bool) -> None:
        self.batches = batches
        paired = [batch for batch in batches if batch.kind in PAIRED and is_needed]
        self.pairs: dict[Direction, list[tuple[str, str]]] = {}
        self.cells: set[str] = set()
        for languages in dict.fromkeys(tuple(batch.languages) for batch in paired):
            self._choose(languages, [batch for batch in paired if tuple(batch.languages) == languages])

    def _choose(self, languages: tuple[str, ...], batches: list[Batch]) -> None:
        def rows() -> Iterator[Row]:
            return (row for batch in batches for row in batch.rows())

        count = min(int(_HELD_OUT_SHARE * sum(1 for _ in rows())), _MOST_HELD_OUT)
        for row in even_sample(rows(), count, lambda row: next(filter(None, row), "")):
            cells = {language: cell for language, cell in zip(languages, row, strict=True) if cell}
            self.cells.update(cell.lower() for cell in cells.values())
            for source in cells:
                for target in cells.keys() - {source}:
                    self.pairs.setdefault(Direction(source, target), []).append((cells[source], cells[target]))

    def learn_the_rest(self, progress: Progress | None) -> Lexicons:
        tables = _tables(self.batches, lambda row: not self._holds(row)) + _word_lists(self.batches)
        languages, directions = languages_of(self.batches), directions_of(self.batches)
        return learn_lexicons(tables, languages, directions, _dictionaries(self.batches), progress)

    def add_to(self, lexicons: Lexicons) -> None:
        if self.cells:
            add_to(lexicons, _tables(self.batches, self._holds), (), directions_of(self.batches))

    def _holds(self, row: Row) -> bool:
        """Also where one of its sentences stands beside another translation, or in another table."""
        return not self.cells.isdisjoint(map(str.lower, row))


def _tables(batches: Sequence[Batch], is_wanted: Callable[[Row], bool] = any) -> list[Source]:
    def rows(batch: Batch) -> Iterator[Row]:
        return filter(is_wanted, batch.rows())

    texts = (batch for batch in batches if batch.kind in (*PAIRED, MONOLINGUAL))
    return [Source(str(batch.path), batch.languages, partial(rows, batch)) for batch in texts]


def _word_lists(batches: Sequence[Batch]) -> list[Source]:
    def counts(batch: Batch) -> Iterator[tuple[str, int]]:
        for (line,) in batch.rows():
            word, _, times = line.rpartition(" ")
            yield (word, int(times)) if word and times.isdecimal() else (line, 1)

    def words(batch: Batch) -> Iterator[Row]:
        return ((word,) for word, _ in counts(batch))

    lists = (batch for batch in batches if batch.kind == WORD_LIST)
    return [
        Source(str(each.path), each.languages, partial(words, each), counts=partial(counts, each)) for each in lists
    ]


def _dictionaries(batches: Sequence[Batch]) -> list[Source]:
    """A glossary is one too: its terms teach their inflected forms, and other directions."""

    def rows(batch: Batch) -> Iterator[Row]:
        return (row for row in batch.rows() if not keeps_a_name(*row))

    word_lists = (batch for batch in batches if batch.kind in (DICTIONARY, GLOSSARY))
    return [Source(str(batch.path), batch.languages, partial(rows, batch)) for batch in word_lists]
