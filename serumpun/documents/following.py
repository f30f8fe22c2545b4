"""Giving a translation the markup of its source: bold, italics and links follow their words."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, groupby, takewhile
from typing import NamedTuple

from ..translation import Translation
from .passages import Kind, Piece, Wrapper

Style = tuple[Wrapper, ...]
_WORD = re.compile(r"[^\s-]+|-")  # a borrowed stem is often in italics, after a prefix and a hyphen
_MOST_SPACES = 20  # in a row that are counted, which bounds the time for a line of nothing but images


class Link(NamedTuple):
    """A word of the translation, and the characters of the source that it came from."""

    start: int
    end: int
    source_start: int
    source_end: int


class Place(NamedTuple):
    """The characters of the translation that a piece of markup replaces: often none."""

    start: int
    end: int
    piece: int


def follow(pieces: list[Piece], translation: Translation) -> list[Piece]:
    """The translation as pieces. It has each of the source's that is not text, but for line ends without room."""
    if len(pieces) == 1:
        return [pieces[0]._replace(text=translation.text)]
    return _Follower(pieces, translation).output()


def _links(translation: Translation, source: str) -> list[Link]:
    """A phrase's words are spread evenly over the words of its source."""
    phrases = [Link(each.start, each.end, each.source_start, each.source_end) for each in translation.phrases]
    links: list[Link] = []
    for phrase in phrases or [Link(0, len(translation.text), 0, len(source))]:
        words = [word.span() for word in _WORD.finditer(translation.text, phrase.start, phrase.end)]
        origins = [word.span() for word in _WORD.finditer(source, phrase.source_start, phrase.source_end)]
        for place, word in enumerate(words if origins else []):
            links.append(Link(*word, *origins[place * len(origins) // len(words)]))
    return links


def _shared(left: Style, right: Style) -> Style:
    return tuple(mine for mine, _ in takewhile(lambda pair: pair[0] == pair[1], zip(left, right, strict=False)))


def _occurrences(part: str, text: str) -> list[int]:
    return [found.start() for found in re.finditer(re.escape(part), text)]


class _Follower:
    def __init__(self, pieces: list[Piece], translation: Translation) -> None:
        self.pieces = pieces
        self.text = translation.text
        self.source = "".join(piece.text for piece in pieces)
        self.offsets = [0, *accumulate(len(piece.text) for piece in pieces)]
        self.source_styles = [piece.wrappers for piece in pieces for _ in piece.text]
        self.links = _links(translation, self.source)
        self.link_starts = [link.start for link in self.links]
        self.source_starts = sorted(link.source_start for link in self.links)
        runs = [wrapper for piece in pieces for wrapper in piece.wrappers if wrapper.is_run]
        self.runs = sorted(runs, key=lambda run: len(run.opening))

    def output(self) -> list[Piece]:
        styles = self._styles()
        lost = self._rescue_links(styles)
        output: list[Piece] = []
        position = 0
        for place in self._places():
            output += self._text_pieces(styles, position, place.start)
            output.append(self.pieces[place.piece])
            position = max(position, place.end)
        return [*output, *self._text_pieces(styles, position, len(self.text)), *lost]

    def _text_pieces(self, styles: list[Style], start: int, end: int) -> Iterator[Piece]:
        for style, characters in groupby(styles[start:end]):
            end = start + len(list(characters))
            yield Piece(Kind.TEXT, self.text[start:end], wrappers=self._in_a_run(style))
            start = end

    def _in_a_run(self, style: Style) -> Style:
        """Text that has no run of its own gets the plainest."""
        return style if style and style[-1].is_run else (*style, *self.runs[:1])

    # Styles, one for each character of the translation

    def _styles(self) -> list[Style]:
        styles = [_shared(self.source_styles[0], self.source_styles[-1])] * len(self.text)
        for start, end, source_start, source_end in self.links:
            theirs = self.source_styles[source_start:source_end]
            if self.text[start:end] != self.source[source_start:source_end]:  # or it keeps them all, as in m²
                theirs = [Counter(theirs).most_common(1)[0][0]] * (end - start)
            styles[start:end] = theirs
        for left, right in zip(self.links, self.links[1:], strict=False):
            between = self.text[left.end : right.start]
            if right.source_start - left.source_end == len(between) and self.source.startswith(
                between, left.source_end
            ):
                styles[left.end : right.start] = self.source_styles[left.source_end : right.source_start]
            else:
                styles[left.end : right.start] = [_shared(styles[left.end - 1], styles[right.start])] * len(between)
        return styles

    def _rescue_links(self, styles: list[Style]) -> list[Piece]:
        """A link whose words were all left out takes the nearest free word. Returns those that found none, empty."""
        in_use = [*set(styles), *(piece.wrappers for piece in self.pieces if piece.kind is Kind.KEPT)]
        present = {wrapper for style in in_use for wrapper in style}
        lost = []
        for piece, offset in zip(self.pieces, self.offsets, strict=False):
            if all(wrapper in present for wrapper in piece.wrappers if wrapper.is_link):
                continue
            present.update(piece.wrappers)
            if link := self._nearest_free_word(offset, styles):
                styles[link.start : link.end] = [piece.wrappers] * (link.end - link.start)
            else:
                lost.append(Piece(Kind.TEXT, "", wrappers=piece.wrappers))
        return lost

    def _nearest_free_word(self, offset: int, styles: list[Style]) -> Link | None:
        row = bisect_left(self.source_starts, offset)
        for link in [*self.links[max(row - 1, 0) : row], *self.links[row : row + 2]]:
            if self.text[link.start].isalpha() and not any(wrapper.is_link for wrapper in styles[link.start]):
                return link
        return None

    # Places, one for each piece that is not text

    def _places(self) -> list[Place]:
        stand_ins = list(self._stand_in_places())
        found = {place.piece for place in stand_ins}
        anchors = [index for index, piece in enumerate(self.pieces) if piece.kind is Kind.KEPT and index not in found]
        places = [*stand_ins, *self._anchor_places(anchors), *self._line_end_places(stand_ins)]
        return sorted(places, key=lambda place: (place.start, place.piece))

    def _stand_in_places(self) -> Iterator[Place]:
        """A text that stands in for markup comes through unchanged, so its nth occurrence is the source's nth."""
        pieces_at: dict[str, dict[int, int]] = {}
        for index, piece in enumerate(self.pieces):
            if piece.kind is Kind.KEPT and piece.text:
                pieces_at.setdefault(piece.text, {})[self.offsets[index]] = index
        for text, pieces in pieces_at.items():
            starts = _occurrences(text, self.text)
            if not text.isspace():  # which keeps its order
                starts.sort(key=self._origin)
            for offset, start in zip(_occurrences(text, self.source), starts, strict=False):
                if offset in pieces:
                    yield Place(start, start + len(text), pieces[offset])

    def _origin(self, position: int) -> int:
        row = bisect_left(self.link_starts, position + 1) - 1
        return self.links[row].source_start if row >= 0 else 0

    def _same_share(self, offset: int) -> int:
        """The position after as many words as came from before `offset`, and after as many spaces."""
        row = bisect_left(self.source_starts, offset)
        position = self.links[row - 1].end if row else 0
        before, after = (
            self.source[max(offset - _MOST_SPACES, 0) : offset],
            self.text[position : position + _MOST_SPACES],
        )
        return position + min(len(before) - len(before.rstrip()), len(after) - len(after.lstrip()))

    def _anchor_places(self, anchors: list[int]) -> Iterator[Place]:
        """Each clings to the word that it touched, as a footnote's mark does. They keep their order."""
        after = {offset + 1: link.end for link in self.links for offset in range(link.source_start, link.source_end)}
        before = {link.source_start: link.start for link in reversed(self.links)}
        position = 0
        for index in anchors:
            offset = self.offsets[index]
            position = max(position, after.get(offset, before.get(offset, self._same_share(offset))))
            yield Place(position, position, index)

    def _line_end_places(self, stand_ins: list[Place]) -> Iterator[Place]:
        """Each takes a space of its own, so that no line is left empty while there are words for it."""
        taken = {position for place in stand_ins for position in range(place.start, place.end)}
        gaps = [found.span() for found in re.finditer(" ", self.text) if found.start() not in taken]
        if not gaps:  # a script without spaces
            gaps = [(link.start, link.start) for link in self.links[1:] if link.start not in taken]
        ends = [index for index, piece in enumerate(self.pieces) if piece.kind in (Kind.WRAP, Kind.CUT)]
        if len(ends) > len(gaps):
            ends = [index for index in ends if self.pieces[index].kind is Kind.CUT]
        row = -1
        for number, index in enumerate(ends):
            wanted = bisect_left(gaps, (self._same_share(self.offsets[index]), 0))
            row = max(row + 1, min(wanted, len(gaps) - len(ends) + number))
            start, end = gaps[row] if row < len(gaps) else (len(self.text), len(self.text))
            yield Place(start, end, index)
