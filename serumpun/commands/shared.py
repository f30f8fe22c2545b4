"""Options that several commands take."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from preprocess.readers.base import ReadOptions


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def add_encoding(parser: ArgumentParser) -> None:
    parser.add_argument("--encoding", default="utf-8", help="of the input, such as cp1252 or utf-16 (default: utf-8)")


def add_reading(parser: ArgumentParser) -> None:
    parser.add_argument("--languages", metavar="L,L,...", help="which to keep, the central one first (default: all)")
    add_columns(parser)


def add_columns(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--columns",
        metavar="HEADER=L,...",
        default="",
        help="the languages of columns with other headers; * is the language in the file's name",
    )
    add_encoding(parser)


def read_options(args: Namespace, languages: list[str] | None = None) -> "ReadOptions":
    from fairseq_plugins.core.languages import parse_code, parse_languages, split_assignment
    from preprocess.readers.base import ReadOptions

    named = (split_assignment(item, "source=ind,target=jav") for item in args.columns.split(",") if item.strip())
    columns = {header.lower(): label if label == "*" else parse_code(label) for header, label in named}
    if languages or not args.languages:
        return ReadOptions(tuple(languages or ()), columns, args.encoding)
    labels = [label for label in args.languages.split(",") if label.strip()]
    codes = dict(zip(parse_languages(args.languages), map(parse_code, labels), strict=True))
    return ReadOptions(tuple(codes), columns, args.encoding, codes)
