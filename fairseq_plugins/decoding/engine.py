"""The network as an engine: the one way from sentences to its words, for PyTorch and CTranslate2 alike."""

import logging
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from ..core.directions import ZERO_SHOT, Direction
from ..core.layout import MOST_AROUND, Frame
from ..core.spec import ModelSpec
from ..core.vocabulary import Vocabulary
from ..engine import Progress, Word
from ..lexicon.lexicons import Lexicons
from ..text.orthography import Orthography
from ..text.protected import PLACEHOLDERS
from ..text.sentence import Sentence
from ..text.words import is_word
from ..text.writing import write
from .draft import Draft, Revision, make_draft
from .masking import Masked, Masker
from .options import CAUTIOUS_WEIGHT, Hypothesis, Request, Search, SearchOptions
from .splitting import split_long
from .unmasking import Unmasker

logger = logging.getLogger(__name__)
_TAGS_AND_SLACK = 8  # pieces that a sentence takes in a batch beyond its own
GivenWords = Callable[[Direction], Container[str]]


class Translation(NamedTuple):
    words: list[Word]
    score: float = 0.0  # the log-probability for each piece, less the cost of leaving the draft
    log_probs: Sequence[float] = ()  # of the pieces that the network wrote, if it wrote freely
    cut_off: bool = False


@dataclass
class Part:
    """A line, or as much of a long one as the network takes at once."""

    masked: Masked
    direction: Direction
    request: Request
    draft: Draft | None = None
    hypotheses: Sequence[Hypothesis] = ()  # of a free search


