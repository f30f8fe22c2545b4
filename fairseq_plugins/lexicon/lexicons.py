"""The lexicon engine. preprocess/lexicon/learning.py learns it, and storage.py keeps it in one file."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise, repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..core.directions import Direction
from ..engine import Progress, Word
from ..text.orthography import Orthography
from ..text.sentence import Sentence
from ..text.words import is_word
from ..text.writing import write
from . import storage
from .family import Family, Table
from .language import Language
from .letters import Letters
from .patterns import Patterns
from .search import Draft, Rankers, Search
from .styling import Styler
from .threads import one_blas_thread
from .units import Phrases, Units, read_units
from .word_list import WordList

LEXICONS_FILE = "lexicons.json"
_SENTENCES_AT_ONCE = 1000
_REMEMBERED_TEXTS = 600_000  # new words and guesses, which take about 100 MB
_SETTLED_GROWTH = 1.02  # patterns are learnt again when the counts have grown by this much


class Choice(NamedTuple):
    word: Word
    behind: dict[str, float]  # each of its alternatives, with how many nats it is behind in this sentence


class Lexicons:
    """Not safe to call from several threads at once."""

    is_cased = False

    def __init__(self, family: Family | None = None, rankers: Rankers | None = None) -> None:
        self.family = self._settled = family or Family(WordList(), {}, {}, {})
        self.rankers = rankers or Rankers()
        self.unrelated: list[Direction] = []  # supervised, but with no table that is of use
        self.notes: dict[str, Any] = {}  # the caller's own, which are saved as they are
        self._patterns: dict[Direction, Patterns] = {}
        self._searches: dict[Direction, tuple[Search, Phrases]] = {}

    # What it knows

    @property
    def languages(self) -> list[str]:
        return list(self.family.languages)

    @property
    def tables(self) -> Mapping[Direction, Table]:
        """Of the supervised directions."""
        return self.family.tables

    @property
    def directions(self) -> list[Direction]:
        """All that it covers."""
        return list(self.family.routes)

    def covers(self, direction: Direction) -> bool:
        return direction in self.family.routes

    def orthography(self, language: str) -> Orthography:
        return self.family.languages.get(language, Language()).orthography

    def knows(self, word: str, direction: Direction) -> bool:
        """Whether a translation of the word, which is in lower case, was ever given."""
        totals, numbers = self.family.totals(direction), self.family.words.numbers
        if totals.has(numbers.get(word)):
            return True
        return self.covers(direction) and totals.has(numbers.get(self._settled.accents(direction.source).plain(word)))

    def word_counts(self, language: str) -> dict[str, int]:
        counts, words = self.family.languages[language].counts, self.family.words
        ids = counts.ids[words.are_words(counts.ids)]
        return dict(zip(words.spell(ids), map(round, counts[ids].tolist()), strict=True))

    def known_words(self, language: str) -> set[str]:
        """The single words that have a translation."""
        words = self.family.words
        ways = [way for way in (*self.tables, *self.family.dictionary) if way.source == language and self.covers(way)]
        return {word for way in ways for word in words.spell(self.family.totals(way).ids) if " " not in word}

    def word_pairs(self) -> Iterator[tuple[str, str, float]]:
        """Each word with each translation that it was given, and their count."""
        spell = self.family.words.spell
        for counts in (*(table.words for table in self.tables.values()), *self.family.dictionary.values()):
            yield from zip(spell(counts.rows), spell(counts.columns), counts.values.tolist(), strict=True)

    def log_likelihood(self, words: Sequence[str], language: str) -> float:
        """Of words in lower case, by their frequencies backed off to their spelling. Marks do not count."""
        model, numbers = self.family.languages[language], self.family.words.numbers
        if not (units := list(filter(is_word, model.segmenter.split(words, [""] * len(words))[0]))):
            return 0.0
        counts = model.counts[np.array([numbers.get(unit, 0) for unit in units])]
        kinds = len(model.counts.ids) + 1  # Witten and Bell: each was new once
        spelt = self._settled.character_model(language).log_probabilities(Letters(units)) + np.log(kinds)
        seen = np.log(counts, out=np.full(len(units), -np.inf), where=counts > 0)
        return float(np.sum(np.logaddexp(seen, spelt) - np.log(model.counts.total + kinds)))

    # Translating

    @one_blas_thread()
    def translate(
        self,
        sentences: Sequence[Sentence],
        direction: Direction,
        options: object = None,
        progress: Progress | None = None,
    ) -> list[list[Word]]:
        translations = []
        for units, draft in self._drafts(sentences, direction):
            translations += self._words(units, draft, direction)
            if progress:
                progress(len(units.bounds))
        return translations

    @one_blas_thread()
    def choices(self, sentences: Sequence[Sentence], direction: Direction) -> list[list[Choice]]:
        """The words that `translate` gives, each with how far its alternatives are behind."""
        found = []
        for units, draft in self._drafts(sentences, direction):
            behind, edges = draft.by_token(draft.behind.tolist()), units.text.edges.tolist()
            for words, edge in zip(self._words(units, draft, direction), edges, strict=False):
                placed = enumerate(words, edge + 1)
                found.append(
                    [Choice(word, dict(zip(word.alternatives, behind[at], strict=True))) for at, word in placed]
                )
        return found

    def translate_lines(self, lines: Sequence[str], direction: Direction) -> list[str]:
        source, target = map(self.orthography, direction)
        sentences = [Sentence.read(line, source) for line in lines]
        translations = self.translate(sentences, direction)
        return [write(sentence, words, target).text() for sentence, words in zip(sentences, translations, strict=True)]

    def _drafts(self, sentences: Sequence[Sentence], direction: Direction) -> Iterator[tuple[Units, Draft]]:
        words, segmenter = self.family.words, self.family.languages[direction.source].segmenter
        for start in range(0, len(sentences), _SENTENCES_AT_ONCE):
            if len(words) - words.kept > _REMEMBERED_TEXTS:
                self.forget()
            search, phrases = self._search(direction)
            units = read_units(sentences[start : start + _SENTENCES_AT_ONCE], words, segmenter, phrases)
            yield units, search(units.text)

    def _words(self, units: Units, draft: Draft, direction: Direction) -> list[list[Word]]:
        spell, order = self.family.words.spell, draft.order
        texts, confidences = spell(draft.ids[order]), draft.confidences[order].astype(float).round(3).tolist()
        starts, ends = (column[order].tolist() for column in units.spans())
        columns = zip(texts, starts, ends, confidences, draft.by_token(tuple(spell(draft.alternatives))), repeat(None))
        words = list(map(tuple.__new__, repeat(Word), columns))  # three times as quick as calling Word
        styled = Styler(*(self.family.languages[name] for name in direction))
        edges = zip(units.sentences, pairwise(units.text.edges.tolist()), strict=True)
        return [styled(sentence, words[start + 1 : end]) for sentence, (start, end) in edges]

    def _search(self, direction: Direction) -> tuple[Search, Phrases]:
        if direction not in self._searches:
            if direction not in self._patterns:
                self._patterns[direction] = Patterns(self._settled, direction)
            patterns, words = self._patterns[direction], self.family.words
            if self.family is not self._settled:
                patterns.catch_up(self.family, direction)
            known = self.family.totals(direction).ids
            phrases = Phrases(words.spell(known[words.sizes[known] > 1]))
            self._searches[direction] = Search(self.family, direction, patterns, self.rankers), phrases
        return self._searches[direction]

    # Changing

    def forget(self) -> None:
        """The words that it met while translating, and all that it worked out for them."""
        self.family.words.forget()
        self._searches.clear()
        for family in (self.family, self._settled):
            family.forget()

    def update(self, family: Family) -> None:
        """Take new counts. `forget` must come before their words are numbered."""
        family.words.keep()
        settled, self.family = self._settled, family
        self._searches.clear()
        has_same_parts = family.routes == settled.routes and self.languages == list(settled.languages)
        if not has_same_parts or family.size > _SETTLED_GROWTH * settled.size:
            self._settled = family
            self._patterns.clear()

    def save(self, path: Path) -> None:
        storage.save(storage.Stored(self.family, self.rankers, self.unrelated, self.notes), path)

    @classmethod
    def load(cls, path: Path) -> "Lexicons":
        stored = storage.load(path)
        lexicons = cls(stored.family, stored.rankers)
        lexicons.unrelated, lexicons.notes = stored.unrelated, stored.notes
        return lexicons
