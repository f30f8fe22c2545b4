"""Marks that languages write in different ways, such as « and “, or the commas of the Latin and the Arabic script."""

import unicodedata
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache

from .orthography import Orthography
from .sentence import Sentence
from .words import is_word

ROLES = COMMA, STOP, QUESTION, OPENING, CLOSING = range(5)  # the places in `Orthography.punctuation`
# What Unicode's name for such a mark ends with. Which way a quotation mark faces depends on where it stands.
_NAMES = {
    COMMA: ("COMMA",),
    STOP: ("FULL STOP", "DANDA"),
    QUESTION: ("ARABIC QUESTION MARK", "WIDTH QUESTION MARK", "ETHIOPIC QUESTION MARK"),
}
_DOUBLE_QUOTES = '"“”„«»'
_LONGEST_ABBREVIATION = 3  # letters


@lru_cache(10_000)
def _role(token: str) -> int | None:
    if len(token) > 1 or not unicodedata.category(token).startswith("P"):
        return None
    name = unicodedata.name(token, "")
    return QUESTION if token == "?" else next((role for role, ends in _NAMES.items() if name.endswith(ends)), None)


def role_at(sentence: Sentence, place: int) -> int | None:
    """Of the token there, if it is such a mark and its role is beyond doubt."""
    words, is_last = sentence.words, place + 1 == len(sentence)
    follows_space = not place or bool(sentence.spaces[place])
    ends_chunk = is_last or bool(sentence.spaces[place + 1]) or not is_word(words[place + 1])
    if words[place] in _DOUBLE_QUOTES:
        if follows_space:
            return None if is_last or sentence.spaces[place + 1] else OPENING
        return CLOSING if ends_chunk else None
    if words[place] == ".":  # also of abbreviations, list numbers and ellipses
        is_after_text = len(words[place - 1]) > _LONGEST_ABBREVIATION and is_word(words[place - 1])
        is_alone = "." not in (*words[place - 1 : place], *words[place + 1 : place + 2])
        return STOP if ends_chunk and not follows_space and is_alone and (is_last or is_after_text) else None
    return _role(words[place])


@cache
def replacements(source: Orthography, target: Orthography) -> dict[str, dict[int, str]]:
    """For each mark that the source language uses and the target does not, the target's usual one in each role."""
    found: dict[str, dict[int, str]] = {}
    for role, own, wanted in zip(ROLES, source.punctuation, target.punctuation, strict=False):
        for mark in own:
            if wanted and mark not in wanted:
                found.setdefault(mark, {})[role] = wanted[0]
    return found


def replaced_marks(sentence: Sentence, marks: Mapping[str, Mapping[int, str]]) -> Iterator[tuple[int, str]]:
    """The places of those `replacements`, with what goes there."""
    for place, word in enumerate(sentence.words):
        if word in marks and (role := role_at(sentence, place)) is not None and role in marks[word]:
            yield place, marks[word][role]
