from argparse import ArgumentParser, Namespace
from pathlib import Path

from .shared import add_encoding, positive


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="text files or documents")
    parser.add_argument("--from", dest="source", metavar="LANGUAGE", help="default: that of most of the text")
    parser.add_argument("--to", required=True, metavar="LANGUAGE")
    parser.add_argument("--top", type=positive, default=300, metavar="N", help="how many words (default: 300)")
    parser.add_argument("--out", required=True, type=Path, metavar="SHEET.xlsx")
    add_encoding(parser)


def run(args: Namespace) -> None:
    from ..review.questions import ask

    count, share = ask(args.model, args.files, args.encoding, args.source, args.to, args.top, args.out)
    if not count:
        return print(f"Wrote {args.out}, which is empty: the model remembers all of the text, or it has no words.")
    print(
        f"Wrote {args.out}, with {count} words that make up {share:.0%} of the text. Fill in column 3, then run:",
        f"  serumpun learn --dictionary {args.out} --model {args.model}",
        sep="\n",
    )
