"""Every correction to fairseq: the defaults and the code that would hang, lose data or fail with this plugin.

Each checks that what it corrects is there, so that another version of fairseq stops with a message.
"""

import multiprocessing
import os
import re
import sys
import warnings
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import TracebackType
from typing import Any

import fairseq
import numpy as np
import torch
from fairseq import checkpoint_utils
from fairseq.data import data_utils
from fairseq.distributed import utils as distributed_utils
from fairseq.file_io import PathManager
from fairseq.logging import progress_bar
from fairseq.optim import AMPOptimizer

from .core.errors import UserError, explanation
from .core.files import link_or_copy
from .core.workers import launched_placement, one_node_placement
from .nn.weights import read_checkpoint

_CRITERIA = ("tlp_cross_entropy", "label_smoothed_cross_entropy", "cross_entropy")
_BACKENDS = ("pytorch_ddp", "c10d", "legacy_ddp", "no_c10d")


def install() -> None:
    """Patch fairseq, for all its commands."""
    _wrap(checkpoint_utils, "load_checkpoint_to_cpu", _load_checkpoint)
    _wrap(distributed_utils, "call_main", _call_main)
    _set(PathManager, copy=staticmethod(_copy_checkpoint))
    # Gradients are allocated anew for each update. In huge pages, a large model trains a sixth faster on Linux.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    sys.excepthook = partial(_show_error, sys.excepthook)
    warnings.filterwarnings("ignore", module="hydra")  # about how fairseq calls it, and nothing a user can change
    warnings.filterwarnings("ignore", "(?s).*(validated against ConfigStore|pin_memory)")
    # fairseq logs a failed save's traceback and then raises the error, which `_show_error` explains.
    _get(checkpoint_utils, "logger").addFilter(lambda record: not record.getMessage().startswith("Traceback"))


def _get(owner: Any, name: str) -> Any:
    if not hasattr(owner, name):
        raise UserError(
            f"fairseq {fairseq.__version__} has no `{name}`, which this plugin must correct. "
            "Install the version that serumpun names: pip install fairseq-fixed==0.12.3.1"
        )
    return getattr(owner, name)


def _set(owner: Any, **values: Any) -> None:
    for name, value in values.items():
        _get(owner, name)
        setattr(owner, name, value)


def _wrap(owner: Any, name: str, wrapper: Callable) -> None:
    """`wrapper` gets the original as its first argument."""
    setattr(owner, name, partial(wrapper, _get(owner, name)))


# The command line of fairseq-train


def make_training_safe(args: Namespace) -> None:
    _refuse_unsupported(args)
    args.tlp_head = args.criterion == "tlp_cross_entropy" and args.tlp_alpha > 0
    if args.optimizer == "adam":
        args.optimizer = "fused_adam"
    if args.best_checkpoint_metric == "bleu":
        _set(args, maximize_best_checkpoint_metric=True)
    if getattr(args, "total_num_update", 0) is None:  # fairseq documents this default, and fails without it
        args.total_num_update = args.max_update
    _set(args, find_unused_parameters=True)  # a batch need not hold every language
    _set(args, load_checkpoint_on_all_dp_ranks=True)  # broadcasting one would need unrestricted unpickling
    if not args.cpu:
        _require_working_gpus()
    _choose_precision(args)


def _refuse_unsupported(args: Namespace) -> None:
    if args.task != "direction_translation":
        raise UserError("The cll_mbart architectures need --task direction_translation.")
    if args.bf16:
        raise UserError("fairseq's --bf16 is for TPUs. Use --precision bf16, which keeps fp32 master weights.")
    if args.write_checkpoints_asynchronously:
        raise UserError("Remove --write-checkpoints-asynchronously: it leaves checkpoint_last.pt stale.")
    if args.restore_file != "checkpoint_last.pt" and not Path(args.restore_file).is_file():
        raise UserError(f"--restore-file {args.restore_file} does not exist.")
    if args.ddp_backend not in _BACKENDS:
        raise UserError(f"--ddp-backend {args.ddp_backend} is not supported. Use pytorch_ddp or legacy_ddp.")
    if args.tensorboard_logdir and not _get(progress_bar, "SummaryWriter"):  # fairseq would train, and log nothing
        raise UserError("--tensorboard-logdir needs TensorBoard. Install it with: pip install 'serumpun[tensorboard]'")
    if not (args.max_tokens or args.batch_size):
        raise UserError("Give a batch size, with --max-tokens or --batch-size.")


def _require_working_gpus() -> None:
    """fairseq falls back on the CPU when CUDA cannot start, as under a driver that is older than torch's build."""
    if torch.cuda.is_available() or not torch.cuda.device_count():  # which asks the driver, and starts nothing
        return
    raise UserError(
        f"This machine has a GPU, which torch {torch.__version__} cannot use. It is built for CUDA "
        f"{torch.version.cuda}: if `nvidia-smi` shows an older version, install a torch that is built for that one. "
        "To train on the CPU instead, add --cpu (in a recipe: -- --cpu)."
    )


