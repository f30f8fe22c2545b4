"""What a word's capitals say about it: a name, a heading, or only the start of a sentence."""

from collections.abc import Sequence
from enum import Enum, auto

from .words import ends_sentence, is_word

_QUOTES = "\"'“‘«„"
_LONGEST_ABBREVIATION = 3  # letters, as in "Jl." and "Drs."
_LONGEST_PARTICLE = 4  # letters of a word that a heading leaves in lower case
_CAPITALS_PER_PARTICLE = 4  # with fewer, "Saya di Kota Baru" would be a heading


class Capital(Enum):
    NAME = auto()  # in a run of capitalised words inside a sentence, or spelt like iPhone: to be kept
    PERHAPS_NAME = auto()  # alone, or all in capitals: to be kept, unless it is an ordinary word too
    HEADING = auto()  # every word has one, so it says little
    INITIAL = auto()  # it starts a sentence


def classify_capitals(cased: Sequence[str], words: Sequence[str]) -> dict[int, Capital]:
    """For the place of each word that has a capital. `words` are the tokens of `cased` in lower case."""
    places = [place for place, word in enumerate(words) if word != cased[place]]
    if len(places) > 1 and _is_heading(cased, words, places):
        return dict.fromkeys(places, Capital.HEADING)
    initials = {place for place in places if starts_sentence(cased, place)}
    inner = {place for place in places if not is_shouted(cased[place])} - initials
    return {place: _classify(cased[place], place, initials, inner) for place in places}


def _classify(word: str, place: int, initials: set[int], inner: set[int]) -> Capital:
    if is_shouted(word):
        return Capital.PERHAPS_NAME
    if not all(part[1:] == part[1:].lower() for part in word.split("-")):
        return Capital.NAME
    if place in initials:  # "Budi Santoso pergi", but also "Di Jakarta"
        return Capital.PERHAPS_NAME if place + 1 in inner or word[1:] != word[1:].lower() else Capital.INITIAL
    return Capital.NAME if place - 1 in inner or place + 1 in inner else Capital.PERHAPS_NAME


def is_shouted(word: str) -> bool:
    """A single letter, as in L', may have its capital for any reason."""
    return word.isupper() and sum(map(str.isupper, word)) > 1


def _is_heading(cased: Sequence[str], words: Sequence[str], capitalised: list[int]) -> bool:
    if 3 * len(capitalised) < len(words) - 2:  # the usual case, found quickly
        return False
    lower_case = [word for word, typed in zip(words, cased, strict=True) if word == typed and is_word(word)]
    if not lower_case:
        return True
    has_particles_only = max(map(len, lower_case)) <= _LONGEST_PARTICLE
    return has_particles_only and len(capitalised) >= _CAPITALS_PER_PARTICLE * len(lower_case) and words[-1] != "."


def starts_sentence(tokens: Sequence[str], place: int) -> bool:
    """Whether a word there would have a capital by its position alone."""
    before = place - 1
    while before >= 0 and not is_word(tokens[before]):
        before -= 1
    if before < 0:
        return True
    marks = list(tokens[before + 1 : place])
    if not marks or (marks == ["."] and is_abbreviation(tokens[before])):
        return False
    is_quotation = len(marks) > 1 and marks[0] in ",:" and marks[-1] in _QUOTES
    return is_quotation or any(map(ends_sentence, marks))


def is_abbreviation(word: str) -> bool:
    """Given that a full stop follows it."""
    return len(word) <= _LONGEST_ABBREVIATION and word.istitle()
