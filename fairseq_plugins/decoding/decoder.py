"""The one way from source ids to translations, behind every command and `Translator`."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain

from ..core.directions import ZERO_SHOT, Direction
from ..core.layout import MOST_AROUND
from ..core.spec import ModelSpec
from ..core.vocabulary import Vocabulary
from ..lexicon.lexicons import Lexicons
from ..text.capitals import find_names, has_inner_capitals, restore_case
from ..text.names import Capital
from ..text.protected import PLACEHOLDERS
from ..text.sentence import Sentence
from ..text.words import normalise, words
from ..text.writing import write
from .options import CAUTIOUS_WEIGHT, Choice, Hypothesis, Request, Search, SearchOptions
from .splitting import split_long

logger = logging.getLogger(__name__)
_NATS_PER_EDIT = 6.0  # a choice that the lexicons find this much less likely costs as much as leaving the draft
_NOT_A_WORD = re.compile(r"[\d@#/_=<{]")  # numbers, addresses, handles and markup


class Decoder:
    def __init__(self, spec: ModelSpec, vocabulary: Vocabulary, search: Search, lexicons: Lexicons | None) -> None:
        self.spec, self.vocabulary, self.search, self.lexicons = spec, vocabulary, search, lexicons
        self.bytes = set(vocabulary.byte_ids)
        self.spell = lru_cache(100_000)(self._spell)

    def drafts(self, direction: Direction, options: SearchOptions) -> bool:
        """Whether the search leans on the lexicons' draft. A zero-shot direction stays truly zero-shot."""
        weight = self.spec.draft_weight if options.draft_weight is None else options.draft_weight
        covered = self.lexicons is not None and self.lexicons.covers(direction)
        return weight > 0 and covered and self.spec.kind(direction) != ZERO_SHOT

    def __call__(
        self,
        texts: Sequence[str],
        directions: Sequence[Direction],
        options: SearchOptions,
        progress: Callable[[int], object] | None = None,
    ) -> list[list[Hypothesis]]:
        """The n best hypotheses for each text, in order. An empty text gives empty ones."""
        if options.draft_weight is None:
            options = replace(options, draft_weight=self.spec.draft_weight)
        longest = min(self.spec.longest_source, self.spec.shape.positions - MOST_AROUND)
        texts, lines = list(map(self._as_learnt, texts, directions)), []
        for text, source, direction in zip(texts, self.vocabulary.encode(texts), directions, strict=True):
            names = find_names(text) if self.drafts(direction, options) else None
            parts = split_long(source, longest, self.vocabulary)
            lines.append([self._request(part, direction, names, options) for part in parts])
        requests, by_index = list(chain.from_iterable(lines)), dict[int, list[Hypothesis]]()
        for batch in self._batches(requests, options.beam):
            done = len(lines) * len(by_index) // len(requests)
            by_index.update(zip(batch, self.search([requests[index] for index in batch], options), strict=True))
            if progress:
                progress(len(lines) * len(by_index) // len(requests) - done)
        found = (by_index[index] for index in range(len(requests)))
        return [_join([next(found) for _ in parts], options.nbest) for parts in lines]

    def text(self, source: str, direction: Direction, hypothesis: Hypothesis, options: SearchOptions) -> str:
        output = self.vocabulary.decode(hypothesis.ids)
        if not self.vocabulary.lowercase:
            return output
        source = self._as_learnt(source, direction)
        if self.lexicons and self.drafts(direction, options) and has_inner_capitals(source):
            return restore_case(source, output, self.lexicons.translate_lines([source], direction)[0])
        return restore_case(source, output)

    def _as_learnt(self, text: str, direction: Direction) -> str:
        return (
            self.lexicons.orthography(direction.source).respell(normalise(text)) if self.lexicons else normalise(text)
        )

    def _offer(self, text: str, direction: Direction, names: set[str]) -> list[dict[str, float]]:
        """The draft, cut at spaces. Each part comes with its alternatives, and how many nats they are behind."""
        assert self.lexicons
        sentence = Sentence.read(text, self.lexicons.orthography(direction.source))
        sentence.capitals |= {place: Capital.PERHAPS_NAME for place, word in enumerate(sentence.words) if word in names}
        (choices,) = self.lexicons.choices([sentence], direction)
        behind = {word.start: found for word, found in choices}
        written = write(sentence, [word for word, _ in choices], self.lexicons.orthography(direction.target))
        parts: list[dict[str, float]] = []
        for space, part, word in zip(*written, strict=True):
            part = part.lower() if self.vocabulary.lowercase and word.text not in PLACEHOLDERS else part
            others = {other: nats for other, nats in behind.get(word.start, {}).items() if other and nats < 1.2}
            if part and (space or not parts):
                parts.append({part: 0.0} | others)
            elif part:
                parts[-1] = {earlier + part: nats for earlier, nats in parts[-1].items()}
        return parts

    def _request(
        self, source: list[int], direction: Direction, names: set[str] | None, options: SearchOptions
    ) -> Request:
        """With a draft, unless `names` is None."""
        frame = self.spec.layout.frame(self.vocabulary, *direction)
        room = self.spec.shape.positions - len(frame.before_target)
        limit = max(1, min(int(options.max_len_a * len(source) + options.max_len_b), room))
        if names is None or not self.lexicons:
            return Request(source, frame, limit)
        offered = self._offer(self.vocabulary.decode(source), direction, names)
        draft = [[self._choice(text, behind, names) for text, behind in word.items()] for word in offered]
        # A character that the network has never seen derails it for several words.
        return Request(source, frame, limit, draft, 0 if self.bytes.isdisjoint(source) else CAUTIOUS_WEIGHT)

    def _choice(self, text: str, behind: float, names: set[str]) -> Choice:
        ids, verbatim = self.spell(text)
        return Choice(ids, behind / _NATS_PER_EDIT, bool(names and names & {*words(text.lower())}) or verbatim)

    def _spell(self, text: str) -> tuple[list[int], bool]:
        (ids,) = self.vocabulary.encode([text])
        return ids, bool(_NOT_A_WORD.search(text)) or not self.bytes.isdisjoint(ids)

    def _batches(self, requests: list[Request], beam: int) -> Iterator[list[int]]:
        """The longest first, each in the order of its target languages."""
        order = sorted(range(len(requests)), key=lambda index: -len(requests[index].source))
        start = 0
        while start < len(order):
            size = max(1, self.search.batch_tokens // ((len(requests[order[start]].source) + 8) * beam))
            yield sorted(order[start : start + size], key=lambda index: requests[index].frame.language)
            start += size


def report_cut_off(found: list[list[Hypothesis]]) -> None:
    if cut_off := sum(best.cut_off for best, *_ in found):
        logger.warning(f"{cut_off} of {len(found)} translations reached the length limit and were ended there")


def _join(parts: list[list[Hypothesis]], nbest: int) -> list[Hypothesis]:
    """The hypotheses of a line from those of its parts, rank by rank."""
    if not parts:
        return [Hypothesis([], 0.0, [0.0], False)] * nbest
    return [
        Hypothesis(
            [index for part in ranked for index in part.ids],
            sum(part.score for part in ranked) / len(ranked),
            [value for part in ranked for value in part.log_probs[:-1]] + ranked[-1].log_probs[-1:],
            any(part.cut_off for part in ranked),
        )
        for ranked in zip(*parts, strict=False)
    ]
