"""Running the real commands. Those that import torch are forked from one process that already has."""

import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import pytest
from warm import warm_commands

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared" / "data"
BIN = Path(sys.executable).parent
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the real corpora in ../shared/data are absent")
PLUGIN = ["--user-dir", ROOT / "fairseq_plugins", "--task", "direction_translation"]
TINY = [
    *("--arch", "cll_mbart_small", "--encoder-embed-dim", 32, "--encoder-ffn-embed-dim", 48, "--max-positions", 128),
    *("--criterion", "tlp_cross_entropy", "--optimizer", "adam", "--lr", 0.003, "--log-format", "json"),
]

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(["fairseq_cli.train", "torch._dynamo", "transformers.models.mbart.modeling_mbart"])


class Result(subprocess.CompletedProcess):
    def ok(self):
        assert self.returncode == 0, f"{self.stdout[-700:]}\n{self.stderr[-1800:]}"
        return self

    def refused(self, *words):
        assert self.returncode != 0, self.stdout[-2000:]
        assert "Traceback" not in self.stderr + self.stdout, self.stderr[-3000:]
        for word in words:
            assert str(word) in self.stderr, self.stderr
        return self

    @property
    def lines(self):
        return self.ok().stdout.split("\n")[:-1]

    def logged(self, tag):
        lines = (line.partition(f"| {tag} | ")[2] for line in self.ok().stdout.splitlines())
        return [json.loads(line) for line in lines if line.startswith("{")]


def execute(*command, input="", **options):
    environment = {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", **options.pop("env", {})}
    done = subprocess.run(
        list(map(str, command)), input=input, capture_output=True, encoding="utf-8", env=environment, **options
    )
    return Result(command, done.returncode, done.stdout, done.stderr)


def serumpun(*arguments, **options):
    if arguments[0] in ("import", "export", "pack", "analyse"):
        return Forked("serumpun.cli:main", arguments).result()
    return execute(BIN / "serumpun", *arguments, **options)


def recipe(name, *arguments, env=None, **options):
    with warm_commands(BIN, Forked) as folder:
        environment = {"SERUMPUN_BIN": folder, **(env or {})}
        return execute(ROOT / "recipes" / f"{name}.sh", *arguments, env=environment, **options)


def start_fairseq(command, data, *arguments, **options):
    return Forked(f"fairseq_cli.{command}:cli_main", [data, *PLUGIN, *arguments], **options)


def fairseq(*arguments, **options):
    return start_fairseq(*arguments, **options).result()


def train(data, folder, *arguments):
    return fairseq("train", data, *TINY, "--cpu", "--save-dir", folder, *arguments)


class Forked:
    def __init__(self, entry, arguments, input="", before=None):
        self.scratch = tempfile.TemporaryDirectory()
        self.files = [Path(self.scratch.name) / name for name in ("in", "out", "err")]
        for path, text in zip(self.files, (input, "", ""), strict=True):
            path.write_bytes(text.encode())
        self.process = _forks.Process(target=_main, args=(entry, list(map(str, arguments)), self.files, before))
        self.process.start()

    def result(self, timeout=120):
        self.process.join(timeout)
        if self.process.is_alive():
            self.process.kill()
            pytest.fail(f"still running after {timeout} s")
        with self.scratch:
            return Result([], self.process.exitcode, *(path.read_bytes().decode() for path in self.files[1:]))


def _main(entry, arguments, files, before):
    import torch

    for number, path in enumerate(files):
        os.dup2(os.open(path, os.O_RDWR), number)
    sys.stdin = open(0, encoding="utf-8", closefd=False)  # noqa: SIM115
    sys.argv = [entry, *arguments]
    torch.set_num_threads(1)
    if "fairseq_plugins" in sys.modules:  # by the test's own module, and then fairseq does not scan it
        import_module("fairseq_plugins.tasks.direction_translation")
    if before:
        before()
    module, function = entry.split(":")
    try:
        getattr(import_module(module), function)()
    except Exception:
        sys.excepthook(*sys.exc_info())
        sys.exit(1)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def lines_of(path):
    return path.read_bytes().decode().split("\n")[:-1]
