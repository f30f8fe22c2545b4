"""Full disks, files that were cut short, missing packages, and commands aimed at the wrong folder."""

import os
import resource
import shutil
import signal
import subprocess
import sys
from functools import partial

import psutil
import pytest
from commands import BIN, Forked, execute, serumpun, write
from models import random_model, saved

from fairseq_plugins.core.manifest import Manifest
from serumpun import Translator, UserError
from serumpun.evaluation.identifier import Identifier
from serumpun.model import Model


@pytest.fixture(scope="module")
def model(data, tmp_path_factory):
    return saved(random_model(data), tmp_path_factory.mktemp("random") / "model")


def allow_small_files_only():
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))


@pytest.mark.parametrize("command", ["import", "export --format huggingface", "export --format ctranslate2"])
def test_a_failed_write_is_explained_and_leaves_nothing(model, tmp_path, command):
    arguments = [*command.split(), model, "--out", tmp_path / "out"]
    Forked("serumpun.cli:main", arguments, before=allow_small_files_only).result().refused("File too large")
    assert not list(tmp_path.iterdir())


def test_fasttext_cannot_hide_a_failed_write(data, tmp_path):
    identifier = Identifier.train(Manifest.load(data))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(UserError, match="cut short"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
        try:
            identifier.save(tmp_path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.99])
@pytest.mark.parametrize(
    "name", "model.json model.pt dict.txt sentencepiece.model identifier.bin lexicons.json".split()
)
def test_a_half_copied_model_is_refused(demo, tmp_path, name, share):
    path = shutil.copytree(demo / "model", tmp_path / "model") / name
    os.truncate(path, int(share * path.stat().st_size))
    with pytest.raises(UserError, match=name):
        Translator.load(tmp_path / "model").translate(["kata"], "jav", engine="network")
        Model.open(tmp_path / "model").identifier()  # which only scoring needs


@pytest.mark.parametrize("name", ["train.1.jav.txt", "train.1.jav.bin", "train.1.jav.idx"])
def test_half_copied_data_is_refused(data, checkpoint, tmp_path, name):
    os.truncate(shutil.copytree(data, tmp_path / "data") / name, 200)
    serumpun("pack", checkpoint, "--data", tmp_path / "data", "--out", tmp_path / "model").refused("train.1.jav")


def test_a_file_of_another_kind_is_refused(demo):
    serumpun("lexicons", demo / "data", "--out", demo / "results.json").refused("another kind of file")


def test_a_command_does_not_replace_anothers_folder(demo, corpus, tmp_path):
    model = shutil.copytree(demo / "model", tmp_path / "model")
    for command in (["prepare", "--train", corpus / "train.csv"], ["export", model, "--format", "ctranslate2"]):
        serumpun(*command, "--out", model).refused("did not write")
    assert (model / "model.pt").read_bytes() == (demo / "model" / "model.pt").read_bytes()


def uninstall(*packages):
    for name in [name for name in sys.modules if name.partition(".")[0] in packages]:
        del sys.modules[name]
    sys.modules.update(dict.fromkeys(packages))


@pytest.mark.parametrize("extra", ["huggingface", "ctranslate2"])
def test_a_missing_extra_is_named(model, tmp_path, extra):
    hook = partial(uninstall, "transformers", "tokenizers", "safetensors", "huggingface_hub", "ctranslate2")
    arguments = ["export", model, "--format", extra, "--out", tmp_path / "out"]
    Forked("serumpun.cli:main", arguments, before=hook).result().refused(f"serumpun[{extra}]", "pip install")


def test_a_users_own_preprocess_module_does_not_break_an_export(model, tmp_path):
    serumpun("export", model, "--format", "ctranslate2", "--to", "jav", "--out", tmp_path / "fast").ok()
    write(tmp_path / "preprocess.py", "raise SystemExit('the wrong preprocess')")
    program = "import serumpun; print(*serumpun.Translator.load('fast').translate(['a'], 'jav'))"
    assert len(execute(BIN / "python", "-c", program, cwd=tmp_path).lines) == 1


POOL = """
import time
from preprocess.parallel import ordered_map
for _ in ordered_map(time.sleep, [0.1] * 9999, 2):
    print(flush=True)
"""


@pytest.mark.parametrize("victim", ["parent", "worker"])
def test_a_kill_leaves_no_worker_behind(victim):
    pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
    with psutil.Popen([sys.executable, "-c", POOL], text=True, **pipes) as parent:
        parent.stdout.readline()
        worker = next(child for child in parent.children() if "spawn_main" in " ".join(child.cmdline()))
        (parent if victim == "parent" else worker).send_signal(signal.SIGKILL)
        _, errors = parent.communicate(timeout=30)  # which waits for every process that holds the pipes
    assert ("A worker was killed" in errors) == (victim == "worker")
