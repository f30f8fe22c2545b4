"""What the network is shown of a sentence: small numbers for its protected spans, and nothing that it cannot read."""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

import regex
import sentencepiece

from ..core.vocabulary import UNK, WORD_START, Vocabulary
from ..text.protected import MARKUP
from ..text.sentence import Sentence
from ..text.words import APOSTROPHES, UNSPACED_LETTER, is_word

_CACHED_WORDS = 100_000
_UNSPACED = regex.compile(f"[{UNSPACED_LETTER}]")
# Of two digits first, since a pretrained network may spell out a smaller one. 1 would make its noun singular.
_STAND_INS = [str(number) for number in (*range(12, 100), *range(2, 10)) if number % 11 and number % 10]


class Masked(NamedTuple):
    sentence: Sentence
    shown: list[str]  # for each token. Empty if it is hidden
    stand_ins: dict[str, int]  # the place of each
    ids: list[int]


class Masker:
    """A character that a network has never seen derails it for several words, so such tokens go around it."""

    def __init__(self, vocabulary: Vocabulary, longest_source: int) -> None:
        self.vocabulary, self.longest_source = vocabulary, longest_source
        self._unreadable_ids = {UNK, *vocabulary.byte_ids}
        self.readable = lru_cache(_CACHED_WORDS)(self._readable)
        self.encode = lru_cache(_CACHED_WORDS)(self._encode)
        # The fewer pieces a number has, the more surely it is copied.
        self._stand_ins = sorted(filter(self.readable, _STAND_INS), key=lambda number: len(self.encode(number, True)))

    def __call__(self, sentence: Sentence) -> Masked:
        tokens = sentence.words if self.vocabulary.lowercase else sentence.cased
        shown = ["" if place in sentence.protected else self.readable(token) for place, token in enumerate(tokens)]
        stand_ins = dict(zip(self._stand_ins, _places_for_stand_ins(sentence), strict=False))  # any more are hidden
        for number, place in stand_ins.items():
            shown[place] = number
        (ids,) = self.vocabulary.encode([_joined(sentence, shown)])
        return Masked(sentence, shown, stand_ins, ids)

    def _readable(self, text: str) -> str:
        """`text`, perhaps with another apostrophe. Empty if the network has no pieces for it, or no room."""
        if text in APOSTROPHES:  # a quotation mark, which it would take for the end of a word
            return ""
        for spelling in (text, *(regex.sub(f"[{APOSTROPHES}]", mark, text) for mark in APOSTROPHES[:2])):
            ids = self.encode(spelling, True)
            if self._unreadable_ids.isdisjoint(ids) and 0 < len(ids) <= self.longest_source:
                return spelling
        return ""

    def _encode(self, text: str, follows_space: bool) -> list[int]:
        processor = self.vocabulary.processor if follows_space else self._attaching_processor
        return processor.encode(text)

    @cached_property
    def _attaching_processor(self) -> sentencepiece.SentencePieceProcessor:
        """One that does not take the start of a text for the start of a word."""
        from sentencepiece.sentencepiece_model_pb2 import ModelProto

        model = ModelProto.FromString(self.vocabulary.subword_model)
        model.normalizer_spec.add_dummy_prefix = False
        return sentencepiece.SentencePieceProcessor(model_proto=model.SerializeToString())

    def letters_in(self, index: int) -> int:
        """How many characters of text a piece stands for, white space aside."""
        piece = self.vocabulary.processor.id_to_piece(index)
        if index in self._unreadable_ids:
            return not piece.startswith(("<0x8", "<0x9", "<0xA", "<0xB"))  # those continue a character in UTF-8
        return len(piece) - piece.count(WORD_START)


def is_unspaced(text: str) -> bool:
    """Whether it starts with a letter of a script that has no spaces between its words."""
    return bool(_UNSPACED.match(text))


def _places_for_stand_ins(sentence: Sentence) -> Iterator[int]:
    """Of spans that touch, as in {day}.{month}, only the first has one: two would read as a single number."""
    last = None
    for place in sorted(sentence.protected):
        if sentence.words[place] == MARKUP:
            continue
        if last is None or any(sentence.spaces[last + 1 : place + 1]) or any(map(is_word, sentence.words[last:place])):
            yield place
        last = place


def _joined(sentence: Sentence, shown: list[str]) -> str:
    text: list[str] = []
    is_spaced = follows_hidden = False
    for space, token in zip(sentence.spaces, shown, strict=True):
        is_spaced = is_spaced or bool(space)
        if not token:
            follows_hidden = True
            continue
        if text and follows_hidden:  # words stay apart, and a comma stays with its word
            is_spaced = _needs_space(text[-1], token) or (is_spaced and (bool(space) or token[0].isalnum()))
        text.append(f" {token}" if is_spaced and text else token)
        is_spaced = follows_hidden = False
    return "".join(text)


def _needs_space(before: str, after: str) -> bool:
    return before[-1].isalnum() and after[0].isalnum() and not is_unspaced(after)
