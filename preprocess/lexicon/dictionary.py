"""Users' own word lists, as counts for the lexicons."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import permutations

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.lexicon.language import Language
from fairseq_plugins.lexicon.units import LONGEST_PHRASE
from fairseq_plugins.text.sentence import Sentence
from fairseq_plugins.text.words import is_word, normalise

from ..readers.base import Source

ENTRY_WEIGHT = 2.0  # a clear occurrence in the corpus has 1.5
_REMARK = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")


def read_dictionaries(
    sources: Sequence[Source], languages: Mapping[str, Language]
) -> dict[Direction, dict[str, dict[str, float]]]:
    """Counts in both directions of every two columns. Each source's notes say what was used."""
    found: dict[Direction, dict[str, dict[str, None]]] = defaultdict(lambda: defaultdict(dict))
    for source in sources:
        if len(source.languages) < 2:
            source.notes.append(f"{source.name}: skipped, since it has only {source.languages[0]} of the languages")
            continue
        rows: Counter[bool] = Counter()
        for row in source.rows():
            entries = {
                language: entry
                for language, cell in zip(source.languages, row, strict=False)
                if language in languages and (entry := _entry(cell, languages[language]))
            }
            rows[len(entries) > 1] += bool("".join(row).strip())
            for pair in permutations(entries, 2):
                for word in entries[pair[0]]:
                    found[Direction(*pair)][word].update(dict.fromkeys(entries[pair[1]]))
        unusable = f", and skipped {rows[False]} that lack a word or a short phrase on one side" if rows[False] else ""
        source.notes.append(f"{source.name}: read {rows[True]} entries{unusable}")
    return {
        direction: {
            word: dict.fromkeys(others, round(ENTRY_WEIGHT / len(others), 2)) for word, others in entries.items()
        }
        for direction, entries in found.items()
    }


def _entry(cell: str, language: Language) -> list[str]:
    """A cell's alternatives, as in "omah, griya (polite)"."""
    texts = map(normalise, re.split("[,;/\n]", _REMARK.sub(" ", cell)))
    sentences = (Sentence.read(text, language.orthography) for text in texts)
    alternatives = (language.segmenter.split(sentence.words, sentence.spaces)[0] for sentence in sentences)
    return [" ".join(found) for found in alternatives if 0 < len(found) <= LONGEST_PHRASE and all(map(is_word, found))]
