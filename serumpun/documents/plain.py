"""Plain text: a passage for each line."""

import re
from pathlib import Path

from .document import Document, Part, TextDocument, TextFile
from .passages import PassageBuilder, Span

LINE = re.compile(r"[^\r\n]+")


def read(path: Path, encoding: str) -> Document:
    file = TextFile.read(path, encoding)
    builder = PassageBuilder()
    passages = []
    for line in LINE.finditer(file.text):
        builder.text(line[0])
        passages += builder.finish(Span(*line.span()), on_one_line)
    return TextDocument(file, Part(file.text, passages))


def on_one_line(text: str) -> str:
    return re.sub(r"[\r\n]+", " ", text)
