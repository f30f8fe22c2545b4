"""Two real processes, over gloo on loopback."""

import itertools
import multiprocessing
import os
import re
import signal
import socket
import sys
import time
from functools import partial

import pytest
import torch
from commands import BIN, PLUGIN, TINY, execute, serumpun, start_fairseq, train
from models import same_weights, weights_in

pytestmark = pytest.mark.slow

# Adam divides by eps where a gradient is nearly zero, which would magnify the order of additions.
EXACT = ["--dropout", 0, "--weight-decay", 0.1, "--adam-eps", 1e-3, "--log-interval", 1]


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def start_ranks(data, folder, *options, before=(None, None)):
    shared = ["--cpu", "--distributed-world-size", 2, "--distributed-init-method", f"tcp://127.0.0.1:{free_port()}"]
    return [
        start_fairseq(
            "train", data, *TINY, "--save-dir", folder, *shared, "--distributed-rank", rank, *options, before=hook
        )
        for rank, hook in enumerate(before)
    ]


def train_on_two(*arguments, **options):
    first, second = (rank.result() for rank in start_ranks(*arguments, **options))
    second.ok()
    return first.ok()


def after_updates(count, action):
    """In the training process: run `action(trainer)` once `count` updates are done and saved."""
    from fairseq.trainer import Trainer

    step, calls = Trainer.train_step, itertools.count()

    def hooked(trainer, *arguments):
        if next(calls) == count:
            action(trainer)
        return step(trainer, *arguments)

    Trainer.train_step = hooked


def die(trainer):
    os.kill(os.getpid(), signal.SIGKILL)


def run_out_of_memory(trainer):
    def fail(*_):
        raise torch.OutOfMemoryError("CUDA out of memory (simulated)")

    trainer.criterion.register_forward_pre_hook(fail)


def save_weights(path, trainer):
    torch.save(trainer.get_model().state_dict(), path)


def test_two_workers_train_like_one(data, checkpoint, tmp_path):
    """The ranks hold different languages, mad never appears, and the epoch has an odd number of batches."""
    options = [*EXACT, *"--directions ind-{jav,sun,ban,mad} --sampling-weights ind-mad=1e-9 --epoch-size 30".split()]
    options += ["--batch-size", 2, "--max-update", 6, "--max-tokens-valid", 900, "--batch-size-valid", 60]
    options += ["--finetune-from-model", checkpoint]
    alone = train(data, tmp_path / "one", *options, "--update-freq", 4)
    hooks = [partial(after_updates, count, partial(save_weights, tmp_path / f"{count}.pt")) for count in (0, 4)]
    together = train_on_two(data, tmp_path / "two", *options, "--update-freq", 2, before=hooks)
    final, start = weights_in(tmp_path / "two"), torch.load(tmp_path / "0.pt")
    assert same_weights(weights_in(tmp_path / "one"), final, atol=1e-5)
    assert same_weights(
        torch.load(tmp_path / "4.pt"), weights_in(tmp_path / "two", "checkpoint1.pt")
    )  # both ranks agree
    assert {name for name in final if torch.equal(final[name], start[name])} == {
        "fingerprint",
        *(n for n in final if "to_mad" in n),
    }
    one, two = ({k: v for k, v in run.logged("valid")[-1].items() if "bleu" in k} for run in (alone, together))
    assert one == two and float(one["valid_bleu"]) > 0


def as_task_of_srun(rank, port):
    step = {"JOB_ID": 7, "STEP_ID": 0, "NNODES": 1, "STEP_NODELIST": "here", "STEP_NUM_TASKS": 2}
    os.environ.update({f"SLURM_{name}": str(it) for name, it in {**step, "PROCID": rank, "LOCALID": rank}.items()})
    sys.argv += ["--distributed-port", str(port)]


def test_two_tasks_of_srun_follow_the_schedule_of_one_worker(data, tmp_path):
    """With synthetic pairs, which each makes half of, and with batches so small that some have a single pair."""
    serumpun("lexicons", data, "--directions", "id<->jv", "--out", tmp_path / "lexicons.json").ok()
    options = [*EXACT, "--directions", "id<->jv", "--lexicons", tmp_path / "lexicons.json", "--augment", "all"]
    options += "--share-batches --max-tokens 400 --batch-size 25 --update-freq 2 --max-update 12".split()
    options += ["--lr-scheduler", "polynomial_decay", "--disable-validation"]
    alone, port = train(data, tmp_path / "one", *options), free_port()
    arguments = ["train", data, *TINY, "--cpu", "--save-dir", tmp_path / "two", *options]
    tasks = [start_fairseq(*arguments, before=partial(as_task_of_srun, rank, port)) for rank in range(2)]
    together, _ = (task.result().ok() for task in tasks)
    one, two = (
        [(log["epoch"], log["lr"], log["wpb"]) for log in run.logged("train_inner")] for run in (alone, together)
    )
    assert one == two and one[-1][0] > 1 and "device: 2 workers" in together.stdout
    assert same_weights(weights_in(tmp_path / "one"), weights_in(tmp_path / "two"), atol=1e-5)


def test_shared_batches_may_be_smaller_than_the_number_of_workers(data, tmp_path):
    """The epoch has batches of 2, 2, 2 and 1, so in one update a worker has a real batch and a dummy."""
    options = [*EXACT, *"--directions ind-jav --epoch-size 7 --batch-size 2 --update-freq 2 --max-update 4".split()]
    options += ["--share-batches", "--disable-validation"]
    train(data, tmp_path / "one", *options).ok()
    train_on_two(data, tmp_path / "two", *options)
    assert same_weights(weights_in(tmp_path / "one"), weights_in(tmp_path / "two"), atol=1e-5)


