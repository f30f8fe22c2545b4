"""From the pieces that a network wrote to words, each with its source and its confidence."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from ..engine import Word
from ..text.names import Capital
from ..text.orthography import Orthography
from ..text.protected import MARKUP, PLACEHOLDERS
from ..text.sentence import Sentence
from ..text.tokens import tokeniser
from ..text.words import is_word
from ..text.writing import with_inserted
from .alignment import align
from .masking import Masked, Masker, is_unspaced
from .options import Hypothesis

_NUMBER = re.compile(r"(\d+(?:[.,:/]\d+)*)")
_BROKEN_CHARACTER = "\ufffd"
_SURE = 0.5  # the least chance of a number that translates a word, as 5 does 五
_COPIED_WORD_CONFIDENCE = 0.3  # it is right if it is a name, which most words are not
_NAMES = (Capital.NAME, Capital.PERHAPS_NAME)


class _Token(NamedTuple):
    space: str
    text: str
    chance: float


class Unmasker:
    def __init__(self, masker: Masker) -> None:
        self.vocabulary = masker.vocabulary
        self._letters_in = lru_cache(None)(masker.letters_in)

    def __call__(self, masked: Masked, found: Hypothesis, target: Orthography, draft: Sequence[Word]) -> list[Word]:
        """Sources are found through the `draft`, which looks more like the output than the source does, if any."""
        tokens = _without_slips(self._tokens(found, target), masked)
        if not any(token.text not in masked.stand_ins and any(map(str.isalnum, token.text)) for token in tokens):
            return self.copy_all(masked.sentence)  # rather than lose every word
        words = _with_sources(tokens, masked, target, draft)
        if found.rivals:
            words = _with_alternatives(words, [self._texts(ids, target) for ids in found.rivals])
        return self._with_hidden(masked, words)

    def _with_hidden(self, masked: Masked, words: list[Word]) -> list[Word]:
        """Copy the tokens that the network was not shown, and the spans whose stand-ins it lost."""
        sentence = masked.sentence
        placed = {word.start for word in words if word.text in PLACEHOLDERS}
        hidden = [
            place
            for place, word in enumerate(sentence.words)
            if word != MARKUP and place not in placed and (word in PLACEHOLDERS or not masked.shown[place])
        ]
        if not hidden:  # markup is left to `write`
            return words
        copies = {place: self._copy(sentence, place) for place in hidden}
        merged = with_inserted(sentence, words, hidden)
        return _kept_apart([copies[word.start] if word.space is None else word for word in merged], sentence)

    def copy_all(self, sentence: Sentence) -> list[Word]:
        return [self._copy(sentence, place) for place in range(len(sentence))]

    def _copy(self, sentence: Sentence, place: int) -> Word:
        """For a token that does not go through the network."""
        is_as_typed = not (self.vocabulary.lowercase or place in sentence.protected)
        text = sentence.written[place] if is_as_typed else sentence.words[place]
        return Word(text, place, place + 1, _COPIED_WORD_CONFIDENCE if is_word(text) else 1.0)

    def _texts(self, ids: list[int], target: Orthography) -> list[str]:
        return [text for _, text in _split(self.vocabulary.decode(ids), target)]

    def _tokens(self, found: Hypothesis, target: Orthography) -> list[_Token]:
        spaced = list(_split(self.vocabulary.decode(found.ids), target))
        if not spaced:
            return []
        # Pieces and tokens part the same letters differently. A piece that is only a space belongs to what follows.
        letters = np.array([0, *map(self._letters_in, found.ids)])
        piece_ends = letters.cumsum() + np.r_[0, letters[1:] == 0] / 2
        token_ends = np.cumsum([0, *(len(text) for _, text in spaced)])
        log_probs = np.interp(token_ends, piece_ends, np.cumsum([0, *found.log_probs[: len(found.ids)]]))
        chances = np.exp(log_probs[1:] - log_probs[:-1]).tolist()
        return [_Token(space, text, chance) for (space, text), chance in zip(spaced, chances, strict=True)]


def _split(text: str, target: Orthography) -> Iterator[tuple[str, str]]:
    """Each token with the space before it. A number is one of its own, even in ke-23."""
    for token in tokeniser(target)(text):
        if token.word in PLACEHOLDERS:
            first, *rest = filter(None, _NUMBER.split(token.written))
            yield token.space, first
            yield from (("", part) for part in rest)
        else:
            yield token.space, token.written


def _without_slips(tokens: list[_Token], masked: Masked) -> list[_Token]:
    """Drop repeated and invented stand-ins, doubled marks and broken characters."""
    tokens = _with_right_numbers(tokens, masked)
    marks = "".join(masked.sentence.words).replace("…", "...")
    kept: list[_Token] = []
    space = "" if tokens and is_unspaced(tokens[0].text) else " "  # in case this is a later part of a line
    for token in tokens:
        space = space or token.space
        is_doubled = bool(kept) and token.text == kept[-1].text and not is_word(token.text)
        if token.text in ("", _BROKEN_CHARACTER) or (is_doubled and 2 * token.text not in marks):
            continue
        kept.append(_Token(space if not kept or token.text[0].isalnum() else token.space, token.text, token.chance))
        space = ""
    return kept


def _with_right_numbers(tokens: list[_Token], masked: Masked) -> list[_Token]:
    """Each stand-in stays once. Any other number loses its text, unless it clearly translates a word."""
    numbers = [row for row, token in enumerate(tokens) if _NUMBER.fullmatch(token.text)]
    missing, texts = set(masked.stand_ins), {}
    for row in numbers:
        texts[row] = next((number for number in _digit_groups(tokens[row].text) if number in missing), "")
        missing.discard(texts[row])
    for row in numbers:
        is_alone = not any(0 < abs(other - row) <= 2 for other in numbers)  # unlike a network that is stuck on digits
        is_new = not any(number in tokens[row].text for number in masked.stand_ins)
        if not (texts[row] or missing) and is_alone and is_new and tokens[row].chance >= _SURE:
            del texts[row]
    return [token._replace(text=texts[row]) if row in texts else token for row, token in enumerate(tokens)]


def _digit_groups(number: str) -> list[str]:
    """In ASCII, since a network may write the digits of the target's script."""
    return ["".join(str(int(digit)) for digit in group) for group in re.findall(r"\d+", number)]


