"""A model folder. Nothing else knows which files it holds, and which of them may be missing.

model.json, model.pt, ...   the network, or its export, which the plugin reads and writes
engines.json                which engine is the default, as `pack` measured it
lexicons.json               the lexicon engine
text/                       what people gave `learn`
desk/                       work in progress on the page of `serve`
learning.json, report.html  how well it learnt
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairseq_plugins.core.directions import SUPERVISED, ZERO_RESOURCE, Direction
from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.files import expecting_our_fields, link_or_copy, locked, read_versioned, write_json
from fairseq_plugins.lexicon.lexicons import LEXICONS_FILE, Lexicons

from .given_text import Batch, Row, directions_of, languages_of, list_batches

if TYPE_CHECKING:
    from fairseq_plugins.core.spec import ModelSpec

    from .detection import WordIdentifier
    from .evaluation.identifier import Identifier

FORMAT = 1  # of engines.json and learning.json
LEXICON, NETWORK = ENGINES = ("lexicon", "network")
REPORT_FILE, TEXT_FOLDER, CTRANSLATE2_FOLDER = "report.html", "text", "ctranslate2"
DESK_FOLDER = "desk"
_SPEC_FILE, _ENGINES_FILE, _LEARNING_FILE = "model.json", "engines.json", "learning.json"
IDENTIFIER_FILE, SHORTLIST_FILE = "identifier.bin", "shortlists.json"
_TRAINED_LEXICONS_FILE = "trained-lexicons.json"  # a recipe's, which no text in the folder could rebuild
_LAST_BATCH = "last_batch"  # in the lexicons' notes


@dataclass
class EngineChoice:
    default: dict[str, str] = field(default_factory=dict)  # LEXICON or NETWORK, by the direction's name
    validation: dict[str, Any] = field(default_factory=dict)  # the scores that decided it

    def save(self, folder: Path) -> None:
        write_json(folder / _ENGINES_FILE, {"format": FORMAT, **asdict(self)})


@dataclass
class LearningRecord:
    """What the report shows."""

    codes: dict[str, str] = field(default_factory=dict)  # of the languages, with their scripts where files gave them
    scored_on: str = ""
    scores: dict[str, dict] = field(default_factory=dict)  # by the direction's name
    unrelated: list[str] = field(default_factory=list)
    history: list[dict] = field(default_factory=list)  # how it did on each batch of rows before it learnt them
    notes: list[str] = field(default_factory=list)  # what was skipped or dropped


class Model:
    def __init__(self, folder: Path) -> None:
        """For a folder that is still being written. Use `open` for any other."""
        self.folder = folder

    @classmethod
    def open(cls, folder: str | Path) -> "Model":
        model = cls(Path(folder))
        if not model.exists:
            raise UserError(
                f"{folder} is not a model: it has no {_LEARNING_FILE} or {_SPEC_FILE}. "
                "Give a folder made by `serumpun learn`, `import` or `export`, or a run's model/ folder."
            )
        model.learning_record()  # refuses a later format
        return model

    @property
    def exists(self) -> bool:
        return self.has_network or self.has_learnt

    @property
    def has_learnt(self) -> bool:
        return (self.folder / _LEARNING_FILE).is_file()

    @property
    def languages(self) -> list[str]:
        trained = self.spec.languages if self.spec else []
        return list(dict.fromkeys([*trained, *languages_of(self.batches())]))

    def kinds(self) -> dict[Direction, str]:
        """Of the directions that it learnt. Any other is zero-shot."""
        taught = dict.fromkeys(directions_of(self.batches()), SUPERVISED)
        if self.spec:
            return {Direction.named(name): kind for name, kind in self.spec.directions.items()} | taught
        languages = self.languages
        return {Direction(a, b): ZERO_RESOURCE for a in languages for b in languages if a != b} | taught

    def copy_companions(self, target: Path) -> None:
        """Give an export or an import of its network all that goes with a network."""
        names = (
            LEXICONS_FILE,
            _TRAINED_LEXICONS_FILE,
            _ENGINES_FILE,
            _LEARNING_FILE,
            IDENTIFIER_FILE,
            SHORTLIST_FILE,
        )
        for name in names:
            if (self.folder / name).is_file():
                link_or_copy(self.folder / name, target / name)
        for batch in self.batches():  # not linked, since corrections are appended in place
            (target / TEXT_FOLDER).mkdir(exist_ok=True)
            (target / TEXT_FOLDER / batch.path.name).write_bytes(batch.path.read_bytes())

    # The network

    @property
    def has_network(self) -> bool:
        return (self.folder / _SPEC_FILE).is_file()

    @property
    def is_export(self) -> bool:
        return (self.folder / CTRANSLATE2_FOLDER).is_dir()

    @cached_property
    def spec(self) -> "ModelSpec | None":
        if not self.has_network:
            return None
        from fairseq_plugins.core.spec import load_spec

        return load_spec(self.folder)[0]

    @cached_property
    def engine_choice(self) -> EngineChoice:
        """Empty if nothing was measured."""
        return self._read(_ENGINES_FILE, EngineChoice)

    def identifier(self) -> "Identifier | WordIdentifier":
        """fastText's, if a recipe trained one. Else one that goes by the lexicons' words."""
        if not self.has_identifier and (lexicons := self.lexicons()):
            from .detection import WordIdentifier

            return WordIdentifier(lexicons)
        from .evaluation.identifier import Identifier

        return Identifier.load(self.folder)

    @property
    def has_identifier(self) -> bool:
        return (self.folder / IDENTIFIER_FILE).is_file()

    # The lexicons

    def stored_lexicons(self) -> Lexicons | None:
        """Without the batches after `last_batch(lexicons)`."""
        is_needed = not self.spec or self.spec.draft_weight
        path = self.folder / LEXICONS_FILE
        return Lexicons.load(path) if is_needed or path.is_file() else None

    def lexicons(self) -> Lexicons | None:
        """With all that the model has been taught."""
        lexicons = self.stored_lexicons()
        if lexicons:
            teach(lexicons, [batch for batch in self.batches() if batch.number > last_batch(lexicons)])
        return lexicons

    def trained_lexicons(self) -> Lexicons | None:
        """Those that came with its network, before `learn` added anything."""
        if (self.folder / _TRAINED_LEXICONS_FILE).is_file():
            return Lexicons.load(self.folder / _TRAINED_LEXICONS_FILE)
        lexicons = self.stored_lexicons() if self.has_network else None
        return None if lexicons is None or _LAST_BATCH in lexicons.notes else lexicons

    def save_learning(self, lexicons: Lexicons, batches: Sequence[Batch], record: LearningRecord) -> None:
        """`lexicons` have learnt all `batches`, of which the new ones lie elsewhere on this file system.

        Text goes in before the lexicons that know it, so the model is whole wherever this is stopped.
        """
        if not (self.folder / _TRAINED_LEXICONS_FILE).exists() and self.trained_lexicons():
            link_or_copy(self.folder / LEXICONS_FILE, self.folder / _TRAINED_LEXICONS_FILE)
        lexicons.notes[_LAST_BATCH] = max((batch.number for batch in batches), default=0)
        lexicons.save(staged := self.folder / f".staged-{LEXICONS_FILE}")
        for batch in batches:
            if batch.path.parent != self.folder / TEXT_FOLDER:
                link_or_copy(batch.path, self.folder / TEXT_FOLDER / batch.path.name)
        os.replace(staged, self.folder / LEXICONS_FILE)
        write_json(self.folder / _LEARNING_FILE, {"format": FORMAT, **asdict(record)})

    def learning_record(self) -> LearningRecord:
        return self._read(_LEARNING_FILE, LearningRecord)

    # What people gave it

    def batches(self) -> list[Batch]:
        return list_batches(self.folder / TEXT_FOLDER)

    def append(self, kind: str, direction: Direction, pairs: Sequence[tuple[str, str]], after: int) -> None:
        """Store pairs at once, in a batch whose number is above `after`. The caller is `writing`."""
        newest = self.batches()[-1:]
        is_open = any(b.number > after and b.kind == kind and set(direction) <= set(b.languages) for b in newest)
        languages = newest[0].languages if is_open else self.languages
        rows: list[Row] = [
            tuple(dict(zip(direction, pair, strict=True)).get(language, "") for language in languages) for pair in pairs
        ]
        if is_open:
            newest[0].append(rows)
        else:
            number = 1 + max([after, *(batch.number for batch in newest)])
            Batch.write(self.folder / TEXT_FOLDER, number, kind, languages, rows)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Wait for any other writer. Readers need no lock, since every file is whole at all times."""
        with locked(self.folder / ".lock", f"Another command is teaching {self.folder}.", wait=-1):
            yield

    def stamps(self) -> dict[str, tuple[int, int]]:
        """The size and time of each file that teaching changes. That of the lexicons is under ""."""
        files = {batch.path.name: batch.path for batch in self.batches()}
        if (self.folder / LEXICONS_FILE).is_file():
            files[""] = self.folder / LEXICONS_FILE
        found = {name: path.stat() for name, path in files.items()}
        return {name: (stat.st_size, stat.st_mtime_ns) for name, stat in found.items()}

    def _read(self, name: str, kind: type) -> Any:
        if not (path := self.folder / name).is_file():
            return kind()
        with expecting_our_fields(path):
            return kind(**read_versioned(path, FORMAT, ""))


def last_batch(lexicons: Lexicons | None) -> int:
    """The number of the newest batch that the lexicons had learnt when they were saved."""
    return lexicons.notes.get(_LAST_BATCH, 0) if lexicons else 0


def teach(lexicons: Lexicons, batches: Sequence[Batch]) -> None:
    if batches:
        from .learning.building import add_batches  # so that a model with nothing to catch up on opens quickly

        add_batches(lexicons, batches)
