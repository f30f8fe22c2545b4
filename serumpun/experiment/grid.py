"""Running the cells of a grid, several at a time."""

import math
import os
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Event, Lock

from fairseq_plugins.core.cores import available_cores
from fairseq_plugins.core.errors import UserError


def run_grid(command: Sequence[str], cells: Sequence[str], jobs: int) -> None:
    """Run `command CELL` for each cell, with the cell's name before each line of its output.

    After a failure, the cells that are running finish, and no other starts.
    """
    environment = _sharing_the_cores(min(jobs, len(cells)))
    stopping, screen, failed = Event(), Lock(), []

    def run_cell(cell: str) -> None:
        if stopping.is_set():
            return
        with subprocess.Popen([*command, cell], stdout=subprocess.PIPE, close_fds=False, env=environment) as process:
            for line in process.stdout or ():
                with screen:
                    print(f"{cell}: {line.decode(errors='replace')}", end="", flush=True)
        if process.returncode:
            failed.append(cell)
            stopping.set()

    with ThreadPoolExecutor(jobs) as pool:
        try:
            list(pool.map(run_cell, cells))
        finally:
            stopping.set()  # as on Ctrl-C
    if failed:
        raise UserError(f"the grid stopped at {', '.join(failed)}. Run the same command to resume.")


def _sharing_the_cores(jobs: int) -> dict[str, str]:
    if jobs <= 1:
        return dict(os.environ)
    return {**os.environ, "OMP_NUM_THREADS": str(math.ceil(available_cores() / jobs))}
