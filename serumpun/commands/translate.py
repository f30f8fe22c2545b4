import os
import queue
import sys
import threading
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from fairseq_plugins.decoding.options import MARGIN

from .shared import add_encoding, positive

if TYPE_CHECKING:
    from tqdm import tqdm

_WINDOW, _WINDOW_CHARACTERS = 2000, 400_000  # how much is translated at once, sorted by length


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("file", type=Path, nargs="?", metavar="FILE", help="default: standard input")
    parser.add_argument("--to", required=True, metavar="LANGUAGE")
    parser.add_argument("--from", dest="source", metavar="LANGUAGE", help="default: detected for each line")
    parser.add_argument("--beam", type=positive, default=4, help="default: 4")
    parser.add_argument(
        "--beam-margin",
        dest="margin",
        type=float,
        default=MARGIN,
        metavar="NATS",
        help="drop hypotheses this far behind the best; inf keeps all (default: %(default)s)",
    )
    parser.add_argument("--length-penalty", type=float, default=1.0, help="higher favours longer output (default: 1)")
    parser.add_argument("--draft-weight", type=float, help="0 for the network alone (default: the model's)")
    parser.add_argument("--sampling", action="store_true", help="sample instead of searching")
    parser.add_argument("--top-k", type=int, default=0, metavar="K", help="sample from the K likeliest pieces")
    parser.add_argument("--top-p", type=float, default=1.0, metavar="P", help="sample from this probability mass")
    parser.add_argument("--temperature", type=float, default=1.0)
    parser.add_argument("--seed", type=int, default=1, help="for sampling (default: 1)")
    parser.add_argument("--device", choices=("cpu", "cuda"), help="default: a GPU if there is one")
    add_encoding(parser)


def run(args: Namespace) -> None:
    from preprocess.readers.base import InputFile, decoded_lines

    from ..translator import Translator

    total = None
    if args.file and str(args.file) != "-":
        lines = InputFile(args.file).lines(args.encoding)
        if args.file.is_file():  # so that a bad line is found before the wait, and before any output
            total = sum(1 for _ in InputFile(args.file).lines(args.encoding))
    else:
        # A reader of its own: Python aborts at exit if a thread is still waiting on sys.stdin.
        lines = decoded_lines(open(0, "rb", closefd=False), "standard input", args.encoding)  # noqa: SIM115
    windows = _windows(lines)
    translator = Translator.load(args.model, args.device)
    names = ("to", "source", "beam", "margin", "length_penalty", "draft_weight", "top_k", "top_p", "temperature")
    options = {name: getattr(args, name) for name in names}
    options["sampling"] = args.sampling or args.top_k != 0 or args.top_p != 1
    options["seed"] = args.seed
    translator.translate([], **options)  # refuses bad options before waiting for input
    is_typed = os.isatty(0) and total is None
    with _progress_bar(total, sys.stderr.isatty() and not is_typed) as bar:
        for window in windows:
            translations = translator.translate(window, progress=bar.update, **options)
            with bar.external_write_mode():
                print(*translations, sep="\n", flush=True)


def _progress_bar(total: int | None, is_shown: bool) -> "tqdm":
    from tqdm import tqdm

    style = "{percentage:3.0f}%|{bar}| of {total} lines, {remaining} left" if total else "{n} lines"
    return tqdm(total=total, bar_format=f"translated {style}", leave=not sys.stdout.isatty(), disable=not is_shown)


def _windows(lines: Iterator[str]) -> Iterator[list[str]]:
    """As many lines as have arrived: large batches from a file, and an answer at once in a pipe."""
    arrived: queue.Queue[str | Exception | None] = queue.Queue(_WINDOW)

    def read() -> None:
        try:
            for line in lines:
                arrived.put(line)
            arrived.put(None)
        except Exception as error:
            arrived.put(error)

    def take() -> Iterator[list[str]]:
        window, size = list[str](), 0
        while isinstance(item := arrived.get(), str):
            window.append(item)
            size += len(item)
            if arrived.empty() or len(window) == _WINDOW or size > _WINDOW_CHARACTERS:
                yield window
                window, size = [], 0
        if window:
            yield window
        if item:
            raise item

    threading.Thread(target=read, daemon=True).start()
    return take()
