"""What is the same for every engine:

line -> segments -> memory -> protected spans and glossary terms set aside -> ENGINE -> capitals, spaces, spans -> line
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import accumulate

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.decoding.alignment import align
from fairseq_plugins.decoding.options import SearchOptions
from fairseq_plugins.engine import Engine, Progress, Word
from fairseq_plugins.lexicon.lexicons import Lexicons
from fairseq_plugins.text.names import is_shouted
from fairseq_plugins.text.protected import TERM
from fairseq_plugins.text.segments import split_cells, split_passages
from fairseq_plugins.text.sentence import Sentence
from fairseq_plugins.text.words import is_word, normalise
from fairseq_plugins.text.writing import Written, spaces_before, write

from .knowledge import Knowledge
from .memory import Remembered
from .translation import ENGINE, MEMORY, Phrase, Translation


@dataclass(slots=True)
class Segment:
    """A stretch of a line that is translated by itself."""

    source: str
    sentence: Sentence
    written: Written | None = None
    is_remembered: bool = False

    def text(self) -> str:
        assert self.written
        return self.written.text() + self.source[len(self.source.rstrip()) :]


class Pipeline:
    """For one direction. Lines have been tidied, and are not blank."""

    def __init__(self, knowledge: Knowledge, direction: Direction, engine: Engine) -> None:
        self.direction, self.engine = direction, engine
        lexicons = knowledge.lexicons
        self._knows_token = cache(
            partial(_knows_token, lexicons if lexicons and lexicons.covers(direction) else None, direction)
        )
        self.memory = knowledge.memory[direction]
        self.glossary = knowledge.glossary(direction)
        self.source, self.target = map(knowledge.orthography, direction)

    def __call__(self, lines: Sequence[str], options: SearchOptions, progress: Progress | None) -> list[list[Segment]]:
        segmented = [self._segments(line) for line in lines]
        new = [segment for segments in segmented for segment in segments if not segment.is_remembered]
        count_lines = _LineCounter(progress, len(lines), len(new))
        translations = self.engine.translate(
            [segment.sentence for segment in new], self.direction, options, count_lines
        )
        count_lines.finish()
        for segment, words in zip(new, translations, strict=True):
            segment.written = write(segment.sentence, words, self.target, self.engine.is_cased)
        return segmented

    # Memory

    def _segments(self, line: str) -> list[Segment]:
        """A line is cut into sentences only if one of them is remembered, and more lately than the whole line."""
        cells = split_cells(line)
        if not self.memory:
            return [Segment(cell, self.glossary.read(cell)) for cell in cells]
        whole = self.recall(line) if len(cells) == 1 else None
        sentences = split_passages(cells)
        recalled = [self.recall(sentence) for sentence in sentences] if len(sentences) > 1 else []
        latest = max(filter(None, recalled), default=None)
        if whole and (not latest or whole > latest):
            return [self._remembered(line, whole)]
        if not latest:
            return [Segment(cell, self.glossary.read(cell)) for cell in cells]
        return [
            self._remembered(sentence, found) if found else Segment(sentence, self.glossary.read(sentence))
            for sentence, found in zip(sentences, recalled, strict=True)
        ]

    def recall(self, text: str) -> Remembered | None:
        found = self.memory.get(normalise(text))
        return None if found and self.glossary.overrules(text, found.translation, found.batch) else found

    def _remembered(self, source: str, remembered: Remembered) -> Segment:
        """The person's words and spaces, with the source's indent and line breaks. They may have changed a number."""
        sentence, translation = Sentence.read(source, self.source), Sentence.read(remembered.translation, self.target)
        places = align(list(map(str.lower, translation.written)), list(map(str.lower, sentence.written)))
        columns = zip(translation.written, translation.spaces, places, strict=True)
        words = [Word(text, place, place + 1, space=space) for text, space, place in columns]
        indent, *inner = sentence.spaces
        kept = [indent, *(space if "\n" in space else space and " " for space in inner)]
        written = Written(spaces_before(replace(sentence, spaces=kept), words), list(translation.written), words)
        return Segment(source, sentence, written, is_remembered=True)

    # Detail

    def describe(self, segments: Sequence[Segment], with_phrases: bool) -> Translation:
        text = source = ""
        phrases: list[Phrase] = []
        for segment in segments:
            if with_phrases:
                phrases += self._phrases(segment, len(text), len(source))
            text += segment.text()
            source += segment.source
        origin = MEMORY if all(segment.is_remembered for segment in segments) else ENGINE
        return Translation(text, source, self.direction.source, origin, phrases)

    def _phrases(self, segment: Segment, position: int, source_position: int) -> Iterator[Phrase]:
        assert segment.written
        sentence = segment.sentence
        lengths = (len(space) + len(token) for space, token in zip(sentence.spaces, sentence.written, strict=True))
        token_ends = list(accumulate(lengths, initial=source_position))[1:]
        for space, text, word in zip(*segment.written, strict=True):
            start = position + len(space)
            position = start + len(text)
            if not text:
                continue
            source_start = token_ends[word.start] - len(sentence.written[word.start])
            source_end = token_ends[word.end - 1] if word.end > word.start else source_start
            yield Phrase(
                *(text, start, position, source_start, source_end),
                confidence=word.confidence,
                alternatives=self._cased_like(text, word.alternatives),
                is_word=word.text == TERM or is_word(word.text),
                is_known=segment.is_remembered or self._knows(sentence, word),
            )

    def _cased_like(self, model: str, texts: Sequence[str]) -> list[str]:
        if is_shouted(model):
            return list(map(self.target.upper, texts))
        return list(map(self.target.capitalise, texts) if model[0].isupper() else texts)

    def _knows(self, sentence: Sentence, word: Word) -> bool:
        return word.end - word.start != 1 or self._knows_token(sentence.words[word.start])


def _knows_token(lexicons: Lexicons | None, direction: Direction, token: str) -> bool:
    return not (lexicons and is_word(token)) or lexicons.knows(token, direction)


class _LineCounter:
    """Engines count segments, and users lines."""

    def __init__(self, progress: Progress | None, lines: int, segments: int) -> None:
        self.progress, self.lines, self.segments = progress, lines, segments
        self.segments_done = self.lines_done = 0

    def __call__(self, segments: int) -> None:
        self.segments_done += segments
        self._report(self.lines * self.segments_done // max(self.segments, 1))

    def finish(self) -> None:
        self._report(self.lines)

    def _report(self, lines_done: int) -> None:
        if self.progress and lines_done > self.lines_done:
            self.progress(lines_done - self.lines_done)
            self.lines_done = lines_done
