import multiprocessing
import os

import pytest
from commands import recipe, serumpun, train
from hypothesis import settings

os.environ["OMP_NUM_THREADS"] = "1"  # so that what the tests train does not depend on the number of cores
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_command_outlives_its_test():
    yield
    for process in multiprocessing.active_children():
        process.kill()


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built-in") / "corpus"
    serumpun("demo-corpus", "--out", folder, "--sentences", 120).ok()
    return folder


@pytest.fixture(scope="session")
def data(corpus):
    splits = [word for split in ("train", "valid", "test") for word in (f"--{split}", corpus / f"{split}.csv")]
    serumpun("prepare", *splits, "--vocab-size", 500, "--out", corpus.parent / "data").ok()
    return corpus.parent / "data"


@pytest.fixture(scope="session")
def checkpoint(data):
    """A barely trained model."""
    folder = data.parent / "checkpoints"
    train(data, folder, "--directions", "centred", "--batch-size", 32, "--max-update", 80, "--no-eval-bleu").ok()
    return folder / "checkpoint_last.pt"


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """What `make demo` leaves, under a path that needs quoting."""
    work = tmp_path_factory.mktemp("demo") / 'it\'s a "run"'
    (work.parent / "output.txt").write_text(recipe("demo", "--work", work).ok().stdout)
    return work
