"""Making a --work folder ours."""

import logging
import time
from pathlib import Path

from filelock import lock_descriptor

from fairseq_plugins.core.errors import UserError

logger = logging.getLogger(__name__)

STAMPS = ".stages"  # the folder in which a run records its finished stages
_REPLACED_BY_RECIPES = (
    *("checkpoints", "checkpoints.previous", "previous", "hyp", "runs", "tables"),
    *("lexicons.json", "results.json", "analysis.json", "report.html"),
)
_READ_BY_FAIRSEQ = (":", "\\", "${")  # as a list of paths, an escape and a reference to another setting
_SECONDS_TO_DIE = 3  # a run that was just killed can hold its lock for a moment


def make_work_folder(work: Path) -> Path:
    """Create the folder, unless a recipe would replace someone's files in it. Returns its absolute path."""
    if work.exists() and not work.is_dir():
        raise UserError(f"--work {work} is a file. Name a folder.")
    work = work.resolve()
    if any(mark in str(work) for mark in _READ_BY_FAIRSEQ):
        raise UserError("fairseq cannot use a path with :, \\ or ${ in it. Choose another --work.")
    if not (work / STAMPS).is_dir():
        for name in _REPLACED_BY_RECIPES:
            if (work / name).exists():
                raise UserError(
                    f"{work / name} was not made by a recipe, and would be replaced. Choose another --work."
                )
    (work / STAMPS).mkdir(parents=True, exist_ok=True)
    return work


def lock_work_folder(work: Path, descriptor: int) -> None:
    """Lock a file that the recipe's shell holds open, so that the lock lasts while any of its stages is alive."""
    deadline = time.monotonic() + _SECONDS_TO_DIE
    try:
        while not lock_descriptor(descriptor, blocking=False):
            if time.monotonic() > deadline:
                raise UserError(f"another run is using {work}. Wait for it, or choose another --work.")
            time.sleep(0.1)
    except OSError as error:  # as on Lustre without its flock option, or NFS without its lock daemon
        logger.warning(
            f"{work} cannot be locked ({error.strerror}), so start no second run in it while this one lasts."
        )
