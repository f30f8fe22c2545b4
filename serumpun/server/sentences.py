"""Cutting a document's paragraphs into the sentences that people correct, and joining their translations again."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fairseq_plugins.decoding.alignment import align
from fairseq_plugins.text.segments import split_passages

from ..translation import MEMORY, Phrase, Translation

_TOKEN = re.compile(r"\w+(?:['’-]\w+)*|\S")
_MOST_PAIRS = 1000**2  # of tokens, all of which are compared


class Sentence(NamedTuple):
    start: int  # in its paragraph
    text: str


def sentences_of(paragraph: str) -> Iterator[Sentence]:
    """Those that have words, without the white space around them. The memory cuts a paragraph at the same places."""
    start = 0
    for text in split_passages([paragraph]):
        if any(map(str.isalpha, text)):
            yield Sentence(start + len(text) - len(text.lstrip()), text.strip())
        start += len(text)


def as_translation(source: str, typed: str, language: str) -> Translation:
    """What a person typed, with a guess at where each word came from, for the formatting to follow."""
    tokens, origins = list(_TOKEN.finditer(typed)), list(_TOKEN.finditer(source))
    if len(tokens) * len(origins) > _MOST_PAIRS:
        return Translation(typed, source, language, MEMORY, [])
    places = align([token[0].lower() for token in tokens], [origin[0].lower() for origin in origins])
    phrases = [
        Phrase(token[0], *token.span(), *origins[place].span()) for token, place in zip(tokens, places, strict=True)
    ]
    return Translation(typed, source, language, MEMORY, phrases)


def joined(paragraph: str, sentences: Sequence[Sentence], translations: Sequence[Translation]) -> Translation:
    """What lies between the sentences is copied."""
    text = ""
    phrases: list[Phrase] = []
    position = 0
    for sentence, translation in zip(sentences, translations, strict=True):
        phrases += _copied(paragraph, position, sentence.start, len(text))
        text += paragraph[position : sentence.start]
        phrases += [_moved(phrase, len(text), sentence.start) for phrase in translation.phrases]
        text += translation.text
        position = sentence.start + len(sentence.text)
    phrases += _copied(paragraph, position, len(paragraph), len(text))
    return Translation(text + paragraph[position:], paragraph, "", MEMORY, phrases)


def _copied(paragraph: str, start: int, end: int, position: int) -> Iterator[Phrase]:
    for token in _TOKEN.finditer(paragraph[start:end]):
        yield _moved(Phrase(token[0], *token.span(), *token.span()), position, start)


def _moved(phrase: Phrase, by: int, source_by: int) -> Phrase:
    moved = phrase._replace(start=phrase.start + by, end=phrase.end + by)
    return moved._replace(source_start=phrase.source_start + source_by, source_end=phrase.source_end + source_by)
