import queue
import sys
import threading
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from fairseq_plugins.decoding.options import MARGIN

from .shared import add_encoding, positive

_WINDOW = 2000  # lines that are read ahead and sorted by length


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

    if args.file and str(args.file) != "-":
        lines = InputFile(args.file).lines(args.encoding)
    else:
        # A reader of its own: Python aborts at exit if a thread is still waiting on sys.stdin.
        lines = decoded_lines(open(0, "rb", closefd=False), "standard input", args.encoding)  # noqa: SIM115
    windows = _windows(lines)
    translator = Translator.load(args.model, args.device)
    names = ("to", "source", "beam", "margin", "length_penalty", "draft_weight", "top_k", "top_p", "temperature")
    options = {name: getattr(args, name) for name in names}
    options["sampling"] = args.sampling or args.top_k != 0 or args.top_p != 1
    translator.translate([], seed=args.seed, **options)  # refuses bad options before waiting for input
    done, shows_progress = 0, sys.stderr.isatty() and not sys.stdout.isatty()
    for window in windows:
        print(*translator.translate(window, **options), sep="\n", flush=True)
        done += len(window)
        if shows_progress:
            print(f"\rtranslated {done} lines", end="", file=sys.stderr, flush=True)
    if shows_progress and done:
        print(file=sys.stderr)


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
        window: list[str] = []
        while isinstance(item := arrived.get(), str):
            window.append(item)
            if arrived.empty() or len(window) == _WINDOW:
                yield window
                window = []
        if window:
            yield window
        if item:
            raise item

    threading.Thread(target=read, daemon=True).start()
    return take()
