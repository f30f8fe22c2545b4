"""Text in runs, as Word's paragraphs, Excel's cells and the shapes and charts of both have it."""

import html
import re
from collections.abc import Iterator
from functools import partial

from .document import Part
from .package import Element, Package
from .passages import Passage, PassageBuilder, Span, Wrapper

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_EXCEL_ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")
# What holds text that is left as it is, by the folder that it lies in.
_UNREAD_FOLDERS = {
    "/charts/": "the names of series and categories that are stored in charts",
    "/embeddings/": "embedded files",
    "/pivotTables/": "pivot tables, until they are refreshed",
}


def escape(text: str) -> str:
    return html.escape(_NOT_XML.sub("", text), quote=False)


def unread(package: Package) -> list[str]:
    return [what for folder, what in _UNREAD_FOLDERS.items() if any(folder in name for name in package.names)]


def drawing_parts(package: Package) -> dict[str, Part]:
    """Shapes, the titles in charts, and SmartArt."""
    parts = {}
    for name in package.parts("drawing", "chart", "chartshapes", "diagramData", "diagramDrawing"):
        source, paragraphs = package.read(name, ["a:p"])
        reader = RunReader(source)
        parts[name] = Part(source, [passage for paragraph in paragraphs for passage in reader.passages(paragraph)])
    return parts


class RunReader:
    """Reads the paragraphs of one part."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.builder = PassageBuilder()

    def passages(self, paragraph: Element) -> Iterator[Passage]:
        self.add_all(paragraph.children)
        for passage in self.builder.finish(paragraph.inner, partial(_text_element, *self._tags(paragraph))):
            passage.is_echo = paragraph.is_fallback
            yield passage

    def _tags(self, paragraph: Element) -> tuple[str, str]:
        """The usual prefix of the paragraph, and the name that its text has in this file."""
        own_name = re.split(r"[\s>]", self.markup(paragraph.opening)[1:])[0]
        prefix, colon, _ = own_name.rpartition(":")
        return paragraph.name.partition(":")[0], f"{prefix}{colon}t"

    def markup(self, span: Span) -> str:
        return self.source[span.start : span.end]

    def add_all(self, elements: list[Element]) -> None:
        for element in elements:
            self.add(element)

    def add(self, element: Element) -> None:
        if element.name in ("w:r", "a:r", "x:r") and element.children:
            self._add_run(element)
        elif element.name == "x:t":
            self.builder.text(_EXCEL_ESCAPE.sub(lambda found: chr(int(found[1], 16)), element.text))
        elif element.name in ("w:t", "a:t"):
            self.builder.text(element.text)
        else:
            self.builder.keep(element.span, "\n" if element.name == "a:br" else "")

    def _add_run(self, run: Element) -> None:
        """Runs that look the same count as one. Word splits them at every edit, often inside a word."""
        first = run.children[0]
        properties = self.markup(first.span) if first.name.endswith(":rPr") else ""
        opening = re.sub(r'\s\w+:rsid\w*="\w*"', "", self.markup(run.opening))
        self.builder.open("run", Wrapper(opening + properties, is_run=True))
        self.add_all(run.children[1:] if properties else run.children)
        self.builder.close("run", self.markup(run.closing))


def _text_element(prefix: str, name: str, text: str) -> str:
    if prefix == "x":
        text = _EXCEL_ESCAPE.sub(r"_x005F\g<0>", text).replace("\r", "_x000D_")
    spaces = "" if prefix == "a" else ' xml:space="preserve"'  # a shape's are always kept
    return f"<{name}{spaces}>{escape(text)}</{name}>"
