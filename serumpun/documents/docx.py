"""Word's documents: the body with its tables and text boxes, the notes, the headers and the footers."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .document import Document, Part
from .office import RunReader, drawing_parts, unread
from .package import Element, Package, PackageDocument
from .passages import Passage, Span, Wrapper

_STAND_INS = {"w:tab": "\t", "w:ptab": "\t", "w:br": "\n", "w:cr": "\n", "w:noBreakHyphen": "-"}
_LINKS = ("w:hyperlink", "w:fldSimple")
_CONTAINERS = (*_LINKS, "w:ins", "w:moveTo", "w:smartTag", "w:customXml", "w:dir", "w:bdo")
# Word's, LibreOffice's and pandoc's.
_CODE_STYLE = re.compile(
    r"(?i)^code|code$|^html(?:preformatted|typewriter|keyboard)|^(?:source|preformatted)text|verbatim"
)
# Fields that show the document's own words. The others, such as dates and page numbers, are computed.
_FIELD_OF_WORDS = re.compile(r"\s*(?:HYPERLINK|REF|TOC|STYLEREF)\b", re.IGNORECASE)
_UNREAD = {"w:altChunk": "imported pages", "textpath": "WordArt and watermarks", "w:dropDownList": "lists of choices"}


class Field(NamedTuple):
    """The places, among a paragraph's runs, of those that end its instruction and its result."""

    separator: int
    end: int


def read(path: Path, encoding: str) -> Document:
    package = Package(path)
    if not package.parts("document.main"):
        raise package.damaged("it is not a Word document")
    parts, skipped = {}, unread(package)
    for name in package.parts("document.main", "footnotes", "endnotes", "header", "footer"):
        source, elements = package.read(name, ["w:p", *_UNREAD])
        reader = _Reader(source)
        paragraphs = [paragraph for element in elements for paragraph in element.find("w:p")]
        parts[name] = Part(source, [passage for paragraph in paragraphs for passage in reader.passages(paragraph)])
        skipped += [_UNREAD[found.name] for element in elements for found in element.find(*_UNREAD)]
    return PackageDocument(package, parts | drawing_parts(package), skipped)


def _is_code(element: Element) -> bool:
    styles = (style for properties in element.children[:1] for style in properties.children)
    names = (style.attributes.get("val", "") for style in styles if style.name in ("w:pStyle", "w:rStyle"))
    return any(map(_CODE_STYLE.search, names))


def _text_of(*elements: Element) -> str:
    return "".join(text.text for element in elements for text in element.find("w:t", "m:t"))


def _field_marks(run: Element) -> list[str]:
    return [mark.attributes.get("fldCharType", "") for mark in run.children if mark.name == "w:fldChar"]


def _fields(elements: list[Element]) -> dict[int, Field]:
    """Those that begin and end here, each with its marks in runs of their own, by the place of their beginning."""
    fields = {}
    unfinished: list[list[int]] = []
    for place, element in enumerate(elements):
        marks = _field_marks(element)
        if marks and (len(marks) > 1 or any(child.name == "w:t" for child in element.children)):
            unfinished.clear()
        elif marks == ["begin"]:
            unfinished.append([place])
        elif marks == ["separate"] and unfinished:
            unfinished[-1].append(place)
        elif marks == ["end"] and unfinished:
            begin, separator, *_ = [*unfinished.pop(), place]
            fields[begin] = Field(separator, place)
    return fields


class _Reader(RunReader):
    def passages(self, paragraph: Element) -> Iterator[Passage]:
        if not _is_code(paragraph):
            yield from super().passages(paragraph)

    def add_all(self, elements: list[Element]) -> None:
        fields = _fields(elements)
        closings = set()
        place = 0
        while place < len(elements):
            if place in closings:
                self.builder.close("field", elements[place].span)
            elif place not in fields:
                self.add(elements[place])
            else:
                separator, end = fields[place]
                instruction = elements[place : separator + 1]
                code = "".join(part.text for run in instruction for part in run.find("w:instrText"))
                if separator < end and _FIELD_OF_WORDS.match(code):
                    self.builder.open("field", Wrapper(_span_of(instruction), is_link=True))
                    closings.add(end)
                    place = separator
                else:
                    self.builder.code(_span_of(elements[place : end + 1]), _text_of(*elements[separator:end]))
                    place = end
            place += 1

    def add(self, element: Element) -> None:
        is_computed = element.name == "w:fldSimple" and not _FIELD_OF_WORDS.match(element.attributes.get("instr", ""))
        if is_computed or element.name == "m:oMath" or (element.name == "w:r" and _is_code(element)):
            self.builder.code(element.span, _text_of(element))
        elif element.name in _STAND_INS:
            self.builder.keep(element.span, _STAND_INS[element.name])
        elif element.name in _CONTAINERS and element.children:
            self._add_container(element, element)
        elif element.name == "w:sdt" and element.children[-1:] and element.children[-1].children:
            self._add_container(element, element.children[-1])
        else:
            super().add(element)

    def _add_container(self, element: Element, content: Element) -> None:
        """A link, a tracked insertion or a form's box."""
        inside = [child for child in content.children if not child.name.endswith("Pr")]
        start = inside[0].start if inside else content.inner_end
        is_link = element.name in (*_LINKS, "w:sdt")
        self.builder.open(element.name, Wrapper(Span(element.start, start), is_link=is_link))
        self.add_all(inside)
        self.builder.close(element.name, Span(content.inner_end, element.end))


def _span_of(elements: list[Element]) -> Span:
    return Span(elements[0].start, elements[-1].end)
