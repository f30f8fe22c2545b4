"""Sentences that nobody wrote, for the lexicons to translate."""

import string
from collections.abc import Iterable, Sequence
from random import Random

from ..text.tokens import tokenise
from ..text.words import is_word

Spaced = list[tuple[str, str]]  # (the space before it, token)
_USUAL_LENGTH = 0.9  # the share of sentences as long as a real one. The others are as short as headings
_SHORT_LENGTHS = (1, 6)
_SPAN_LENGTHS = (2, 8)  # long enough to show word order, and too short to be learnt as a sentence
# The shares of words that are replaced, by what.
_KNOWN_WORD, _INVENTED_WORD, _ODDITY = 0.10, 0.06, 0.01
_EMOJI = (0x1F600, 0x1F650)


class Inventor:
    """Makes up sentences in one language by joining short spans of its training text.

    No sentence can be memorised. Random known words give rare ones their turn, and invented
    words, numbers and symbols teach the model to copy what it does not know.
    """

    def __init__(self, sentences: Sequence[str], extra_words: Iterable[str]) -> None:
        split = [tokenise(f" {sentence}") for sentence in sentences]
        self.text = [(token.space, token.written) for sentence in split for token in sentence]
        self.lengths = [len(sentence) for sentence in split]
        known = {token.written for sentence in split for token in sentence if is_word(token.word)}.union(extra_words)
        self.known = sorted(known) or ["a"]

    def sentence(self, rng: Random, longest: int) -> Spaced:
        length = self._length(rng, longest)
        made: Spaced = []
        while len(made) < length:
            made += self._span(rng, after=made[-1][1] if made else "")
        return [(space, self._vary(word, rng)) for space, word in made[:length]]

    def _length(self, rng: Random, longest: int) -> int:
        length = rng.choice(self.lengths) if rng.random() < _USUAL_LENGTH else rng.randint(*_SHORT_LENGTHS)
        return length if length <= longest else rng.randint(longest // 2, longest)

    def _span(self, rng: Random, after: str) -> Spaced:
        start = rng.randrange(len(self.text))
        (space, first), *rest = self.text[start : start + rng.randint(*_SPAN_LENGTHS)]
        # A word that followed a bracket or a hyphen must not stick to the last one, in a script with spaces.
        if first[0].isalnum() and after and after[-1].isascii():
            space = " "
        return [(space, first), *rest]

    def _vary(self, word: str, rng: Random) -> str:
        chance = rng.random()
        if chance >= _KNOWN_WORD + _INVENTED_WORD + _ODDITY or not word[0].isalnum():
            return word
        first, second = rng.choice(self.known), rng.choice(self.known)
        if chance < _KNOWN_WORD:
            return first
        if chance < _KNOWN_WORD + _INVENTED_WORD:
            return first[: rng.randint(1, len(first))] + second[rng.randrange(len(second)) :]
        emoji = chr(rng.randrange(*_EMOJI))
        number = str(rng.randrange(10 ** rng.randint(1, 5)))
        return rng.choice([number, rng.choice(string.punctuation) + first, emoji])


def join(sentence: Spaced) -> str:
    return "".join(space + word for space, word in sentence).lstrip()
