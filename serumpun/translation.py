"""A translated line in detail: where each phrase came from, and how far to trust it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

ENGINE, MEMORY, COPY = ("engine", "memory", "copy")  # a line's origin. A copy was in the target language already
DOUBTFUL_BELOW = 0.5  # so a doubtful word is more likely wrong than right


class Phrase(NamedTuple):
    """A word or a few, a mark, or a protected span."""

    text: str
    start: int  # in the translation's `text`
    end: int
    source_start: int  # in the translation's `source`
    source_end: int
    confidence: float = 1.0  # the chance that it is right
    alternatives: Sequence[str] = ()
    is_word: bool = True  # as opposed to a mark, a number, an address or markup
    is_known: bool = True  # whether the model had met its source, or had to guess

    @property
    def is_doubtful(self) -> bool:
        return self.is_word and self.confidence < DOUBTFUL_BELOW


class Translation(NamedTuple):
    text: str
    source: str
    language: str  # the source's
    origin: str
    phrases: list[Phrase]  # in the order of `text`

    def source_of(self, phrase: Phrase) -> str:
        return self.source[phrase.source_start : phrase.source_end]

    def to_dict(self) -> dict[str, Any]:
        """As `translate --json` prints it. The words of one phrase share its source, confidence and alternatives."""
        words = [
            {
                "text": word,
                "source": self.source_of(phrase),
                "confidence": round(phrase.confidence, 3),
                "alternatives": list(phrase.alternatives),
            }
            for phrase in self.phrases
            if phrase.is_word
            for word in phrase.text.split()
        ]
        return {"text": self.text, "words": words, "from": self.language, "origin": self.origin}
