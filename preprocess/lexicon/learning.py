"""Learning lexicons from tables of sentences, text without translations and dictionaries."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import permutations
from typing import Any, NamedTuple

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.files import stored_lines
from fairseq_plugins.core.manifest import Corpus, Manifest
from fairseq_plugins.engine import Progress
from fairseq_plugins.lexicon.family import Table
from fairseq_plugins.lexicon.lexicons import Lexicons
from fairseq_plugins.text.orthography import Orthography

from ..readers.base import Source
from .counts import AlignedCorpus
from .dictionary import read_dictionaries
from .ranker import train_ranker

PROGRESS_STEPS = 100  # what the calls of `progress` add up to
_LEAST_CHRF = 20.0


class Verdict(NamedTuple):
    """The chrF2 of a lexicon's translations, and of copying the source."""

    chrf: float
    copying: float


def learn_lexicons(
    tables: Sequence[Source],
    languages: Sequence[str],
    directions: Sequence[Direction],
    dictionaries: Sequence[Source] = (),
    progress: Progress | None = None,
) -> Lexicons:
    """Only `directions` are learnt from the tables' pairs. A table of one language is text, or a word list."""
    lexicons = Lexicons()
    corpus = _add(lexicons, tables, dictionaries, languages, directions)
    lexicons.ranker = train_ranker(corpus)
    lexicons.refresh()
    if progress:
        progress(PROGRESS_STEPS)
    return lexicons


def add_to(
    lexicons: Lexicons,
    tables: Sequence[Source] = (),
    dictionaries: Sequence[Source] = (),
    directions: Sequence[Direction] | None = None,
) -> None:
    """Learn more, in place. By default, `directions` are those between any two columns of a table."""
    languages = [language for source in (*tables, *dictionaries) for language in source.languages]
    if directions is None:
        directions = [Direction(*pair) for table in tables for pair in permutations(table.languages, 2)]
    _add(lexicons, tables, dictionaries, languages, [way for way in directions if way not in lexicons.unrelated])


def drop_unrelated(
    lexicons: Lexicons, pairs_by_direction: Mapping[Direction, Sequence[tuple[str, str]]]
) -> dict[Direction, Verdict]:
    """Remove the tables that are of no use on pairs that they have not seen."""
    from sacrebleu import CHRF

    dropped = {}
    for direction, pairs in pairs_by_direction.items():
        if direction in lexicons.tables and pairs:
            sources, references = zip(*pairs, strict=True)
            metric = CHRF(lowercase=True, references=[references])
            outputs = lexicons.translate_lines(sources, direction), sources
            verdict = Verdict(*(metric.corpus_score(lines, None).score for lines in outputs))
            chance = metric.corpus_score([*outputs[0][1:], outputs[0][0]], None).score if len(pairs) > 4 else 0
            if verdict.chrf < max(_LEAST_CHRF, chance + 8) or verdict.chrf < verdict.copying - 2:
                dropped[direction] = verdict
    for direction in dropped:
        del lexicons.tables[direction]
    lexicons.unrelated = [*lexicons.unrelated, *dropped]
    lexicons.refresh()
    return dropped


def training_tables(manifest: Manifest) -> list[Source]:
    """The training text of a prepared folder."""

    def rows(corpus: Corpus) -> Iterator[tuple[str, ...]]:
        paths = [corpus.path(manifest.folder, language, "txt") for language in corpus.languages]
        return zip(*map(stored_lines, paths), strict=True)

    return [
        Source(str(manifest.folder), corpus.languages, partial(rows, corpus)) for corpus in manifest.holding("train")
    ]


def _add(
    lexicons: Lexicons,
    tables: Sequence[Source],
    dictionaries: Sequence[Source],
    languages: Sequence[str],
    directions: Sequence[Direction],
) -> AlignedCorpus:
    for language in languages:
        if language not in lexicons.bigrams:
            holding = [source for source in (*tables, *dictionaries) if language in source.languages]
            text = (row[source.languages.index(language)] for source in holding for row in source.rows())
            lexicons.bigrams[language] = {}
            lexicons.orthographies[language] = Orthography.learn(text)
    for direction, counts in read_dictionaries(dictionaries, lexicons.orthography).items():
        if set(direction) <= set(lexicons.languages):
            _merge(lexicons.dictionary.setdefault(direction, {}), counts)
    corpus = AlignedCorpus(tables, directions, lexicons)
    learnt = corpus.lexicons()
    for language, counts in learnt.bigrams.items():
        _merge(lexicons.bigrams[language], counts)
    for direction, table in learnt.tables.items():
        known = lexicons.tables.setdefault(direction, Table({}, {}))
        _merge(known.words, table.words)
        known.moves = {**table.moves, **known.moves}
    lexicons.refresh()
    for direction in lexicons.dictionary:
        if not lexicons.covers(direction) and direction not in lexicons.unrelated:
            lexicons.tables[direction] = Table({}, {})
    lexicons.refresh()
    return corpus


def _merge(known: Any, counts: Any) -> None:
    for word, weights in counts.items():
        found = known.setdefault(word, {})
        for other, weight in weights.items():
            found[other] = found.get(other, 0) + weight
