"""Markdown, with GitHub's tables, footnotes and formulas. markdown-it finds the markup, and the file is patched."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.front_matter import front_matter_plugin

from .document import Document, Part, TextDocument, TextFile
from .html import HtmlReader, add_tag, events_in
from .passages import Passage, PassageBuilder, Span, Wrapper
from .plain import on_one_line

Rule = Callable[[StateInline, bool], bool]
# A task's box, an alert's kind and a heading's id, which other programs read.
_DIRECTIVE = re.compile(r"(^\[[ xX]\](?= )|^\[![A-Z]+\]|\{#[\w-]+\}$)")
_SPECIAL = re.compile(r"[\\`*_\[\]|]|<(?=[A-Za-z/!?])|&(?=#?\w+;)")


def read(path: Path, encoding: str) -> Document:
    file = TextFile.read(path, encoding)
    reader = _Reader(file.text)
    passages = list(reader.passages())
    return TextDocument(file, Part(file.text, passages), reader.skipped, errors="xmlcharrefreplace")


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable(["inline", "text_join"])
    parser.use(front_matter_plugin).use(footnote_plugin, inline=False, move_to_end=False)
    parser.use(dollarmath_plugin, allow_space=False, allow_digits=False, double_inline=True)
    rules = parser.inline.ruler
    for name, rule in zip(rules.get_active_rules(), rules.getRules(""), strict=True):
        rules.at(name, partial(_note_end, rule))
    return parser


def _note_end(rule: Rule, state: StateInline, silent: bool) -> bool:
    """markdown-it gives no positions inside a paragraph, so each rule is made to note where its token ends."""
    count = len(state.tokens)
    has_matched = rule(state, silent)
    if has_matched and len(state.tokens) > count:
        state.tokens[-1].meta["end"] = state.pos
    return has_matched


def _escape(plain: frozenset[str], text: str) -> str:
    """A mark that the paragraph held as `plain` text needs no backslash."""
    return _SPECIAL.sub(lambda mark: mark[0] if mark[0] in plain else f"\\{mark[0]}", on_one_line(text))


class _Reader:
    def __init__(self, source: str) -> None:
        self._source = source
        self._line_starts = [0, *(found.end() for found in re.finditer(r"\r\n?|\n", source)), len(source)]
        self._references: dict[str, Any] = {}
        self._html = HtmlReader(source)
        self._position = 0  # where the last paragraph or cell ended
        self.skipped = self._html.skipped

    def passages(self) -> Iterator[Passage]:
        blocks = _parser().parse(self._source, self._references)
        for before, block in zip([Token("", "", 0), *blocks], blocks, strict=False):
            if block.type == "front_matter":
                self.skipped.append("the front matter")
            elif block.type == "html_block" and block.map:
                yield from self._html_block(block, *block.map)
            elif block.type == "inline" and block.content and block.map:
                is_cell = before.type in ("th_open", "td_open")
                yield from self._paragraph(block.content.replace("|", "\\|") if is_cell else block.content, block.map)

    def _html_block(self, block: Token, first: int, last: int) -> list[Passage]:
        """Inside a quotation or a list, its lines begin with marks that are not HTML's."""
        if block.level and last - first > 1:
            self.skipped.append(f"the HTML at line {first + 1}")
            return []
        start = self._source.find(block.content.split("\n")[0].strip(), self._line_starts[first])
        return self._html.passages(Span(start, self._line_starts[last]))

    def _paragraph(self, content: str, lines: list[int]) -> list[Passage]:
        starts: dict[int, int] = {}  # of each line of the content, in the content and in the file
        offset = 0
        for number, line in enumerate(content.split("\n"), lines[0]):
            text = line.lstrip()
            start = max(self._position, self._line_starts[number])
            found = self._source.find(text, start, self._line_starts[number + 1])
            if found < 0:
                self.skipped.append(f"line {number + 1}")
                return []
            starts[offset] = found - (len(line) - len(text))
            offset += len(line) + 1
            self._position = found + len(text)
        tokens: list[Token] = []
        _parser().inline.parse(content, _parser(), self._references, tokens)
        return _Paragraph(self._source, content, starts).passages(tokens)


