"""The stages that run fairseq: its long log goes to a file, and its progress to the screen."""

import json
import re
import shlex
import shutil
import subprocess
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.files import new_file, read_json, stored_lines, write_json, write_lines

from .digests import digests, file_digest, set_aside
from .stages import Stage, Stamp, say
from .workspace import STAMPS

_LINES_OF_A_FAILURE = 20
_LAST_CHECKPOINT = "checkpoint_last.pt"
_SCORES = re.compile(r"\| (?:train_inner|valid) \| (\{.*\})")
_FOR_THE_USER = re.compile(r"\| (?:WARNING \| fairseq_plugins\S*|INFO \| fairseq_plugins\S*\.devices) \| (.*)")


@dataclass
class Training(Stage):
    """fairseq-train, which resumes only from checkpoints of the same settings and data."""

    launcher: str = ""

    def execute(self) -> None:
        folder, started = self.writes.parent, self.record("started")
        if self.load_stamp() == Stamp(self.key, digests(self._previous / self.writes.name)):
            self._swap_with_previous(folder)
        elif started.exists() and list(stored_lines(started)) == [self.key]:
            self._train(folder)
        else:
            with self._starting_again(folder, started):
                self._train(folder)
        started.unlink(missing_ok=True)

    @contextmanager
    def keeping_edits(self, made: dict[str, str], found: dict[str, str]) -> Iterator[None]:
        yield  # `_starting_again` keeps all the old checkpoints

    @property
    def _previous(self) -> Path:
        return self.run / "checkpoints.previous"

    def _swap_with_previous(self, folder: Path) -> None:
        """A training with other settings was begun and given up, and now the earlier settings are back."""
        say(f"  these settings made {self._previous}, which changes places with {folder.name}")
        given_up = self.record("discarded")
        shutil.rmtree(given_up, ignore_errors=True)
        folder.mkdir(exist_ok=True)
        for source, target in ((folder, given_up), (self._previous, folder), (given_up, self._previous)):
            source.rename(target)

    def _train(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        run_fairseq([*shlex.split(self.launcher), *self.command], folder / "train.log")

    @contextmanager
    def _starting_again(self, folder: Path, started: Path) -> Iterator[None]:
        """Move the old checkpoints away, and back if no new one is made, as after a mistyped option."""
        previous, discarded = self._previous, self.record("discarded")
        moves = []
        if any(folder.glob("checkpoint*.pt")):
            say(f"  the settings, the data or the checkpoint changed: starting again, with the old ones in {previous}")
            moves = [(previous, discarded), (folder, previous), (started, self.record("started.previous"))]
            moves = [(source, target) for source, target in moves if source.exists()]
        shutil.rmtree(discarded, ignore_errors=True)
        for source, target in moves:
            source.rename(target)
        (folder / "train.log").unlink(missing_ok=True)
        write_lines(started, [self.key])
        try:
            yield
        finally:
            if moves and not (folder / _LAST_CHECKPOINT).exists():
                self._put_back(moves, folder, started)
            shutil.rmtree(discarded, ignore_errors=True)

    def _put_back(self, moves: list[tuple[Path, Path]], folder: Path, started: Path) -> None:
        failed = self.run / "checkpoints.failed"
        shutil.rmtree(failed, ignore_errors=True)
        folder.rename(failed)
        started.unlink()
        for source, target in reversed(moves):
            target.rename(source)
        say(f"  no checkpoint was made, so the old ones are back in their place, and the new log is in {failed}")


class Generation(Stage):
    """fairseq-generate. People correct its translations in hyp/, so each file is replaced with care."""

    def execute(self) -> None:
        generated, log = self.run / STAMPS / "generated", self.run / "checkpoints" / "generate.log"
        shutil.rmtree(generated, ignore_errors=True)
        log.parent.mkdir(exist_ok=True)
        log.unlink(missing_ok=True)
        run_fairseq([str(generated) if word == str(self.writes) else word for word in self.command], log)
        replace_hypotheses(self.run, sorted(generated.glob("*.txt")))
        shutil.rmtree(generated)

    @contextmanager
    def keeping_edits(self, made: dict[str, str], found: dict[str, str]) -> Iterator[None]:
        # Where the record of each file is missing, as in a folder of release 0.1.0, the stage's own will do.
        if not _hypothesis_record(self.run).exists():
            write_json(_hypothesis_record(self.run), made if self.record("json").exists() else {})
        yield


def replace_hypotheses(run: Path, files: list[Path]) -> None:
    """Copy `files` to RUN/hyp, in place of the last ones. Those that were edited there are kept under other names."""
    folder, record = run / "hyp", _hypothesis_record(run)
    written = read_json(record) if record.exists() else {}
    new = {file.name: file_digest(file) for file in files}
    for name in sorted({*written, *new}):
        if not (folder / name).is_file():
            continue
        if file_digest(folder / name) in (written.get(name), new.get(name)):
            (folder / name).unlink()
        else:
            say(f"  hyp/{name} was edited, and is kept as {set_aside(folder / name)}")
    write_json(record, new)
    for file in files:
        with new_file(folder / file.name) as copy:
            shutil.copyfile(file, copy)


def _hypothesis_record(run: Path) -> Path:
    return run / STAMPS / "hypotheses.json"


def run_fairseq(command: list[str], log: Path) -> None:
    last_lines: deque[str] = deque(maxlen=_LINES_OF_A_FAILURE)
    progress, mistake = Progress(command), None
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8", "errors": "replace"}
    with log.open("a", 1, "utf-8") as file, subprocess.Popen(command, close_fds=False, **output) as process:  # type: ignore[call-overload]
        for line in process.stdout:
            file.write(line)
            last_lines.append(line)
            if found := re.match(r"(?:fairseq-\w+: )?error: (.*)", line):
                mistake = found[1]
            elif message := progress.message(line):
                say(f"  {message}")
    if process.returncode:
        cause = mistake or "fairseq stopped with these lines:\n" + "".join(last_lines).rstrip()
        raise UserError(f"{cause}\nThat stage failed. Its log is {log}. Run the same command to resume.")


class Progress:
    """Picks from fairseq's JSON log what someone who waits wants to see."""

    def __init__(self, command: list[str]) -> None:
        lengths = re.findall(r"--max-update[ =](\d+)", " ".join(command))
        self.updates = lengths[-1] if lengths else "?"  # the last one counts
        self.started = time.monotonic()

    def message(self, line: str) -> str | None:
        if found := _FOR_THE_USER.search(line):
            return found[1]
        scores = json.loads(found[1]) if (found := _SCORES.search(line)) else {}
        if "valid_bleu" in scores:
            return f"validation BLEU {scores['valid_bleu']}"
        if "nll_loss" in scores:
            minutes = int(time.monotonic() - self.started) // 60
            return f"update {scores['num_updates']} of {self.updates}, loss {scores['nll_loss']}, {minutes} min"
        return None
