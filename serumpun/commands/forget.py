from argparse import ArgumentParser, Namespace
from pathlib import Path

from fairseq_plugins.core.errors import UserError


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("sentences", nargs="+", metavar="SENTENCE", help="as it was given, or a term or a word")
    parser.add_argument("--from", dest="source", required=True, metavar="LANGUAGE", help="that it is in")
    parser.add_argument("--to", required=True, metavar="LANGUAGE", help="of the translation to remove")


def run(args: Namespace) -> None:
    from ..translator import Translator

    removed = Translator.load(args.model).forget(args.sentences, args.source, args.to)
    if not removed:
        raise UserError(f"{args.model} was given no translation of that. Copy it exactly from {args.model / 'text'}.")
    print(f"Removed {removed} translation{'s' * (removed > 1)}.")
