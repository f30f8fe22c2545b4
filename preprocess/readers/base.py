"""What all readers share: input files, their lines, and the rows that readers make of them."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import shlex
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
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
    "vol yes bak bpe dat dic htm log lst ods sgm spm tab".split()
)
_AHEAD = 2**15  # characters
_CODE_AND_REGION = re.compile(r"([a-zA-Z]{2,3})[-_]([a-zA-Z]{2})")
_LONGEST_LABEL = 60  # characters


@dataclass(frozen=True)
class ReadOptions:
    languages: tuple[str, ...] = ()  # empty: all that are found
    # To a language, "*" or "-", from a lower-case header, a column's number, or a file's name or a part of it.
    columns: dict[str, str] = field(default_factory=dict)
    encoding: str = "utf-8"  # as --encoding takes it: `cp1252`, or `old.csv=cp1252,other.txt=utf-16`
    codes: dict[str, str] = field(default_factory=dict)  # of `languages` that were asked for in a script or a region
    known: tuple[str, ...] = ()  # a model's languages: recognised as `languages` are, without shutting others out

    @cached_property
    def wanted(self) -> dict[str, str]:
        """The code of each of `languages`."""
        return {name: self.codes.get(name, name) for name in self.languages}

    @cached_property
    def numbered(self) -> dict[int, str]:
        """The languages of the columns that are given by number, here counted from 0."""
        if "0" in self.columns:  # the headers that pandas writes
            return {}
        return {int(key) - 1: language for key, language in self.columns.items() if key.isdecimal()}

    @cached_property
    def _listed(self) -> dict[str, str]:
        return {name.lower(): name for name in (*self.known, *self.languages)}

    def chosen(self, label: str) -> str | None:
        """What `columns` says of a header, or of a file's name or a part of it."""
        if not self.columns or (self.numbered and label.strip().isdecimal()):
            return None
        return self.columns.get(" ".join(label.lower().split()))

    def language(self, label: str) -> str | None:
        """The code, or the user's own label, that a header or a part of a file name plainly stands for."""
        if not label or len(label) > _LONGEST_LABEL:
            return None
        label = normalise(label)
        if listed := self._listed.get(label.lower().replace(" ", "_")):
            return listed
        code = read_code(label) if len(label) > 1 else None
        if not code or _is_two_words(label, code):
            return None
        return str(code) if label.lower() not in _EVERYDAY or self.lists(str(code)) else None

    def lists(self, code: str) -> bool:
        """Whether the user or the model has named this language."""
        return _agrees_with_any(code, [*self.wanted.values(), *self.known, *self.columns.values()])

    def wants(self, code: str) -> bool:
        return not self.languages or _agrees_with_any(code, self.wanted.values())


def _agrees_with_any(code: str, others: Iterable[str]) -> bool:
    return any(Code.split(code).agrees_with(Code.split(other)) for other in others)


def _is_two_words(label: str, code: Code) -> bool:
    """`doc_id`, `no_hp` and `to_do` have the form of `pt_BR` and `pt-br`."""
    import langcodes

    if not (parts := _CODE_AND_REGION.fullmatch(label)):
        return False
    if parts[1].lower() in _EVERYDAY:
        return True
    if parts[1].islower() and parts[2].isupper():
        return False
    is_spoken_there = code.region and langcodes.Language.get(str(code)).speaking_population()
    return not is_spoken_there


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

    def encoding(self, option: str) -> str:
        """This file's own, given the value of --encoding."""
        default, by_file = _parse_encodings(option)
        for name, encoding in by_file.items():
            if name in (Path(self.member or self.path).name, self.name, str(self)) or self._is_within(Path(name)):
                return encoding
        if not codecs.lookup(default).name.startswith(("utf", "ascii")) and self._is_utf_8_beyond_ascii():
            raise UserError(
                f"{self} is UTF-8 text, and {default} would garble it. "
                f"Name only the files that are in {default}, as in --encoding FILE={default}."
            )
        return default

    def _is_within(self, path: Path) -> bool:
        return path.resolve() in (self.path.resolve(), self.path.resolve().parent)

    def _is_utf_8_beyond_ascii(self) -> bool:
        if not self.path.is_file():  # a pipe can be read only once
            return False
        with self.open() as file:
            try:
                parts = codecs.iterdecode(iter(partial(file.read, 2**20), b""), "utf-8")
                return sum(not part.isascii() for part in parts) > 0
            except UnicodeDecodeError:
                return False

    def lines(self, encoding: str = "utf-8", newline: str = "\n") -> Iterator[str]:
        encoding = self.encoding(encoding)
        with self.open() as file:
            yield from decoded_lines(file, str(self), encoding, newline, _AHEAD if self.path.is_file() else 0)


