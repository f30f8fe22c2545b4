"""fairseq's own start-up code, under Slurm's variables and with stand-ins for the GPUs and for Slurm's commands."""

import os
import sys
from types import SimpleNamespace

import pytest
import torch
from commands import PLUGIN, ROOT, TINY, execute, lines_of, write
from fairseq import options
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from fairseq.distributed import utils as distributed_utils

from fairseq_plugins import compat
from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.spec import Shape
from fairseq_plugins.nn.precision import automatic_precision
from fairseq_plugins.tasks import direction_translation  # noqa: F401 - registers the plugin

JOB = {"SLURM_JOB_ID": "4242", "SLURM_JOB_NODELIST": "gpu1", "SLURM_NNODES": "1", "SLURM_NODEID": "0"}


def srun(tasks, nodes, task):
    step = {"STEP_NODELIST": "gpu[1-2]", "STEP_ID": 3, "STEP_NUM_TASKS": tasks, "STEP_NUM_NODES": nodes}
    step |= {"PROCID": task, "LOCALID": task % (tasks // nodes)}
    return JOB | {f"SLURM_{name}": str(value) for name, value in step.items()}


def command(folder, name, script):
    write(folder / name, f"#!/bin/sh\n{script}\n").chmod(0o755)
    return f"{folder}{os.pathsep}{os.environ['PATH']}"


@pytest.fixture
def start(monkeypatch, tmp_path):
    """Gives the address, and the (rank, number of workers, device) of each worker that this process becomes."""
    monkeypatch.setenv("PATH", command(tmp_path, "scontrol", "echo gpu1; echo gpu2"))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "set_device", lambda _: None)
    monkeypatch.setattr(distributed_utils, "distributed_init", lambda cfg: cfg.distributed_training.distributed_rank)

    def spawn(fn, args, nprocs, join):
        main, cfg, keywords = args
        for number in range(nprocs):
            cfg.distributed_training.distributed_rank = None
            fn(number, main, cfg, dict(keywords))

    monkeypatch.setattr(torch.multiprocessing, "spawn", spawn)

    def start(environment, gpus, *more):
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
        monkeypatch.setattr(sys, "argv", ["fairseq-train", *more])
        words = ["data", *PLUGIN[2:], *TINY, "--batch-size", 20, "--distributed-world-size", gpus, *more]
        args = options.parse_args_and_arch(options.get_training_parser(), list(map(str, words)))
        cfg, workers = convert_namespace_to_omegaconf(args), []
        place = cfg.distributed_training
        distributed_utils.call_main(
            cfg, lambda _: workers.append((place.distributed_rank, place.distributed_world_size, place.device_id))
        )
        return place.distributed_init_method, workers

    return start


@pytest.mark.parametrize("tasks", [{}, {"SLURM_NTASKS": "8"}, {"SLURM_NTASKS": "4", "SLURM_PROCID": "0"}])
def test_a_batch_script_uses_every_gpu_of_its_node(start, tasks):
    assert start(JOB | tasks, 4)[1] == [(rank, 4, rank) for rank in range(4)]


def test_two_runs_in_one_job_have_their_own_ports(start):
    assert start(JOB, 2)[0] != start(JOB, 2)[0]
    assert start(srun(4, 1, 0), 4)[0] != start(srun(4, 1, 0) | {"SLURM_STEP_ID": "4"}, 4)[0]


@pytest.mark.parametrize(
    ("environment", "gpus", "workers"),
    [
        (srun(tasks=4, nodes=1, task=2), 4, [(2, 4, 2)]),
        (srun(tasks=8, nodes=2, task=6), 4, [(6, 8, 2)]),
        (srun(tasks=8, nodes=2, task=6), 1, [(6, 8, 0)]),  # --gpus-per-task 1
        (srun(tasks=2, nodes=2, task=1), 2, [(2, 4, 0), (3, 4, 1)]),
        (
            srun(tasks=2, nodes=2, task=1) | {"MASTER_ADDR": "a", "WORLD_SIZE": "4", "RANK": "3", "LOCAL_RANK": "1"},
            2,
            [(3, 4, 1)],
        ),
    ],
)
def test_the_tasks_of_srun_make_one_run(start, environment, gpus, workers):
    assert start(environment, gpus)[1] == workers


def test_all_nodes_meet_at_the_first(start):
    first, last = (start(srun(8, 2, task), 4)[0] for task in (0, 7))
    assert first == last and first.startswith("tcp://gpu1:")


def test_a_task_can_be_told_to_train_alone(start):
    assert start(srun(4, 1, 2), 1, "--distributed-world-size", "1") == (None, [(0, 1, 0)])


def test_more_tasks_than_gpus_are_refused(start):
    with pytest.raises(UserError, match="more tasks than its 4 GPUs"):
        start(srun(8, 1, 5), 4)


def test_a_gpu_that_torch_cannot_use_is_not_passed_over(start, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(UserError, match="nvidia-smi"):
        start({}, 2)
    assert start({}, 2, "--cpu")[1] == [(0, 1, 0)]


@pytest.mark.parametrize(
    ("has_bf16", "width", "precision"), [(True, 192, "bf16"), (True, 32, "fp32"), (False, 768, "fp32")]
)
def test_a_cpu_takes_bf16_where_it_is_faster(monkeypatch, has_bf16, width, precision):
    monkeypatch.setattr("fairseq_plugins.nn.precision.has_fast_bf16", lambda device: has_bf16)
    assert automatic_precision(False, Shape(width, 4 * width, 4, 2, 2), training=True) == precision


def test_a_fairseq_without_what_we_patch_is_named(monkeypatch):
    monkeypatch.setattr(compat, "checkpoint_utils", SimpleNamespace())
    with pytest.raises(UserError, match="has no `load_checkpoint_to_cpu`"):
        compat.install()


def test_the_slurm_file_prepares_without_gpus_and_then_trains(tmp_path):
    """This sbatch runs each job at once."""
    command(tmp_path, "serumpun", f'printf "%s|" "$@" >>{tmp_path}/calls; echo >>{tmp_path}/calls')
    sbatch = """export SLURM_JOB_ID=1 SLURM_CPUS_PER_TASK=32
    if [ $1 = --parsable ]; then shift 8; sh -c "$1"; echo "9;cluster"
    else [ $2 = afterok:9 ] && shift 4 && bash "$@"; fi"""
    path = command(tmp_path, "sbatch", sbatch)
    execute("env", f"PATH={path}", "bash", ROOT / "recipes" / "slurm.sbatch", "nusax", "--work", "it's $HOME").ok()
    assert lines_of(tmp_path / "calls") == [
        "recipe|nusax|--prepare-only|--work|it's $HOME|",
        "recipe|nusax|--launcher|srun --kill-on-bad-exit --cpus-per-task 32|--work|it's $HOME|",
    ]
