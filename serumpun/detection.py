"""Telling which language a line is in, and whether it needs translating at all."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.lexicon.lexicons import Lexicons
from fairseq_plugins.text.tokens import tokeniser
from fairseq_plugins.text.words import is_word, normalise

if TYPE_CHECKING:
    from .evaluation.identifier import Identifier
    from .knowledge import Knowledge
    from .model import Model

# A line is left as it is if its words favour the target over any other language by this many nats.
# One common word that only the target has gives about 4. It takes more to contradict a user who named the source.
# On NusaX's and FLORES's validation sets, this copies 97% of the target's lines, and hardly any of another language.
_CLEAR_LEAD, _OVERWHELMING_LEAD = 2.0, 6.0
_CLEAR_LEAD_PER_WORD = 0.2  # so that a long line which only quotes the target is still translated
_SURE, _LEAST_WORDS = 0.95, 4  # what fastText must give the target, in a model with no lexicons


class WordIdentifier:
    """Goes by the words that the lexicons have seen."""

    def __init__(self, lexicons: Lexicons) -> None:
        self.lexicons = lexicons
        self.counts = {language: lexicons.word_counts(language) for language in lexicons.languages}
        self.sizes = {language: sum(counts.values()) + 1 for language, counts in self.counts.items()}

    def _words(self, line: str, language: str) -> list[str]:
        return list(filter(is_word, tokeniser(self.lexicons.orthography(language)).words(line)))

    def chances(self, lines: Sequence[str]) -> list[list[tuple[str, float]]]:
        """For each line, the languages with their chances, the likeliest first."""
        return list(map(self._chances, lines))

    def _chances(self, line: str) -> list[tuple[str, float]]:
        scores = {name: self.lexicons.log_likelihood(self._words(line, name), name) for name in self.counts}
        best = max(scores.values())
        odds = {language: math.exp(score - best) for language, score in scores.items()}
        total = sum(odds.values())
        return [(language, odds[language] / total) for language in sorted(odds, key=lambda name: -scores[name])]

    def identify(self, lines: Sequence[str]) -> list[str]:
        """A blank line is in no language."""
        return [self._chances(line)[0][0] if line.strip() else "" for line in lines]

    def is_clearly_in(self, line: str, target: str, other: str, least_lead: float) -> bool:
        """Whether it is in `target` rather than in `other`. Words that both have, or neither, count for nothing.

        So do words that are too rare for the smaller of the two corpora to have shown them. Otherwise every
        learned word would speak for the language with more text.
        """
        if not {target, other} <= self.counts.keys():
            return False
        in_target, in_other = self.counts[target], self.counts[other]
        target_size, other_size = self.sizes[target], self.sizes[other]
        floor = 1 / min(target_size, other_size)
        words = self._words(line, target)
        lead = sum(
            math.log((in_target.get(word, 0) / target_size + floor) / (in_other.get(word, 0) / other_size + floor))
            for word in words
        )
        return lead >= max(least_lead, _CLEAR_LEAD_PER_WORD * len(words))


class Detector:
    """By the lexicons' words where they have every language, since those follow what it is taught. Else by fastText."""

    def __init__(self, model: "Model", knowledge: "Knowledge") -> None:
        self.model, self.knowledge = model, knowledge

    @cached_property
    def identifier(self) -> "WordIdentifier | Identifier":
        lexicons = self.knowledge.lexicons
        has_all = lexicons and set(self.knowledge.languages) <= set(lexicons.languages)
        return WordIdentifier(lexicons) if lexicons and has_all else self.model.identifier()

    def sources(self, lines: Sequence[str], possible: Sequence[str], target: str, is_named: bool) -> list[str]:
        """Which of `possible` each line is in. It is `target` for one that is to be left as it is."""
        if not (possible and any(lines)):
            return [target] * len(lines)
        if not self._can_help(is_named):
            return [possible[0] if line else target for line in lines]
        return [self._source(line, possible, target, is_named) if line else target for line in lines]

    def _can_help(self, is_named: bool) -> bool:
        if self.knowledge.lexicons:
            return True
        # An imported network has no identifier. Asking for one gives the message that it needs --from.
        needs_source = bool(self.model.spec and self.model.spec.layout.source_tag)
        return not is_named and (self.model.has_identifier or needs_source)

    def _source(self, line: str, possible: Sequence[str], target: str, is_named: bool) -> str:
        identifier, memory, key = self.identifier, self.knowledge.memory, normalise(line)
        if remembered := [language for language in possible if key in memory[Direction(language, target)]]:
            return remembered[0]
        if isinstance(identifier, WordIdentifier):
            source = possible[0] if len(possible) == 1 else _likeliest(identifier.chances([line])[0], possible)
            lead = _OVERWHELMING_LEAD if is_named else _CLEAR_LEAD
            return target if identifier.is_clearly_in(line, target, source, lead) else source
        (chances,) = identifier.chances([line])
        is_sure = not is_named and dict(chances).get(target, 0) > _SURE and len(line.split()) >= _LEAST_WORDS
        return target if is_sure else _likeliest(chances, possible)


def _likeliest(chances: list[tuple[str, float]], possible: Sequence[str]) -> str:
    return next((language for language, _ in chances if language in possible), possible[0])
