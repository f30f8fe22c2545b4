"""gettext's catalogues. Each empty msgstr is filled and marked fuzzy, and no other line changes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import polib

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.text.words import tidy

from .document import Document, Part, TextDocument, TextFile
from .passages import Kind, Passage, Piece, Span
from .plain import LINE

_FIELD = re.compile(r'\s*(msgctxt|msgid|msgid_plural|msgstr(?:\[\d+\])?)?\s*"((?:[^"\\]|\\.)*)"\s*')
_CHARSET = re.compile(rb"Content-Type: text/plain; charset=(?!CHARSET)([\w-]+)")


@dataclass
class Entry:
    """Where an entry's parts lie, which polib does not say."""

    texts: dict[str, str] = field(default_factory=dict)  # by keyword
    spans: dict[str, Span] = field(default_factory=dict)  # of the same, inside the outermost quotes
    flags: re.Match[str] | None = None  # the line that has them
    flags_place: int | None = None  # where such a line belongs

    @property
    def targets(self) -> list[str]:
        return [keyword for keyword in self.texts if keyword.startswith("msgstr")]


def read(path: Path, encoding: str) -> Document:
    with path.open("rb") as head:
        declared = _CHARSET.search(head.read(16384))
    file = TextFile.read(path, encoding, declared[1].decode() if declared else None)
    part = Part(file.text, [])
    newline = "\r\n" if "\r\n" in file.text else "\n"
    for entry in _entries(file):
        if passages := list(_passages(entry)):
            part.passages += passages
            part.changes.update(_fuzzy_mark(entry, newline))
    if unset := re.search(r"(?<=; charset=)CHARSET", file.text):  # as in a template
        part.changes[Span(*unset.span())] = file.encoding.upper()
    return TextDocument(file, part)


def _entries(file: TextFile) -> Iterator[Entry]:
    entry, keyword = Entry(), ""
    for line in LINE.finditer(file.text):
        if not (text := line[0].strip()):
            continue
        found = _FIELD.fullmatch(file.text, *line.span())
        if entry.targets and text.startswith(("#", "msgctxt", "msgid")):
            yield entry
            entry, keyword = Entry(), ""
        if entry.flags_place is None and text.startswith(("#|", "msg")):
            entry.flags_place = line.start()
        if text.startswith("#~"):  # obsolete, and the comments above were its own
            entry = Entry()
        elif text.startswith("#,"):
            entry.flags = line
        elif found and (keyword := found[1] or keyword):
            entry.texts[keyword] = entry.texts.get(keyword, "") + polib.unescape(found[2])
            entry.spans[keyword] = Span(entry.spans.get(keyword, found.span(2))[0], found.end(2))
        elif not text.startswith("#"):
            number = file.text.count("\n", 0, line.start()) + 1
            raise UserError(f"{file.path.name}:{number}: this is no comment, msgid or msgstr. Check its quotes.")
    yield entry


def _passages(entry: Entry) -> Iterator[Passage]:
    singular = entry.texts.get("msgid", "")
    plural = entry.texts.get("msgid_plural", singular)
    for place, keyword in enumerate(entry.targets):
        is_singular = place == 0 and len(entry.targets) > 1  # a language with one form needs the plural's %d
        text = tidy(singular if is_singular else plural)
        if singular and text.strip() and not entry.texts[keyword]:
            is_echo = place > 1 and not entry.texts[entry.targets[1]]
            yield Passage(entry.spans[keyword], [Piece(Kind.TEXT, text)], polib.escape, is_echo=is_echo, is_blank=True)


def _fuzzy_mark(entry: Entry, newline: str) -> dict[Span, str]:
    if not entry.flags:
        start = entry.flags_place or 0
        return {Span(start, start): f"#, fuzzy{newline}"}
    return (
        {} if "fuzzy" in entry.flags[0] else {Span(*entry.flags.span()): entry.flags[0].replace("#,", "#, fuzzy,", 1)}
    )
