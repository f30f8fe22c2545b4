"""Learning lexicons from tables of sentences, text without translations and dictionaries."""

from collections.abc import Mapping, Sequence
from itertools import permutations

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.engine import Progress
from fairseq_plugins.lexicon.family import Family
from fairseq_plugins.lexicon.lexicons import Lexicons
from fairseq_plugins.lexicon.threads import one_blas_thread

from ..readers.base import Source
from .folds import Folds
from .lesson import Lesson
from .ranker import train_rankers
from .relatedness import LEAST_PAIRS, Verdict, judge

PROGRESS_STEPS = 100  # what the calls of `progress` add up to


@one_blas_thread()
def learn_lexicons(
    tables: Sequence[Source],
    languages: Sequence[str],
    directions: Sequence[Direction],
    dictionaries: Sequence[Source] = (),
    progress: Progress | None = None,
) -> Lexicons:
    """Only `directions` are learnt from the tables' pairs. A table of one language is text, or a word list."""
    lexicons, meter = Lexicons(), _Meter(progress)
    lesson = Lesson(lexicons.family, tables, dictionaries, languages)
    meter.reach(0.1)
    folds = Folds(lexicons.family.words, directions)
    for done in lesson.align(directions, folds):
        meter.reach(0.1 + 0.4 * done)
    lexicons.update(lesson.family())
    trials = []
    for trial in lesson.trials(folds):
        trials.append(trial)
        meter.reach(0.5 + 0.3 * len(trials) / folds.trials)
    lexicons.rankers = train_rankers(trials)
    lexicons.forget()
    meter.reach(1)
    return lexicons


@one_blas_thread()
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
    lexicons.forget()
    lesson = Lesson(lexicons.family, tables, dictionaries, languages)
    for _ in lesson.align([way for way in directions if way not in lexicons.unrelated]):
        pass
    lexicons.update(lesson.family(unrelated=lexicons.unrelated))


def drop_unrelated(
    lexicons: Lexicons, pairs_by_direction: Mapping[Direction, Sequence[tuple[str, str]]]
) -> dict[Direction, Verdict]:
    """Remove the tables that are of no use, judging by pairs that they have not seen."""
    verdicts = {
        direction: judge(lexicons, direction, pairs)
        for direction, pairs in pairs_by_direction.items()
        if direction in lexicons.tables and len(pairs) >= LEAST_PAIRS
    }
    dropped = {direction: verdict for direction, verdict in verdicts.items() if not verdict.is_related}
    family = lexicons.family
    kept = {direction: table for direction, table in family.tables.items() if direction not in dropped}
    lexicons.forget()
    lexicons.update(Family(family.words, family.languages, kept, family.dictionary))
    lexicons.unrelated += dropped
    return dropped


class _Meter:
    def __init__(self, progress: Progress | None) -> None:
        self._progress, self._steps = progress, 0

    def reach(self, share: float) -> None:
        steps = round(share * PROGRESS_STEPS)
        if self._progress and steps > self._steps:
            self._progress(steps - self._steps)
            self._steps = steps
