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

from .cleaning import Block, Cleaner, Dropped, Filters, KeySet
from .parallel import ordered_map
from .readers.base import Source

MAX_HELD_OUT = 1000  # rows of each corpus, for each of validation and test
_DISTINCTIVE = 30  # bytes. Shorter sentences recur by chance
_ONE_WAY = re.compile(r"(\w+)-to-(\w+)")


class SplitWriter:
    """Writes clean text, a file per corpus and language. Evaluation text must come first."""

    def __init__(self, manifest: Manifest, filters: Filters, workers: int) -> None:
        self.manifest, self.filters, self.workers = manifest, filters, workers
        self.evaluated, self.seen = KeySet(), KeySet()
        self.held_out = KeySet()
        self.kept: Counter[tuple[str, str]] = Counter()
        self.dropped: dict[str, Dropped] = defaultdict(Counter, {split: Counter() for split in SPLITS})
        self.corpora: dict[tuple, Corpus] = {}  # by split, languages and the one direction that they serve, if so
        self.notes: list[str] = []
        self.shifts: list[str] = []  # the first in each source

    def _blocks(self, source: Source, filters: Filters | None) -> Iterator[Block]:
        blocks = ordered_map(Cleaner(source, filters), source.blocks(), self.workers)
        empty = True
        with tqdm(
            desc=f"reading {source.name[-40:]}", unit=" rows", unit_scale=True, delay=2, disable=None
        ) as progress:
            for block in blocks:
                empty = empty and not (block.hashes.size or any(why != "empty" for _, why in block.dropped))
                progress.update(len(block.cells))
                yield block
        if empty and not source.is_review:
            raise UserError(f"{source.name} has no sentences.")

    def _is_evaluated(self, block: Block) -> np.ndarray:
        return np.asarray(self.evaluated.holds(block.pair_keys()).any(0))

    def _check_languages(self, source: Source) -> None:
        if extra := [language for language in source.languages if language not in self.manifest.languages]:
            self.notes.append(f"{source.name}: skipped {', '.join(extra)}, which the training files lack")
        if len(source.languages) - len(extra) < 2:
            raise UserError(
                f"{source.name} has fewer than two of the training languages, {', '.join(self.manifest.languages)}."
            )

    def add_evaluation(self, split: str, source: Source) -> None:
        self._check_languages(source)
        for block in self._blocks(source, None):
            self._write_evaluation(split, block)

    def _write_evaluation(self, split: str, block: Block) -> None:
        keys = np.concatenate([block.pair_keys().ravel(), block.hashes.ravel()])
        self.evaluated.add(keys[keys != 0])
        self._write(split, block)

    def hold_out(self, splits: list[str], source: Source, language: str) -> None:
        """Give each of `splits` a tenth of the rows: those whose `language` has the lowest hashes.

        The rows' order does not matter, and tables that translate the same sentences give up the same ones.
        """
        if not splits:
            return
        rows, best = 0, None
        for block in self._blocks(source, self.filters):
            block.drop_rows(self._is_evaluated(block), "")
            rows += len(block.cells)
            cells, hashes = (
                np.concatenate([getattr(part, name) for part in (best, block) if part]) for name in ("cells", "hashes")
            )
            own, whole = hashes[:, source.languages.index(language)], hashes.sum(1)
            order = whole.argsort()
            lowest = order[np.unique(np.where(own, own, whole)[order], return_index=True)[1][: 2 * MAX_HELD_OUT]]
            best = Block(source.languages, cells[lowest], hashes[lowest])
        assert best
        count = min(max(rows // 10, int(rows >= 5)), MAX_HELD_OUT, len(best.cells) // 3)
        for number, split in enumerate(splits if count else []):
            chosen = slice(number * count, (number + 1) * count)
            block = Block(source.languages, best.cells[chosen], best.hashes[chosen])
            self.held_out.add(block.row_keys())
            self._write_evaluation(split, block)
        self.notes += [f"{source.name}: with no --{split} files, held out {count} rows for {split}" for split in splits]

    def add_training(self, source: Source) -> None:
        first_shift = ""
        for block in self._blocks(source, self.filters):
            first_shift = first_shift or block.shift
            block.drop_rows(self.held_out.holds(block.row_keys()), "held out")
            block.drop_rows(self._is_evaluated(block), "in validation or test")
            # Beside another translation, a reference would still teach the model its very words.
            known = self.evaluated.holds(block.hashes)
            known[known] = [len(text.encode()) >= _DISTINCTIVE for text in block.cells[known]]
            block.drop_cells(known, "in validation or test")
            block.drop_unpaired()
            block.drop_rows(self.seen.add(block.row_keys()), "duplicate")
            self._write("train", block)
        self.shifts += filter(None, [first_shift])

    def add_synthetic(self, source: Source) -> None:
        """Machine-made pairs, after all others. They are never held out, and hold no sentence that is evaluated."""
        self._check_languages(source)
        one_way = _named_direction(source)
        if one_way:
            self.notes.append(f"{source.name}: by its name, serves only {one_way}")
        for block in self._blocks(source, self.filters):
            block.drop_cells(self.evaluated.holds(block.hashes), "in validation or test")
            block.drop_unpaired()
            block.drop_rows(self.seen.add(block.row_keys()), "duplicate")
            self._write(SYNTHETIC, block, one_way)

    def _write(self, split: str, block: Block, one_way: Direction | None = None) -> None:
        self.dropped[split].update(block.dropped)
        if not len(block.cells):
            return
        languages = [language for language in self.manifest.languages if language in block.languages]
        corpus = self.corpora.get(key := (split, *languages, one_way))
        if corpus is None:
            number = len(self.manifest.holding(split)) + 1
            corpus = Corpus(split, number, languages, 0, [f"{a}-{b}" for a in languages for b in languages])
            self.manifest.corpora.append(self.corpora.setdefault(key, corpus))
        if corpus.unpaired:
            paired = {"-".join(pair) for pair in block.language_pairs() if one_way in (None, pair)}
            corpus.unpaired = [name for name in corpus.unpaired if name not in paired]
        corpus.rows += len(block.cells)
        for language in languages:
            column = block.languages.index(language)
            self.kept[split, language] += int(np.count_nonzero(block.hashes[:, column]))
            with corpus.path(self.manifest.folder, language, "txt").open("ab") as file:
                file.write(("\n".join(block.cells[:, column]) + "\n").encode())

    def drops(self, split: str, language: str) -> dict[str, int]:
        return {why: n for (name, why), n in self.dropped[split].items() if name == language and n}

    def report(self, unknown: dict[tuple[str, str], float], symbols: int) -> dict:
        counts = {
            split: {
                language: {
                    "kept": self.kept[split, language],
                    "dropped": self.drops(split, language),
                    "unknown_percent": unknown.get((split, language), 0.0),
                }
                for language in self.manifest.languages
            }
            for split in self.dropped
        }
        return {"splits": counts, "symbols": symbols, "notes": self.notes + self.shifts}


def _named_direction(source: Source) -> Direction | None:
    """As in ja-to-ms/text.ja. Back-translated pairs must not teach a model to write the machine's side."""
    for labels in reversed(_ONE_WAY.findall(source.name)):
        first, second = (match_language(label, source.languages) for label in labels)
        if first and second and first != second:
            return Direction(first, second)
    return None