class _Paragraph:
    """Walks the tokens and the paragraph's content side by side."""

    def __init__(self, source: str, content: str, starts: dict[int, int]) -> None:
        self._source = source
        self._content = content
        self._starts = starts
        self._offsets = list(starts)
        self._position = 0
        self._label_start = 0
        self._builder = PassageBuilder()

    def passages(self, tokens: list[Token]) -> list[Passage]:
        rest = iter(tokens)
        for token in rest:
            if token.markup == "autolink":
                _address, closing = next(rest), next(rest)
                self._keep_as_code(closing.meta["end"])
            elif token.type == "html_inline":
                self._add_html(token, rest)
            else:
                self._add(token)
        unescaped = (token.content for token in tokens if token.type == "text" or token.content == token.markup)
        plain = frozenset("".join(unescaped)) - {"<"}
        span = Span(self._in_file(0), self._in_file(len(self._content)))
        return self._builder.finish(span, partial(_escape, plain))

    def _in_file(self, offset: int) -> int:
        line = self._offsets[bisect_right(self._offsets, offset) - 1]
        return self._starts[line] + offset - line

    def _take(self, end: int) -> Span:
        start, self._position = self._position, end
        return Span(self._in_file(start), self._in_file(end))

    def _keep_as_code(self, end: int) -> None:
        text = re.sub(r"^`+|`+$|</?(?:code|kbd|samp|tt|var)>", "", self._content[self._position : end])
        self._builder.code(self._take(end), text)

    def _add(self, token: Token) -> None:
        if token.type == "text":
            self._add_text(token.content)
        elif token.type == "link_open":
            self._builder.open("link", Wrapper(self._take(self._position + 1), is_link=True))
            self._label_start = self._position
        elif token.type == "link_close":
            self._close_link(token.meta["end"])
        elif token.nesting == 1:
            self._builder.open(token.markup, Wrapper(self._take(self._position + len(token.markup))))
        elif token.nesting == -1:
            self._builder.close(token.markup, self._take(self._position + len(token.markup)))
        elif token.type == "softbreak":
            self._builder.line_end(self._take(token.meta["end"]))
        elif token.type == "text_special" and any(map(str.isalpha, token.content)):  # as in &eacute; and \n
            self._take(token.meta["end"])
            self._builder.text(token.content)
        elif token.type.startswith(("code", "math")):
            self._keep_as_code(token.meta["end"])
        else:
            stand_in = {"hardbreak": "\n", "text_special": token.content}.get(token.type, "")
            self._builder.keep(self._take(token.meta["end"]), stand_in)

    def _add_text(self, text: str) -> None:
        for place, part in enumerate(_DIRECTIVE.split(text)):
            span = self._take(self._position + len(part))
            if place % 2:
                self._builder.keep(span)
            else:
                self._builder.text(part)

    def _close_link(self, end: int) -> None:
        """A link that is found by its own words, as in [words], must now name them."""
        label = self._content[self._label_start : self._position]
        is_own_label = self._content[self._position : end] in ("]", "][]")
        closing = self._take(end)
        self._builder.close("link", f"][{on_one_line(label)}]" if is_own_label else closing)

    def _add_html(self, token: Token, rest: Iterator[Token]) -> None:
        event = events_in(token.content, Span(0, len(token.content)))[0]
        if not event.is_untouched:
            add_tag(self._builder, event._replace(span=self._take(token.meta["end"])), self._source)
            return
        closings = (other for other in rest if other.type == "html_inline" and other.content == f"</{event.tag}>")
        closing = next(closings, None)
        self._keep_as_code(closing.meta["end"] if closing else len(self._content))
