"""The one definition of BLEU, for validation and for final scores. Its signature names the tokeniser."""

from collections.abc import Sequence
from typing import Any

import regex

from .errors import UserError
from .languages import Code
from .sampling import evenly

_BY_LANGUAGE = {"zho": "zh", "jpn": "ja-mecab", "kor": "ko-mecab"}  # as sacreBLEU chooses them
_EXTRAS = {"ja-mecab": "ja", "ko-mecab": "ko"}
_LETTER = regex.compile(r"[\p{L}\p{M}]")
_HAN, _KANA = regex.compile(r"\p{Han}"), regex.compile(r"[\p{Hiragana}\p{Katakana}]")
# Thai, Lao, Khmer, Burmese and their kin, where Unicode needs a dictionary to find words; Tibetan; Yi.
_UNSPACED = regex.compile(r"[\p{Line_Break=Complex_Context}\p{Tibetan}\p{Yi}]")
_SAMPLE = 200  # sentences
_LONGEST_MEAN_WORD = 7.5  # characters. Longer runs of those scripts are phrases
_WORDS_IN_A_SENTENCE = 4  # the fewest that BLEU can score
_LONGEST_WORD = 30  # characters, in any script


def bleu_metric(
    language: str | None,
    lowercase: bool,
    references: Sequence[str] | None = None,
    sample: Sequence[str] | None = None,
) -> Any:
    """Give the `references`, or a `sample` of them if they come later, so that their script can pick the tokeniser."""
    from sacrebleu import BLEU

    name = tokeniser(language, references or sample or [])
    try:
        return BLEU(lowercase=lowercase, tokenize=name, force=True, references=[references] if references else None)
    except RuntimeError:
        raise UserError(
            f"BLEU for this text needs a tokeniser. Run: pip install 'sacrebleu[{_EXTRAS[name]}]'"
        ) from None


def tokeniser(language: str | None, sentences: Sequence[str]) -> str:
    """sacreBLEU's default finds words by their spaces, and so gives 0 to perfect Thai."""
    if name := _BY_LANGUAGE.get(Code.split(language or "").language):
        return name
    sentences = evenly(sentences, _SAMPLE)
    text = " ".join(sentences)
    letters, han, kana, unspaced = (len(pattern.findall(text)) for pattern in (_LETTER, _HAN, _KANA, _UNSPACED))
    if 2 * (han + kana) > letters:
        return "ja-mecab" if 10 * kana > han else "zh"  # Chinese quotes some kana, and Japanese is half kana
    words = text.split()
    if 2 * unspaced > letters:
        has_short_words = len(text) <= (_LONGEST_MEAN_WORD + 1) * len(words)
        is_spaced = has_short_words and len(words) >= _WORDS_IN_A_SENTENCE * len(sentences)
    else:  # Javanese and Balinese script, among others, are written with or without spaces
        is_spaced = 2 * sum(len(word) for word in words if len(word) > _LONGEST_WORD and not word.isascii()) <= len(
            text
        )
    return "13a" if is_spaced else "char"
