"""Cutting a long line into parts that the network handles well."""

from collections.abc import Iterator
from itertools import pairwise

from ..text.sentence import Sentence
from ..text.words import SENTENCE_ENDS
from .masking import Masked, Masker, is_unspaced

_CLAUSE_ENDS = frozenset(",;:、，،")
_SHORTEST_SENTENCE = 3  # tokens. Fewer are an initial or a list's number, with its full stop
_NO_SPACE, _SPACE, _CLAUSE, _SENTENCE = range(4)  # kinds of boundary, from the worst to cut at


def split_long(sentence: Sentence, masker: Masker) -> Iterator[Masked]:
    """Parts that the network has room for, in order: whole sentences where possible, else clauses, else words."""
    masked = masker(sentence)
    if len(masked.ids) <= masker.longest_source or len(sentence) == 1:
        yield masked
        return
    cuts = _sentence_starts(sentence) or [_best_cut(sentence)]
    for start, end in pairwise([0, *cuts, len(sentence)]):
        yield from split_long(_part(sentence, start, end), masker)


def _sentence_starts(sentence: Sentence) -> list[int]:
    starts = [0]
    for place in range(1, len(sentence)):
        if place - starts[-1] >= _SHORTEST_SENTENCE and _boundary(sentence, place) == _SENTENCE:
            starts.append(place)
    return starts[1:]


def _best_cut(sentence: Sentence) -> int:
    """In the middle half, so that neither part is a scrap."""
    middle, quarter = len(sentence) // 2, len(sentence) // 4
    places = range(max(middle - quarter, 1), middle + quarter + 1)
    return max(places, key=lambda place: (_boundary(sentence, place), -abs(place - middle)))


def _boundary(sentence: Sentence, place: int) -> int:
    before, after = sentence.words[place - 1 : place + 1]
    if not (sentence.spaces[place] or (is_unspaced(after) and not before.isalnum())):
        return _NO_SPACE
    if before in SENTENCE_ENDS:
        return _SENTENCE
    return _CLAUSE if before in _CLAUSE_ENDS else _SPACE


def _part(sentence: Sentence, start: int, end: int) -> Sentence:
    places = range(start, end)
    return Sentence(
        sentence.spaces[start:end],
        sentence.written[start:end],
        sentence.cased[start:end],
        sentence.words[start:end],
        {place - start: sentence.protected[place] for place in places if place in sentence.protected},
        {place - start: sentence.capitals[place] for place in places if place in sentence.capitals},
    )
