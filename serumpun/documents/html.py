"""HTML. The text between two block tags is a passage."""

import html
import re
from collections.abc import Iterator
from html.parser import HTMLParser
from pathlib import Path
from typing import NamedTuple

from .document import Document, Part, TextDocument, TextFile
from .passages import Passage, PassageBuilder, Span, Wrapper

_INLINE = frozenset(
    "a abbr acronym b bdi bdo big cite data del dfn em font i ins mark nobr o:p q ruby s small span strike strong "
    "sub sup time u".split()
)
_INLINE_CODE = frozenset("code kbd samp tt var math".split())
_AMONG_WORDS = _INLINE | _INLINE_CODE | {"br", "img", "wbr", "input", "svg", "rt", "rp"}
_UNTOUCHED = _INLINE_CODE | {"script", "style", "pre", "svg", "textarea", "xmp", "rt", "rp"}
_EMPTY = frozenset("area base br col embed hr img input link meta param source track wbr".split())
_SHOWN_ATTRIBUTES = ("alt", "title", "placeholder", "aria-label")
_CHARSET = re.compile(rb"<meta[^<>]{0,200}charset=[\"']?([\w-]+)", re.IGNORECASE)
_ID = re.compile(r"""\s(?:id|name)\s*=\s*(?:"[^"]*"|'[^']*'|[^\s>]+)""", re.IGNORECASE)
_SPACE_OR_WORDS = re.compile(r"(?P<space>[ \t\r\n\f]{2,}|[\t\r\n\f])|(?:[^ \t\r\n\f]| (?![ \t\r\n\f]))+")


class Event(NamedTuple):
    kind: str  # start, end, empty, text or other
    span: Span
    tag: str = ""
    attributes: dict[str, str | None] = {}

    @property
    def is_untouched(self) -> bool:
        is_marked = self.attributes.get("translate") == "no" or "notranslate" in (self.attributes.get("class") or "")
        return self.kind == "start" and (self.tag in _UNTOUCHED or is_marked)


def read(path: Path, encoding: str) -> Document:
    with path.open("rb") as head:
        declared = _CHARSET.search(head.read(4096))
    return _document(TextFile.read(path, encoding, declared[1].decode() if declared else None))


def fragment(text: str) -> Document:
    """HTML that is in no file."""
    return _document(TextFile(Path("fragment.html"), text, "utf-8", ""))


def _document(file: TextFile) -> Document:
    reader = HtmlReader(file.text)
    passages = reader.passages(Span(0, len(file.text)))
    return TextDocument(file, Part(file.text, passages), reader.skipped, errors="xmlcharrefreplace")


def escape(text: str) -> str:
    return html.escape(text, quote=False).replace("\u00a0", "&nbsp;")


class _Lexer(HTMLParser):
    """Notes where each tag and text starts, which a parser that builds a tree would forget."""

    def __init__(self, source: str, span: Span) -> None:
        super().__init__()
        text = source[span.start : span.end]
        self._line_starts = [span.start, *(span.start + found.end() for found in re.finditer("\n", text))]
        self._events: list[Event] = []
        self.feed(text)  # close() would take quadratic time over tags that never end
        self._note("other" if self.rawdata.startswith("<") or self.cdata_elem else "text")
        self.is_complete = not self.rawdata.startswith("<")
        ends = [*(event.span.start for event in self._events[1:]), span.end]
        self.events = [
            event._replace(span=Span(event.span.start, end)) for event, end in zip(self._events, ends, strict=True)
        ]

    def _note(self, kind: str, tag: str = "", attributes: list[tuple[str, str | None]] | None = None) -> None:
        line, column = self.getpos()
        start = self._line_starts[line - 1] + column
        self._events.append(Event(kind, Span(start, start), tag, dict(attributes or [])))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._note("empty" if tag in _EMPTY else "start", tag, attrs)

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._note("empty", tag, attrs)

    def handle_endtag(self, tag: str) -> None:
        self._note("end", tag)

    def handle_data(self, data: str) -> None:
        self._note("text")

    def handle_comment(self, data: str) -> None:
        self._note("other")

    handle_decl = handle_pi = unknown_decl = handle_comment  # type: ignore[assignment]

    def parse_marked_section(self, i: int, report: int = 1) -> int:
        """As browsers read Word's <![if ...]>. The base class raises on a keyword that it does not know."""
        return self.parse_bogus_comment(i)


