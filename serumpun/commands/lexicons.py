from argparse import ArgumentParser, Namespace
from pathlib import Path


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", type=Path, help="a prepared folder")
    parser.add_argument("--directions", help="the supervised directions (default: all that have pairs)")
    parser.add_argument("--out", required=True, type=Path, metavar="FILE.json")


def run(args: Namespace) -> None:
    from fairseq_plugins.directions import parse_directions
    from fairseq_plugins.lexicon import Lexicons
    from fairseq_plugins.manifest import Manifest
    from preprocess.lexicons import learn_lexicons

    from ..tuning import useless_lexicons

    manifest = Manifest.load(args.data)
    named = args.directions and parse_directions(args.directions, manifest.languages)
    lexicons = learn_lexicons(manifest, named or manifest.directions("train"))
    useless = useless_lexicons(manifest, lexicons)
    for direction, score in useless.items():
        print(f"{direction} gets no lexicon: its validation BLEU would be only {score:.1f}.")
    lexicons = Lexicons({d: table for d, table in lexicons.tables.items() if d not in useless}, lexicons.bigrams)
    lexicons.save(args.out)
    print(f"Learnt {len(lexicons.tables)} lexicons, which cover {len(lexicons.routes)} directions.")
