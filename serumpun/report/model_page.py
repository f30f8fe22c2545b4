"""The report on a model that `learn` made or added to, for a reader who has never heard of BLEU."""

from collections import Counter
from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.languages import language_name

from ..given_text import DICTIONARY, GLOSSARY, MONOLINGUAL, PAIRED, WORD_LIST
from ..model import LearningRecord, Model
from .rendering import render
from .table import Table

_FEW_SENTENCES = 50
_LEAST_GAIN = 1.0  # chrF2 over leaving the text untranslated
_COLUMNS = {
    "Sentences": PAIRED,
    "Dictionary": (DICTIONARY,),
    "Glossary": (GLOSSARY,),
    "Other text": (MONOLINGUAL, WORD_LIST),
}
_FIGURES = ["chrF2", "chrF2 untranslated", "BLEU", "BLEU untranslated"]
_SCORED_ON = {
    "held out": "some of your rows, before it learnt them",
    "valid": "the validation sentences, which it never learnt",
    "test": "the test sentences, which it never learnt",
}


class Point(NamedTuple):
    """One batch of corrections in the plot of progress."""

    label: str
    chrf: float
    untranslated: float


def model_page(model: Model, name: str) -> str:
    record = model.learning_record()
    return render(
        "model.html",
        name=name,
        languages={code: language_name(code) for code in model.languages},
        summary=list(_summary(record)),
        scores=_scores(record),
        plots=_progress(record),
        history=_history(record),
        contents=_contents(model),
        notes=record.notes,
        examples={_in_words(direction): scores["examples"] for direction, scores in record.scores.items()},
    )


def model_tables(model: Model) -> list[Table]:
    record = model.learning_record()
    return [table for table in (_scores(record), _history(record), _contents(model)) if table.rows]


def _in_words(direction: str) -> str:
    return " to ".join(map(language_name, Direction.named(direction)))


def _summary(record: LearningRecord) -> Iterator[str]:
    scores = record.scores
    if scores:
        chrf, untranslated = (fmean(map(pick, scores.values())) for pick in (_chrf, _untranslated))
        yield (
            f"The model was tried on {_SCORED_ON[record.scored_on]}. Its chrF2 is {chrf:.0f} on average, "
            f"where leaving the text untranslated gets {untranslated:.0f}."
        )
    elif not record.history:
        yield "The model has not been scored: it has too few sentences to hold some back. Give --test FILE to score it."
    if len(scores) > 1:
        worst, *_, best = sorted(scores, key=lambda direction: _chrf(scores[direction]))
        yield f"It is best from {_in_words(best)}, and weakest from {_in_words(worst)}."
    if useless := [way for way, found in scores.items() if _chrf(found) < _untranslated(found) + _LEAST_GAIN]:
        yield f"It does hardly better than no translation from {', '.join(map(_in_words, useless))}."
    if record.unrelated:
        yield f"It does not translate {', '.join(map(_in_words, record.unrelated))}: they are too unlike."
    if scores and (fewest := min(found["sentences"] for found in scores.values())) < _FEW_SENTENCES:
        yield f"The scores are rough: they rest on as few as {fewest} sentence{'s' * (fewest > 1)}."
    if record.history:
        latest = record.history[-1]
        yield f"Before it learnt its latest {latest['rows']} rows, its chrF2 on them was {_chrf(latest):.0f}."


def _chrf(scores: dict) -> float:
    return scores["chrf"]


def _untranslated(scores: dict) -> float:
    return scores["copy"]["chrf"]


def _figures(scores: dict) -> list[str]:
    return [f"{found[metric]:.1f}" for metric in ("chrf", "bleu") for found in (scores, scores["copy"])]


def _scores(record: LearningRecord) -> Table:
    rows = [
        [
            _in_words(way),
            "its own pairs" if found["has_pairs"] else "other languages",
            str(found["sentences"]),
            *_figures(found),
        ]
        for way, found in record.scores.items()
    ]
    return Table("scores", "Scores", ["Direction", "Learnt from", "Sentences", *_FIGURES], rows, labels=2)


def _history(record: LearningRecord) -> Table:
    rows = [
        [tried["time"], _in_words(tried["direction"]), str(tried["rows"]), *_figures(tried)] for tried in record.history
    ]
    return Table("history", "Each batch", ["When", "Direction", "Rows", *_FIGURES], rows, labels=2)


def _progress(record: LearningRecord) -> dict[str, list[Point]]:
    plots: dict[str, list[Point]] = {}
    for tried in record.history:
        point = Point(tried["time"], _chrf(tried), _untranslated(tried))
        plots.setdefault(_in_words(tried["direction"]), []).append(point)
    return plots


def _contents(model: Model) -> Table:
    counts: Counter[tuple[str, str]] = Counter()
    for batch in model.batches():
        for filled, times in Counter(tuple(map(bool, row)) for row in batch.rows()).items():
            counts.update({(batch.kind, name): times for name, has in zip(batch.languages, filled, strict=True) if has})
    rows = [
        [
            language_name(language),
            *(f"{sum(counts[kind, language] for kind in kinds):,}" for kinds in _COLUMNS.values()),
        ]
        for language in model.languages
    ]
    note = "All of it is in the model's text folder, which any text editor opens."
    return Table("contents", "What it was given", ["Language", *_COLUMNS], rows, note)
