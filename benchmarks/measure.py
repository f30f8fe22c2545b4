"""Timing a shell command and its children, with their peak memory."""

import math
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

ROOT = Path(__file__).resolve().parent.parent
PLUGIN = f"--user-dir '{ROOT / 'fairseq_plugins'}' --task direction_translation"


class Cost(NamedTuple):
    seconds: float
    gigabytes: float  # the largest sum of resident memory over the processes, mapped files included
    finished: bool


def measure(command: str, folder: Path, patience: float = math.inf) -> Cost:
    """Run `command`, and stop it if it takes more than `patience` seconds."""
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    with tempfile.TemporaryFile("w+") as log:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(["bash", "-ec", command], cwd=folder, env=environment, stdout=log, stderr=log)
        while True:
            with suppress(psutil.Error):
                family = (process, *process.children(recursive=True))
                peak = max(peak, sum(each.memory_info().rss for each in family))
                if time.perf_counter() - started > patience:
                    for each in family:
                        each.kill()
                    return Cost(patience, peak / 1e9, False)
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                code = process.wait(0.1)
                break
        if code:
            log.seek(0)
            sys.exit(f"{command}\n{log.read()[-3000:]}")
        return Cost(time.perf_counter() - started, peak / 1e9, True)


def show(name: str, cost: Cost) -> None:
    print(
        f"{name:60} {cost.seconds:7.1f} s {cost.gigabytes:6.2f} GB{'' if cost.finished else ', stopped unfinished'}",
        flush=True,
    )
