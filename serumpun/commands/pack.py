from argparse import ArgumentParser, Namespace
from pathlib import Path


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("checkpoint", type=Path, help="written by fairseq-train")
    parser.add_argument("--data", required=True, type=Path, help="the prepared folder that it was trained on")
    parser.add_argument("--lexicons", type=Path, help="a second engine, whose draft the network may lean on")
    parser.add_argument("--draft-weight", type=float, help="how far (default: the best on validation data)")
    parser.add_argument("--out", required=True, type=Path, metavar="MODEL")


def run(args: Namespace) -> None:
    from ..packing import pack

    if measured := pack(args.checkpoint, args.data, args.out, args.lexicons, args.draft_weight):
        print(measured.describe())
    print(f"Wrote {args.out}.")
