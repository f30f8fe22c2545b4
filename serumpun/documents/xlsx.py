"""Excel's workbooks: the cells that hold text, the headers and footers, and the text boxes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ..translation import Translation
from .document import Document, Part
from .office import RunReader, drawing_parts, escape, unread
from .package import Element, Package, PackageDocument
from .passages import Passage, PassageBuilder, Span

_CELLS = ("x:si", "x:is")
_MARGINS = [f"x:{pages}{edge}" for pages in ("odd", "even", "first") for edge in ("Header", "Footer")]
_FORMULAS = ("x:f", "x:formula", "x:formula1", "x:calculatedColumnFormula", "x:definedName")
# The left, the centre and the right; a font, a colour or a size; a page number or a date.
_MARGIN_CODE = re.compile(r'&(?:(?P<section>[LCR])|"[^"]*"|K[0-9A-Fa-f+-]{6}|\d+|(?P<field>[PNDTZFA])|.)', re.DOTALL)
_NAMED_IN_FORMULA = re.compile(r'"((?:[^"]|"")*)"|\[@?([^\[\]]+)\]')
_DEFAULT_NAME = re.compile(r"(?:Sheet|Lembar) ?\d*")


def read(path: Path, encoding: str) -> Document:
    package = Package(path)
    if not package.parts("sheet.main"):
        raise package.damaged("it is not a workbook")
    parts, everything = {}, []
    for name in package.parts("sharedStrings", "worksheet", "table", "sheet.main"):
        source, elements = package.read(name, [*_CELLS, *_MARGINS, *_FORMULAS, "x:tableColumns", "x:sheet"])
        parts[name] = Part(source, [passage for element in elements for passage in _passages(source, element)])
        everything += [element for element in elements if element.name not in _CELLS]
    skipped = [*_keep_what_formulas_need(list(parts.values()), everything), *unread(package)]
    if not all(
        _DEFAULT_NAME.fullmatch(each.attributes.get("name", "")) for each in everything if each.name == "x:sheet"
    ):
        skipped.append("the names of the sheets")
    if any(' t="str"' in part.source for part in parts.values()):
        skipped.append("the text that formulas give")
    tables = [_column_names(element) for element in everything if element.name == "x:tableColumns"]
    return _Workbook(package, parts | drawing_parts(package), skipped, tables)


class _Workbook(PackageDocument):
    def __init__(
        self, package: Package, parts: Mapping[str, Part], skipped: Sequence[str], tables: list[list[str]]
    ) -> None:
        super().__init__(package, parts, skipped)
        self._tables = tables

    def _usable(self, translations: dict[str, Translation]) -> dict[str, Translation]:
        """Excel refuses a table in which two columns have one name, so the second keeps its own."""
        usable = dict(translations)
        for names in self._tables:
            taken = {name.casefold() for name in names}
            for name in filter(usable.__contains__, names):
                translated = usable[name].text.casefold()
                if translated in taken and translated != name.casefold():
                    del usable[name]
                taken.add(translated)
        return usable


def _passages(source: str, element: Element) -> Iterator[Passage]:
    if element.name in _CELLS:
        yield from RunReader(source).passages(element)
    elif element.name in _MARGINS and element.text:
        yield from _margin_passages(source, element)
    elif element.name == "x:tableColumns":
        for column in element.children:
            yield from _column_passages(source, column)


def _column_names(columns: Element) -> list[str]:
    return [_column_name(column).strip() for column in columns.children]


def _column_name(column: Element) -> str:
    return re.sub("_x000[aA]_", "\n", column.attributes.get("name", ""))


def _column_passages(source: str, column: Element) -> Iterator[Passage]:
    """A table repeats the cells of its header, and the two must agree."""
    if value := re.compile(r"""\sname=(["'])(.*?)\1""").search(source, *column.opening):
        builder = PassageBuilder()
        builder.text(_column_name(column))
        for passage in builder.finish(Span(*value.span(2)), _escape_column_name):
            passage.is_echo = True
            yield passage


def _escape_column_name(text: str) -> str:
    return escape(text).replace('"', "&quot;").replace("'", "&apos;").replace("\n", "_x000a_")


def _margin_passages(source: str, margin: Element) -> Iterator[Passage]:
    """One for each of the left, the centre and the right."""
    stored = source[margin.inner_start : margin.inner_end]
    cuts = [found.start() for found in re.finditer("&amp;(?:&amp;|([LCR]))", stored) if found[1]]
    codes = [found.start() for found in _MARGIN_CODE.finditer(margin.text) if found["section"]]
    if len(cuts) != len(codes):  # written with other escapes, and so read as one
        cuts, codes = [], []
    places = [margin.inner_start + cut for cut in (0, *cuts, len(stored))]
    for number, (start, end) in enumerate(zip([0, *codes], [*codes, len(margin.text)], strict=True)):
        yield from _margin_section(margin.text[start:end], Span(*places[number : number + 2]))


def _margin_section(text: str, span: Span) -> list[Passage]:
    builder = PassageBuilder()
    position = 0
    for code in _MARGIN_CODE.finditer(text):
        builder.text(text[position : code.start()])
        builder.keep(escape(code[0]), "{" + code["field"] + "}" if code["field"] else "&" if code[0] == "&&" else "")
        position = code.end()
    builder.text(text[position:])
    return builder.finish(span, lambda translated: escape(translated.replace("&", "&&")))


def _keep_what_formulas_need(parts: list[Part], elements: list[Element]) -> list[str]:
    """Translating "Lunas" would change what =COUNTIF(A:A, "Lunas") gives. Returns the texts that are kept, named."""
    needed: set[str] = set()
    for formula in (formula for element in elements for formula in element.find(*_FORMULAS)):
        for literal, column in _NAMED_IN_FORMULA.findall(formula.text):
            texts = literal.split(",") if formula.name == "x:formula1" else [literal, column]  # the first lists choices
            needed.update(text.replace('""', '"').lstrip("<>=").strip().casefold() for text in texts)
    kept = [passage.text for part in parts for passage in part.passages if passage.text.casefold() in needed]
    for part in parts:
        part.passages = [passage for passage in part.passages if passage.text.casefold() not in needed]
    shown = ", ".join(f'"{text[:40]}"' for text in list(dict.fromkeys(kept))[:5])
    return [f"cells that formulas look for, such as {shown}"] if kept else []
