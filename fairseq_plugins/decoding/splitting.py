"""Cutting a long line into parts that the network handles well."""

import math
from collections.abc import Iterator
from itertools import pairwise

from ..text.sentence import Sentence
from ..text.words import ends_sentence
from .masking import Masked, Masker, is_unspaced

_CLAUSE_ENDS = frozenset(",;:、，،")
_SHORTEST_SENTENCE = 3  # tokens. Fewer are an initial or a list's number, with its full stop
_FILL = 0.75  # of a part's room, on average, so that few must be cut again
_NO_SPACE, _SPACE, _CLAUSE, _SENTENCE = range(4)  # kinds of boundary, from the worst to cut at


def split_long(sentence: Sentence, masker: Masker) -> Iterator[Masked]:
    """Parts that the network has room for, in order: whole sentences where possible, else clauses, else words."""
    masked = masker(sentence)
    if len(masked.ids) <= masker.longest_source or len(sentence) == 1:
        yield masked
        return
    cuts = _sentence_starts(sentence) or _even_cuts(
        sentence, math.ceil(len(masked.ids) / (_FILL * masker.longest_source))
    )
    for start, end in pairwise([0, *cuts, len(sentence)]):
        yield from split_long(_part(sentence, start, end), masker)


def _sentence_starts(sentence: Sentence) -> list[int]:
    starts = [0]
    for place in range(1, len(sentence)):
        if place - starts[-1] >= _SHORTEST_SENTENCE and _boundary(sentence, place) == _SENTENCE:
            starts.append(place)
    return starts[1:]


def _even_cuts(sentence: Sentence, count: int) -> list[int]:
    """Into `count` parts. Each cut may move by a quarter of a part, to the best boundary there."""
    count = min(count, len(sentence))
    reach = len(sentence) // count // 4
    cuts = []
    for number in range(1, count):
        even = number * len(sentence) // count
        nearest_first = sorted(range(even - reach, even + reach + 1), key=lambda place: abs(place - even))
        cuts.append(max(nearest_first, key=lambda place: _boundary(sentence, place)))
    return cuts


def _boundary(sentence: Sentence, place: int) -> int:
    before, after = sentence.words[place - 1 : place + 1]
    if not (sentence.spaces[place] or (is_unspaced(after) and not before.isalnum())):
        return _NO_SPACE
    if ends_sentence(before):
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
