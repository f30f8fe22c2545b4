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
    from dataclasses import replace

    from fairseq_plugins.core.cores import available_cores
    from fairseq_plugins.core.directions import parse_directions
    from fairseq_plugins.core.manifest import Manifest
    from fairseq_plugins.lexicon.lexicons import Lexicons
    from preprocess.lexicon.counts import AlignedCorpus
    from preprocess.lexicon.dictionary import read_dictionary
    from preprocess.lexicon.ranker import train_ranker

    from ..evaluation.tuning import useless_lexicons

    manifest = Manifest.load(args.data)
    if args.out.exists():
        Lexicons.load(args.out)  # refuses a file that is not ours
    dictionary, notes = read_dictionary(args.dictionary, read_options(args, manifest.languages), manifest)
    named = args.directions and parse_directions(args.directions, manifest.languages)
    corpus = AlignedCorpus(manifest, named or manifest.directions("train"), dictionary)
    useless = useless_lexicons(manifest, corpus.lexicons())
    for direction, score in useless.items():
        notes.append(f"{direction} gets no lexicon: its validation BLEU would be only {score:.1f}.")
        del corpus.rows[direction]
    if useless:
        notes.append("If those languages are related, check that each row holds translations of one sentence.")
    lexicons = replace(corpus.lexicons(), ranker=train_ranker(corpus, available_cores()), unrelated=list(useless))
    notes += [
        f"The {way} dictionary is unused: no lexicons link its languages."
        for way in dictionary
        if not lexicons.covers(way)
    ]
    lexicons.save(args.out)
    print(
        *notes,
        f"Learnt {len(lexicons.tables)} lexicons, which cover {len(lexicons.family.routes)} directions.",
        sep="\n",
    )
