"""SubRip and WebVTT subtitles. A sentence is translated whole, and then spread over its lines and cues again."""

import html
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from fairseq_plugins.core.errors import UserError

from .document import Document, Part, TextDocument, TextFile
from .passages import Kind, Passage, PassageBuilder, Span, Wrapper
from .plain import on_one_line

_LONGEST_PAUSE = 2.0  # seconds, inside a sentence
_MOST_LINES = 8  # in a passage, since automatic captions have no full stops
_TIME = r"((?:\d+:)?\d+:\d+(?:[.,]\d+)?)"
_TIMING = re.compile(rf"\s*{_TIME}\s*-->\s*{_TIME}")
_ANY_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|$)")
_MARKUP = re.compile(r"(<(/?)([A-Za-z]+|\d)[^<>]*>|\{\\[^{}]*\})")
_SENTENCE_END = re.compile(r"[.!?…。！？♪)\]][\"'”’»\s]*$")
_NEW_SPEAKER = re.compile(r"(?:<[biu]>|\{\\[^{}]*\}|\s)*(?:[-–—♪(\[]|<v\b|>>|&gt;&gt;)")


class Line(NamedTuple):
    span: Span
    text: str
    cue: int
    pause: float  # seconds since the line before left the screen


def read(path: Path, encoding: str) -> Document:
    file = TextFile.read(path, encoding)
    has_entities = path.suffix.lower() == ".vtt"
    lines = list(_spoken_lines(file.text))
    if not lines and file.text.strip() and "-->" not in file.text and not file.text.startswith("WEBVTT"):
        raise UserError(
            f"{path.name} has no timings such as 00:00:01,000 --> 00:00:03,000. If it is text, name it .txt."
        )
    passages = [passage for sentence in _sentences(lines) for passage in _passages(sentence, has_entities)]
    return TextDocument(file, Part(file.text, passages), list(_unread_cues(file.text)))


def _seconds(time: str) -> float:
    parts = reversed(time.replace(",", ".").split(":"))
    return sum(float(part) * 60**power for power, part in enumerate(parts))


def _unread_cues(source: str) -> Iterator[str]:
    for number, line in enumerate(_ANY_LINE.finditer(source), 1):
        if re.match(r"\s*\d.{0,30}->", line[1]) and not _TIMING.match(line[1]):
            yield f"the cue at line {number}, whose timing cannot be read"


def _spoken_lines(source: str) -> Iterator[Line]:
    """Those between a timing and an empty line. Names of cues, notes and styles lie outside."""
    cue, is_in_cue, pause, last_end = 0, False, 0.0, 0.0
    for line in _ANY_LINE.finditer(source):
        if timing := _TIMING.match(line[1]):
            cue, is_in_cue = cue + 1, True
            pause, last_end = _seconds(timing[1]) - last_end, _seconds(timing[2])
        elif not line[1] or (line[1].strip().isdigit() and _TIMING.match(source, line.end())):
            is_in_cue = False
        elif is_in_cue and line[1].strip():
            yield Line(Span(*line.span(1)), line[1], cue, pause)
            pause = 0.0


def _sentences(lines: list[Line]) -> Iterator[list[Line]]:
    sentence: list[Line] = []
    for line in lines:
        if sentence and (len(sentence) == _MOST_LINES or not _continues(sentence[-1], line)):
            yield sentence
            sentence = []
        sentence.append(line)
    if sentence:
        yield sentence


def _continues(before: Line, line: Line) -> bool:
    has_ended = _SENTENCE_END.search(_MARKUP.sub("", before.text)[-20:])
    return not (has_ended or line.pause > _LONGEST_PAUSE or _NEW_SPEAKER.match(line.text))


def _passages(lines: list[Line], has_entities: bool) -> list[Passage]:
    builder = PassageBuilder()
    _add_line(builder, lines[0], has_entities)
    for before, line in zip(lines, lines[1:], strict=False):
        builder.line_end(Span(before.span.end, line.span.start), Kind.WRAP if line.cue == before.cue else Kind.CUT)
        _add_line(builder, line, has_entities)
    return builder.finish(Span(lines[0].span.start, lines[-1].span.end), partial(_escape, has_entities))


def _add_line(builder: PassageBuilder, line: Line, has_entities: bool) -> None:
    unescape = html.unescape if has_entities else str
    position = 0
    for tag in _MARKUP.finditer(line.text):
        builder.text(unescape(line.text[position : tag.start()]))
        span = Span(line.span.start + tag.start(), line.span.start + tag.end())
        is_closing, name = tag[2], (tag[3] or "").lower()
        if not name.isalpha():  # a position, or a karaoke timing
            builder.keep(span)
        elif is_closing:
            builder.close(name, span)
        else:
            builder.open(name, Wrapper(span))
        position = tag.end()
    builder.text(unescape(line.text[position:]))


def _escape(has_entities: bool, text: str) -> str:
    return on_one_line(html.escape(text, quote=False) if has_entities else text)
