import json
import os
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.files import write_json
from fairseq_plugins.core.languages import parse_language

from .shared import add_columns, read_options


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--hyp", required=True, type=Path, help="a file, or a folder of SRC-TGT.txt files")
    parser.add_argument(
        "--ref", "--data", required=True, type=Path, help="a file or a table or, for a folder, the prepared data"
    )
    parser.add_argument(
        "--to", metavar="LANGUAGE", help="of a file: picks the tokeniser, and with --model the off-target rate"
    )
    parser.add_argument(
        "--model", nargs="+", default=[], type=Path, help="gives the identifier and each direction's kind"
    )
    parser.add_argument("--lowercase", action="store_true", help="ignore letter case")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_columns(parser)
    folder = parser.add_argument_group("for a folder")
    folder.add_argument("--split", choices=("valid", "test"), default="test")
    folder.add_argument("--out", type=Path, metavar="RUN", help="write RUN/results.json, for `serumpun report`")
    folder.add_argument("--setting", action="append", default=[], metavar="NAME=VALUE", help="recorded in the results")
    folder.add_argument("--timings", type=Path, metavar="FOLDER", help="of STAGE.seconds files, recorded likewise")


def run(args: Namespace) -> None:
    scores, text = _folder(args) if args.hyp.is_dir() else _file(args)
    print(json.dumps(scores, ensure_ascii=False) if args.json else text)


def _file(args: Namespace) -> tuple[dict, str]:
    from ..evaluation.scoring import Scorer, aligned, off_target, read_lines, read_references

    if args.ref.is_dir():
        raise UserError(f"{args.ref} is a folder, so --hyp must be a folder of SRC-TGT.txt files. {args.hyp} is not.")
    if args.out or (args.model and not args.to):
        raise UserError("For one file, --model needs --to, and --out does not apply.")
    language = args.to and parse_language(args.to)
    written = read_references(args.ref, language, read_options(args, [language]))
    hypotheses, references = aligned(read_lines(args.hyp, args.encoding), args.hyp, written, args.ref)
    scorer = Scorer(references, language, args.lowercase)
    scores: dict[str, Any] = {**scorer(hypotheses), "sentences": len(references), "signatures": scorer.signatures()}
    lines = [
        f"{label:6}{scores[key]:6.2f}  {scores['signatures'][key]}"
        for key, label in (("bleu", "BLEU"), ("chrf", "chrF2"))
    ]
    if args.model:
        from fairseq_plugins.core.languages import find_language

        from ..model import Model

        model = Model.open(args.model[0])
        language, identifier = find_language(args.to, model.languages), model.identifier()
        missed, wrong = (off_target(identifier.identify(text), language) for text in (hypotheses, references))
        scores |= {"off_target": missed, "identifier_accuracy": 100 - wrong}
        lines.append(f"Off-target {missed:.1f}%, by an identifier that recognises {100 - wrong:.1f}% of the references")
    return scores, "\n".join(lines)


def _folder(args: Namespace) -> tuple[dict, str]:
    from tabulate import tabulate

    from fairseq_plugins.core.manifest import Manifest

    from ..evaluation.folder import Evaluation
    from ..evaluation.results import ANALYSIS_FILE, BASELINES, METRICS, RESULTS_FILE, Run

    earlier = args.out and (args.out / RESULTS_FILE).exists() and Run.load(args.out)  # refuses a file that is not ours
    results = Evaluation(Manifest.load(args.ref), args.model, args.split, args.lowercase).results(
        args.hyp, args.encoding
    )
    if earlier:
        (args.out / ANALYSIS_FILE).unlink(missing_ok=True)  # it is of other translations
    if args.out:
        write_json(args.out / RESULTS_FILE, results | _provenance(args))
    rows = []
    for kind, mean in results["means"].items():
        rows.append([f"{kind}, mean of {mean['directions']}", *(mean[metric] for metric in METRICS)])
        rows += [[f"- {BASELINES[name]}", *(found[m] for m in METRICS)] for name, found in mean["baselines"].items()]
    accuracy = ", ".join(f"{language} {value:.1f}%" for language, value in results["identifier_accuracy"].items())
    table = tabulate(rows, [f"{args.split} set", *METRICS.values()], floatfmt=".2f")
    case = "Scores ignore letter case. " if args.lowercase else ""
    return results, f"{table}\n{case}The identifier's accuracy on the references: {accuracy}."


def _provenance(args: Namespace) -> dict:
    settings = {name: value for name, _, value in (item.partition("=") for item in args.setting)}
    seed, stamps = settings.pop("seed", ""), sorted(args.timings.glob("*.seconds")) if args.timings else []
    paths = [os.path.relpath(path.resolve(), args.out.resolve()) for path in (args.hyp, args.ref, *args.model)]
    return {
        "command": settings.pop("command", None),
        "seed": int(seed) if seed.isdecimal() else None,
        "settings": settings,
        "timings": {path.stem: int(path.read_text()) for path in stamps},
        "paths": {"hyp": paths[0], "data": paths[1], "models": paths[2:], "encoding": args.encoding},
    }
