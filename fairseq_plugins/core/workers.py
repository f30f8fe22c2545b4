"""Where this process stands among the workers of a run, as torchrun or Slurm describes it."""

import socket
import subprocess
from collections.abc import Mapping
from typing import NamedTuple

from .errors import UserError

_LOOPBACK = "127.0.0.1"
_PORTS = range(20_000, 30_000)  # below those that the kernel hands out
_STEPS_IN_A_JOB = 97  # that can run at once without meeting the ports of the next job


class Placement(NamedTuple):
    address: str  # at which the workers meet
    workers: int
    rank: int  # of this process or, if it spawns, of the first worker on its node
    device: int
    spawns: bool  # whether it starts a worker for each GPU, and is none itself


def launched_placement(environment: Mapping[str, str], gpus: int, port: int | None) -> Placement | None:
    """None unless a launcher has started several processes. `gpus` are those that this one sees."""
    if all(name in environment for name in ("MASTER_ADDR", "WORLD_SIZE", "RANK", "LOCAL_RANK")):
        workers, rank = int(environment["WORLD_SIZE"]), int(environment["RANK"])
        return Placement("env://", workers, rank, _device(int(environment["LOCAL_RANK"]), gpus), False)
    # A batch script has the variables of the whole job, but is one process, and so is the shell of `srun --pty`.
    if "SLURM_STEP_NODELIST" not in environment or "SLURM_PTY_PORT" in environment:
        return None
    tasks = int(environment.get("SLURM_STEP_NUM_TASKS") or environment.get("SLURM_NTASKS", "1"))
    return _slurm_placement(environment, tasks, gpus, port) if tasks > 1 else None


def one_node_placement(workers: int, port: int | None) -> Placement:
    return Placement(f"tcp://{_LOOPBACK}:{port or _free_port()}", workers, 0, 0, True)


def _slurm_placement(environment: Mapping[str, str], tasks: int, gpus: int, port: int | None) -> Placement:
    nodes = int(environment.get("SLURM_STEP_NUM_NODES") or environment["SLURM_NNODES"])
    host = _first_host(environment["SLURM_STEP_NODELIST"]) if nodes > 1 else _LOOPBACK
    step = int(environment["SLURM_JOB_ID"]) * _STEPS_IN_A_JOB + int(environment.get("SLURM_STEP_ID", 0))
    address = f"tcp://{host}:{port or _PORTS[step % len(_PORTS)]}"
    task = int(environment["SLURM_PROCID"])
    if tasks == nodes and gpus > 1:
        return Placement(address, tasks * gpus, task * gpus, 0, True)
    return Placement(address, tasks, task, _device(int(environment["SLURM_LOCALID"]), gpus), False)


def _device(rank_on_node: int, gpus: int) -> int:
    if gpus <= 1:  # a launcher may show each process its own GPU alone
        return 0
    if rank_on_node >= gpus:
        raise UserError(f"This node has more tasks than its {gpus} GPUs. Start one for each GPU, or one for each node.")
    return rank_on_node


def _first_host(node_list: str) -> str:
    return subprocess.check_output(["scontrol", "show", "hostnames", node_list], text=True).split()[0]


def _free_port() -> int:
    with socket.socket() as listener:
        listener.bind((_LOOPBACK, 0))
        return listener.getsockname()[1]
