from argparse import ArgumentParser, Namespace
from pathlib import Path


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", type=Path, help="a prepared folder")
    parser.add_argument("--directions", help="the supervised directions (default: all that have pairs)")
    parser.add_argument("--out", required=True, type=Path, metavar="FILE.json")


def run(args: Namespace) -> None:
    from fairseq_plugins.directions import parse_directions
    from fairseq_plugins.manifest import Manifest
    from preprocess.lexicons import learn_lexicons

    manifest = Manifest.load(args.data)
    named = args.directions and parse_directions(args.directions, manifest.languages)
    lexicons = learn_lexicons(manifest, named or manifest.directions("train"))
    lexicons.save(args.out)
    print(f"Learnt {len(lexicons.tables)} lexicons, which cover {len(lexicons.routes)} directions.")
