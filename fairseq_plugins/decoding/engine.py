"""The network as an engine: the one way from sentences to its words, for PyTorch and CTranslate2 alike."""

import logging
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import replace
from itertools import chain

from ..core.directions import ZERO_SHOT, Direction
from ..core.layout import MOST_AROUND, Frame
from ..core.spec import ModelSpec
from ..core.vocabulary import Vocabulary
from ..engine import Progress, Word
from ..lexicon.lexicons import Lexicons
from ..text.orthography import Orthography
from ..text.sentence import Sentence
from ..text.writing import write
from .draft import make_draft
from .masking import Masked, Masker
from .options import Request, Search, SearchOptions
from .ranking import Part, Ranker, Translation
from .splitting import split_long

logger = logging.getLogger(__name__)
_TAGS_AND_SLACK = 8  # pieces that a sentence takes in a batch beyond its own
GivenWords = Callable[[Direction], Container[str]]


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
        self._ranker = Ranker(self._masker)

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
            self._ranker.seed(options.seed % 2**32)
        lines = self._prepare(sentences, directions, replace(options, draft_weight=max(weights)))
        parts = list(chain.from_iterable(lines))
        done = 0
        for batch in self._batches(parts, options):
            self._score_drafts(batch, options)
            self._search_freely(batch, min(weights), options)
            if progress:
                progress(len(lines) * (done + len(batch)) // len(parts) - len(lines) * done // len(parts))
            done += len(batch)
        return {weight: [self._ranker(line, weight, options) for line in lines] for weight in weights}

    # Before the network

    def _prepare(
        self, sentences: Sequence[Sentence], directions: Sequence[Direction], options: SearchOptions
    ) -> list[list[Part]]:
        """The parts of each sentence, with their drafts."""
        lines: list[list[Part]] = []
        by_direction: dict[Direction, list[Part]] = defaultdict(list)
        for sentence, direction in zip(sentences, directions, strict=True):
            parts = [self._part(masked, direction, options) for masked in split_long(sentence, self._masker)]
            lines.append(parts)
            by_direction[direction] += parts
        for direction, parts in by_direction.items():
            if self.lexicons and self.drafts(direction, options):
                offered = self.lexicons.choices([part.masked.sentence for part in parts], direction)
                given = self._given_words(direction) if self._given_words else ()
                for part, choices in zip(parts, offered, strict=True):
                    part.draft = make_draft(part.masked, choices, self._masker, part.target, given)
        return lines

    def _part(self, masked: Masked, direction: Direction, options: SearchOptions) -> Part:
        frame = self.spec.layout.frame(self.vocabulary, *direction)
        limit = int(options.max_len_a * len(masked.ids) + options.max_len_b)
        request = Request(masked.ids, frame, max(1, min(limit, self._room(frame))))
        return Part(masked, request, self.orthography(direction.target))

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
        free = [part for part in parts if part.needs_search(weight, options)]
        if free:
            for part, hypotheses in zip(free, self.search([part.request for part in free], options), strict=True):
                part.hypotheses = hypotheses

    # Plain text, for the commands that have no memory or glossary to consult

    def read(self, lines: Sequence[str], directions: Sequence[Direction]) -> list[Sentence]:
        return [Sentence.read(line, self.orthography(way.source)) for line, way in zip(lines, directions, strict=True)]

    def text(self, sentence: Sentence, translation: Translation, direction: Direction) -> str:
        return write(sentence, translation.words, self.orthography(direction.target), self.is_cased).text()


def report_cut_off(found: list[Translation]) -> None:
    if cut_off := sum(translation.cut_off for translation in found):
        logger.warning(f"{cut_off} of {len(found)} translations reached the length limit and were ended there")
