"""Taking a model's sentences out again, as a translation memory that other tools read."""

from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

import langcodes

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.files import write_lines
from fairseq_plugins.core.languages import iso_code

from ..given_text import CORRECTIONS, PAIRED, Batch, Row
from ..memory import Memory
from ..model import Model

_TOOL = 'creationtool="serumpun"'
_OPENING = (
    '<?xml version="1.0" encoding="UTF-8"?>',
    '<tmx version="1.4">',
    f'<header {_TOOL} creationtoolversion="1" segtype="sentence" o-tmf="tsv" adminlang="en" srclang="*all*"'
    ' datatype="plaintext"/>',
    "<body>",
)
_NOT_XML = dict.fromkeys((0xFFFE, 0xFFFF))


def export_tmx(model: Model, out: Path) -> int:
    """A unit for each row that a person gave and did not correct later. Returns how many."""
    batches = [batch for batch in model.batches() if batch.kind in PAIRED]
    if not batches:
        raise UserError(f"{model.folder} holds no sentences. Only those given to `serumpun learn` are kept in a model.")
    if out.exists() and (out.is_dir() or _TOOL.encode() not in out.read_bytes()[:1000]):
        raise UserError(f"{out} exists, and this command did not write it. Choose another --out.")
    memory = Memory()
    memory.add(batches)
    units = [
        _unit({language: text for language, text in zip(batch.languages, row, strict=True) if text})
        for batch in batches
        for number, row in enumerate(batch.rows())
        if not _was_corrected(batch, number, row, memory)
    ]
    write_lines(out, [*_OPENING, *units, "</body>", "</tmx>"])
    return len(units)


def _was_corrected(batch: Batch, number: int, row: Row, memory: Memory) -> bool:
    """A table may well give one sentence two translations. A row of more than two languages stays for their sake."""
    cells = {language: text for language, text in zip(batch.languages, row, strict=True) if text}
    if len(cells) != 2:
        return False
    direction = Direction(*cells)
    latest = memory[direction].get(cells[direction.source])
    return bool(latest and (latest.batch > batch.number or (batch.kind == CORRECTIONS and latest.row > number)))


def _unit(texts: dict[str, str]) -> str:
    variants = (
        f"<tuv xml:lang={quoteattr(_tag(language))}><seg>{escape(text.translate(_NOT_XML))}</seg></tuv>"
        for language, text in texts.items()
    )
    return f"<tu>{''.join(variants)}</tu>"


def _tag(language: str) -> str:
    return langcodes.standardize_tag(language) if iso_code(language) else language
