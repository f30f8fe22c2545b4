"""Text as every engine gets it: normalised, split into words and respelt, with its protected spans set aside."""

from collections.abc import Sequence
from dataclasses import dataclass

from .names import Capital, classify_capitals
from .orthography import Orthography
from .protected import PLACEHOLDERS
from .tokens import Token, tokeniser


@dataclass(slots=True)
class Sentence:
    """One or more sentences, as a column for each field of their tokens. Engines read `cased` or `words`."""

    spaces: Sequence[str]
    written: Sequence[str]
    cased: Sequence[str]
    words: Sequence[str]
    protected: dict[int, str]  # what must come out for the placeholder at each place
    capitals: dict[int, Capital]

    @classmethod
    def read(cls, text: str, orthography: Orthography) -> "Sentence":
        return cls.of(tokeniser(orthography)(text))

    @classmethod
    def of(cls, tokens: Sequence[Token]) -> "Sentence":
        spaces, written, cased, words = zip(*tokens, strict=True) if tokens else ((), (), (), ())
        protected = {place: written[place] for place, word in enumerate(words) if word in PLACEHOLDERS}
        return cls(spaces, written, cased, words, protected, classify_capitals(cased, words))

    def __len__(self) -> int:
        return len(self.words)
