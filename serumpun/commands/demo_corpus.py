from argparse import ArgumentParser, Namespace
from pathlib import Path

from .shared import positive


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", required=True, type=Path, metavar="FOLDER", help="gets train.csv, valid.csv, test.csv")
    parser.add_argument("--sentences", type=positive, default=500, metavar="N", help="for training (default: 500)")
    parser.add_argument("--seed", type=int, default=1)


def run(args: Namespace) -> None:
    from preprocess.demo_corpus import write_corpus

    write_corpus(args.out, args.sentences, args.seed)
    print(f"Wrote {args.out}.")
