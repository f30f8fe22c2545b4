"""A document, and writing it again with translations in place of its passages."""

import codecs
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.files import new_file
from preprocess.readers.base import InputFile

from ..translation import Translation
from . import FORMATS, is_document
from .following import follow
from .passages import Kind, Markup, Passage, Piece, Span, Wrapper

MAX_TEXT = 100 * 2**20  # bytes of text or XML, which are held in memory


@dataclass
class Part:
    """The characters of a text file, or of one XML file in an archive, and the passages in them."""

    source: str
    passages: list[Passage]
    changes: dict[Span, str] = field(default_factory=dict)  # to make besides


class Document(ABC):
    def __init__(self, path: Path, parts: Sequence[Part], skipped: Sequence[str] = ()) -> None:
        self.path = path
        self.skipped = list(dict.fromkeys(skipped))  # what holds text, but is left as it is
        self._parts = parts
        self.texts = [passage.text for part in parts for passage in part.passages if not passage.is_echo]

    def check_output(self, out: Path) -> None:
        """`save` does this too. Call it first, to be refused before the wait."""
        if out.exists() and self.path.exists() and out.samefile(self.path):
            raise UserError(f"{out} is the file to translate, and is never overwritten. Choose another name.")
        if out.is_dir():
            raise UserError(f"{out} is a folder. Name a file, as in {out / self.path.name}.")
        own_format = FORMATS.get(self.path.suffix.lower(), "plain")
        if is_document(out) and FORMATS[out.suffix.lower()] != own_format:
            raise UserError(f"A translation keeps the format of {self.path.name}. Give {out.name} the same ending.")

    def save(self, out: Path, translations: Sequence[Translation]) -> None:
        """`translations` has one for each of `texts`."""
        out = Path(out)
        self.check_output(out)
        written = self.written(translations)
        with new_file(out) as draft:
            self._store(draft, written)

    def written(self, translations: Sequence[Translation]) -> list[str]:
        """The characters of each part."""
        if len(translations) != len(self.texts):
            raise ValueError(f"Expected {len(self.texts)} translations, and got {len(translations)}.")
        by_text = self._usable(dict(zip(self.texts, translations, strict=True)))
        in_order = iter(translations)
        return [_Writer(part, in_order, by_text).write() for part in self._parts]

    def _usable(self, translations: dict[str, Translation]) -> dict[str, Translation]:
        """Without those that would break the file."""
        return translations

    @abstractmethod
    def _store(self, path: Path, parts: list[str]) -> None: ...


class _Writer:
    """Copies a part, replacing its passages. One may lie in the markup of another, as a text box does."""

    def __init__(self, part: Part, in_order: Iterator[Translation], by_text: Mapping[str, Translation]) -> None:
        self._source = part.source
        self._changes: dict[Span, str | tuple[Passage, Translation]] = dict(part.changes)
        for passage in part.passages:
            translation = by_text.get(passage.text) if passage.is_echo else next(in_order)
            if translation and passage.text in by_text and (translation.text != passage.text or passage.is_blank):
                self._changes[passage.span] = (passage, translation)
        self._spans = sorted(self._changes)

    def write(self) -> str:
        return self._copy(Span(0, len(self._source)))

    def _copy(self, markup: Markup) -> str:
        if isinstance(markup, str):
            return markup
        position, end = markup
        output = []
        for span in self._spans[bisect_left(self._spans, (position, 0)) : bisect_left(self._spans, (end, 0))]:
            if position <= span.start and span.end <= end:
                change = self._changes[span]
                output.append(self._source[position : span.start])
                output.append(change if isinstance(change, str) else self._passage(*change))
                position = span.end
        return "".join(output) + self._source[position:end]

    def _passage(self, passage: Passage, translation: Translation) -> str:
        pieces = [*passage.before, *follow(passage.pieces, translation), *passage.after]
        output = []
        opened: list[Wrapper] = []
        seen = set()
        for piece in [*_with_texts_joined(pieces), Piece(Kind.KEPT, "")]:  # the last closes all
            while tuple(opened) != piece.wrappers[: len(opened)]:
                output.append(self._copy(opened.pop().closing))
            for wrapper in piece.wrappers[len(opened) :]:
                output.append(self._copy((wrapper in seen and wrapper.reopening) or wrapper.opening))
                opened.append(wrapper)
                seen.add(wrapper)
            output.append(passage.escape(piece.text) if piece.kind is Kind.TEXT else self._copy(piece.markup))
        return "".join(output)


def _with_texts_joined(pieces: list[Piece]) -> Iterator[Piece]:
    for (kind, wrappers), group in groupby(pieces, lambda piece: (piece.kind, piece.wrappers)):
        if kind is Kind.TEXT:
            yield Piece(kind, "".join(piece.text for piece in group), wrappers=wrappers)
        else:
            yield from group


@dataclass(frozen=True)
class TextFile:
    """A file's characters, and how to store them the same way again."""

    path: Path
    text: str
    encoding: str
    mark: str  # of byte order, if it had one

    @classmethod
    def read(cls, path: Path, encoding: str, declared: str | None = None) -> "TextFile":
        """A byte order mark overrules `encoding`. What the file `declared` is used unless the text is UTF-8's."""
        stored = read_limited(path)
        marks = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
        marked = [name for mark, name in marks.items() if stored.startswith(mark)]
        if marked:
            encoding = marked[0]
        elif (
            (encoding := InputFile(path).encoding(encoding)) == "utf-8"
            and declared
            and not _is_beyond_ascii_in_utf8(stored)
        ):
            encoding = declared
        text = _decode(stored, encoding, path)
        return cls(path, text.removeprefix("\ufeff"), encoding, "\ufeff" if marked else "")


def read_limited(path: Path) -> bytes:
    with path.open("rb") as file:
        stored = file.read(MAX_TEXT + 1)
    if len(stored) > MAX_TEXT:
        raise UserError(f"{path.name} is larger than {MAX_TEXT >> 20} MB. Split it.")
    return stored


def _is_beyond_ascii_in_utf8(stored: bytes) -> bool:
    return not stored.isascii() and stored.decode(errors="ignore").encode() == stored


def _decode(stored: bytes, encoding: str, path: Path) -> str:
    fix = "Save it as UTF-8, or name its encoding, as in --encoding cp1252."
    if stored.startswith((b"PK\x03\x04", b"%PDF-", b"{\\rtf")):
        raise UserError(f"{path.name} is not the text that its name says. Open it, and save it as .docx or .txt.")
    try:
        text = stored.decode(encoding)
    except LookupError:
        raise UserError(f"Unknown encoding {encoding!r}. Examples: utf-8, cp1252, utf-16, shift_jis.") from None
    except UnicodeDecodeError as error:
        line = stored.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path.name}:{line}: this is not {encoding} text. {fix}") from None
    if "\x00" in text:
        raise UserError(f"{path.name} is not {encoding} text. {fix}")
    return text


class TextDocument(Document):
    def __init__(self, file: TextFile, part: Part, skipped: Sequence[str] = (), errors: str = "strict") -> None:
        """`errors` says how to write a letter that the file's encoding lacks."""
        super().__init__(file.path, [part], skipped)
        self._file = file
        self._errors = errors

    def _store(self, path: Path, parts: list[str]) -> None:
        try:
            path.write_bytes((self._file.mark + parts[0]).encode(self._file.encoding, self._errors))
        except UnicodeEncodeError as error:
            raise UserError(
                f"The translation has the letter {error.object[error.start]}, which {self._file.encoding} lacks. "
                f"Save {self.path.name} as UTF-8, and translate that."
            ) from None
