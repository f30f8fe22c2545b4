"""`serumpun learn`: making a model, or adding to one."""

import shutil
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import permutations
from operator import itemgetter
from pathlib import Path

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.files import new_folder, write_lines
from fairseq_plugins.engine import Progress
from fairseq_plugins.lexicon.lexicons import Lexicons
from preprocess.lexicon.learning import drop_unrelated

from ..given_text import SENTENCES, Batch, directions_of
from ..model import REPORT_FILE, LearningRecord, Model, last_batch
from ..report.model_page import model_page
from ..translator import Translator
from .building import HeldOut, add_batches, even_sample
from .intake import Inputs, Intake, Pairs
from .scores import score

# Adding to the lexicons is quick, but leaves their ranker and their first alignments as they were.
# So they are made anew each time that the text has grown by this factor.
_GROWTH_BEFORE_REBUILDING = 1.1
_MOST_TRIED = 1000  # sentences of a new batch on which the model is tried before it learns them
_BUILT_FROM, _CHECKSUM = "bytes_at_last_build", "text_checksum"  # in the lexicons' notes


@dataclass
class Outcome:
    record: LearningRecord
    read: Counter[str]  # rows, by the kind of their batch
    notes: list[str]
    tried: list[dict]  # the entries that were added to the record's history
    is_scored: bool  # whether the record's scores are new


def learn(inputs: Inputs, folder: Path, progress: Progress | None = None) -> Outcome:
    if not (inputs.sentences or inputs.dictionary or inputs.glossary or inputs.mono):
        raise UserError("Give a file of sentences to learn from, or a --dictionary, a --glossary or --mono text.")
    with _model_to_write(folder) as model, _scratch_folder(model) as scratch:
        intake = Intake(inputs, model, scratch)
        if not (intake.batches or model.exists):
            raise UserError(" ".join(["There is nothing to learn from.", *(f"{note}." for note in intake.notes)]))
        valid, test = map(intake.evaluation_pairs, ("valid", "test"))
        record = model.learning_record()
        earlier_scores = record.scores
        tried = _try_before_learning(model, intake.batches) if model.exists else []
        batches = [*model.batches(), *intake.batches]
        lexicons = _updated(model, batches) or _rebuilt(model, batches, record, valid, progress, is_scored=not test)
        if test or valid:
            _score(lexicons, test or valid, "test" if test else "valid", record)
        record.codes = intake.codes
        record.history += tried
        record.notes = list(dict.fromkeys([*record.notes, *intake.notes]))
        _save(model, lexicons, batches, record, folder.resolve().name)
    return Outcome(record, intake.read, intake.notes, tried, record.scores is not earlier_scores)


def relearn(model: Model) -> None:
    """After rows were taken out of its text. The caller is `writing`."""
    record, batches = model.learning_record(), model.batches()
    _save(model, _rebuilt(model, batches, record, {}, None, is_scored=False), batches, record, model.folder.name)


@contextmanager
def _model_to_write(folder: Path) -> Iterator[Model]:
    if Model(folder).exists:
        model = Model.open(folder)
        with model.writing():
            yield model
        return
    if folder.is_dir() and (held := next(folder.glob("[!.]*"), None)):
        raise UserError(f"{folder} holds {held.name}, and is not a model. Choose a new folder for --model.")
    with new_folder(folder, "learn") as draft:
        yield Model(draft)


@contextmanager
def _scratch_folder(model: Model) -> Iterator[Path]:
    scratch = model.folder / ".partial-text"
    shutil.rmtree(scratch, ignore_errors=True)  # what a killed command left
    scratch.mkdir()
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _try_before_learning(model: Model, batches: Sequence[Batch]) -> list[dict]:
    """Only in the first direction of each batch: a review sheet was translated in that one."""
    paired = [batch for batch in batches if batch.kind == SENTENCES and batch.directions]
    if not paired:
        return []
    translator = Translator(model)
    tried = []
    for batch in paired:
        direction = batch.directions[0]
        pairs = [(source, target) for _, source, target in batch.pairs(direction)]
        if pairs and direction in translator.directions:
            sample = even_sample(pairs, _MOST_TRIED, itemgetter(0))
            scores = score(lambda lines, way: translator.translate(lines, way.target, way.source), direction, sample)
            when = datetime.now().isoformat(" ", "minutes")
            tried.append({"time": when, "direction": str(direction), "rows": len(pairs), **scores})
    return tried


def _updated(model: Model, batches: Sequence[Batch]) -> Lexicons | None:
    """The stored lexicons with the newer batches added, unless it is time to make them anew."""
    lexicons = model.stored_lexicons() if model.exists else None
    if not lexicons:
        return None
    learnt = [batch for batch in batches if batch.number <= last_batch(lexicons)]
    was_edited = lexicons.notes.get(_CHECKSUM) != _checksum(learnt)
    has_grown = _size(batches) > _GROWTH_BEFORE_REBUILDING * lexicons.notes.get(_BUILT_FROM, 0)
    if was_edited or has_grown:
        return None
    add_batches(lexicons, batches[len(learnt) :])
    return lexicons


def _rebuilt(
    model: Model,
    batches: Sequence[Batch],
    record: LearningRecord,
    valid: Pairs,
    progress: Progress | None,
    is_scored: bool,
) -> Lexicons:
    """Test pairs decide nothing. Unless there are `valid` ones, rows are held out to judge the lexicons by."""
    if lexicons := model.trained_lexicons():
        add_batches(lexicons, batches)
    else:
        held_out = HeldOut(batches, is_needed=not valid)
        lexicons = held_out.learn_the_rest(progress)
        supervised = directions_of(batches)
        drop_unrelated(lexicons, {way: pairs for way, pairs in (valid or held_out.pairs).items() if way in supervised})
        if is_scored and held_out.pairs:
            _score(lexicons, held_out.pairs, "held out", record)
        held_out.add_to(lexicons)
    record.unrelated = list(map(str, lexicons.unrelated))
    lexicons.notes[_BUILT_FROM] = _size(batches)
    return lexicons


def _score(lexicons: Lexicons, pairs: Pairs, name: str, record: LearningRecord) -> None:
    covered = (Direction(*pair) for pair in permutations(lexicons.languages, 2) if lexicons.covers(Direction(*pair)))
    record.scores = {
        str(way): score(lexicons.translate_lines, way, pairs[way]) | {"has_pairs": way in lexicons.tables}
        for way in covered
        if way in pairs
    }
    record.scored_on = name


def _save(model: Model, lexicons: Lexicons, batches: Sequence[Batch], record: LearningRecord, name: str) -> None:
    lexicons.notes[_CHECKSUM] = _checksum(batches)
    model.save_learning(lexicons, batches, record)
    write_lines(model.folder / REPORT_FILE, [model_page(model, name)])


def _size(batches: Sequence[Batch]) -> int:
    return sum(batch.size for batch in batches)


def _checksum(batches: Sequence[Batch]) -> int:
    checksum = 0
    for batch in batches:
        checksum = zlib.crc32(batch.path.read_bytes(), checksum)
    return checksum
