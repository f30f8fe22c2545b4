"""Telling which language a line is in, and whether it needs translating at all."""

import math
from collections.abc import Callable, Sequence
from functools import cache, cached_property, lru_cache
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
# It takes more to contradict a user who named the source.
# On NusaX's and FLORES's validation sets, this copies 97% of the target's lines, and hardly any of another language.
_CLEAR_LEAD, _OVERWHELMING_LEAD = 2.0, 6.0
_COMMON_WORD = 4.0  # the nats that one gives, if only one of two languages has it
_CLEAR_LEAD_PER_WORD = 0.2  # so that a long line which only quotes the target is still translated
_SURE, _LEAST_WORDS = 0.95, 4  # what fastText must give the target, in a model with no lexicons
_CACHED_CHUNKS = 100_000
_COMMON_MARKS = '.,;!?"()'


class WordIdentifier:
    """Goes by the words that the lexicons have seen and, where those do not settle it, by the others' spelling."""

    def __init__(self, lexicons: Lexicons) -> None:
        self.lexicons = lexicons
        self._counts = cache(lexicons.word_counts)
        self._evidence = cache(self._evidence_between)

    def _words(self, text: str, language: str) -> list[str]:
        return list(filter(is_word, tokeniser(self.lexicons.orthography(language)).words(text)))

    def chances(self, lines: Sequence[str]) -> list[list[tuple[str, float]]]:
        """For each line, the languages with their chances, the likeliest first."""
        return [self._chances(line, self.lexicons.languages) for line in lines]

    def _chances(self, line: str, languages: Sequence[str]) -> list[tuple[str, float]]:
        first, *rest = line.split() or [""]
        ordinary = [chunk for chunk in rest if chunk == chunk.lower()]  # names are spelt in any way
        text = " ".join([first, *(ordinary or rest)])
        scores = {name: self.lexicons.log_likelihood(self._words(text, name), name) for name in languages}
        best = max(scores.values())
        odds = {language: math.exp(score - best) for language, score in scores.items()}
        total = sum(odds.values())
        return [(language, odds[language] / total) for language in sorted(odds, key=lambda name: -scores[name])]

    def identify(self, lines: Sequence[str]) -> list[str]:
        """A blank line is in no language."""
        return [self.likeliest(line, self.lexicons.languages) if line.strip() else "" for line in lines]

    def likeliest(self, line: str, languages: Sequence[str]) -> str:
        leader, *others = languages
        close = []
        for other in others:
            lead = self.lead(line, leader, other)
            if abs(lead) < _OVERWHELMING_LEAD:
                close += [leader, other]
            leader = leader if lead >= 0 else other
        return self._chances(line, list(dict.fromkeys([leader, *close])))[0][0] if close else leader

    def lead(self, line: str, language: str, other: str) -> float:
        """By how many nats the words of a line favour `language` over `other`."""
        return sum(map(self._evidence(language, other), line.split()))

    def is_clearly_in(self, line: str, language: str, other: str, least_lead: float) -> bool:
        """Not if it mixes the two, as a single common word that only `other` has will show."""
        evidence = list(map(self._evidence(language, other), line.split()))
        return sum(evidence) >= max(least_lead, _CLEAR_LEAD_PER_WORD * len(evidence)) and min(evidence) > -_COMMON_WORD

    def _evidence_between(self, language: str, other: str) -> Callable[[str], float]:
        """Words that both languages have, or neither, count for nothing.

        Nor do those that are too rare for the smaller of the two corpora to have shown them. Otherwise every
        learned word would speak for the language with more text.
        """
        counts, other_counts = self._counts(language), self._counts(other)
        size, other_size = sum(counts.values()) + 1, sum(other_counts.values()) + 1
        floor = 1 / min(size, other_size)
        orthography = self.lexicons.orthography(language)

        @lru_cache(_CACHED_CHUNKS)
        def of_chunk(chunk: str) -> float:
            bare = chunk.strip(_COMMON_MARKS)
            is_simple = bare.isascii() and bare.isalpha()  # most are, and need no tokeniser
            words = [orthography.lower(bare)] if is_simple else self._words(f" {chunk}", language)  # as a line has it
            return sum(
                math.log((counts.get(word, 0) / size + floor) / (other_counts.get(word, 0) / other_size + floor))
                for word in words
            )

        return of_chunk


class Detector:
    """By the lexicons' words where they have every language, since those follow what it is taught. Else by fastText."""

    def __init__(self, model: "Model", knowledge: "Knowledge") -> None:
        self.model, self.knowledge = model, knowledge

    @cached_property
    def _knows_all_words(self) -> bool:
        lexicons = self.knowledge.lexicons
        return bool(lexicons and set(self.knowledge.languages) <= set(lexicons.languages))

    @cached_property
    def identifier(self) -> "WordIdentifier | Identifier":
        if self.knowledge.lexicons and self._knows_all_words:
            return WordIdentifier(self.knowledge.lexicons)
        from .evaluation.identifier import Identifier

        return Identifier.load(self.model.folder)

    def sources(self, lines: Sequence[str], possible: Sequence[str], target: str, is_named: bool) -> list[str]:
        """Which of `possible` each line is in. It is `target` for one that is to be left as it is."""
        if not (possible and any(lines)):
            return [target] * len(lines)
        if not self._can_help(is_named):
            return [possible[0] if line else target for line in lines]
        return [self._source(line, possible, target, is_named) if line else target for line in lines]

    def _can_help(self, is_named: bool) -> bool:
        if self._knows_all_words:
            return True
        # An imported network has no identifier. Asking for one gives the message that it needs --from.
        needs_source = bool(self.model.spec and self.model.spec.layout.source_tag)
        return not is_named and (self.model.has_identifier or needs_source)

    def _source(self, line: str, possible: Sequence[str], target: str, is_named: bool) -> str:
        identifier, memory, key = self.identifier, self.knowledge.memory, normalise(line)
        if remembered := [language for language in possible if key in memory[Direction(language, target)]]:
            return remembered[0]
        if isinstance(identifier, WordIdentifier):
            source = identifier.likeliest(line, possible)
            least_lead = _OVERWHELMING_LEAD if is_named else _CLEAR_LEAD
            return target if identifier.is_clearly_in(line, target, source, least_lead) else source
        (chances,) = identifier.chances([line])
        if dict(chances).get(target, 0) > _SURE and len(line.split()) >= _LEAST_WORDS:
            return target
        return next((language for language, _ in chances if language in possible), possible[0])
