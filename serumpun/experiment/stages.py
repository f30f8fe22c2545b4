"""A stage of a recipe: a command that is skipped while its words, its inputs and its output are as it left them.

A stage that fails leaves the run as it was, and what a person has edited is never overwritten.
"""

import shlex
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.files import read_versioned, write_json, write_lines

from . import migration
from .digests import digests, set_aside, value_digest
from .workspace import STAMPS

FORMAT = 1
# What they make follows from other stages' output, and so is outdated when that changes.
_RESULTS = {"score": "results.json", "analyse": "analysis.json", "report": "report.html"}
# Options of fairseq that change nothing in a stage's output. Each takes one value.
_WITHOUT_EFFECT = ("--user-dir", "--tensorboard-logdir", "--wandb-project", "--log-interval", "--num-workers")


class Stamp(NamedTuple):
    """The record of a finished stage."""

    key: str  # the digest of its command and its inputs
    files: dict[str, str]  # the digests of its output


@dataclass
class Stage:
    name: str
    command: list[str]
    reads: list[Path]
    writes: Path
    work: Path
    run: Path  # --work itself or, in a grid, a folder under it
    recipe_command: str  # what the user typed
    editable: bool = False  # whether later stages should use a person's edits to the output

    def bring_up_to_date(self) -> None:
        found = digests(self.writes)
        stamp = self.load_stamp() or self._adopt_old_output(found)
        if stamp and stamp.key == self.key and stamp.files == found:
            say(f"[{self.name}] up to date")
        elif stamp and stamp.key == self.key and self.editable and stamp.files.keys() <= found.keys():
            say(f"[{self.name}] keeping your edits to {self.writes}. Delete it to have it made again.")
        else:
            self._redo(stamp, found)

    @cached_property
    def key(self) -> str:
        words = [word.replace(str(self.work), "") for word in _effective(self.command)]  # so that --work can move
        return value_digest([words, [digests(path) for path in self.reads]])

    def record(self, suffix: str) -> Path:
        """A file in which this stage notes something for its next run."""
        return self.run / STAMPS / f"{self.name}.{suffix}"

    def execute(self) -> None:
        self.call(self.command)

    def call(self, command: list[str], capture: bool = False) -> str:
        # The lock on --work is an open file, which the command inherits.
        done = subprocess.run(command, close_fds=False, stdout=subprocess.PIPE if capture else None, encoding="utf-8")
        if done.returncode:
            raise UserError(f"the {self.name} stage failed. Mend the cause, and run the recipe again to resume.")
        return done.stdout

    @contextmanager
    def keeping_edits(self, made: dict[str, str], found: dict[str, str]) -> Iterator[None]:
        """Move the output out of the command's way, if it has a file that is not as the stage `made` it."""
        if found.items() <= made.items():
            yield
            return
        kept = set_aside(self.writes)
        say(f"  {self.writes.name} was edited, and is kept as {kept}")
        try:
            yield
        finally:
            if not self.writes.exists():
                kept.rename(self.writes)
                say(f"  {self.writes.name} is back in its place")

    def _redo(self, stamp: Stamp | None, found: dict[str, str]) -> None:
        say(f"[{self.name}]", f"  $ {shlex.join(self.command)}")
        key, started = self.key, time.monotonic()  # of the inputs as they are before the command
        (self.run / STAMPS).mkdir(parents=True, exist_ok=True)
        with self.keeping_edits(self._last_made(stamp, found), found):
            self.execute()
        made = digests(self.writes)
        has_run_before = stamp or self.record("done").exists()
        if has_run_before and made != (stamp.files if stamp else found) and self.name not in _RESULTS:
            migration.forget_old_stamps(self.run)
            _archive_results(self.run)
        write_lines(self.record("seconds"), [str(round(time.monotonic() - started))])
        self._save_stamp(Stamp(key, made))

    def _last_made(self, stamp: Stamp | None, found: dict[str, str]) -> dict[str, str]:
        if stamp:
            return stamp.files
        # With no record, nothing shows that the output is a machine's. But only some outputs are ever edited.
        return {} if self.editable and not migration.left_by_old_stage(self.record("done"), self.writes) else found

    def load_stamp(self) -> Stamp | None:
        path = self.record("json")
        return Stamp(**read_versioned(path, FORMAT, "")) if path.exists() else None

    def _save_stamp(self, stamp: Stamp) -> None:
        write_json(self.record("json"), {"format": FORMAT, **stamp._asdict()})

    def _adopt_old_output(self, found: dict[str, str]) -> Stamp | None:
        old_stamp = self.record("done")
        if not (
            migration.is_same_experiment(old_stamp, self.work, self.recipe_command, self.reads)
            and migration.left_by_old_stage(old_stamp, self.writes)
        ):
            return None
        self._save_stamp(stamp := Stamp(self.key, found))
        return stamp


class Scoring(Stage):
    """`serumpun score`, whose table is shown again when the stage is skipped."""

    def bring_up_to_date(self) -> None:
        super().bring_up_to_date()
        say(self._table.read_text(encoding="utf-8").rstrip("\n"))

    def execute(self) -> None:
        provenance = ["--timings", str(self.run / STAMPS), "--setting", f"command={self.recipe_command}"]
        table = self.call([*self.command, *provenance], capture=True)
        write_lines(self._table, table.splitlines())

    @property
    def _table(self) -> Path:
        return self.run / STAMPS / "scores.txt"


def say(*lines: str) -> None:
    print(*lines, sep="\n", flush=True)


def _effective(command: list[str]) -> Iterator[str]:
    words = iter(command)
    for word in words:
        if word in _WITHOUT_EFFECT:
            next(words, None)
        elif word.partition("=")[0] not in _WITHOUT_EFFECT:
            yield word


def _archive_results(run: Path) -> None:
    """Move outdated results to previous/, where they cannot pass for those of the new settings."""
    if not any((run / name).exists() for name in _RESULTS.values()):
        return
    archive = run / "previous"
    archive.mkdir(exist_ok=True)
    for name in _RESULTS.values():
        (archive / name).unlink(missing_ok=True)
        if (run / name).exists():
            shutil.move(run / name, archive)
    say(f"  the earlier results are now in {archive}")