def events_in(source: str, span: Span) -> list[Event]:
    return _Lexer(source, span).events


def add_tag(builder: PassageBuilder, event: Event, source: str) -> None:
    """A tag or a comment that stands among words."""
    if event.kind == "start":
        tag = source[event.span.start : event.span.end]
        is_link = event.tag == "a" or "id" in event.attributes
        builder.open(event.tag, Wrapper(event.span, is_link=is_link, reopening=_ID.sub("", tag)))
    elif event.kind == "end":
        builder.close(event.tag, event.span)
    else:
        builder.keep(event.span, "\n" if event.tag == "br" else "")


class HtmlReader:
    def __init__(self, source: str) -> None:
        self._source = source
        self._builder = PassageBuilder()
        self.skipped: list[str] = []

    def passages(self, span: Span) -> list[Passage]:
        lexer = _Lexer(self._source, span)
        if not lexer.is_complete:
            self.skipped.append("what follows a tag or a comment that never ends")
        passages = []
        start = span.start
        follows_link = False
        for event in self._with_untouched_joined(lexer.events):
            self._note_attributes(event)
            is_in_menu = follows_link and (event.kind, event.tag) == ("start", "a")
            if is_in_menu or not _is_inline(event):
                passages += self._builder.finish(Span(start, event.span.start), escape)
                start = event.span.start if is_in_menu else event.span.end
            if _is_inline(event):
                self._add(event)
            if event.kind != "text" or self._text(event.span).strip():
                follows_link = (event.kind, event.tag) == ("end", "a")
        return passages + self._builder.finish(Span(start, span.end), escape)

    def _text(self, span: Span) -> str:
        return self._source[span.start : span.end]

    def _with_untouched_joined(self, events: list[Event]) -> Iterator[Event]:
        """An element that is not translated becomes one event, of the kind "untouched"."""
        rest = iter(events)
        for event in rest:
            if not event.is_untouched:
                yield event
                continue
            depth, last = 1, event
            for last in rest:
                if last.tag == event.tag:
                    depth += {"start": 1, "end": -1}.get(last.kind, 0)
                if not depth:
                    break
            if depth:
                self.skipped.append(f"what follows a <{event.tag}> that is never closed")
            yield Event("untouched", Span(event.span.start, last.span.end), event.tag)

    def _note_attributes(self, event: Event) -> None:
        self.skipped += [f"text in {name} attributes" for name in _SHOWN_ATTRIBUTES if event.attributes.get(name)]
        if event.tag == "svg" and "</text>" in self._text(event.span):
            self.skipped.append("text in SVG pictures")
        if event.tag == "input" and event.attributes.get("type") in ("submit", "button", "reset"):
            self.skipped.append("the labels of <input> buttons")

    def _add(self, event: Event) -> None:
        if event.kind == "text":
            for part in _SPACE_OR_WORDS.finditer(self._source, *event.span):
                if part["space"]:
                    self._builder.line_end(Span(*part.span()))
                else:
                    self._builder.text(html.unescape(part[0]))
        elif event.kind == "untouched" and event.tag in _INLINE_CODE | _INLINE:
            self._builder.code(event.span, html.unescape(re.sub("<[^<>]*>", "", self._text(event.span))))
        else:
            add_tag(self._builder, event, self._source)


def _is_inline(event: Event) -> bool:
    return not event.tag or event.tag in _AMONG_WORDS
