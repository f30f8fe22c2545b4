"""The rows of all tables as arrays of word numbers, in an order that does not depend on how they came."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from hashlib import blake2b
from itertools import islice
from typing import NamedTuple

import numpy as np

from fairseq_plugins.core import manifest as manifests
from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.files import stored_lines
from fairseq_plugins.lexicon.language import TRANSLATED, UNTRANSLATED, Language
from fairseq_plugins.lexicon.sparse import EMPTY, Sparse
from fairseq_plugins.lexicon.units import Phrases, read_units
from fairseq_plugins.lexicon.word_list import Text, WordList
from fairseq_plugins.text.sentence import Sentence

from ..readers.base import Source
from .cells import LONGEST, in_groups

FOLDS = 5
_ROWS_AT_ONCE = 5000
_SAMPLE = 10_000  # sentences, from which it is learnt how a language is written
_CELLS_PER_BLOCK = 5_000_000  # pairs of tokens that are aligned at once, which bounds memory


def text_hash(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=7).digest(), "big")


def even_sample(tables: Sequence[Source], language: str) -> list[str]:
    """Its sentences with the lowest hashes, which neither their order nor their subject affects."""
    places = [(table, table.languages.index(language)) for table in tables if language in table.languages]
    cells = (row[place] for table, place in places for row in table.rows())
    return heapq.nsmallest(_SAMPLE, filter(None, cells), key=text_hash)


def training_tables(manifest: manifests.Manifest) -> list[Source]:
    """The training text of a prepared folder."""

    def rows(corpus: manifests.Corpus) -> Iterator[tuple[str, ...]]:
        paths = [corpus.path(manifest.folder, language, "txt") for language in corpus.languages]
        return zip(*map(stored_lines, paths), strict=True)

    return [
        Source(str(manifest.folder), corpus.languages, partial(rows, corpus)) for corpus in manifest.holding("train")
    ]


class Pairs(NamedTuple):
    source: Text
    target: Text
    folds: np.ndarray

    def take(self, rows: np.ndarray) -> "Pairs":
        return Pairs(self.source.take(rows), self.target.take(rows), self.folds[rows])

    def blocks(self) -> Iterator["Pairs"]:
        cells = self.source.lengths * np.minimum(self.target.lengths, LONGEST)
        return map(self.take, in_groups(np.arange(len(cells)), cells, _CELLS_PER_BLOCK))


class _Column(NamedTuple):
    """The sentences of one language, with the number of each one's row among those of all tables."""

    text: Text
    rows: np.ndarray


class Corpus:
    """A row's fold follows from its sentence in the first language, so that a fold can be left out in all of them."""

    def __init__(self, tables: Sequence[Source], languages: dict[str, Language], words: WordList) -> None:
        self._languages, self._words = languages, WordList()
        self._parts: dict[str, list[_Column]] = defaultdict(list)
        self._folds: list[int] = []  # -1 for text that has no translation
        self._hashes: list[int] = []
        self._listed: dict[str, Sparse] = defaultdict(lambda: EMPTY)
        for table in tables:
            if table.counts:
                self._read_word_list(table)
            else:
                rows = table.rows()
                while block := list(islice(rows, _ROWS_AT_ONCE)):
                    self._read(table.languages, block)
        self.folds, self.hashes = np.array(self._folds, np.int64), np.array(self._hashes, np.int64)
        self._columns = {name: self._joined(parts) for name, parts in self._parts.items()}
        self._renumber(words)

    def _read(self, names: list[str], block: list[tuple[str, ...]]) -> None:
        places = {name: names.index(name) for name in self._languages if name in names}
        for name, place in places.items():
            filled = {number: row[place] for number, row in enumerate(block, len(self._folds)) if row[place]}
            self._parts[name].append(_Column(self._text(filled.values(), name), np.array(list(filled), np.int64)))
        for row in block:
            cells = [row[place] for place in places.values() if row[place]]
            self._folds.append(text_hash(cells[0]) % FOLDS if len(cells) > 1 else -1)
            self._hashes.append(text_hash("\t".join(cells)))

    def _text(self, lines: Iterable[str], name: str) -> Text:
        language = self._languages[name]
        sentences = (Sentence.read(line, language.orthography) for line in lines)
        return read_units(sentences, self._words, language.segmenter, Phrases(())).text

    def _read_word_list(self, table: Source) -> None:
        (name,) = table.languages
        if table.counts and name in self._languages:
            entries = list(table.counts())
            text = self._text((word for word, _ in entries), name)
            counts = np.array([count for _, count in entries] + [0], float)[text.sentence_numbers]
            counts[text.edges] = 0
            self._listed[name] += Sparse.of(np.full(len(counts), UNTRANSLATED), text.ids, counts).above(0)

    @staticmethod
    def _joined(parts: list[_Column]) -> _Column:
        joined = _Column(Text.joined([part.text for part in parts]), np.concatenate([part.rows for part in parts]))
        parts.clear()
        return joined

    def _renumber(self, words: WordList) -> None:
        """As in `words`, which gets the new ones in alphabetical order."""
        texts = list(self._words.numbers)
        words.ids(sorted(texts))
        numbers = words.ids(texts)
        for text, _ in self._columns.values():
            text.ids = numbers[text.ids].astype(np.int32)
        for name, listed in self._listed.items():
            self._listed[name] = Sparse.of(listed.rows, numbers[listed.columns], listed.values)

    def pairs(self, direction: Direction) -> Pairs | None:
        """In the order of their hashes, so that any run of them is an even sample."""
        if not all(name in self._columns for name in direction):
            return None
        source, target = (self._columns[name] for name in direction)
        rows, in_source, in_target = np.intersect1d(source.rows, target.rows, assume_unique=True, return_indices=True)
        order = self.hashes[rows].argsort(kind="stable")
        order = order[(source.text.lengths[in_source] * target.text.lengths[in_target])[order] > 0]
        if not len(order):
            return None
        return Pairs(source.text.take(in_source[order]), target.text.take(in_target[order]), self.folds[rows[order]])

    def counted(self, name: str, without_fold: int | None = None) -> Language:
        """The language, with this corpus's words and bigrams added."""
        known = self._languages[name]
        unigrams, bigrams = known.unigrams + self._listed[name], known.bigrams
        if name in self._columns:
            text, rows = self._columns[name]
            folds = self.folds[rows][text.sentence_numbers[:-1]]
            is_kept = folds != (FOLDS if without_fold is None else without_fold)
            firsts, seconds = text.ids[:-1][is_kept], text.ids[1:][is_kept]
            unigrams += Sparse.of(np.where(folds[is_kept] < 0, UNTRANSLATED, TRANSLATED), firsts)
            bigrams += Sparse.of(firsts, seconds)
        return Language(known.orthography, known.segmenter, unigrams, bigrams)
