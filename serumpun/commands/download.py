from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..experiment.downloads import download, unpack


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("url")
    parser.add_argument("--out", required=True, type=Path, metavar="FILE")
    parser.add_argument("--sha256", help="refuse a file with another checksum")
    parser.add_argument("--unpack", type=Path, metavar="FOLDER", help="unpack the tar archive there")


def run(args: Namespace) -> None:
    download(args.url, args.out, args.sha256)
    if args.unpack:
        unpack(args.out, args.unpack)
