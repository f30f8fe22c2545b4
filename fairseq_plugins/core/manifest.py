"""The table of contents of a prepared folder."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from itertools import chain, permutations
from pathlib import Path

from .directions import Direction
from .errors import UserError
from .files import expecting_our_fields, read_versioned, write_json

FORMAT = 1
_BLOCK = 2**16  # bytes of text that are read at once
SPLITS = ("train", "valid", "test")
SYNTHETIC = "synthetic"  # the split of machine-made pairs, which only a network's training reads


@dataclass
class Corpus:
    """Rows that are parallel in `languages`. Each language is stored once, and a missing cell is empty."""

    split: str
    number: int
    languages: list[str]
    rows: int
    unpaired: list[str] = field(default_factory=list)  # directions whose languages share no row

    def holds(self, languages: tuple[str, ...]) -> bool:
        return set(languages) <= set(self.languages) and "-".join(languages) not in self.unpaired

    def path(self, folder: Path, language: str, suffix: str) -> Path:
        return folder / f"{self.split}.{self.number}.{language}.{suffix}"


@dataclass
class Manifest:
    folder: Path
    languages: list[str]
    corpora: list[Corpus]
    fingerprint: str
    lowercase: bool
    report: dict

    @classmethod
    def load(cls, folder: Path) -> "Manifest":
        stored = read_versioned(folder / "manifest.json", FORMAT, "a folder made by `serumpun prepare`")
        with expecting_our_fields(folder / "manifest.json"):
            return cls(folder, **{**stored, "corpora": [Corpus(**corpus) for corpus in stored["corpora"]]})

    def save(self) -> None:
        fields = asdict(self)
        write_json(fields.pop("folder") / "manifest.json", {"format": FORMAT, **fields})

    def holding(self, split: str, *languages: str) -> list[Corpus]:
        return [c for c in self.corpora if c.split == split and c.holds(languages)]

    def directions(self, split: str) -> list[Direction]:
        return [Direction(*pair) for pair in permutations(self.languages, 2) if self.holding(split, *pair)]

    def numbered_rows(self, split: str, languages: Sequence[str]) -> Iterator[tuple[int, tuple[str, ...]]]:
        """The raw text of the rows that have all `languages`, in the order of the binarised pairs."""
        start = 0
        for corpus in self.holding(split):
            if corpus.holds(tuple(languages)):
                columns = (self._lines(corpus, language) for language in languages)
                rows = enumerate(zip(*columns, strict=True), start)
                yield from ((number, cells) for number, cells in rows if all(cells))
            start += corpus.rows

    def pairs(self, split: str, direction: Direction) -> Iterator[tuple[str, str]]:
        return ((source, target) for _, (source, target) in self.numbered_rows(split, direction))

    def sentences(self, split: str, language: str) -> Iterator[str]:
        columns = (self._lines(corpus, language) for corpus in self.holding(split, language))
        return filter(None, chain.from_iterable(columns))

    def _lines(self, corpus: Corpus, language: str) -> Iterator[str]:
        path, left = corpus.path(self.folder, language, "txt"), corpus.rows
        changed = UserError(f"{path} was changed or cut short. Copy it or prepare it again.")
        with path.open("rb") as file:
            while block := file.read(_BLOCK) + file.readline():
                try:
                    lines = block.decode().removesuffix("\n").split("\n")
                except UnicodeError:
                    raise changed from None
                if (left := left - len(lines)) < 0:
                    raise changed
                yield from lines
        if left:
            raise changed
