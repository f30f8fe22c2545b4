"""Synthetic pairs: invented sentences, and what the lexicons make of them."""

import random
import string
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from ..core.binary import Sentences
from ..core.directions import Direction
from ..core.manifest import Manifest
from ..core.vocabulary import Vocabulary
from ..lexicon.lexicons import Lexicons
from ..text.words import Spaced, is_plain, join, spaced_words
from .pairs import Pairs

_MAX_SENTENCES = 100_000
_KNOWN_WORD, _INVENTED_WORD, _ODDITY = 0.10, 0.06, 0.01


class Inventor:
    """Makes up sentences in one language by joining short spans of its training text.

    No sentence can be memorised. Random known words give rare ones their turn, and invented
    words, numbers and symbols teach the model to copy what it does not know.
    """

    def __init__(self, sentences: Sequence[str], extra_words: Iterable[str]) -> None:
        split = [spaced_words(f" {sentence}") for sentence in sentences]
        self.text = [word for sentence in split for word in sentence]
        self.lengths = [len(sentence) for sentence in split]
        self.is_known = {word for _, word in self.text if is_plain(word)}.union(extra_words)
        self.known = sorted(self.is_known) or ["a"]

    def sentence(self, rng: random.Random, longest: int) -> Spaced:
        length = rng.choice(self.lengths) if rng.random() < 0.9 else rng.randint(1, 6)
        length = length if length <= longest else rng.randint(longest // 2, longest)
        made: Spaced = []
        while len(made) < length:
            start = rng.randrange(len(self.text))
            (space, first), *rest = self.text[start : start + rng.randint(2, 8)]
            made += [(" " if first[0].isalnum() and made and made[-1][1][-1].isascii() else space, first), *rest]
        return [(space, self._vary(word, rng)) for space, word in made[:length]]

    def _vary(self, word: str, rng: random.Random) -> str:
        chance = rng.random()
        if chance >= _KNOWN_WORD + _INVENTED_WORD + _ODDITY or not word[0].isalnum():
            return word
        first, second = rng.choice(self.known), rng.choice(self.known)
        if chance < _KNOWN_WORD:
            return first
        if chance < _KNOWN_WORD + _INVENTED_WORD:
            return first[: rng.randint(1, len(first))] + second[rng.randrange(len(second)) :]
        emoji = chr(rng.randrange(0x1F600, 0x1F650))
        return rng.choice([str(rng.randrange(10 ** rng.randint(1, 5))), rng.choice(string.punctuation) + first, emoji])


class SyntheticPairs:
    def __init__(
        self, manifest: Manifest, vocabulary: Vocabulary, lexicons: Lexicons, directions: list[Direction]
    ) -> None:
        self.vocabulary, self.lexicons, self.directions = vocabulary, lexicons, directions
        self.inventors = {}
        for language in {direction.source for direction in directions}:
            sentences = list(islice(manifest.sentences("train", language), _MAX_SENTENCES))
            cased = [sentence.lower() for sentence in sentences] if vocabulary.lowercase else sentences
            self.inventors[language] = Inventor(cased, lexicons.known_words(language))

    def make(self, tokens: int, longest: int, seed: str) -> list[Pairs]:
        """About `tokens` target pieces, shared evenly by the directions, in sentences of up to `longest` words."""
        parts = []
        for direction in self.directions:
            rng, inventor = random.Random(f"{seed} {direction}"), self.inventors[direction.source]
            sources, targets, made = [], [], 0
            while made < tokens / len(self.directions):
                sentence = join(inventor.sentence(rng, longest))
                (translation,) = self.lexicons.translate_lines([sentence], direction)
                source, target = self.vocabulary.encode([sentence, translation])
                made += len(target) + 1
                sources.append(source)
                targets.append(target)
            rows = np.arange(len(sources))
            parts.append(Pairs(direction, Sentences.of(sources), Sentences.of(targets), rows, synthetic=True))
        return parts
