"""Line-aligned text files, one per language."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice, zip_longest

from fairseq_plugins.core.errors import UserError

from .base import InputFile, ReadOptions, Source, language_in_name

_SIDE_WORDS = re.compile(r"(?<![a-z])(src|source|tgt|trg|target|ref)(?![a-z])")
_LEADING_ID = re.compile(r"[^\s]*\d[^\s]*\t")


def aligned_sources(files: Sequence[InputFile], options: ReadOptions, monolingual: bool) -> list[Source]:
    """Group files whose names differ only in the language. `STEM.scores` gives a group's scores."""
    groups: dict[tuple, dict[str, InputFile]] = defaultdict(dict)
    scores = {
        (file.path.parent, file.name.removesuffix("scores") + "*"): file for file in files if file.suffix == ".scores"
    }
    for file in files:
        if file.suffix == ".scores":
            continue
        if not (found := language_in_name(file.name, options)):
            raise UserError(
                f"Cannot tell the language of {file}. Name it like train.ind or ind.txt, or give a table "
                "with a language at the head of each column. --languages accepts labels of your own."
            )
        language, stem = found
        if options.wants(language):
            group = groups[file.path.parent, _SIDE_WORDS.sub("", stem), file if monolingual else None]
            if group.setdefault(language, file) != file:
                raise UserError(f"{group[language]} and {file} both hold {language}. Name each pair of files alike.")
    if len(groups) > 1 and not monolingual and all(len(group) == 1 for group in groups.values()):
        merged = {language: file for group in groups.values() for language, file in group.items()}
        if len(merged) == len(groups):  # such as ind/train.ind and jav/train.jav
            groups = {(None, None, None): merged}
    return [_source(group, scores.get(key[:2]), options) for key, group in groups.items()]


def _source(group: dict[str, InputFile], scores: InputFile | None, options: ReadOptions) -> Source:
    files = list(group.values())
    heads = [list(islice(filter(str.strip, file.lines(options.encoding)), 200)) for file in files]
    for file, head in zip(files, heads, strict=True):
        if not head:
            raise UserError(f"{file} is empty.")
    with_ids = all(_LEADING_ID.match(line) for head in heads for line in head)
    rows = partial(
        _rows_with_ids if with_ids else aligned_lines, [*files, *([scores] if scores else [])], options.encoding
    )
    return Source(", ".join(map(str, files)), list(group), rows, scored=scores is not None)


def aligned_lines(files: Sequence[InputFile], encoding: str) -> Iterator[tuple[str, ...]]:
    rows = zip_longest(*(file.lines(encoding) for file in files))
    for row in rows:
        if None in row:
            # Blank lines at the very end shift nothing, unless the other file goes on with text.
            if any(line and line.strip() for rest in (row, *rows) for line in rest):
                counts = ", ".join(f"{file} has {sum(1 for _ in file.lines(encoding))}" for file in files)
                raise UserError(
                    f"The files must have the same number of lines, but {counts}. "
                    "Look for a missing or split line. Only a line feed ends one."
                )
            return
        yield row


def _rows_with_ids(files: Sequence[InputFile], encoding: str) -> Iterator[tuple[str, ...]]:
    for number, row in enumerate(aligned_lines(files, encoding), 1):
        ids, tabs, texts = zip(*(line.partition("\t") for line in row), strict=True)
        if len({found.strip() for found in ids}) > 1 or (
            ids[0].strip() and not all(tabs) and any(map(str.strip, texts))
        ):
            found = ", ".join(f"{file} has {label.strip()[:30]!r}" for file, label in zip(files, ids, strict=True))
            raise UserError(f"The ids differ on line {number}: {found}. Put the files in the same order.")
        yield tuple(text if tab else label for label, tab, text in zip(ids, tabs, texts, strict=True))
