"""Normalising text, splitting it into words, and giving lower-case output its capitals back."""

import re
import unicodedata

_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\ufeff]")
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
UNSPACED = re.compile(f"[{_UNSPACED}]")
_LETTER = f"(?:[^\\W{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff\u1b00-\u1b4f\ua980-\ua9c0])"
# Addresses and handles stay whole. Apostrophes and hyphens belong to words: teppa'na, kue-kue.
_TOKEN = (
    f"(?:https?://|www\\.)\\S*[\\w/]|[\\w.]{{0,64}}[@#]\\w+(?:\\.\\w+)*|{_LETTER}+(?:(?:['’]-?|-){_LETTER}+)*['’]?|\\S"
)
_WORD = re.compile(_TOKEN)
_SPACED_WORD = re.compile(f"(\\s*)({_TOKEN})")
SENTENCE_ENDS = tuple(".!?。！？…")


def normalise(text: str) -> str:
    """One line, with single spaces, composed accents and no control characters."""
    if not text.isprintable():
        text = _INVISIBLE.sub("", text)
    return " ".join(unicodedata.normalize("NFC", text).split())


def words(text: str) -> list[str]:
    """Words and punctuation marks. In scripts without spaces, each character is one."""
    return _WORD.findall(text)


def spaced_words(text: str) -> list[tuple[str, str]]:
    """(the space before it, word), so that joining everything gives the text back."""
    return _SPACED_WORD.findall(text)


def is_plain(word: str) -> bool:
    """Whether a token is an ordinary word, as opposed to a number, an address or a mark."""
    return word[0].isalpha() and not any(character.isdigit() or character in "@#/._" for character in word)


def restore_case(source: str, output: str) -> str:
    """Case the output of a lower-case model after its source.

    A word that was carried over is written as it was there. Sentences start with a capital
    unless the source has none where it could.
    """
    if source.islower():
        return output
    if source.isupper() and not UNSPACED.search(source):
        return output.upper()
    forms: dict[str, list[str]] = {}
    capitals = not next((character for character in source if character.isalpha()), "").islower()
    for _, word, starts in _with_sentence_starts(source):
        only_initial = starts and word == word.capitalize()
        forms.setdefault(word.lower(), []).append(word.lower() if only_initial and capitals else word)
    cased = []
    for space, word, starts in _with_sentence_starts(output):
        if seen := forms.get(word):
            word = seen.pop(0) if len(seen) > 1 else seen[0]
        cased.append(space + (word.capitalize() if starts and capitals and word.islower() and is_plain(word) else word))
    return "".join(cased)


def _with_sentence_starts(text: str) -> list[tuple[str, str, bool]]:
    marked, after_end = [], True
    for position, (space, word) in enumerate(spaced_words(text)):
        marked.append((space, word, after_end and (bool(space) or position < 2)))
        after_end = word.endswith(SENTENCE_ENDS) or (after_end and not word[0].isalnum())
    return marked
