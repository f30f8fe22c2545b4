from argparse import ArgumentParser, Namespace
from pathlib import Path

from .shared import add_filters, add_reading, read_filters, read_options

_MORE_INPUTS = {
    "valid": "sentences to judge the lexicons by, which are never learnt (default: some rows, which are then learnt)",
    "test": "sentences to score the finished model on, which are never learnt",
    "dictionary": "word lists, which count as evidence",
    "glossary": "terms that must always be translated as listed",
    "mono": "text without translations, or a list of words",
}


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="*", type=Path, metavar="FILE", help="tables with a column per language, or review sheets"
    )
    parser.add_argument("--model", required=True, type=Path, metavar="DIR", help="is made, or else added to")
    parser.add_argument("--directions", metavar="LIST", help="which pairs to learn from (default: all)")
    for name, meaning in _MORE_INPUTS.items():
        parser.add_argument(
            f"--{name}", nargs="+", action="extend", default=[], type=Path, metavar="FILE", help=meaning
        )
    add_reading(parser)
    add_filters(parser)


def run(args: Namespace) -> None:
    import sys

    from tqdm import tqdm

    from preprocess.lexicon.learning import PROGRESS_STEPS

    from ..learning.intake import Inputs
    from ..learning.lesson import learn
    from ..learning.summary import describe
    from ..model import REPORT_FILE

    more = {name: getattr(args, name) for name in _MORE_INPUTS}
    inputs = Inputs(
        args.files, **more, directions=args.directions, reading=read_options(args), filters=read_filters(args)
    )
    style = "learning {percentage:3.0f}%|{bar}| {elapsed}"
    is_watched = sys.stderr.isatty()  # in a log, a line now and then is enough
    with tqdm(total=PROGRESS_STEPS, bar_format=style, leave=False, mininterval=0.1 if is_watched else 5) as bar:
        outcome = learn(inputs, args.model, bar.update)
    print(*describe(outcome, inputs), f"Wrote {args.model}. Its report is {args.model / REPORT_FILE}.", sep="\n")
