from argparse import ArgumentParser, Namespace
from pathlib import Path

from .shared import add_columns, read_options


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", type=Path, help="a prepared folder")
    parser.add_argument("--directions", help="the supervised directions (default: all that have pairs)")
    parser.add_argument(
        "--dictionary", nargs="+", action="extend", default=[], type=Path, metavar="FILE", help="word lists of your own"
    )
    add_columns(parser)
    parser.add_argument("--out", required=True, type=Path, metavar="FILE.json")


def run(args: Namespace) -> None:
    from fairseq_plugins.core.directions import parse_directions
    from fairseq_plugins.core.errors import UserError
    from fairseq_plugins.core.manifest import Manifest
    from fairseq_plugins.lexicon.lexicons import Lexicons
    from preprocess.lexicon.corpus import training_tables
    from preprocess.lexicon.learning import drop_unrelated, learn_lexicons
    from preprocess.readers.sources import all_sources

    manifest = Manifest.load(args.data)
    if args.out.exists():
        Lexicons.load(args.out)  # refuses a file that is not ours
    dictionaries = list(all_sources(args.dictionary, read_options(args, manifest.languages)))
    named = args.directions and parse_directions(args.directions, manifest.languages)
    directions = named or manifest.directions("train")
    lexicons = learn_lexicons(training_tables(manifest), manifest.languages, directions, dictionaries)
    if args.dictionary and not lexicons.family.dictionary:
        raise UserError(
            f"{', '.join(map(str, args.dictionary))} has no entries between two of {', '.join(manifest.languages)}. "
            "Head each column with its language, or name the columns, as in --columns word=ind,meaning=jav."
        )
    dropped = drop_unrelated(lexicons, {way: list(manifest.pairs("valid", way)) for way in lexicons.tables})
    lexicons.save(args.out)
    for dictionary in dictionaries:
        print(*dictionary.notes, sep="\n")
    for direction, (chrf, copying, _) in dropped.items():
        print(f"{direction} gets no lexicon: its validation chrF2 is {chrf:.1f}, and copying gives {copying:.1f}.")
    if dropped:
        print("If those languages are related, check that each row holds translations of one sentence.")
    print(f"Learnt {len(lexicons.tables)} lexicons, which cover {len(lexicons.directions)} directions.")