def _choose_precision(args: Namespace) -> None:
    """Half precision is always autocast: fairseq's --fp16 flattens all languages into one tensor."""
    if args.fp16 or args.amp:
        args.precision = "fp16"
    if args.precision == "fp16" and (args.cpu or not torch.cuda.is_available()):
        raise UserError("fp16 needs a GPU. Leave it out, or use --precision bf16.")
    _set(args, amp=args.precision == "fp16", fp16=False, memory_efficient_fp16=False)


# Starting the workers


def _call_main(call_main: Callable, cfg: Any, main: Callable, **options: Any) -> None:
    """fairseq reads a Slurm job's variables as if srun had started it, and overlooks a launcher if it sees one GPU."""
    workers = cfg.distributed_training
    gpus = torch.cuda.device_count() if torch.cuda.is_available() and not cfg.common.cpu else 0
    if not gpus:
        _distribute_on_cpus(workers)
    if workers.distributed_init_method is None:
        _place_workers(workers, gpus)
    call_main(cfg, main, **options)


def _distribute_on_cpus(workers: Any) -> None:
    _set(workers, distributed_backend="gloo", ddp_backend="legacy_ddp", distributed_no_spawn=True)


def _place_workers(workers: Any, gpus: int) -> None:
    port = workers.distributed_port if workers.distributed_port > 0 else None
    # 1 is also the default where there is one GPU or none, so only the command line shows that it is meant.
    is_alone = re.search(r"--distributed-world-size[ =]1\b", " ".join(sys.argv))
    placement = None if is_alone else launched_placement(os.environ, gpus, port)
    if not placement and workers.distributed_world_size > max(torch.cuda.device_count(), 1):
        raise UserError("--distributed-world-size is above this node's number of GPUs. Start it by srun or torchrun.")
    if not placement and gpus > 1:
        placement = one_node_placement(workers.distributed_world_size, port)
    if not placement or placement.workers == 1:
        _set(workers, distributed_world_size=1)
        return
    _set(
        workers,
        distributed_init_method=placement.address,
        distributed_world_size=placement.workers,
        distributed_rank=placement.rank,
        device_id=placement.device,
        distributed_no_spawn=not placement.spawns,
    )


def fork_data_loaders() -> None:
    """A worker that fairseq spawned would spawn its loaders too, and each epoch's would import torch again."""
    if sys.platform == "linux":
        multiprocessing.set_start_method("fork", force=True)


# Batches and updates


def batch_by_size(order: np.ndarray, sizes: np.ndarray, max_tokens: int | None, max_sentences: int | None) -> list:
    """fairseq's batches, in which no sentence is lost. `sizes` are those of the sentences in `order`."""
    if max_tokens:
        sizes = sizes.clip(max=max_tokens)  # a longer sentence gets a batch of its own, instead of an assertion
    multiple = 1  # with any other, fairseq silently drops the last batch
    return data_utils.batch_by_size(order, None, sizes.astype(np.int64), max_tokens, max_sentences, multiple)


def step(optimizer: Any) -> None:
    if isinstance(optimizer, AMPOptimizer):
        # Its own step hands the scaler another object than clipping did, so gradients are unscaled twice.
        optimizer.scaler.step(optimizer.optimizer)
        optimizer.scaler.update()
    else:
        optimizer.step()


# Checkpoints


def patience() -> dict[str, Any]:
    """The state of early stopping, which fairseq-train keeps on a function and leaves out of its checkpoints."""
    if train := sys.modules.get("fairseq_cli.train"):
        return vars(_get(train, "should_stop_early"))
    as_script = getattr(sys.modules["__main__"], "should_stop_early", None)
    return vars(as_script) if as_script else {}


def _copy_checkpoint(source: str, target: str, overwrite: bool = False) -> bool:
    """fairseq overwrites checkpoint_last.pt in place, so that a kill or a full disk cuts it short."""
    link_or_copy(Path(source), Path(target))
    return True


def _load_checkpoint(load: Callable, path: str, arg_overrides: dict | None = None, **options: Any) -> Any:
    read_checkpoint(Path(path))  # refuses one that is damaged or could run code. It maps the file, and reads little
    state = load(path, arg_overrides, **options)
    if arg_overrides and "user_dir" in arg_overrides:  # as from fairseq-validate
        _refuse_other_parts(path, state["cfg"])
    return state


def _refuse_other_parts(path: str, cfg: Any) -> None:
    """fairseq-validate builds whatever a checkpoint names, and some of fairseq's parts run their settings as code."""
    task, criterion = (getattr(getattr(cfg, part, None), "_name", None) for part in ("task", "criterion"))
    if task != "direction_translation" or criterion not in _CRITERIA:
        raise UserError(
            f"{path} names the task {task} and the criterion {criterion}, so it is refused. "
            "Give a checkpoint that fairseq-train wrote for direction_translation."
        )


# Errors


def _show_error(
    show_traceback: Callable, kind: type[BaseException], error: BaseException, traceback: TracebackType | None
) -> None:
    """The user's mistakes need no traceback."""
    if message := explanation(error):
        print(f"error: {message}", file=sys.stderr)
    elif re.search("Connection (closed|reset) by peer", str(error)):
        print("error: another worker has stopped, so this one stops too. Its log has the cause.", file=sys.stderr)
    elif kind is not KeyboardInterrupt:
        show_traceback(kind, error, traceback)
