"""Options that several commands take."""

from argparse import Action, ArgumentParser, ArgumentTypeError, Namespace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from preprocess.cleaning import Filters
    from preprocess.readers.base import ReadOptions


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


class _Joined(Action):
    """An option that is given twice is one list with commas."""

    def __call__(self, parser: ArgumentParser, args: Namespace, value: Any, option: str | None = None) -> None:
        earlier = getattr(args, self.dest)
        setattr(args, self.dest, value if earlier is self.default else f"{earlier},{value}")


def add_encoding(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--encoding",
        action=_Joined,
        default="utf-8",
        metavar="[FILE=]NAME",
        help="of one file, as in old.csv=cp1252, or of all, as in utf-16 (default: utf-8)",
    )


def add_reading(parser: ArgumentParser) -> None:
    parser.add_argument("--languages", metavar="L,L,...", help="which to keep, the central one first (default: all)")
    add_columns(parser)


def add_columns(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--columns",
        action=_Joined,
        metavar="HEADER=L,...",
        default="",
        help="the languages of columns, by header or number, or of files, by a part of their name; "
        "* is the language in the file's name, and - skips the column",
    )
    add_encoding(parser)


def add_filters(parser: ArgumentParser) -> None:
    parser.add_argument("--max-length", type=positive, default=2000, metavar="N", help="characters (default: 2000)")
    parser.add_argument("--max-ratio", type=float, default=3.0, metavar="R", help="of the sides' lengths (default: 3)")
    parser.add_argument("--min-score", type=float, metavar="S", help="lowest CCMatrix score to keep")


def read_filters(args: Namespace) -> "Filters":
    from preprocess.cleaning import Filters

    return Filters(args.max_length, args.max_ratio, args.min_score)


def read_options(args: Namespace, languages: list[str] | None = None) -> "ReadOptions":
    from fairseq_plugins.core.languages import parse_code, parse_languages, split_assignment
    from preprocess.readers.base import ReadOptions

    named = (split_assignment(item, "source=ind,target=jav") for item in args.columns.split(",") if item.strip())
    columns = {
        " ".join(header.lower().split()): label if label in ("*", "-") else parse_code(label) for header, label in named
    }
    if languages or not getattr(args, "languages", None):  # not every command has the option
        return ReadOptions(tuple(languages or ()), columns, args.encoding)
    labels = [label for label in args.languages.split(",") if label.strip()]
    codes = dict(zip(parse_languages(args.languages), map(parse_code, labels), strict=True))
    return ReadOptions(tuple(codes), columns, args.encoding, codes)
