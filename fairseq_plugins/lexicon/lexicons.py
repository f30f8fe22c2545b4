"""The lexicon engine, and its one file. preprocess/lexicon/learning.py learns it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ..core.directions import Direction
from ..core.errors import UserError
from ..core.files import expecting_our_fields, read_versioned, write_json
from ..engine import Progress, Word
from ..text.orthography import Orthography
from ..text.sentence import Sentence
from ..text.words import is_word
from ..text.writing import write
from .candidates import Layers
from .counts import Counts
from .family import Family, Table
from .search import Choice, Search

FORMAT = 1
LEXICONS_FILE = "lexicons.json"


@dataclass
class Lexicons:
    tables: dict[Direction, Table] = field(default_factory=dict)  # of the supervised directions
    dictionary: dict[Direction, Counts] = field(default_factory=dict)  # the user's own
    bigrams: dict[str, Counts] = field(default_factory=dict)
    ranker: Layers = ()
    unrelated: Sequence[Direction] = ()  # supervised, but with no table that is of use
    orthographies: dict[str, Orthography] = field(default_factory=dict)
    notes: dict[str, Any] = field(default_factory=dict)  # the caller's own, which are saved as they are
    is_cased = False

    def __post_init__(self) -> None:
        self.refresh()

    def refresh(self) -> None:
        self.family = Family(self.tables, self.dictionary, self.bigrams)
        self._search = cache(lambda direction: Search(self.family, direction, self.ranker))

    @property
    def languages(self) -> list[str]:
        return list(self.bigrams)

    @property
    def directions(self) -> list[Direction]:
        """All that it covers. Those in `tables` are supervised."""
        return list(self.family.routes)

    def covers(self, direction: Direction) -> bool:
        return direction in self.family.routes

    def orthography(self, language: str) -> Orthography:
        if language not in self.bigrams:
            return Orthography()
        if language not in self.orthographies:
            self.orthographies[language] = Orthography.learn(filter(is_word, self.bigrams[language]))
        return self.orthographies[language]

    def translate(
        self,
        sentences: Sequence[Sentence],
        direction: Direction,
        options: object = None,
        progress: Progress | None = None,
    ) -> list[list[Word]]:
        translations = [[choice.word for choice in found] for found in self.choices(sentences, direction)]
        if progress:
            progress(len(sentences))
        return translations

    def choices(self, sentences: Sequence[Sentence], direction: Direction) -> list[list[Choice]]:
        """The words that `translate` gives, each with how far its alternatives are behind."""
        return list(map(self._search(direction), sentences))

    def translate_lines(self, lines: Sequence[str], direction: Direction) -> list[str]:
        source, target = map(self.orthography, direction)
        sentences = [Sentence.read(line, source) for line in lines]
        translations = self.translate(sentences, direction)
        return [write(sentence, words, target).text() for sentence, words in zip(sentences, translations, strict=True)]

    def knows(self, word: str, direction: Direction) -> bool:
        """Whether a translation of the word, which is in lower case, was ever given."""
        return bool(self.family.counts(direction, word))

    def word_counts(self, language: str) -> Mapping[str, float]:
        return self.family.languages[language].counts

    def log_likelihood(self, words: Sequence[str], language: str) -> float:
        """Of words in lower case, by their frequencies or else by their spelling. Marks do not count."""
        model = self.family.languages[language]
        unseen = len(model.counts) + 1
        return sum(
            math.log(model.counts.get(word, 0) + unseen * math.exp(max(model.naturalness(word), -700)))
            - math.log(model.size + unseen)
            for word in filter(is_word, words)
        )

    def word_pairs(self) -> Iterator[tuple[str, str, float]]:
        for words in (*(table.words for table in self.tables.values()), *self.dictionary.values()):
            yield from ((word, *counted) for word, counts in words.items() for counted in counts.items())

    def known_words(self, language: str) -> set[str]:
        ways = (way for way in (*self.tables, *self.dictionary) if way.source == language and self.covers(way))
        return {word for way in ways for word in self.family.words(way) if " " not in word}

    def save(self, path: Path) -> None:
        stored = {
            "format": FORMAT,
            "tables": {str(direction): vars(table) for direction, table in self.tables.items()},
            "dictionary": {str(direction): words for direction, words in self.dictionary.items()},
            "unrelated": list(map(str, self.unrelated)),
            "bigrams": self.bigrams,
            "ranker": [[array.tolist() for array in layer] for layer in self.ranker],
            "orthographies": {language: self.orthography(language).to_dict() for language in self.languages},
            "notes": self.notes,
        }
        write_json(path, stored, indent=None)

    @classmethod
    def load(cls, path: Path) -> "Lexicons":
        if not path.is_file():
            raise UserError(f"{path} does not exist. Make it with `serumpun lexicons`.")
        stored = read_versioned(path, FORMAT, "")
        with expecting_our_fields(path):
            return cls(
                {Direction.named(name): Table(**table) for name, table in stored["tables"].items()},
                {Direction.named(name): words for name, words in stored.get("dictionary", {}).items()},
                stored["bigrams"],
                [(np.array(w, np.float32), np.array(b, np.float32)) for w, b in stored.get("ranker", ())],
                [Direction.named(name) for name in stored.get("unrelated", ())],
                {name: Orthography.from_dict(found) for name, found in stored.get("orthographies", {}).items()},
                stored.get("notes", {}),
            )
