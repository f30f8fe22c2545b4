from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from fairseq_plugins.core.errors import UserError

from .shared import add_filters, add_reading, positive, read_filters, read_options

if TYPE_CHECKING:
    from fairseq_plugins.core.manifest import Manifest
    from fairseq_plugins.core.vocabulary import Vocabulary

_INPUTS = {
    "train": "tables (CSV, TSV, XLSX, XLS, ODS, TMX), line-aligned files, or folders or zips of them",
    "valid": "default: held out from training",
    "test": "default: held out from training",
    "mono": "text without translations",
    "synthetic": "machine-made pairs, for a network's training alone. Under a name like ja-to-ms, they serve one way",
}


def arguments(parser: ArgumentParser) -> None:
    for name, meaning in _INPUTS.items():
        parser.add_argument(
            f"--{name}", nargs="+", action="extend", default=[], type=Path, metavar="FILE", help=meaning
        )
    parser.add_argument("--out", required=True, type=Path, metavar="DATA")
    add_reading(parser)
    vocabulary = parser.add_mutually_exclusive_group()
    vocabulary.add_argument("--vocabulary", type=Path, help="reuse that of a model, a prepared folder or a .model file")
    vocabulary.add_argument("--vocab-size", type=positive, metavar="N", help="default: grows with the text, to 32,000")
    vocabulary.add_argument(
        "--adapt", metavar="NAME_OR_DIR", help="import this model, fit it to the corpus, and use its own"
    )
    parser.add_argument("--adapted-out", type=Path, metavar="MODEL", help="where --adapt writes the model")
    parser.add_argument(
        "--lowercase",
        nargs="?",
        const="yes",
        default="no",
        choices=("yes", "no", "auto"),
        help="train in lower case; output takes the source's capitals. auto: "
        "if the corpus is small and all its scripts have them",
    )
    add_filters(parser)
    parser.add_argument("--workers", type=positive, metavar="N", help="default: all cores, up to 16")


def run(args: Namespace) -> None:
    from tabulate import tabulate

    from fairseq_plugins.core.cores import available_cores
    from preprocess.cleaning import describe_drops
    from preprocess.prepare import Settings, prepare

    if not (args.train or args.mono):
        raise UserError("Give the training text with --train FILE...")
    if bool(args.adapt) != bool(args.adapted_out):
        raise UserError("--adapt and --adapted-out go together.")
    filters = read_filters(args)
    workers = args.workers or available_cores()
    settings = Settings(
        read_options(args),
        filters,
        args.vocabulary,
        args.vocab_size,
        None if args.lowercase == "auto" else args.lowercase == "yes",
        workers,
        _adapter(args) if args.adapt else None,
    )
    report = prepare({name: getattr(args, name) for name in _INPUTS}, args.out, settings).report
    rows = [
        (split, language, c["kept"], c["unknown_percent"], describe_drops(c["dropped"]))
        for split, languages in report["splits"].items()
        for language, c in languages.items()
    ]
    print(
        *report["notes"],
        tabulate(rows, ("split", "language", "kept", "unknown %", "dropped"), floatfmt=".2f"),
        sep="\n",
    )
    print(f"Wrote {args.out}, with {report['symbols']} symbols.")


def _adapter(args: Namespace) -> "Callable[[Manifest], Vocabulary]":
    """Trimming waits for the clean training text, which has no validation or test rows in it."""
    from fairseq_plugins.core.files import new_folder

    from ..pretrained.importing import adapt, open_model

    model = open_model(args.adapt)

    def adapted_vocabulary(manifest: "Manifest") -> "Vocabulary":
        adapted = adapt(model, manifest)
        with new_folder(args.adapted_out, "prepare --adapt") as folder:
            adapted.save(folder)
        return adapted.vocabulary

    return adapted_vocabulary
