"""What Unicode says of letters and marks, and normalising text."""

import re
import unicodedata
from functools import lru_cache

import regex

# Parts of character classes, for the `regex` package. Private-use characters serve scripts that Unicode lacks.
LETTER = r"\p{Alphabetic}\p{M}\p{Co}\p{Word_Break=ALetter}"
UNSPACED_LETTER = r"\p{Line_Break=SA}\p{Han}\p{Hiragana}\p{Katakana}\p{Word_Break=Katakana}"
SENTENCE_END = r"\p{Sentence_Terminal}…"
APOSTROPHES = "'’ʼ`´"

# A word may start with an apostrophe or, in some spellings, with a digit. A placeholder starts with <.
_WORD = regex.compile(rf"(?![<\p{{So}}]|ʼ$).?[{LETTER}]|\d+[{LETTER}]")
_SENTENCE_END = regex.compile(f"[{SENTENCE_END}]$")
_CONTROLS = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\ufeff]")
# What comes with pasted text: soft hyphens, direction marks, and zero-width spaces unless the script parts words so.
_MAY_LACK_SPACES = UNSPACED_LETTER + r"\p{Balinese}\p{Javanese}\p{Buginese}\p{Batak}"
_LAYOUT_HINTS = regex.compile(f"[\u00ad\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069]|(?<![{_MAY_LACK_SPACES}])\u200b")


def normalise(text: str, for_scoring: bool = False) -> str:
    """One line, with single spaces, composed accents and no control characters.

    Layout hints would break words apart. They stay only `for_scoring`, so that scores are sacreBLEU's.
    """
    if not (text := " ".join(text.split())).isprintable():
        text = " ".join((_CONTROLS.sub("", text) if for_scoring else tidy(text)).split())
    return unicodedata.normalize("NFC", text)


def tidy(text: str) -> str:
    """Without control characters and layout hints, but with its white space."""
    return text if text.isprintable() else _CONTROLS.sub("", _LAYOUT_HINTS.sub("", text))


@lru_cache(100_000)
def is_word(token: str) -> bool:
    """Whether a token is an ordinary word, as opposed to a mark or a placeholder."""
    return bool(_WORD.match(token))


@lru_cache(10_000)
def ends_sentence(token: str) -> bool:
    """Whether it ends with a full stop, a question mark or their like in any script."""
    return bool(_SENTENCE_END.search(token))
