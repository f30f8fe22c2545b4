"""Users' own word lists, as counts for the lexicons."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import islice, permutations
from pathlib import Path

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.manifest import Manifest
from fairseq_plugins.lexicon.counts import Counts
from fairseq_plugins.lexicon.teacher import LONGEST_PHRASE
from fairseq_plugins.text.apostrophes import usual_apostrophe, with_apostrophe
from fairseq_plugins.text.words import is_plain, normalise, words

from ..readers.base import ReadOptions
from ..readers.sources import all_sources

ENTRY_WEIGHT = 2.0  # a clear occurrence in the corpus has 1.5
_SAMPLE = 10_000  # sentences
_REMARK = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")


def read_dictionary(
    paths: Sequence[Path], options: ReadOptions, corpus: Manifest
) -> tuple[dict[Direction, Counts], list[str]]:
    """Counts in both directions of every two columns, with the corpus's apostrophes, and notes on what was used."""
    found: dict[Direction, dict[str, dict[str, None]]] = defaultdict(lambda: defaultdict(dict))
    notes = []
    for source in all_sources(paths, options):
        if len(source.languages) < 2:
            notes.append(f"{source.name}: skipped, since it has only {source.languages[0]} of the corpus's languages")
            continue
        rows: Counter[bool] = Counter()
        marks = {
            language: usual_apostrophe({*words(" ".join(islice(corpus.sentences("train", language), _SAMPLE)).lower())})
            for language in source.languages
        }
        for row in source.rows():
            entries = {
                language: entry
                for language, cell in zip(source.languages, row, strict=False)
                if (entry := _entry(cell, marks[language]))
            }
            rows[len(entries) > 1] += bool("".join(row).strip())
            for pair in permutations(entries, 2):
                for word in entries[pair[0]]:
                    found[Direction(*pair)][word].update(dict.fromkeys(entries[pair[1]]))
        unusable = f", and skipped {rows[False]} that lack a word or a short phrase on one side" if rows[False] else ""
        notes += [*source.notes, f"{source.name}: read {rows[True]} entries{unusable}"]
    if paths and not found:
        raise UserError(
            f"{', '.join(map(str, paths))} has no entries between two of {', '.join(options.languages)}. "
            "Head each column with its language, or name the columns, as in --columns word=ind,meaning=jav."
        )
    return {
        direction: {
            word: dict.fromkeys(others, round(ENTRY_WEIGHT / len(others), 2)) for word, others in entries.items()
        }
        for direction, entries in found.items()
    }, notes


def _entry(cell: str, apostrophe: str) -> list[str]:
    """A cell's alternatives, as in "omah, griya (polite)"."""
    texts = (with_apostrophe(normalise(text), apostrophe) for text in re.split("[,;/\n]", _REMARK.sub(" ", cell)))
    alternatives = (words(text.lower()) for text in texts)
    return [" ".join(found) for found in alternatives if 0 < len(found) <= LONGEST_PHRASE and all(map(is_plain, found))]
