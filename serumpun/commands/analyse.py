from argparse import ArgumentParser, Namespace
from pathlib import Path

from .shared import add_encoding


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="RUN", help="gets analysis.json, which `serumpun report` draws")
    parser.add_argument("--source", metavar="LANGUAGE", help="for t-SNE and SVCCA (default: the first)")
    parser.add_argument("--variants", type=Path, metavar="FILE", help="a table of source spellings and their reference")
    parser.add_argument(
        "--rule", action="append", default=[], metavar="L:OLD=NEW", help="a spelling change of your own"
    )
    add_encoding(parser)


def run(args: Namespace) -> None:
    from fairseq_plugins.core.files import write_json
    from fairseq_plugins.core.languages import find_language

    from ..evaluation.results import ANALYSIS_FILE, Run

    scored = Run.load(args.folder)
    sources = list(dict.fromkeys(direction.source for direction in scored.directions))
    source = find_language(args.source, sources) if args.source else sources[0]

    from ..analysis import spelling
    from ..analysis.run import analyse

    rules = [*spelling.RULES, *(spelling.parse_rule(text, sources) for text in args.rule)]
    variants = (
        list(spelling.from_file(args.variants, scored.results["languages"], args.encoding)) if args.variants else []
    )
    analysis = analyse(scored, source, rules, variants)
    write_json(args.folder / ANALYSIS_FILE, analysis, indent=None)
    if "spelling" not in analysis:
        print("Left out the spellings, gates and states: they need a run with one network, as `pack` writes it.")
    print(f"Wrote {args.folder / ANALYSIS_FILE}.")
