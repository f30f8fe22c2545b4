"""Eight clients that translate and correct at once, over HTTP on loopback.

Usage: python benchmarks/server.py MODEL SOURCES REFERENCES [--from ind] [--to jav] [--seconds 60]

A copy of MODEL is served. Each client sends the lines of SOURCES one to a request, and after every 50th sends the
reference as its correction. The server is then killed, and the copy must have every correction.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser, Namespace
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from http.client import HTTPConnection
from itertools import cycle
from pathlib import Path

import numpy as np
import psutil

from fairseq_plugins.text.words import normalise
from serumpun import Translator

CLIENTS = 8


@dataclass
class Tally:
    translating: list[float] = field(default_factory=list)  # seconds for each request
    correcting: list[float] = field(default_factory=list)
    corrections: dict[str, str] = field(default_factory=dict)
    errors: int = 0


def work(port: int, args: Namespace, tally: Tally, pairs: list[tuple[str, str]]) -> None:
    connection = HTTPConnection("127.0.0.1", port)

    def post(path: str, times: list[float], **fields: str) -> None:
        started = time.perf_counter()
        body = json.dumps({"source": args.source, "target": args.to, **fields}).encode()
        connection.request("POST", path, body, {"Content-Type": "application/json"})
        answer = connection.getresponse()
        answer.read()
        times.append(time.perf_counter() - started)
        tally.errors += answer.status != 200

    end = time.perf_counter() + args.seconds
    for number, (sentence, reference) in enumerate(cycle(pairs), 1):
        if time.perf_counter() > end:
            return
        post("/translate", tally.translating, q=sentence)
        if number % args.correct_every == 0:
            post("/suggest", tally.correcting, q=sentence, s=reference)
            tally.corrections[sentence] = reference


def load_server(model: Path, args: Namespace, pairs: list[tuple[str, str]]) -> tuple[Tally, float]:
    """With the server's core-seconds."""
    command = [Path(sys.executable).with_name("serumpun"), "serve", model, "--port", "0"]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as server, ThreadPoolExecutor(CLIENTS) as clients:
        try:
            port = int(re.findall(r":(\d+) ", server.stdout.readline())[0])
            tally, idle = Tally(), sum(server.cpu_times()[:2])
            list(clients.map(partial(work, port, args, tally), [pairs[first::CLIENTS] for first in range(CLIENTS)]))
            return tally, sum(server.cpu_times()[:2]) - idle
        finally:
            server.kill()


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    for name in ("model", "sources", "references"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--from", dest="source", default="ind")
    parser.add_argument("--to", default="jav")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--correct-every", type=int, default=50)
    args = parser.parse_args()
    sides = (map(normalise, path.read_text("utf-8").splitlines()) for path in (args.sources, args.references))
    pairs = list(dict(zip(*sides, strict=True)).items())
    with tempfile.TemporaryDirectory() as folder:
        model = shutil.copytree(args.model, Path(folder) / "model")
        tally, busy = load_server(model, args, pairs)
        found = Translator.load(model).translate(tally.corrections, to=args.to, source=args.source)
    lost = sum(text != reference for text, reference in zip(found, tally.corrections.values(), strict=True))
    for name, times in (("sentences", tally.translating), ("corrections", tally.correcting)):
        median, slow = 1000 * np.percentile(times or [0], [50, 95])
        print(f"{name}: {len(times) / args.seconds:.0f} a second, median {median:.0f} ms, 95% in {slow:.0f} ms")
    print(f"{len(tally.translating) / busy:.0f} sentences for each of the server's {busy:.1f} core-seconds")
    print(f"{len(pairs)} different sentences, {tally.errors} errors, {lost} corrections lost")
    sys.exit(bool(tally.errors or lost))


if __name__ == "__main__":
    main()
