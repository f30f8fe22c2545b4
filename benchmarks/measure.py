"""Timing a shell command and its children, with their peak memory."""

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


def measure(command: str, folder: Path) -> Cost:
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    with tempfile.TemporaryFile("w+") as log:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(["bash", "-ec", command], cwd=folder, env=environment, stdout=log, stderr=log)
        while True:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                code = process.wait(0.1)
                break
        if code:
            log.seek(0)
            sys.exit(f"{command}\n{log.read()[-3000:]}")
        return Cost(time.perf_counter() - started, peak / 1e9)


def show(name: str, cost: Cost) -> None:
    print(f"{name:60} {cost.seconds:7.1f} s {cost.gigabytes:6.2f} GB", flush=True)
