"""The fixtures that cost a training are built once, however many workers run the tests.

To keep them between runs, set SERUMPUN_FIXTURES to a folder. Empty it after changing the code that makes them.
Tests only read them: copy a fixture to `tmp_path` before changing it.
"""

import multiprocessing
import os
import shutil
from pathlib import Path

import pytest
from commands import recipe, serumpun, train
from filelock import FileLock
from hypothesis import settings

os.environ["OMP_NUM_THREADS"] = "1"  # so that what the tests train does not depend on the number of cores
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

TRAINING_FIXTURES = {"checkpoint", "demo"}
FAIRSEQ_HELPERS = {"train", "fairseq", "start_fairseq"}  # of commands.py
IMPORTING_TRANSFORMERS = {"test_import.py", "test_export.py"}


@pytest.hookimpl(tryfirst=True)  # before -m chooses
def pytest_collection_modifyitems(items):
    for test in items:
        trains = TRAINING_FIXTURES & set(test.fixturenames) or FAIRSEQ_HELPERS & set(test.function.__code__.co_names)
        if trains or test.path.name in IMPORTING_TRANSFORMERS:
            test.add_marker(pytest.mark.slow)
    # One worker starts on the demo. The other has work of its own until that is built, and does not wait for it.
    need_demo = {test.path for test in items if "demo" in test.fixturenames}
    items.sort(key=lambda test: (test.path.name != "test_recipes.py", test.path in need_demo))


@pytest.fixture(autouse=True)
def no_command_outlives_its_test():
    yield
    for process in multiprocessing.active_children():
        process.kill()


@pytest.fixture(scope="session")
def built_once(tmp_path_factory):
    """`built_once(name, build)` gives a folder that `build(folder)` has filled, in this worker or in another."""
    root = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        root = root.parent  # which all workers of this run share
    root = Path(os.environ.get("SERUMPUN_FIXTURES") or root / "fixtures").resolve()
    root.mkdir(parents=True, exist_ok=True)

    def folder_of(name, build):
        folder, finished = root / name, root / f"{name}.finished"
        with FileLock(root / f"{name}.lock"):
            if not (finished.exists() and folder.exists()):
                finished.unlink(missing_ok=True)
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                build(folder)
                finished.touch()
        return folder

    return folder_of


@pytest.fixture(scope="session")
def corpus(built_once):
    def build(folder):
        serumpun("demo-corpus", "--out", folder / "corpus", "--sentences", 120).ok()

    return built_once("corpus", build) / "corpus"


@pytest.fixture(scope="session")
def data(built_once, corpus):
    def build(folder):
        splits = [word for split in ("train", "valid", "test") for word in (f"--{split}", corpus / f"{split}.csv")]
        serumpun("prepare", *splits, "--vocab-size", 500, "--out", folder / "data").ok()

    return built_once("data", build) / "data"


@pytest.fixture(scope="session")
def checkpoint(built_once, data):
    """A barely trained model."""

    def build(folder):
        train(data, folder, "--directions", "centred", "--batch-size", 32, "--max-update", 80, "--no-eval-bleu").ok()

    return built_once("checkpoint", build) / "checkpoint_last.pt"


@pytest.fixture(scope="session")
def demo(built_once):
    """What `make demo` leaves, under a path that needs quoting."""
    name = 'it\'s a "run"'

    def build(folder):
        (folder / "output.txt").write_text(recipe("demo", "--work", folder / name).ok().stdout)

    return built_once("demo", build) / name


@pytest.fixture(scope="session")
def learnt(built_once, corpus):
    """A model with lexicons alone."""

    def build(folder):
        serumpun("learn", corpus / "train.csv", "--directions", "centred", "--model", folder / "model").ok()

    return built_once("learnt", build) / "model"


@pytest.fixture
def own_copy(learnt, tmp_path):
    """Of `learnt`, to teach."""
    return shutil.copytree(learnt, tmp_path / "own copy")
