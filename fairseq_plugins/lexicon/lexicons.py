"""Word lexicons: the teacher of synthetic pairs, and the search's draft. preprocess/lexicons.py learns them."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ..core.directions import Direction
from ..core.errors import UserError
from ..core.files import expecting_our_fields, read_versioned, write_json
from ..text.capitals import find_names
from ..text.words import join, normalise, spaced_words
from .candidates import Layers
from .counts import Counts
from .family import Family, Table
from .teacher import Teacher

FORMAT = 1
LEXICONS_FILE = "lexicons.json"


@dataclass
class Lexicons:
    tables: Mapping[Direction, Table]  # of the supervised directions
    dictionary: Mapping[Direction, Counts]  # the user's own
    bigrams: Mapping[str, Counts]
    ranker: Layers = ()
    unrelated: Sequence[Direction] = ()  # supervised, but with no table that is of use

    def __post_init__(self) -> None:
        self.family = Family(self.tables, self.dictionary, self.bigrams)
        self.teacher = cache(lambda direction: Teacher(self.family, direction, self.ranker))

    def covers(self, direction: Direction) -> bool:
        return direction in self.family.routes

    def translate(self, text: str, direction: Direction, names: Container[str] | None = None) -> str:
        """`names`, by default those that the text's capitals show, are kept unless they are ordinary words too."""
        teacher = self.teacher(direction)
        text = teacher.source.respell(normalise(text))
        return join(teacher.rewrite(spaced_words(text), find_names(text) if names is None else names))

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
            )
