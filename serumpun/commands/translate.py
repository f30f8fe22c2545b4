from argparse import ArgumentParser, Namespace
from pathlib import Path

from fairseq_plugins.decoding.options import MARGIN, PRECISIONS

from .shared import add_encoding, positive

_OPTIONS = (
    *("to", "source", "engine", "beam", "margin", "length_penalty", "draft_weight"),
    *("top_k", "top_p", "temperature", "seed", "batch_tokens", "precision"),
)


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument(
        "file",
        type=Path,
        nargs="?",
        metavar="FILE",
        help="lines of text, or .docx, .xlsx, .html, .md, .srt, .vtt or .po (default: standard input)",
    )
    parser.add_argument("--to", required=True, metavar="LANGUAGE")
    parser.add_argument("--from", dest="source", metavar="LANGUAGE", help="default: detected for each line")
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: standard output")
    parser.add_argument("--review", type=Path, metavar="SHEET.xlsx", help="also write a sheet for someone to correct")
    parser.add_argument("--json", action="store_true", help="give each word's source, confidence and alternatives")
    parser.add_argument("--engine", choices=("lexicon", "network"), help="default: the model's choice")
    add_encoding(parser)
    network = parser.add_argument_group("for a network")
    network.add_argument("--beam", type=positive, default=4, help="default: 4")
    network.add_argument(
        "--beam-margin",
        dest="margin",
        type=float,
        default=MARGIN,
        metavar="NATS",
        help="drop hypotheses this far behind the best; inf keeps all (default: %(default)s)",
    )
    network.add_argument("--length-penalty", type=float, default=1.0, help="higher favours longer output (default: 1)")
    network.add_argument("--draft-weight", type=float, help="0 for the network alone (default: the model's)")
    network.add_argument("--sampling", action="store_true", help="sample instead of searching")
    network.add_argument("--top-k", type=int, default=0, metavar="K", help="sample from the K likeliest pieces")
    network.add_argument("--top-p", type=float, default=1.0, metavar="P", help="sample from this probability mass")
    network.add_argument("--temperature", type=float, default=1.0)
    network.add_argument("--seed", type=int, default=1, help="for sampling (default: 1)")
    network.add_argument("--device", choices=("cpu", "cuda", "mps"), help="default: a GPU if there is one")
    network.add_argument(
        "--precision", choices=PRECISIONS, default="auto", help="on a CPU (default: bf16 where that is much faster)"
    )
    network.add_argument("--batch-tokens", type=positive, default=0, metavar="N", help="default: by the memory")


def run(args: Namespace) -> None:
    from ..files.translating import FileJob, Outputs
    from ..translator import Translator

    options = {name: getattr(args, name) for name in _OPTIONS}
    options["sampling"] = args.sampling or args.top_k != 0 or args.top_p != 1
    job = FileJob(Translator.load(args.model, args.device), options, Outputs(args.out, args.review, args.json))
    job.run(None if str(args.file) == "-" else args.file, args.encoding)
