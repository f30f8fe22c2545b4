"""Office's files: a zip archive of XML parts, each element of which is found with its place in the part."""

import io
import re
import shutil
import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat

from fairseq_plugins.core.errors import UserError
from preprocess.readers.sources import zip_members
from preprocess.readers.workbooks import MAX_WORKBOOK

from .document import MAX_TEXT, Document, Part
from .passages import Span

_MAX_DEPTH = 200  # Word nests less than a quarter of that
_TAG = re.compile(r"""<(?:[^>"']|"[^"]*"|'[^']*')*>""")
# By the end of the namespace, which the strict and the transitional formats share.
_PREFIXES = {"wordprocessingml": "w", "drawingml": "a", "spreadsheetml": "x", "math": "m", "markup-compatibility": "mc"}
_NAMESPACE = re.compile(r"/([\w-]+?)(?:/2006)?(?:/main)?$")


@dataclass(slots=True)
class Element:
    name: str  # with its usual prefix, whichever the file uses
    attributes: dict[str, str]  # without prefixes
    start: int
    inner_start: int
    is_fallback: bool  # it repeats something for older programs
    inner_end: int = 0
    end: int = 0
    text: str = ""
    children: list["Element"] = field(default_factory=list)

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)

    @property
    def inner(self) -> Span:
        return Span(self.inner_start, self.inner_end)

    @property
    def opening(self) -> Span:
        return Span(self.start, self.inner_start)

    @property
    def closing(self) -> Span:
        return Span(self.inner_end, self.end)

    def find(self, *names: str) -> Iterator["Element"]:
        """Among itself and all that it holds."""
        if self.name in names:
            yield self
        for child in self.children:
            yield from child.find(*names)


class _Scanner:
    """Builds only the elements that are `wanted`, since most of a sheet is numbers."""

    def __init__(self, source: str, wanted: Collection[str]) -> None:
        self.found: list[Element] = []
        self._source, self._stored, self._wanted = source, source.encode(), wanted
        self._byte = self._character = 0  # one place, counted both ways
        self._names: dict[str, str] = {}
        self._path: list[str] = []
        self._building: list[Element] = []
        self._parser = expat.ParserCreate("utf-8", namespace_separator=" ")
        self._parser.buffer_text, self._parser.buffer_size = True, 2**20
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.CharacterDataHandler = self._text
        self._parser.StartDoctypeDeclHandler = self._refuse_entities
        self._parser.Parse(self._stored, True)

    def _refuse_entities(self, *_: object) -> None:
        raise ValueError("it may define XML entities, which can expand without end")

    def _position(self) -> int:
        byte = self._parser.CurrentByteIndex
        self._character += len(self._stored[self._byte : byte].decode())
        self._byte = byte
        return self._character

    def _name(self, full_name: str) -> str:
        if full_name not in self._names:
            namespace, _, name = full_name.rpartition(" ")
            found = _NAMESPACE.search(namespace)
            prefix = _PREFIXES.get(found[1]) if found else None
            self._names[full_name] = f"{prefix}:{name}" if prefix else name
        return self._names[full_name]

    def _start(self, full_name: str, attributes: dict[str, str]) -> None:
        self._path.append(name := self._name(full_name))
        if len(self._path) > _MAX_DEPTH:
            raise ValueError(f"its XML is nested more than {_MAX_DEPTH} deep")
        if not self._building and name not in self._wanted:
            return
        tag = _TAG.match(self._source, self._position())
        assert tag
        attributes = {key.rpartition(" ")[2]: value for key, value in attributes.items()}
        element = Element(name, attributes, *tag.span(), is_fallback="mc:Fallback" in self._path)
        (self._building[-1].children if self._building else self.found).append(element)
        self._building.append(element)

    def _end(self, _: str) -> None:
        self._path.pop()
        if not self._building:
            return
        element = self._building.pop()
        if self._source[element.inner_start - 2] == "/":
            element.inner_end = element.end = element.inner_start
        else:
            element.inner_end = self._position()
            element.end = self._source.index(">", element.inner_end) + 1

    def _text(self, text: str) -> None:
        if self._building and not self._building[-1].children:
            self._building[-1].text += text


class Package:
    def __init__(self, path: Path) -> None:
        self.path = path
        if path.stat().st_size > MAX_WORKBOOK:
            raise UserError(f"{path.name} is larger than {MAX_WORKBOOK >> 30} GB. Split it.")
        self.stored = path.read_bytes()  # so that it can be saved after the file has changed
        self._size_read = 0
        if not zipfile.is_zipfile(io.BytesIO(self.stored)):
            raise self.damaged("it has a password, is cut short, or is in another format")
        self.names = {str(member.member) for member in zip_members(path)}
        self._archive = zipfile.ZipFile(io.BytesIO(self.stored))
        if sum(member.file_size for member in self._archive.infolist()) > MAX_WORKBOOK:
            raise UserError(f"{path.name} unpacks to more than {MAX_WORKBOOK >> 30} GB. Split it.")
        _, overrides = self.read("[Content_Types].xml", ["Override"])
        types = {part.attributes.get("PartName", "")[1:]: part.attributes.get("ContentType", "") for part in overrides}
        self._types = {name: kind for name, kind in types.items() if name in self.names}

    def damaged(self, cause: object) -> UserError:
        return UserError(f"{self.path.name} cannot be read: {cause}. Open it, and save it again as {self.path.suffix}.")

    def parts(self, *kinds: str) -> list[str]:
        """The names of those whose content type ends in one of `kinds`, as wordprocessingml.header+xml does."""
        return [name for kind in kinds for name, type_ in sorted(self._types.items()) if type_.endswith(f".{kind}+xml")]

    def read(self, name: str, wanted: Collection[str]) -> tuple[str, list[Element]]:
        """A part's characters, and the outermost of its elements that have the `wanted` names."""
        if name not in self.names:
            raise self.damaged(f"it has no {name}")
        self._size_read += self._archive.getinfo(name).file_size
        if self._size_read > MAX_TEXT:
            raise UserError(f"{self.path.name} holds more than {MAX_TEXT >> 20} MB of XML. Split it.")
        try:
            source = self._archive.read(name).decode()
            return source, _Scanner(source, wanted).found
        except (ValueError, EOFError, expat.ExpatError, zipfile.BadZipFile, zlib.error) as error:
            raise self.damaged(f"in {name}, {error}") from None


class PackageDocument(Document):
    def __init__(self, package: Package, parts: Mapping[str, Part], skipped: Sequence[str]) -> None:
        parts = {name: part for name, part in parts.items() if part.passages}
        super().__init__(package.path, list(parts.values()), skipped)
        self._package = package
        self._names = list(parts)

    def _store(self, path: Path, parts: list[str]) -> None:
        changed = dict(zip(self._names, parts, strict=True))
        with zipfile.ZipFile(io.BytesIO(self._package.stored)) as original, zipfile.ZipFile(path, "w") as archive:
            for member in original.infolist():
                copy = zipfile.ZipInfo(member.filename, member.date_time)
                copy.compress_type, copy.external_attr = member.compress_type, member.external_attr
                if member.filename in changed:
                    archive.writestr(copy, changed[member.filename])
                    continue
                copy.file_size = member.file_size
                try:
                    with original.open(member) as stored, archive.open(copy, "w") as written:
                        shutil.copyfileobj(stored, written)
                except (EOFError, zipfile.BadZipFile, zlib.error) as error:
                    raise self._package.damaged(f"in {member.filename}, {error}") from None
