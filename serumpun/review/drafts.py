"""The review sheet: each sentence beside its draft, with the doubtful words coloured."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.languages import find_language
from fairseq_plugins.text.words import normalise

from ..translation import COPY, Translation
from ..translator import Translator
from .sheets import FONT, FONT_SIZE, MAX_CELL, write_sheet

_DOUBTFUL = InlineFont(FONT, sz=FONT_SIZE, color="FFC00000", b=True)  # bold too, for print and the colour-blind
_WIDTHS = (50, 50, 50)
_SPACE = re.compile(r"\s+")


def write_review(
    path: Path, translations: Sequence[Translation], translator: Translator, source: str | None, target: str
) -> str:
    """A row for each distinct sentence. A sheet has one source language. Returns what to tell the user."""
    direction = main_direction(translations, translator, source, target)
    with_words = (each for each in translations if each.origin != COPY and any(p.is_word for p in each.phrases))
    distinct = {normalise(each.source): each for each in with_words}
    if others := [text for text, each in distinct.items() if each.language != direction.source]:
        # Short lines are easily taken for a neighbour of their language.
        again = translator.translate_in_detail(others, direction.target, direction.source)
        distinct.update(zip(others, again, strict=True))
    if any(max(len(text), len(each.text)) > MAX_CELL for text, each in distinct.items()):
        raise UserError(f"A sentence is longer than the {MAX_CELL:,} characters that a cell can hold. Split it.")
    write_sheet(path, direction, ([text, _coloured(each)] for text, each in distinct.items()), (), _WIDTHS)
    return f"Wrote {path}, with {len(distinct):,} rows. In its third column, write each correction, or ok."


def main_direction(
    translations: Sequence[Translation], translator: Translator, source: str | None, target: str
) -> Direction:
    """From the language of most of the text, unless `source` names one."""
    languages = translator.languages
    target = find_language(target, languages)
    counts = Counter(each.language for each in translations if each.origin != COPY)
    likeliest = max((language for language in languages if language != target), key=counts.__getitem__)
    return Direction(find_language(source, languages) if source else likeliest, target)


def _coloured(translation: Translation) -> CellRichText | str:
    """A doubtful word takes the space before it, since Excel drops a run that is nothing but space."""
    text = translation.text.rstrip()
    runs: list[str | TextBlock] = []
    position = len(text) - len(text.lstrip())
    for phrase in translation.phrases:
        if phrase.is_doubtful:
            if plain := text[position : phrase.start].rstrip():
                runs.append(_SPACE.sub(" ", plain))
            runs.append(TextBlock(_DOUBTFUL, _SPACE.sub(" ", text[position + len(plain) : phrase.end])))
            position = phrase.end
    rest = _SPACE.sub(" ", text[position:])
    return CellRichText([*runs, rest] if rest else runs) if runs else rest