def _with_sources(tokens: list[_Token], masked: Masked, target: Orthography, draft: Sequence[Word]) -> list[Word]:
    sentence = masked.sentence
    guides = [word for word in draft if word.text and masked.shown[word.start]]
    guides = guides or [
        Word(sentence.words[place], place, place + 1) for place, text in enumerate(masked.shown) if text
    ]
    guide_texts = [masked.shown[guide.start] if guide.text in PLACEHOLDERS else guide.text for guide in guides]
    names = {row for row, guide in enumerate(guides) if sentence.capitals.get(guide.start) in _NAMES}
    lower_case = [target.lower(token.text) for token in tokens]
    words = []
    for token, text, row in zip(tokens, lower_case, align(lower_case, guide_texts, names), strict=True):
        if (place := masked.stand_ins.get(text)) is not None:
            words.append(Word(sentence.words[place], place, place + 1, space=token.space))
            continue
        guide = guides[row]
        offered = (guide.text, *guide.alternatives) if draft and is_word(guide.text) else ()
        alternatives = [other for other in offered if other != text]
        words.append(Word(token.text, guide.start, guide.end, token.chance, alternatives, token.space))
    return words


def _with_alternatives(words: list[Word], rivals: list[list[str]]) -> list[Word]:
    """Add the words that rival translations have in the same places."""
    texts = [word.text for word in words]
    for rival in rivals:
        for change in Levenshtein.opcodes(texts, rival):
            if change.tag != "replace" or change.src_end - change.src_start > 1:
                continue
            word, other = words[change.src_start], rival[change.dest_start]
            if is_word(word.text) and is_word(other) and other not in word.alternatives:
                words[change.src_start] = word._replace(alternatives=[*word.alternatives, other])
    return words


def _kept_apart(words: list[Word], sentence: Sentence) -> list[Word]:
    """Copied tokens take the source's spaces. Where its script has none, the target's words still need them."""
    if not any(map(is_unspaced, sentence.words)):
        return words
    for row, (before, word) in enumerate(list(pairwise(words)), 1):
        texts = before.text, word.text
        is_copy = before.space is None or word.space is None
        are_words = all(text in PLACEHOLDERS or is_word(text) for text in texts)
        if is_copy and are_words and any(is_word(text) and not is_unspaced(text) for text in texts):
            words[row] = word._replace(space=" ")
    return words
