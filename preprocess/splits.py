"""The first pass of `prepare`: sorting rows into training, validation and test, and keeping those apart."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
from tqdm import tqdm

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.languages import match_language
from fairseq_plugins.core.manifest import SPLITS, SYNTHETIC, Corpus, Manifest

from .cleaning import EMPTY, IN_EVALUATION, Block, Cleaner, Dropped, Filters, KeySet
from .held_out import rows_to_hold_out
from .parallel import ordered_map
from .readers.base import Source

_DISTINCTIVE = 30  # bytes. Shorter sentences recur by chance
_ONE_WAY = re.compile(r"(\w+)-to-(\w+)")


class SplitWriter:
    """Writes clean text, a file per corpus and language. Call its four ways of adding text in their order here."""

    def __init__(self, manifest: Manifest, filters: Filters, workers: int) -> None:
        self.manifest, self.filters, self.workers = manifest, filters, workers
        self.evaluated = KeySet()  # the sentences and the pairs of validation and test
        self.held_out = KeySet()  # the rows that training tables gave up to those
        self.seen = KeySet()  # the rows of training
        self.corpora: dict[tuple, Corpus] = {}  # by split, languages and the one direction that they serve, if so
        self.kept: Counter[tuple[str, str]] = Counter()  # by split and language
        self.dropped: dict[str, Dropped] = defaultdict(Counter, {split: Counter() for split in SPLITS})
        self.composed: set[str] = set()  # the splits whose references had accents apart from their letters
        self.notes: list[str] = []
        self._first_shifts: dict[str, str] = {}  # by source

    @property
    def shifts(self) -> list[str]:
        """Where a column of each source first slipped, in words."""
        return list(self._first_shifts.values())

    def add_evaluation(self, split: str, source: Source) -> None:
        self._check_languages(source)
        for block in self._blocks(source, filters=None):
            if block.has_composed:
                self.composed.add(split)
            self._write_evaluation(split, block)

    def hold_out(self, splits: list[str], source: Source, language: str) -> None:
        """Give each of `splits` some rows of a training table, chosen by their sentences in `language`."""
        if not splits:
            return
        blocks = (block.rows(~self._has_evaluated_pair(block)) for block in self._blocks(source, self.filters))
        for split, block in zip(splits, rows_to_hold_out(blocks, language, len(splits)), strict=False):
            self.held_out.add(block.row_keys())
            self._write_evaluation(split, block)
            self.notes.append(f"{source.name}: with no --{split} files, held out {len(block.cells)} rows for {split}")

    def add_training(self, source: Source) -> None:
        for block in self._blocks(source, self.filters):
            block.drop_rows(self.held_out.holds(block.row_keys()), "held out")
            block.drop_rows(self._has_evaluated_pair(block), IN_EVALUATION)
            block.drop_cells(self._is_distinctive_reference(block), IN_EVALUATION)
            self._write_new_rows("train", block)

    def add_synthetic(self, source: Source) -> None:
        """Machine-made pairs. They are never held out, and hold no sentence that is evaluated."""
        self._check_languages(source)
        one_way = _named_direction(source)
        if one_way:
            self.notes.append(f"{source.name}: by its name, serves only {one_way}")
        for block in self._blocks(source, self.filters):
            block.drop_cells(self.evaluated.holds(block.hashes), IN_EVALUATION)
            self._write_new_rows(SYNTHETIC, block, one_way)

    def drops(self, split: str, language: str) -> dict[str, int]:
        return {reason: count for (name, reason), count in self.dropped[split].items() if name == language}

    def report(self, unknown: dict[tuple[str, str], float], symbols: int) -> dict:
        def counts(split: str, language: str) -> dict:
            return {
                "kept": self.kept[split, language],
                "dropped": self.drops(split, language),
                "unknown_percent": unknown.get((split, language), 0.0),
            }

        splits = {split: {name: counts(split, name) for name in self.manifest.languages} for split in self.dropped}
        notes = self.notes + self.shifts
        return {"splits": splits, "symbols": symbols, "notes": notes, "composed": sorted(self.composed)}

    def _blocks(self, source: Source, filters: Filters | None) -> Iterator[Block]:
        has_text = False
        label = f"reading {source.name[-40:]}"
        with tqdm(desc=label, unit=" rows", unit_scale=True, delay=2, disable=None) as progress:
            for block in ordered_map(Cleaner(source, filters), source.blocks(), self.workers):
                has_text = has_text or len(block.cells) > 0 or any(reason != EMPTY for _, reason in block.dropped)
                if block.shift:
                    self._first_shifts.setdefault(source.name, block.shift)
                progress.update(len(block.cells))
                yield block
        if not has_text and not source.is_review:
            raise UserError(f"{source.name} has no sentences.")

    def _check_languages(self, source: Source) -> None:
        if extra := [language for language in source.languages if language not in self.manifest.languages]:
            self.notes.append(f"{source.name}: skipped {', '.join(extra)}, which the training files lack")
        if len(source.languages) - len(extra) < 2:
            raise UserError(
                f"{source.name} has fewer than two of the training languages, {', '.join(self.manifest.languages)}."
            )

    def _has_evaluated_pair(self, block: Block) -> np.ndarray:
        return np.asarray(self.evaluated.holds(block.pair_keys()).any(0))

    def _is_distinctive_reference(self, block: Block) -> np.ndarray:
        """Beside another translation, a reference would still teach the model its very words."""
        found = self.evaluated.holds(block.hashes)
        found[found] = [len(text.encode()) >= _DISTINCTIVE for text in block.cells[found]]
        return found

    def _write_evaluation(self, split: str, block: Block) -> None:
        keys = np.concatenate([block.pair_keys().ravel(), block.hashes.ravel()])
        self.evaluated.add(keys[keys != 0])
        self._write(split, block)

    def _write_new_rows(self, split: str, block: Block, one_way: Direction | None = None) -> None:
        block.drop_unpaired()
        block.drop_rows(self.seen.add(block.row_keys()), "duplicate")
        self._write(split, block, one_way)

    def _write(self, split: str, block: Block, one_way: Direction | None = None) -> None:
        self.dropped[split].update(block.dropped)
        if not len(block.cells):
            return
        corpus = self._corpus(split, block, one_way)
        corpus.rows += len(block.cells)
        if corpus.unpaired:
            paired = {"-".join(pair) for pair in block.language_pairs() if one_way in (None, pair)}
            corpus.unpaired = [name for name in corpus.unpaired if name not in paired]
        for language in corpus.languages:
            column = block.languages.index(language)
            self.kept[split, language] += int(np.count_nonzero(block.hashes[:, column]))
            with corpus.path(self.manifest.folder, language, "txt").open("ab") as file:
                file.write(b"\n".join(map(str.encode, block.cells[:, column].tolist())) + b"\n")

    def _corpus(self, split: str, block: Block, one_way: Direction | None) -> Corpus:
        """Blocks of the same languages share one."""
        languages = [language for language in self.manifest.languages if language in block.languages]
        key = (split, *languages, one_way)
        if key not in self.corpora:
            every_pair = [f"{first}-{second}" for first in languages for second in languages]
            self.corpora[key] = Corpus(split, len(self.manifest.holding(split)) + 1, languages, 0, unpaired=every_pair)
            self.manifest.corpora.append(self.corpora[key])
        return self.corpora[key]


def _named_direction(source: Source) -> Direction | None:
    """As in ja-to-ms/text.ja. Back-translated pairs must not teach a model to write the machine's side."""
    for labels in reversed(_ONE_WAY.findall(source.name)):
        first, second = (match_language(label, source.languages) for label in labels)
        if first and second and first != second:
            return Direction(first, second)
    return None
