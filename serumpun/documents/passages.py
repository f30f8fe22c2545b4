"""What every format is read as: passages of text, with the markup around and between their words."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from fairseq_plugins.text.words import tidy

_MAX_DEPTH = 40  # tags that are nested deeper stay in place, instead of following their words
_MAX_SHOWN_CODE = 200  # characters


class Span(NamedTuple):
    """Characters of the file."""

    start: int
    end: int


Markup = Span | str


class Wrapper(NamedTuple):
    """Markup that encloses words, and follows them: bold, italics, a link."""

    opening: Markup
    closing: Markup = ""
    is_link: bool = False  # it must not vanish with its words
    is_run: bool = False  # where there are runs, as in Word, no text may stand outside one
    reopening: Markup = ""  # if its words are parted, and `opening` may occur only once


class Kind(Enum):
    TEXT = auto()
    KEPT = auto()  # code, a tab or a field, for which its text stands in; without text, an image or a bookmark
    WRAP = auto()  # a line end that reads as a space
    CUT = auto()  # likewise, but it is never left out: the timing between two cues


class Piece(NamedTuple):
    kind: Kind
    text: str
    markup: Markup = ""
    wrappers: tuple[Wrapper, ...] = ()  # the outermost first


@dataclass
class Passage:
    """A paragraph, a cell or a subtitle: what is translated as one."""

    span: Span
    pieces: list[Piece]
    escape: Callable[[str], str] = str  # from text to markup
    before: list[Piece] = field(default_factory=list)  # white space and markup, which stay at the edges
    after: list[Piece] = field(default_factory=list)
    is_echo: bool = False  # the file holds its text twice, and it gets the other's translation
    is_blank: bool = False  # the span is a place to fill, and does not hold the text

    @cached_property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)


class _Tag(NamedTuple):
    name: str
    wrapper: Wrapper | None  # None for a closing tag
    markup: Markup


class PassageBuilder:
    """Takes a paragraph's text and markup in the order of the file. A tag with no partner stays where it is."""

    def __init__(self) -> None:
        self._items: list[Piece | _Tag] = []

    def text(self, text: str) -> None:
        if text := tidy(text):
            self._items.append(Piece(Kind.TEXT, text))

    def keep(self, markup: Markup, text: str = "") -> None:
        """`text` must be something that translation leaves alone: white space, a mark or a number."""
        self._items.append(Piece(Kind.KEPT, text, markup))

    def code(self, markup: Markup, text: str) -> None:
        """The translator sees it between backticks, and so as a noun that it must not change."""
        shown = " ".join(tidy(text).replace("`", "'").split())[:_MAX_SHOWN_CODE]
        self.keep(markup, shown if not shown or shown.isdecimal() else f"`{shown}`")

    def line_end(self, markup: Markup, kind: Kind = Kind.WRAP) -> None:
        self._items.append(Piece(kind, " ", markup))

    def open(self, name: str, wrapper: Wrapper) -> None:
        self._items.append(_Tag(name, wrapper, wrapper.opening))

    def close(self, name: str, markup: Markup) -> None:
        self._items.append(_Tag(name, None, markup))

    def finish(self, span: Span, escape: Callable[[str], str] = str) -> list[Passage]:
        """The passage, unless it has no words. The builder is then ready for the next."""
        items, self._items = self._items, []
        pieces = _with_line_ends_merged(_wrapped(items))
        if not any(piece.kind is Kind.TEXT and any(map(str.isalpha, piece.text)) for piece in pieces):
            return []
        before, pieces, after = _trimmed(_with_code_set_off(pieces))
        return [Passage(span, pieces, escape, before, after)]


def _partners(items: list[Piece | _Tag]) -> dict[int, int]:
    """For each opening tag that encloses some text, the place of its closing tag."""
    partners = {}
    unclosed: list[tuple[str, int]] = []
    last_text = -1
    for place, item in enumerate(items):
        if isinstance(item, Piece):
            last_text = place if item.text else last_text
        elif item.wrapper and len(unclosed) < _MAX_DEPTH:
            unclosed.append((item.name, place))
        elif not item.wrapper and item.name in dict(unclosed):
            while (opened := unclosed.pop())[0] != item.name:
                pass
            if last_text > opened[1]:
                partners[opened[1]] = place
    return partners


def _wrapped(items: list[Piece | _Tag]) -> list[Piece]:
    partners = _partners(items)
    closings = set(partners.values())
    wrappers: tuple[Wrapper, ...] = ()
    pieces = []
    for place, item in enumerate(items):
        if isinstance(item, Piece):
            pieces.append(item._replace(wrappers=wrappers))
        elif item.wrapper and place in partners:
            wrappers += (item.wrapper._replace(closing=items[partners[place]].markup),)
        elif place in closings:
            wrappers = wrappers[:-1]
        else:
            pieces.append(Piece(Kind.KEPT, "", item.markup, wrappers))
    return pieces


def _with_line_ends_merged(pieces: list[Piece]) -> list[Piece]:
    """Markup with no words that touches other such markup, or a line end, moves with it."""
    merged = pieces[:1]
    for piece in pieces[1:]:
        last = merged[-1]
        if (
            isinstance(last.markup, Span)
            and isinstance(piece.markup, Span)
            and (last.markup.end, last.wrappers) == (piece.markup.start, piece.wrappers)
            and not (last.text + piece.text).strip()
        ):
            kept = "".join(part.text for part in (last, piece) if part.kind is Kind.KEPT)
            kind = Kind.KEPT if kept or last.kind is piece.kind is Kind.KEPT else Kind.CUT
            span = Span(last.markup.start, piece.markup.end)
            merged[-1] = Piece(kind, kept if kind is Kind.KEPT else " ", span, piece.wrappers)
        else:
            merged.append(piece)
    return merged


def _with_code_set_off(pieces: list[Piece]) -> list[Piece]:
    """Beside a letter, or among other backticks, backticks would be misread. There the code is shown in tags."""
    text = "".join(piece.text for piece in pieces)
    has_backticks = any(piece.kind is Kind.TEXT and "`" in piece.text for piece in pieces)
    start = 0
    shown = []
    for piece in pieces:
        end = start + len(piece.text)
        neighbours = text[max(start - 1, 0) : start] + text[end : end + 1]
        is_code = piece.kind is Kind.KEPT and len(piece.text) > 2 and piece.text[0] == "`"
        if is_code and (has_backticks or any(letter.isalnum() or letter in "_`" for letter in neighbours)):
            piece = piece._replace(text=f"<code>{piece.text[1:-1]}</code>")
        shown.append(piece)
        start = end
    return shown


def _trimmed(pieces: list[Piece]) -> tuple[list[Piece], list[Piece], list[Piece]]:
    """What precedes the first word, the words, and what follows the last."""
    visible = [place for place, piece in enumerate(pieces) if piece.text.strip()]
    before, middle, after = pieces[: visible[0]], pieces[visible[0] : visible[-1] + 1], pieces[visible[-1] + 1 :]
    first = middle[0]
    middle[0] = first._replace(text=first.text.lstrip())
    if space := first.text.removesuffix(middle[0].text):
        before.append(first._replace(text=space))
    last = middle[-1]
    middle[-1] = last._replace(text=last.text.rstrip())
    if space := last.text.removeprefix(middle[-1].text):
        after.insert(0, last._replace(text=space))
    return before, middle, after
