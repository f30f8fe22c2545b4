"""Normalising text, and splitting it into words and joining them again."""

import re
import unicodedata
from functools import lru_cache

import regex

# Parts of character classes, for the `regex` package. Private-use characters serve scripts that Unicode lacks.
LETTER = r"\p{Alphabetic}\p{M}\p{Co}\p{Word_Break=ALetter}"
UNSPACED_LETTER = r"\p{Line_Break=SA}\p{Han}\p{Hiragana}\p{Katakana}\p{Word_Break=Katakana}"
_HAS_LETTER = regex.compile(f"(?![<\\p{{So}}]|ʼ$).?[{LETTER}]|\\d+[{LETTER}]")
APOSTROPHES = "'’ʼ`´"
_CONTROLS = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\ufeff]")
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
UNSPACED = re.compile(f"[{_UNSPACED}]")
# What comes with pasted text: soft hyphens, direction marks, and zero-width spaces unless the script parts words so.
_LAYOUT_HINTS = re.compile(
    f"[\u00ad\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069]|(?<![{_UNSPACED}\u1b00-\u1b7f\ua980-\ua9df])\u200b"
)
_LETTER = f"(?:[^\\W{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff\u1b00-\u1b4f\ua980-\ua9c0])"
# Addresses, handles, <tags> and {fields} stay whole. Apostrophes and hyphens belong to words: teppa'na, kue-kue.
_TOKEN = (
    f"(?:https?://|www\\.)\\S*[\\w/]|[\\w.]{{0,64}}[@#]\\w+(?:\\.\\w+)*|</?\\w{{1,20}}/?>|\\{{\\w{{1,40}}\\}}"
    f"|{_LETTER}+(?:(?:[{APOSTROPHES}]-?|-){_LETTER}+)*[{APOSTROPHES}]?|\\S"
)
_NOT_PLAIN = re.compile(r"[\d@#/._]")
_WORD = re.compile(_TOKEN)
_SPACED_WORD = re.compile(f"(\\s*)({_TOKEN})")
SENTENCE_ENDS = tuple(".!?。！？…")
Spaced = list[tuple[str, str]]  # (the space before it, word)


def normalise(text: str, for_scoring: bool = False) -> str:
    """One line, with single spaces, composed accents and no control characters.

    Layout hints would break words apart. They stay only `for_scoring`, so that scores are sacreBLEU's.
    """
    if not (text := " ".join(text.split())).isprintable():
        text = " ".join(_CONTROLS.sub("", text if for_scoring else _LAYOUT_HINTS.sub("", text)).split())
    return unicodedata.normalize("NFC", text)


def tidy(text: str) -> str:
    """Without control characters and layout hints, but with its white space."""
    return text if text.isprintable() else _CONTROLS.sub("", _LAYOUT_HINTS.sub("", text))


def words(text: str) -> list[str]:
    """Words and punctuation marks. In scripts without spaces, each character is one."""
    return _WORD.findall(text)


def spaced_words(text: str) -> Spaced:
    return _SPACED_WORD.findall(text)


def join(sentence: Spaced) -> str:
    return "".join(space + word for space, word in sentence).lstrip()


def respace(sentence: Spaced, translations: list[str]) -> Spaced:
    """Give translations the spacing and the capitals of the words that they replace."""
    output: Spaced = []
    pending = ""
    for (space, word), translation in zip(sentence, translations, strict=True):
        if not translation:
            pending = pending or space
            continue
        if not word.islower():
            same = translation == word.lower()
            recase = str.upper if word.isupper() and len(word) > 1 else str.capitalize if word[0].isupper() else str
            translation = word if same else recase(translation)
        first, *rest = translation.split(" ")
        output += [(space or (pending if first[0].isalnum() else ""), first), *((" ", other) for other in rest)]
        pending = ""
    return output


def is_plain(word: str) -> bool:
    """Whether a token is an ordinary word, as opposed to a number, an address or a mark."""
    return word[0].isalpha() and not _NOT_PLAIN.search(word)


@lru_cache(100_000)
def is_word(token: str) -> bool:
    """Whether a token is an ordinary word, as opposed to a mark or a placeholder."""
    return bool(_HAS_LETTER.match(token))