def _parse_encodings(option: str) -> tuple[str, dict[str, str]]:
    """The encoding of all files, and those of single ones. A file's name may have commas in it."""
    default, by_file, start_of_name = "utf-8", {}, ""
    for item in option.split(","):
        name, equals, encoding = f"{start_of_name}{item}".rpartition("=")
        try:
            "".encode(encoding.strip()).decode(encoding.strip())
        except LookupError:
            start_of_name += f"{item},"
            continue
        start_of_name = ""
        if equals:
            by_file[name.strip()] = encoding.strip()
        else:
            default = encoding.strip()
    if start_of_name:
        unknown = start_of_name.removesuffix(",").rpartition("=")[2]
        raise UserError(f"Unknown encoding {unknown!r}. Examples: utf-8, cp1252, utf-16, shift_jis.")
    return default, by_file


def decoded_lines(file: IO[bytes], name: str, encoding: str, newline: str = "\n", ahead: int = 0) -> Iterator[str]:
    """Lines with their ends. Only a line feed ends one, unless `newline` says otherwise.

    Reading some characters `ahead` is quicker, but would keep a pipe waiting.
    """
    encoding, _ = _parse_encodings(encoding)
    text = io.TextIOWrapper(file, encoding, "surrogateescape", newline)
    done = 0
    try:
        while block := text.read(ahead) + text.readline(MAX_LINE + 2):
            if not done and block.startswith("PK\x03\x04"):
                raise UserError(f"{name} is a workbook, a document or an archive. Save its text as a .txt file.")
            lines = io.StringIO(block if done else block.removeprefix("\ufeff"), newline).readlines()
            if len(block) > MAX_LINE + 1 or not _is_text(block):
                _refuse_bad_lines(lines, done + 1, name, encoding)
            yield from lines
            done += len(lines)
    except UnicodeError:
        raise _not_text(name, done + 1, f"is not {encoding} text") from None


def _is_text(decoded: str) -> bool:
    try:
        decoded.encode()  # fails on what stands in for bytes that could not be decoded
    except UnicodeError:
        return False
    return "\x00" not in decoded


def _refuse_bad_lines(lines: list[str], first: int, name: str, encoding: str) -> None:
    for number, line in enumerate(lines, first):
        if len(line) > MAX_LINE + 1:
            raise UserError(f"{name}:{number}: the line is longer than {MAX_LINE:,} characters. Split it.")
        if not _is_text(line):
            nul = " (it has a NUL character)" if "\x00" in line else ""
            raise _not_text(name, number, f"is not {encoding} text{nul}")


def _not_text(name: str, number: int, cause: str) -> UserError:
    this_file = "" if name == "standard input" else f"{Path(name).name}="
    return UserError(
        f"{name}:{number}: this {cause}. Save it as UTF-8, or name its encoding, as in "
        f"--encoding {shlex.quote(f'{this_file}cp1252')} (Excel's plain CSV) or utf-16 (its Unicode text)."
    )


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
    counts: Callable[[], Iterator[tuple[str, int]]] | None = None  # of a word list: 1 for each word if it gives none

    def code(self, language: str) -> str:
        return self.codes.get(language, language)

    def columns(self) -> Iterator["Source"]:
        for place, language in enumerate(self.languages):
            rows = partial(self._column, place)
            notes = [] if place else self.notes
            yield replace(
                self, name=f"{self.name} ({language})", languages=[language], rows=rows, scored=False, notes=notes
            )

    def _column(self, place: int) -> Iterator[tuple[str, ...]]:
        return ((row[place],) for row in self.rows())

    def blocks(self) -> Iterator[list[tuple[str, ...]]]:
        rows, size = self.rows(), min(5000, 5_000_000 // len(self.languages) ** 2 + 1)  # all pairs are compared
        return iter(lambda: list(islice(rows, size)), [])