class NetworkEngine:
    def __init__(
        self,
        spec: ModelSpec,
        vocabulary: Vocabulary,
        search: Search,
        lexicons: Lexicons | None,
        given_words: GivenWords | None = None,
    ) -> None:
        """`given_words` are those that people have taught since the training. A draft keeps them."""
        self.spec, self.vocabulary, self.search, self.lexicons = spec, vocabulary, search, lexicons
        self._given_words = given_words
        self.is_cased = not vocabulary.lowercase
        self._masker = Masker(vocabulary, min(spec.longest_source, spec.shape.positions - MOST_AROUND))
        self._unmasker = Unmasker(self._masker)
        self._rng = np.random.default_rng()

    def orthography(self, language: str) -> Orthography:
        return self.lexicons.orthography(language) if self.lexicons else Orthography()

    def drafts(self, direction: Direction, options: SearchOptions) -> bool:
        """Whether it leans on the lexicons' draft."""
        if self.spec.kind(direction) == ZERO_SHOT or self.spec.parent_translates(direction):
            return False  # the first stays truly zero-shot, and the parent knows the second better
        return self._draft_weight(options) > 0 and self.lexicons is not None and self.lexicons.covers(direction)

    def _draft_weight(self, options: SearchOptions) -> float:
        return self.spec.draft_weight if options.draft_weight is None else options.draft_weight

    def translate(
        self,
        sentences: Sequence[Sentence],
        direction: Direction,
        options: SearchOptions,
        progress: Progress | None = None,
    ) -> list[list[Word]]:
        found = [best for best, *_ in self.nbest(sentences, [direction] * len(sentences), options, progress)]
        report_cut_off(found)
        return [best.words for best in found]

    def nbest(
        self,
        sentences: Sequence[Sentence],
        directions: Sequence[Direction],
        options: SearchOptions,
        progress: Progress | None = None,
    ) -> list[list[Translation]]:
        """Each sentence's translations, the best first."""
        weight = self._draft_weight(options)
        return self.at_each_weight(sentences, directions, [weight], options, progress)[weight]

    def at_each_weight(
        self,
        sentences: Sequence[Sentence],
        directions: Sequence[Direction],
        weights: Sequence[float],
        options: SearchOptions,
        progress: Progress | None = None,
    ) -> dict[float, list[list[Translation]]]:
        """`nbest` for several draft weights, from one draft and one search."""
        if options.seed is not None and options.sampling:
            self.search.seed(options.seed % 2**32)
            self._rng = np.random.default_rng(options.seed % 2**32)
        lines = self._prepare(sentences, directions, replace(options, draft_weight=max(weights)))
        parts = list(chain.from_iterable(lines))
        done = 0
        for batch in self._batches(parts, options):
            self._score_drafts(batch, options)
            self._search_freely(batch, min(weights), options)
            if progress:
                progress(len(lines) * (done + len(batch)) // len(parts) - len(lines) * done // len(parts))
            done += len(batch)
        return {
            weight: [_join(line, [self._ranked(part, weight, options) for part in line]) for line in lines]
            for weight in weights
        }

    # Before the network

    def _prepare(
        self, sentences: Sequence[Sentence], directions: Sequence[Direction], options: SearchOptions
    ) -> list[list[Part]]:
        """The parts of each sentence, with their drafts."""
        lines = [
            [Part(masked, way, self._request(masked, way, options)) for masked in split_long(sentence, self._masker)]
            for sentence, way in zip(sentences, directions, strict=True)
        ]
        by_direction = defaultdict(list)
        for part in chain.from_iterable(lines):
            by_direction[part.direction].append(part)
        for direction, parts in by_direction.items():
            if self.lexicons and self.drafts(direction, options):
                offered = self.lexicons.choices([part.masked.sentence for part in parts], direction)
                target = self.orthography(direction.target)
                given = self._given_words(direction) if self._given_words else ()
                for part, choices in zip(parts, offered, strict=True):
                    part.draft = make_draft(part.masked, choices, self._masker, target, given)
        return lines

    def _request(self, masked: Masked, direction: Direction, options: SearchOptions) -> Request:
        frame = self.spec.layout.frame(self.vocabulary, *direction)
        limit = int(options.max_len_a * len(masked.ids) + options.max_len_b)
        return Request(masked.ids, frame, max(1, min(limit, self._room(frame))))

    def _room(self, frame: Frame) -> int:
        """For the pieces of a translation."""
        return self.spec.shape.positions - len(frame.before_target)

    # The network

    def _batches(self, parts: list[Part], options: SearchOptions) -> Iterator[list[Part]]:
        """The longest first, each in the order of its target languages."""
        parts = sorted(parts, key=lambda part: -len(part.request.source))
        room = options.batch_tokens or self.search.batch_tokens
        start = 0
        while start < len(parts):
            longest = len(parts[start].request.source) + _TAGS_AND_SLACK
            size = max(1, room // (longest * options.beam))
            yield sorted(parts[start : start + size], key=lambda part: part.request.frame.language)
            start += size

    def _score_drafts(self, parts: list[Part], options: SearchOptions) -> None:
        """A draft that is longer than the network's positions stays as it is."""
        drafts = [(part, part.draft) for part in parts if part.draft]
        fitting = [(part, draft) for part, draft in drafts if draft.longest <= self._room(part.request.frame)]
        requests, trees = [part.request for part, _ in fitting], [draft.tree for _, draft in fitting]
        for (_, draft), log_probs in zip(fitting, self.search.score(requests, trees, options), strict=True):
            draft.log_probs = log_probs

    def _search_freely(self, parts: list[Part], weight: float, options: SearchOptions) -> None:
        free = [part for part in parts if _needs_search(part, weight, options) and any(map(is_word, part.masked.shown))]
        if free:
            for part, hypotheses in zip(free, self.search([part.request for part in free], options), strict=True):
                part.hypotheses = hypotheses

    # After the network

    def _ranked(self, part: Part, weight: float, options: SearchOptions) -> list[Translation]:
        """The best of the draft's revisions and of the network's own hypotheses, which pay for each edit to those."""
        revisions = part.draft.revisions(weight, options, self._rng) if part.draft and weight else []
        scored: list[tuple[float, Revision | Hypothesis]] = [
            (options.normalised(revision.total, len(revision.ids)), revision) for revision in revisions
        ]
        for found in part.hypotheses if _needs_search(part, weight, options) else ():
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
        words = self._unmasker(part.masked, found, self.orthography(part.direction.target), draft)
        if draft and part.draft:
            words = _with_settled(
                words, [word for word in self._cased(part, draft) if word.start in part.draft.settled]
            )
        return Translation(words, score, found.log_probs, found.cut_off)

    def _cased(self, part: Part, words: list[Word]) -> list[Word]:
        """The lexicons write in lower case, and an engine that is cased may not."""
        if not self.is_cased:
            return words
        written = write(part.masked.sentence, words, self.orthography(part.direction.target))
        return [
            word if word.text in PLACEHOLDERS else word._replace(text=text)
            for word, text in zip(written.words, written.texts, strict=True)
        ]

    # Plain text, for the commands that have no memory or glossary to consult

    def read(self, lines: Sequence[str], directions: Sequence[Direction]) -> list[Sentence]:
        return [Sentence.read(line, self.orthography(way.source)) for line, way in zip(lines, directions, strict=True)]

    def text(self, sentence: Sentence, translation: Translation, direction: Direction) -> str:
        return write(sentence, translation.words, self.orthography(direction.target), self.is_cased).text()


def report_cut_off(found: list[Translation]) -> None:
    if cut_off := sum(translation.cut_off for translation in found):
        logger.warning(f"{cut_off} of {len(found)} translations reached the length limit and were ended there")


def _needs_search(part: Part, weight: float, options: SearchOptions) -> bool:
    """At a cautious weight, free output would not beat a draft, and only fills up an n-best list."""
    return not part.draft or weight < CAUTIOUS_WEIGHT or (not options.sampling and part.draft.ways < options.nbest)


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
