"""What people gave a model, as tab-separated text in its folder. All that `learn` makes can be rebuilt from it.

Each file is a batch, named like 0003.glossary.tsv, with a language at the head of each column. A later batch,
and a later row, overrule an earlier one.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, combinations, islice
from pathlib import Path

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.files import write_lines

# The kinds of batch. Corrections and glossary entries may be appended one at a time.
SENTENCES, CORRECTIONS, DICTIONARY, GLOSSARY = "sentences", "corrections", "dictionary", "glossary"
MONOLINGUAL, WORD_LIST = "mono", "words"  # a word list's lines are like "omah 12"
PAIRED = (SENTENCES, CORRECTIONS)
_NAME = re.compile(rf"(\d+)\.({'|'.join((*PAIRED, DICTIONARY, GLOSSARY, MONOLINGUAL, WORD_LIST))})\.tsv")
_DIRECTIONS_TITLE = "# directions: "
Row = tuple[str, ...]


@dataclass
class Batch:
    path: Path
    number: int
    kind: str
    first_row: int = 0  # with `last_row`, which is not included, this picks out what was appended to it
    last_row: int | None = None

    @classmethod
    def write(
        cls,
        folder: Path,
        number: int,
        kind: str,
        languages: Sequence[str],
        rows: Iterable[Row],
        directions: Sequence[Direction] | None = None,
    ) -> "Batch":
        """With `directions`, no others are learnt from these rows."""
        title = [] if directions is None else [_DIRECTIONS_TITLE + " ".join(map(str, directions))]
        path = folder / f"{number:04}.{kind}.tsv"
        write_lines(path, chain(title, map("\t".join, chain([languages], rows))))
        return cls(path, number, kind)

    @cached_property
    def _head(self) -> list[str]:
        """The title, if there is one, and the header."""
        lines = self._lines()
        first = next(lines, "")
        return [first, next(lines, "")] if first.startswith(_DIRECTIONS_TITLE) else [first]

    @property
    def size(self) -> int:
        return self.path.stat().st_size

    @property
    def languages(self) -> list[str]:
        return self._head[-1].split()

    @cached_property
    def directions(self) -> list[Direction]:
        if len(self._head) > 1:
            return list(map(Direction.named, self._head[0].removeprefix(_DIRECTIONS_TITLE).split()))
        languages = self.languages
        filled = {tuple(map(bool, row)): None for row in self.rows()}
        rows = ([language for language, is_filled in zip(languages, row, strict=True) if is_filled] for row in filled)
        pairs = (Direction(*pair) for row in rows for pair in combinations(row, 2))
        return list(dict.fromkeys(way for pair in pairs for way in (pair, pair.reversed())))

    def _lines(self) -> Iterator[str]:
        try:
            with self.path.open("rb") as file:
                for line in file:
                    if line.endswith(b"\n") or self.kind not in (CORRECTIONS, GLOSSARY):  # else an append was cut off
                        yield line.decode("utf-8").lstrip("\ufeff").rstrip("\r\n")
        except UnicodeError:
            raise UserError(f"{self.path} is not UTF-8 text. Save it as UTF-8 again.") from None

    def rows(self) -> Iterator[Row]:
        width = len(self.languages)
        below_header = islice(enumerate(self._lines(), 1), len(self._head), None)
        for number, line in islice(below_header, self.first_row, self.last_row):
            cells = line.split("\t")
            if len(cells) > width:
                raise UserError(f"{self.path}:{number}: found {len(cells)} cells under {width} headers. Remove a tab.")
            yield (*cells, *[""] * (width - len(cells)))

    def pairs(self, direction: Direction) -> Iterator[tuple[int, str, str]]:
        """With the number of each one's row."""
        if direction in self.directions:
            source, target = map(self.languages.index, direction)
            for number, row in enumerate(self.rows(), self.first_row):
                if row[source] and row[target]:
                    yield number, row[source], row[target]

    def append(self, rows: Iterable[Row]) -> None:
        with self.path.open("r+b") as file:
            file.seek(file.read().rfind(b"\n") + 1)
            file.truncate()
            file.write("".join("\t".join(row) + "\n" for row in rows).encode())
            file.flush()
            os.fsync(file.fileno())

    def rewrite(self, rows: Iterable[Row]) -> None:
        write_lines(self.path, chain(self._head, map("\t".join, rows)))


def list_batches(folder: Path) -> list[Batch]:
    """The oldest first."""
    names = map(_NAME.fullmatch, os.listdir(folder) if folder.is_dir() else [])
    batches = [Batch(folder / name[0], int(name[1]), name[2]) for name in names if name]
    return sorted(batches, key=lambda batch: batch.number)


def directions_of(batches: Iterable[Batch]) -> list[Direction]:
    """Those that have sentence pairs."""
    return list(dict.fromkeys(way for batch in batches if batch.kind in PAIRED for way in batch.directions))


def languages_of(batches: Iterable[Batch]) -> list[str]:
    return list(dict.fromkeys(language for batch in batches for language in batch.languages))
