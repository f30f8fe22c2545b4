"""How much of a text the model knew."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..translation import COPY, MEMORY, Translation


@dataclass
class Coverage:
    unit: str = "lines"
    passages: int = 0
    words: int = 0
    known: int = 0
    doubtful: int = 0
    remembered: int = 0
    copied: int = 0

    def add(self, translations: Sequence[Translation]) -> None:
        self.passages += len(translations)
        for translation in translations:
            if translation.origin == COPY:
                self.copied += bool(translation.text)
                continue
            words = [phrase for phrase in translation.phrases if phrase.is_word]
            self.words += len(words)
            self.known += sum(phrase.is_known for phrase in words)
            self.doubtful += sum(phrase.is_doubtful for phrase in words)
            self.remembered += translation.origin == MEMORY

    def __str__(self) -> str:
        known, doubtful = (count / max(self.words, 1) for count in (self.known, self.doubtful))
        said = []
        if self.words:
            said.append(
                f"The model knew {known:.0%} of the {self.words:,} words, and doubts {doubtful:.0%} of what it wrote."
            )
        if self.remembered:
            said.append(f"Passages that a person had translated before: {self.remembered:,}.")
        if self.copied:
            share = f"{self.copied:,} of {self.passages:,} {self.unit}"
            said.append(f"{share} were in the target language already, and were copied.")
        return " ".join(said)