def keep_the_backend_of_gpus():
    from fairseq_plugins import compat

    on_cpus, wrapper = compat._distribute_on_cpus, torch.nn.parallel.DistributedDataParallel

    def distribute(workers):
        on_cpus(workers)
        workers.ddp_backend = "pytorch_ddp"

    def wrap(module, device_ids, output_device, **options):
        print("wrapped by torch")
        return wrapper(module, **options)

    compat._distribute_on_cpus = distribute
    sys.modules["fairseq.models.distributed_fairseq_model"].DistributedDataParallel = wrap


@pytest.mark.parametrize("more", [[], ["--train-only-new"]])
def test_the_default_backend_trains_like_one_worker(data, tmp_path, more):
    """fairseq allows it on GPUs only. The last round has a single pair, so one rank gets a dummy."""
    options = "--directions ind-{jav,sun,ban} --epoch-size 9 --batch-size 1 --max-update 5 --no-eval-bleu".split()
    options += [*EXACT, *more, "--batch-size-valid", 60]
    train(data, tmp_path / "one", *options, "--update-freq", 4).ok()
    log = train_on_two(data, tmp_path / "two", *options, "--update-freq", 2, before=[keep_the_backend_of_gpus] * 2)
    assert "wrapped by torch" in log.stdout
    assert same_weights(weights_in(tmp_path / "one"), weights_in(tmp_path / "two"), atol=1e-5)


def test_six_updates_equal_three_a_kill_and_three(data, checkpoint, tmp_path):
    options = ["--directions", "centred", "--finetune-from-model", checkpoint, "--batch-size", 8, "--epoch-size", 64]
    options += ["--max-update", 6, "--save-interval-updates", 3, "--disable-validation"]
    train_on_two(data, tmp_path / "whole", *options)
    killed = start_ranks(data, tmp_path / "broken", *options, before=[partial(after_updates, 3, die)] * 2)
    assert all(rank.result().returncode for rank in killed)
    assert "@ 3 updates" in train_on_two(data, tmp_path / "broken", *options).stdout
    assert same_weights(weights_in(tmp_path / "whole"), weights_in(tmp_path / "broken"))


def test_patience_survives_a_resume(data, tmp_path):
    """Nothing is learnt at this rate. There is one validation batch, so the second worker has none."""
    options = "--directions ind-jav --lr 1e-12 --batch-size 50 --save-interval-updates 1 --patience 4".split()
    train_on_two(data, tmp_path, *options, "--no-eval-bleu", "--max-update", 3)
    log = train_on_two(data, tmp_path, *options, "--no-eval-bleu", "--max-update", 20)
    assert "early stop" in log.stdout and [found["valid_num_updates"] for found in log.logged("valid")] == ["4", "5"]


@pytest.mark.parametrize(("failure", "cause"), [(run_out_of_memory, "out of memory"), (die, None)])
def test_a_failing_rank_ends_the_job(data, tmp_path, failure, cause):
    started, options = time.monotonic(), ["--batch-size", 8, "--max-update", 50, "--disable-validation"]
    ranks = start_ranks(data, tmp_path, *options, before=(None, partial(after_updates, 2, failure)))
    survivor, failed = (rank.result(max(60 - (time.monotonic() - started), 1)) for rank in ranks)
    survivor.refused("another worker")
    assert failed.returncode and (cause is None or cause in failed.stderr)


def as_a_spawned_rank():
    multiprocessing.set_start_method("spawn", force=True)
    after_updates(0, lambda _: print("loaders start by", multiprocessing.get_start_method()))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can fork safely")
def test_a_spawned_rank_forks_its_loaders_instead_of_importing_torch_again(data):
    options = ["--cpu", "--no-save", "--batch-size", 8, "--max-update", 1, "--disable-validation"]
    run = start_fairseq("train", data, *TINY, *options, before=as_a_spawned_rank).result()
    assert "loaders start by fork" in run.lines


def test_torchrun(data, tmp_path):
    launcher = [BIN / "torchrun", "--nproc-per-node", 2, "--master-addr", "127.0.0.1", "--master-port", free_port()]
    options = ["--cpu", "--save-dir", tmp_path, "--batch-size", 8, "--max-update", 2, "--disable-validation"]
    log = execute(*launcher, "--no-python", "fairseq-train", data, *PLUGIN, *TINY, *options, timeout=200).ok().stdout
    assert re.search("training on 2 devices", log) and (tmp_path / "checkpoint_last.pt").exists()


def test_a_full_disk_leaves_the_last_checkpoint_whole(data, tmp_path):
    options = ["--batch-size", 8, "--save-interval-updates", 2, "--disable-validation", "--max-update", 6]
    hook = partial(after_updates, 2, fill_the_disk)
    start_fairseq("train", data, *TINY, "--cpu", "--save-dir", tmp_path, *options, before=hook).result().refused(
        "space"
    )
    assert same_weights(weights_in(tmp_path), weights_in(tmp_path, "checkpoint_1_2.pt"))
    (tmp_path / "checkpoint_1_4.pt.tmp").unlink()
    assert "@ 2 updates" in train(data, tmp_path, *options).ok().stdout


def fill_the_disk(trainer):
    os.symlink("/dev/full", os.path.join(trainer.cfg.checkpoint.save_dir, "checkpoint_1_4.pt.tmp"))
