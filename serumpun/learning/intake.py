"""Reading the files that `learn` is given, and turning them into clean batches."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count
from pathlib import Path

from fairseq_plugins.core.directions import Direction, parse_directions
from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.languages import MAX_LANGUAGES
from fairseq_plugins.core.manifest import Manifest
from fairseq_plugins.text.words import normalise
from preprocess.cleaning import Filters, describe_drops
from preprocess.lexicon.corpus import training_tables
from preprocess.readers.base import MAX_LINE, ReadOptions, Source
from preprocess.readers.naming import codes_of, name_sources
from preprocess.readers.sources import all_sources, find_sources
from preprocess.splits import SplitWriter

from ..given_text import DICTIONARY, GLOSSARY, MONOLINGUAL, SENTENCES, WORD_LIST, Batch, Row
from ..memory import Memory
from ..model import Model

Pairs = dict[Direction, list[tuple[str, str]]]


@dataclass(frozen=True)
class Inputs:
    sentences: Sequence[Path] = ()
    valid: Sequence[Path] = ()
    test: Sequence[Path] = ()
    dictionary: Sequence[Path] = ()
    glossary: Sequence[Path] = ()
    mono: Sequence[Path] = ()
    directions: str | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)
    filters: Filters = field(default_factory=Filters)


class Intake:
    """The batches lie in `scratch`, numbered to follow the model's own, until they have been learnt."""

    def __init__(self, inputs: Inputs, model: Model, scratch: Path) -> None:
        self.inputs, self.model, self.scratch = inputs, model, scratch
        self.batches: list[Batch] = []
        self.notes: list[str] = []
        self.read: Counter[str] = Counter()  # rows, by the kind of their batch
        earlier = model.batches()
        self._numbers = count(1 + max((batch.number for batch in earlier), default=0))
        self._memory = Memory()
        self._memory.add(earlier)
        self._earlier = earlier
        self._find_sources()
        self._manifest = Manifest(scratch, self.languages, [], "", False, {})
        self._clean_sentences()
        self._write_sentences()
        for kind in (DICTIONARY, GLOSSARY):  # last, so that a glossary overrules the sentences that came with it
            for source in self._sources[kind]:
                self._write_entries(kind, source)

    def evaluation_pairs(self, split: str) -> Pairs:
        """Without those that the model was taught earlier, which would flatter it."""
        pairs: Pairs = {}
        taught = 0
        for direction in self._manifest.directions(split):
            given = list(self._manifest.pairs(split, direction))
            if new := [pair for pair in given if normalise(pair[0]) not in self._memory[direction]]:
                pairs[direction] = new
            taught = max(taught, len(given) - len(new))
        if taught:
            self.notes.append(f"--{split}: left out up to {taught} sentences that the model had learnt before")
        return pairs

    def _find_sources(self) -> None:
        inputs = self.inputs
        known = {name: name for name in self.model.languages} | self.model.learning_record().codes
        options = replace(inputs.reading, known=tuple(known))
        found = {
            SENTENCES: find_sources(inputs.sentences, options),
            DICTIONARY: self._word_lists(inputs.dictionary, options),
            GLOSSARY: self._word_lists(inputs.glossary, options),
            MONOLINGUAL: find_sources(inputs.mono, options, monolingual=True),
        }
        named = name_sources(list(chain(*found.values())), known | options.wanted)
        remaining = iter(named)
        self._sources = {kind: [next(remaining) for _ in sources] for kind, sources in found.items()}
        self.codes = known | codes_of(named)
        self.languages = self._ordered_languages(options.languages)
        for split, paths in (("valid", inputs.valid), ("test", inputs.test)):
            self._sources[split] = name_sources(find_sources(paths, options), self.codes)
        self.notes += [note for sources in self._sources.values() for source in sources for note in source.notes]

    def _word_lists(self, paths: Sequence[Path], options: ReadOptions) -> list[Source]:
        """A folder of them may hold some for other languages."""
        sources = all_sources(paths, options)
        usable = [source for source in sources if len(source.languages) > 1]
        if paths and not usable:
            raise UserError(
                f"{', '.join(map(str, paths))} has no entries between two of the languages. Head each column "
                "with its language, or name the columns, as in --columns 1=ind,2=jav."
            )
        lone = (source for source in sources if len(source.languages) == 1)
        self.notes += [f"{source.name}: skipped, since it has only {source.languages[0]}" for source in lone]
        return usable

    def _ordered_languages(self, asked: Sequence[str]) -> list[str]:
        if missing := [language for language in asked if language not in self.codes]:
            raise UserError(f"The files have no {missing[0]}. They have: {', '.join(self.codes)}.")
        if len(self.codes) > MAX_LANGUAGES:
            raise UserError(f"Found {len(self.codes)} languages, and the limit is {MAX_LANGUAGES}. Use --languages.")
        return list(dict.fromkeys([*asked, *self.codes]))

    def _clean_sentences(self) -> None:
        """With `prepare`'s own first pass. One worker, since others would run the caller's script again."""
        filters = self.inputs.filters
        writer = SplitWriter(self._manifest, filters, workers=1)
        for split in ("valid", "test"):
            for source in self._sources[split]:
                writer.add_evaluation(split, source)
        for source in self._sources[SENTENCES]:
            # A correction was made on purpose, however short it is.
            is_correction = source.is_review or self.model.exists
            writer.filters = replace(filters, max_ratio=math.inf) if is_correction else filters
            writer.add_training(source)
        writer.filters = replace(filters, max_length=MAX_LINE)  # nothing is aligned with it
        for source in self._sources[MONOLINGUAL]:
            if source.counts:
                lines = ((f"{normalise(word)} {times}",) for word, times in source.counts())
                self._write(WORD_LIST, source.languages, lines)
            else:
                writer.add_training(source)
        self.notes += [*writer.notes, *writer.shifts]
        for language in self.languages:
            if drops := writer.drops("train", language):
                self.notes.append(f"{language}: left out {describe_drops(drops)}")

    def _write_sentences(self) -> None:
        with_pairs = self._manifest.directions("train")
        directions = parse_directions(self.inputs.directions, self.languages) if self.inputs.directions else with_pairs
        if self._sources[SENTENCES] and (missing := [way for way in directions if way not in with_pairs]):
            raise UserError(f"The files have no pairs for {missing[0]}. Choose other --directions.")
        as_written = {tuple(source.languages[:2]) for source in self._sources[SENTENCES]}
        directions = sorted(directions, key=lambda way: way not in as_written)  # the model is tried in the first
        for table in training_tables(self._manifest):
            if len(table.languages) == 1:
                self._write(MONOLINGUAL, table.languages, table.rows())
                continue
            own = [direction for direction in directions if set(direction) <= set(table.languages)]
            self._write(SENTENCES, table.languages, self._new_rows(table, own), own)

    def _new_rows(self, table: Source, directions: list[Direction]) -> Iterator[Row]:
        """So that giving the same spreadsheet again, with more rows in it, adds just those."""
        known = 0
        for row in table.rows():
            if self._earlier and self._is_remembered(dict(zip(table.languages, row, strict=True)), directions):
                known += 1
            else:
                yield row
        if known:
            self.notes.append(f"left out {known} rows that the model knew already")

    def _is_remembered(self, cells: dict[str, str], directions: list[Direction]) -> bool:
        for direction in directions:
            source, target = cells[direction.source], cells[direction.target]
            found = self._memory[direction].get(source)
            if source and target and not (found and found.translation == target):
                return False
        return True

    def _write_entries(self, kind: str, source: Source) -> None:
        # In a dictionary, a line break parts two alternatives.
        line_break = "; " if kind == DICTIONARY else " "
        width = len(source.languages)
        rows = [
            tuple(normalise(cell.strip().replace("\n", line_break)) for cell in row[:width]) for row in source.rows()
        ]
        entries = [row for row in rows if sum(map(bool, row)) > 1]
        if unanswered := sum(map(any, rows)) - len(entries):
            self.notes.append(f"{source.name}: left out {unanswered} rows with no translation")
        self._write(kind, source.languages, iter(entries))

    def _write(
        self, kind: str, languages: list[str], rows: Iterator[Row], directions: list[Direction] | None = None
    ) -> None:
        batch = Batch.write(self.scratch, next(self._numbers), kind, languages, rows, directions)
        # A glossary that is given again must overrule what came between. Anything else would only count twice.
        same_size = (old for old in self._earlier if old.kind == kind != GLOSSARY and old.size == batch.size)
        if any(old.path.read_bytes() == batch.path.read_bytes() for old in same_size) and kind != SENTENCES:
            self.notes.append(f"left out a {kind} file that the model knew already")
        elif written := sum(1 for _ in batch.rows()):
            self.read[kind] += written
            self.batches.append(batch)
