"""Corrections to the fairseq defaults that would hang, lose data or fail with this plugin."""

import logging
import os
import re
import sys
import warnings
from argparse import Namespace
from pathlib import Path
from types import TracebackType
from typing import Any

import torch
from fairseq import checkpoint_utils
from fairseq.file_io import PathManager

from .core.errors import UserError, explanation
from .core.files import link_or_copy
from .nn.weights import read_checkpoint
from .tasks.devices import require_working_gpus

logger = logging.getLogger(__name__)
_CRITERIA = ("tlp_cross_entropy", "label_smoothed_cross_entropy", "cross_entropy")


def make_training_safe(args: Namespace) -> None:
    """Adjust the parsed command line of fairseq-train."""
    if args.task != "direction_translation":
        raise UserError("The cll_mbart architectures need --task direction_translation.")
    if args.bf16:
        raise UserError("fairseq's --bf16 is for TPUs. Use --precision bf16, which keeps fp32 master weights.")
    if args.write_checkpoints_asynchronously:
        raise UserError("Remove --write-checkpoints-asynchronously: it leaves checkpoint_last.pt stale.")
    if args.restore_file != "checkpoint_last.pt" and not Path(args.restore_file).is_file():
        raise UserError(f"--restore-file {args.restore_file} does not exist.")
    if args.ddp_backend not in ("pytorch_ddp", "c10d", "legacy_ddp", "no_c10d"):
        raise UserError(f"--ddp-backend {args.ddp_backend} is not supported. Use pytorch_ddp or legacy_ddp.")
    if not (args.max_tokens or args.batch_size):
        raise UserError("Give a batch size, with --max-tokens or --batch-size.")
    args.tlp_head = args.criterion == "tlp_cross_entropy" and args.tlp_alpha > 0
    if args.optimizer == "adam":
        args.optimizer = "fused_adam"
    if args.best_checkpoint_metric == "bleu":
        args.maximize_best_checkpoint_metric = True
    if getattr(args, "total_num_update", 0) is None:  # fairseq documents this default, and fails without it
        args.total_num_update = args.max_update
    args.find_unused_parameters = True  # a batch need not hold every language
    args.load_checkpoint_on_all_dp_ranks = True  # broadcasting one would need unrestricted unpickling
    if not args.cpu:
        require_working_gpus()
    _choose_precision(args)
    if args.cpu or not torch.cuda.is_available():
        _distribute_on_cpus(args)
    elif "LOCAL_RANK" in os.environ:  # fairseq overlooks torchrun when a node has one GPU
        args.distributed_world_size = int(os.environ["WORLD_SIZE"])


def _choose_precision(args: Namespace) -> None:
    """Half precision is always autocast: fairseq's --fp16 flattens all languages into one tensor."""
    on_gpu = torch.cuda.is_available() and not args.cpu
    if args.fp16 or args.amp:
        args.precision = "fp16"
    elif args.precision == "auto":
        args.precision = "bf16" if on_gpu and torch.cuda.get_device_capability()[0] >= 8 else "fp32"
    if args.precision == "fp16" and not on_gpu:
        raise UserError("fp16 needs a GPU. Leave it out, or use --precision bf16.")
    args.amp, args.fp16, args.memory_efficient_fp16 = args.precision == "fp16", False, False


def _distribute_on_cpus(args: Namespace) -> None:
    args.distributed_backend, args.ddp_backend, args.distributed_no_spawn = "gloo", "legacy_ddp", True
    if "LOCAL_RANK" in os.environ:
        args.distributed_init_method = "env://"
        args.distributed_world_size, args.distributed_rank = int(os.environ["WORLD_SIZE"]), int(os.environ["RANK"])


def early_stopping() -> Any:
    """The function on which fairseq-train keeps its patience count, under whichever name it runs."""
    return getattr(sys.modules.get("fairseq_cli.train") or sys.modules["__main__"], "should_stop_early", None)


def _copy_checkpoint(source: str, target: str, overwrite: bool = False) -> bool:
    link_or_copy(Path(source), Path(target))
    return True


def _refuse_other_parts(path: str, cfg: Any) -> None:
    """fairseq-validate builds whatever a checkpoint names, and some of fairseq's parts run their settings as code."""
    task, criterion = (getattr(getattr(cfg, part, None), "_name", None) for part in ("task", "criterion"))
    if task != "direction_translation" or criterion not in _CRITERIA:
        raise UserError(
            f"{path} names the task {task} and the criterion {criterion}, so it is refused. "
            "Give a checkpoint that fairseq-train wrote for direction_translation."
        )


def install() -> None:
    """Make checkpoint copies atomic, and show the user's mistakes without a traceback."""
    show_traceback, load = sys.excepthook, checkpoint_utils.load_checkpoint_to_cpu

    def show(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
        if message := explanation(error):
            print(f"error: {message}", file=sys.stderr)
        elif re.search("Connection (closed|reset) by peer", str(error)):
            print("error: another worker has stopped, so this one stops too. Its log has the cause.", file=sys.stderr)
        elif kind is not KeyboardInterrupt:
            show_traceback(kind, error, traceback)

    def load_or_explain(path: str, arg_overrides: dict | None = None, **options: Any) -> Any:
        read_checkpoint(Path(path))  # maps the file, so this check reads little of it
        state = load(path, arg_overrides, **options)
        if arg_overrides and "user_dir" in arg_overrides:  # as from fairseq-validate
            _refuse_other_parts(path, state["cfg"])
        return state

    warnings.filterwarnings("ignore", module="hydra")  # about how fairseq calls it, and nothing a user can change
    warnings.filterwarnings("ignore", "(?s).*(validated against ConfigStore|pin_memory)")
    # fairseq logs a failed save's traceback and then raises the error, which `show` explains.
    checkpoint_utils.logger.addFilter(lambda record: not record.getMessage().startswith("Traceback"))
    sys.excepthook = show
    checkpoint_utils.load_checkpoint_to_cpu = load_or_explain
    PathManager.copy = staticmethod(_copy_checkpoint)
