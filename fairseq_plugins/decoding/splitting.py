"""Cutting a long line into parts that the model handles well."""

from ..core.vocabulary import WORD_START, Vocabulary
from ..text.words import SENTENCE_ENDS, UNSPACED


def split_long(ids: list[int], longest: int, vocabulary: Vocabulary) -> list[list[int]]:
    """Parts of at most `longest` ids: whole sentences where possible, else whole words, else whole characters."""
    if len(ids) <= longest:
        return [ids] if ids else []
    pieces = [vocabulary.symbols[index] for index in ids]
    parts, start = [], 0
    for position in range(1, len(ids)):
        if position - start >= 4 and _boundary(pieces, position) == _SENTENCE:
            parts.append(ids[start:position])
            start = position
        elif position - start == longest:
            cut = max(range(position, start + longest // 2, -1), key=lambda place: _boundary(pieces, place))
            parts.append(ids[start:cut])
            start = cut
    return [*parts, ids[start:]]


_INSIDE_CHARACTER, _INSIDE_WORD, _WORD, _CLAUSE, _SENTENCE = range(5)


def _boundary(pieces: list[str], position: int) -> int:
    before, after = pieces[position - 1], pieces[position]
    if after.startswith(WORD_START) or (UNSPACED.match(after) and not before[-1].isalnum()):
        return _SENTENCE if before.endswith(SENTENCE_ENDS) else _CLAUSE if before.endswith(tuple(",;:、")) else _WORD
    return _INSIDE_CHARACTER if after.startswith(("<0x8", "<0x9", "<0xA", "<0xB")) else _INSIDE_WORD
