"""What `learn` says when it is done."""

import shlex
from collections.abc import Iterator
from statistics import fmean

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.languages import language_name

from ..given_text import DICTIONARY, GLOSSARY, MONOLINGUAL, SENTENCES, WORD_LIST
from ..model import LearningRecord
from .intake import Inputs
from .lesson import Outcome

_ROWS_OF = {
    SENTENCES: "rows of sentences",
    DICTIONARY: "dictionary entries",
    GLOSSARY: "glossary entries",
    MONOLINGUAL: "lines without translations",
    WORD_LIST: "listed words",
}
_MOST_LISTED = 6  # directions. More are given as a mean, and in the report


def describe(outcome: Outcome, inputs: Inputs) -> Iterator[str]:
    yield from warnings_about(outcome, inputs)
    for tried in outcome.tried:
        yield (
            f"Before learning these {tried['rows']} rows, the model translated them with "
            f"BLEU {tried['bleu']:.1f} and chrF2 {tried['chrf']:.1f} ({tried['direction']})."
        )
    if outcome.is_scored:
        yield from _scores(outcome.record)
    learnt = ", ".join(f"{count:,} {_ROWS_OF[kind]}" for kind, count in outcome.read.items())
    yield f"Learnt {learnt or 'nothing new'}."


def warnings_about(outcome: Outcome, inputs: Inputs) -> Iterator[str]:
    yield from outcome.notes
    pairs = dict.fromkeys(frozenset(Direction.named(name)) for name in outcome.record.unrelated)
    for pair in pairs:
        yield (
            f"{' and '.join(sorted(map(language_name, pair)))} are too unlike to translate word by word, "
            "or their columns are not translations of each other. They get no lexicon."
        )
    if pairs and inputs.sentences:
        yield f"A network can learn them:\n  {_recipe_command(inputs)}"


def _recipe_command(inputs: Inputs) -> str:
    options = ["--work", "network", "--train", *map(str, inputs.sentences)]
    for name, paths in (("--valid", inputs.valid), ("--test", inputs.test)):
        options += [name, *map(str, paths)] if paths else []
    reading = inputs.reading
    given = {
        "--languages": ",".join(reading.languages),
        "--columns": ",".join(f"{header}={language}" for header, language in reading.columns.items()),
        "--directions": inputs.directions,
        "--encoding": reading.encoding != "utf-8" and reading.encoding,
    }
    options += [word for name, value in given.items() if value for word in (name, value)]
    return f"recipes/corpus.sh {shlex.join(options)}\nOutside a checkout, start it as `serumpun recipe corpus`."


def _scores(record: LearningRecord) -> Iterator[str]:
    groups = {name: [scores] for name, scores in record.scores.items()}
    if len(groups) > _MOST_LISTED:
        groups = {}
        for scores in record.scores.values():
            groups.setdefault("with pairs" if scores["has_pairs"] else "through others", []).append(scores)
        groups = {f"{len(members)} directions {name}": members for name, members in groups.items()}
    if groups:
        yield f"On the {record.scored_on} sentences, ignoring case:"
    for name, members in groups.items():
        bleu, chrf = (fmean(scores[metric] for scores in members) for metric in ("bleu", "chrf"))
        copying = fmean(scores["copy"]["bleu"] for scores in members)
        yield f"  {name}: BLEU {bleu:.1f}, chrF2 {chrf:.1f} (untranslated: BLEU {copying:.1f})"
