"""What all readers share: input files, their lines, and the rows that readers make of them."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.languages import Code, read_code
from fairseq_plugins.text.words import normalise

MAX_LINE = 1_000_000  # characters
_OPENERS: dict[str, Callable] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}
# Language codes and names that far more often mean something else in a header or a file name.
_EVERYDAY = set(
    "all alt cat col csv dev doc end idx key len lid map new num old out par raw ref row sen seq set sid "
    "src srt tag tgt tmp tmx tok trg tst tsv txt uid url val xls zip note test data label male nama kata "
    "age bab cek cmt com dari day def hal ket kota lit loc more pic pos rem sec seg spk sub suku syn tim var ver "
    "vol yes".split()
)
_UNDECODED = re.compile("[\udc80-\udcff\x00]")


@dataclass(frozen=True)
class ReadOptions:
    languages: tuple[str, ...] = ()  # empty: all that are found
    columns: dict[str, str] = field(default_factory=dict)  # lower-case header to language, or to "*"
    encoding: str = "utf-8"
    codes: dict[str, str] = field(default_factory=dict)  # of `languages` that were asked for in a script or a region

    @property
    def wanted(self) -> dict[str, str]:
        """The code of each of `languages`."""
        return {name: self.codes.get(name, name) for name in self.languages}

    def language(self, label: str) -> str | None:
        """The code, or the user's own label, that a header or a part of a file name stands for."""
        label = normalise(label)
        if listed := [name for name in self.languages if name.lower() == "_".join(label.lower().split())]:
            return listed[0]
        code = read_code(label) if 1 < len(label) < 60 else None
        if code and (label.lower() not in _EVERYDAY or (self.languages and self.wants(str(code)))):
            return str(code)
        return None

    def wants(self, code: str) -> bool:
        asked = map(Code.split, self.wanted.values())
        return not self.languages or any(Code.split(code).agrees_with(other) for other in asked)


@dataclass(frozen=True)
class InputFile:
    """A file on disk or in a zip archive, perhaps compressed."""

    path: Path
    member: str | None = None

    def __str__(self) -> str:
        return f"{self.path}/{self.member}" if self.member else str(self.path)

    @property
    def name(self) -> str:
        """Without folders, and without the suffix of its compression."""
        path = Path(self.member or self.path)
        return path.stem if path.suffix.lower() in _OPENERS else path.name

    @property
    def suffix(self) -> str:
        return Path(self.name).suffix.lower()

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            if self.member:
                with zipfile.ZipFile(self.path) as archive, archive.open(self.member) as file:
                    yield file
            else:
                with _OPENERS.get(self.path.suffix.lower(), open)(self.path, "rb") as file:
                    yield file
        except (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, OSError) as error:
            if isinstance(error, OSError) and error.errno:  # the system's own, not gzip's or bz2's
                raise
            raise UserError(f"{self} is damaged or cut short ({error}). Copy or download it again.") from None

    def lines(self, encoding: str = "utf-8", newline: str = "\n") -> Iterator[str]:
        with self.open() as file:
            yield from decoded_lines(file, str(self), encoding, newline)


def decoded_lines(file: IO[bytes], name: str, encoding: str, newline: str = "\n") -> Iterator[str]:
    """Lines with their ends. Only a line feed ends one, unless `newline` says otherwise."""
    fix = "Save it as UTF-8, or name the encoding of all the files, as in --encoding cp1252 or --encoding utf-16."
    try:
        text = io.TextIOWrapper(file, encoding, "surrogateescape", newline)
    except LookupError:
        raise UserError(f"Unknown encoding {encoding!r}. Examples: utf-8, cp1252, utf-16, shift_jis.") from None
    number = 0
    try:
        for number, line in enumerate(iter(partial(text.readline, MAX_LINE + 2), ""), 1):
            if len(line) > MAX_LINE + 1:
                raise UserError(f"{name}:{number}: the line is longer than {MAX_LINE:,} characters. Split it.")
            if number == 1 and line.startswith("PK\x03\x04"):
                raise UserError(f"{name} is a workbook, a document or an archive. Save its text as a .txt file.")
            if (not line.isascii() or "\x00" in line) and _UNDECODED.search(line):
                raise UserError(f"{name}:{number}: this is not {encoding} text. {fix}")
            yield line.removeprefix("\ufeff") if number == 1 else line
    except UnicodeError:
        raise UserError(f"{name}:{number + 1}: this is not {encoding} text. {fix}") from None


@dataclass
class Source:
    """Parallel text in one table, or in one group of line-aligned files."""

    name: str
    languages: list[str]
    rows: Callable[[], Iterator[tuple[str, ...]]]  # a cell per language, then the score if there is one
    scored: bool = False
    notes: list[str] = field(default_factory=list)
    codes: dict[str, str] = field(default_factory=dict)  # of `languages` that the file gives with a script or a region
    is_review: bool = False  # a sheet of drafts that a person has corrected

    def code(self, language: str) -> str:
        return self.codes.get(language, language)

    def columns(self) -> Iterator["Source"]:
        for place, language in enumerate(self.languages):
            rows = partial(self._column, place)
            notes = [] if place else self.notes
            yield Source(f"{self.name} ({language})", [language], rows, notes=notes, codes=self.codes)

    def _column(self, place: int) -> Iterator[tuple[str, ...]]:
        return ((row[place],) for row in self.rows())

    def blocks(self) -> Iterator[list[tuple[str, ...]]]:
        rows, size = self.rows(), min(5000, 5_000_000 // len(self.languages) ** 2 + 1)  # all pairs are compared
        return iter(lambda: list(islice(rows, size)), [])


def language_in_name(name: str, options: ReadOptions) -> tuple[str, str] | None:
    """The language in a file name such as train.ind, ind_Latn.dev or data_ind.txt, and the rest of the name."""
    code_with_script_or_region = r"(?<![^._\- ])[a-z]{2,3}[-_](?:[A-Z][a-z]{3}|[A-Z]{2})(?![^._\- ])"
    for pattern in (r"[^.]+", code_with_script_or_region, r"[^._\- ]+"):
        for part in reversed(list(re.finditer(pattern, name))):
            if language := options.language(part[0]):
                return language, f"{name[: part.start()]}*{name[part.end() :]}"
    return None
