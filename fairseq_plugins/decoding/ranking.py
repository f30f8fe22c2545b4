"""Choosing a line's translations from what the network made of its parts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from ..engine import Word
from ..text.orthography import Orthography
from ..text.protected import PLACEHOLDERS
from ..text.words import is_word
from ..text.writing import write
from .draft import Draft, Revision
from .masking import Masked, Masker
from .options import CAUTIOUS_WEIGHT, Hypothesis, Request, SearchOptions
from .unmasking import Unmasker


class Translation(NamedTuple):
    words: list[Word]
    score: float = 0.0  # the log-probability for each piece, less the cost of leaving the draft
    log_probs: Sequence[float] = ()  # of the pieces that the network wrote, if it wrote freely
    cut_off: bool = False


@dataclass
class Part:
    """A line, or as much of a long one as the network takes at once."""

    masked: Masked
    request: Request
    target: Orthography
    draft: Draft | None = None
    hypotheses: Sequence[Hypothesis] = ()  # of a free search

    def needs_search(self, weight: float, options: SearchOptions) -> bool:
        """At a cautious weight, free output would not beat a draft, and only fills up an n-best list."""
        if not any(map(is_word, self.masked.shown)):
            return False
        return not self.draft or weight < CAUTIOUS_WEIGHT or (not options.sampling and self.draft.ways < options.nbest)


class Ranker:
    def __init__(self, masker: Masker) -> None:
        self._unmasker = Unmasker(masker)
        self._is_cased = not masker.vocabulary.lowercase
        self._rng = np.random.default_rng()

    def seed(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)

    def __call__(self, parts: list[Part], weight: float, options: SearchOptions) -> list[Translation]:
        """The n best translations of a line."""
        found = [self._best(part, weight, options) for part in parts]
        return found[0] if len(parts) == 1 else _join(parts, found)

    def _best(self, part: Part, weight: float, options: SearchOptions) -> list[Translation]:
        """Of the draft's revisions, and of the network's own hypotheses, which pay for each edit to those."""
        revisions = part.draft.revisions(weight, options, self._rng) if part.draft and weight else []
        scored: list[tuple[float, Revision | Hypothesis]] = [
            (options.normalised(revision.total, len(revision.ids)), revision) for revision in revisions
        ]
        for found in part.hypotheses if part.needs_search(weight, options) else ():
            edits = min((Levenshtein.distance(found.ids, revision.ids) for revision in revisions), default=0)
            if edits or not revisions:
                scored.append((found.score - options.normalised(weight * edits, len(found.ids)), found))
        if not scored:  # it has no word that the network can read
            return [Translation(self._unmasker.copy_all(part.masked.sentence))]
        scored.sort(key=lambda entry: -entry[0])
        draft = revisions[0].words if revisions else []
        return [self._translation(part, found, score, draft) for score, found in scored[: options.nbest]]

    def _translation(self, part: Part, found: Revision | Hypothesis, score: float, draft: list[Word]) -> Translation:
        if isinstance(found, Revision):
            return Translation(self._cased(part, found.words), score)
        words = self._unmasker(part.masked, found, part.target, draft)
        if draft and part.draft:
            settled = [word for word in self._cased(part, draft) if word.start in part.draft.settled]
            words = _with_settled(words, settled)
        return Translation(words, score, found.log_probs, found.cut_off)

    def _cased(self, part: Part, words: list[Word]) -> list[Word]:
        """The lexicons write in lower case, and an engine that is cased may not."""
        if not self._is_cased:
            return words
        written = write(part.masked.sentence, words, part.target)
        return [
            word if word.text in PLACEHOLDERS else word._replace(text=text)
            for word, text in zip(written.words, written.texts, strict=True)
        ]


def _with_settled(words: list[Word], settled: list[Word]) -> list[Word]:
    """Put each of the draft's settled words in place of all that the network made of the same source."""
    waiting = {word.start: word for word in settled}
    places, kept = set(waiting), []
    for word in words:
        if word.start not in places or not is_word(word.text):
            kept.append(word)
        elif word.start in waiting:
            kept.append(waiting.pop(word.start)._replace(space=word.space))
    return kept


def _join(parts: list[Part], found: list[list[Translation]]) -> list[Translation]:
    """The translations of a line from those of its parts, rank by rank."""
    if len(parts) == 1:
        return found[0]
    joined = []
    for rank in range(max(map(len, found))):
        ranked = [own[min(rank, len(own) - 1)] for own in found]
        words, offset = [], 0
        for part, translation in zip(parts, ranked, strict=True):
            words += [word._replace(start=word.start + offset, end=word.end + offset) for word in translation.words]
            offset += len(part.masked.sentence)
        score = sum(translation.score for translation in ranked) / len(ranked)
        joined.append(Translation(words, score, cut_off=any(translation.cut_off for translation in ranked)))
    return joined
