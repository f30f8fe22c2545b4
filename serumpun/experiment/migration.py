"""Taking over the finished stages of a --work folder of release 0.1.0.

Its stamps, `.stages/NAME.done`, hold a checksum of commands that are now worded otherwise, and then one of the output.
So a stage counts as finished if the recipe is given what results.json says that it was given then.
"""

import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path

from fairseq_plugins.core.files import read_json

from .workspace import STAMPS

_OLD_CHECKSUM = """
if [[ -d $1 ]]; then cd -- "$1" && find -L . -type f ! -name .DS_Store -exec cksum {} + | LC_ALL=C sort
else cksum <"$1"; fi | cksum"""


def is_same_experiment(old_stamp: Path, work: Path, recipe_command: str, reads: Sequence[Path]) -> bool:
    """Whether the recipe has its old options, and none of the user's files was saved since the stage ran."""
    if not old_stamp.exists():
        return False
    run = old_stamp.parent.parent
    # A stage may belong to the runs under its own folder, or to the run above it.
    results = (path for folder in (run, run.parent) if folder.is_relative_to(work) for path in _results_under(folder))
    recorded = next((read_json(path).get("command") for path in results), None)
    if not recorded or _without_work(recorded) != _without_work(recipe_command):
        return False
    outside = [path for path in reads if path.exists() and not path.resolve().is_relative_to(work)]
    files = [file for path in outside for file in (path, *path.rglob("*"))]
    return all(file.stat().st_mtime <= old_stamp.stat().st_mtime for file in files)


def left_by_old_stage(old_stamp: Path, output: Path) -> bool:
    if not (old_stamp.exists() and output.exists()):
        return False
    checksum = subprocess.check_output(["bash", "-c", _OLD_CHECKSUM, "bash", output], text=True)
    return old_stamp.read_text().split()[2:] == checksum.split()


def forget_old_stamps(run: Path) -> None:
    """Once a stage has made something new, those after it cannot be taken over."""
    for path in (*run.glob(f"{STAMPS}/*.done"), *run.glob(f"runs/**/{STAMPS}/*.done")):
        path.unlink(missing_ok=True)


def _results_under(folder: Path) -> list[Path]:
    return [*folder.glob("results.json"), *sorted(folder.glob("runs/*/results.json"))]


def _without_work(command: str) -> list[str]:
    words = [part for word in shlex.split(command) for part in (word.split("=", 1) if word[:2] == "--" else [word])]
    work = words[words.index("--work") + 1] if "--work" in words else ""
    return [word.removeprefix(work) for word in words]
