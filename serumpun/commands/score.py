import json
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.files import write_json
from fairseq_plugins.core.languages import find_language, matching_languages, parse_code

from .shared import add_columns, read_options


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--hyp", required=True, type=Path, help="a file, or a folder of SRC-TGT.txt files")
    parser.add_argument(
        "--ref", "--data", required=True, type=Path, help="a file or a table or, for a folder, the prepared data"
    )
    parser.add_argument(
        "--to", metavar="LANGUAGE", help="of a file: picks a table's column, and with --model the off-target rate"
    )
    parser.add_argument(
        "--model", nargs="+", default=[], type=Path, help="gives the identifier and each direction's kind"
    )
    parser.add_argument("--lowercase", action="store_true", help="ignore letter case")
    parser.add_argument("--spbleu", action="store_true", help="add BLEU on FLORES-200's subwords, fetched once")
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
    from ..evaluation.results import SCORES
    from ..evaluation.scoring import Scorer, aligned, read_lines, read_references

    if args.ref.is_dir():
        raise UserError(f"{args.ref} is a folder, so --hyp must be a folder of SRC-TGT.txt files. {args.hyp} is not.")
    if args.out or (args.model and not args.to):
        raise UserError("For one file, --model needs --to, and --out does not apply.")
    language = args.to and parse_code(args.to)
    written = read_references(args.ref, language, read_options(args, [language] if language else None))
    hypotheses, references = aligned(read_lines(args.hyp, args.encoding), args.hyp, written, args.ref)
    scorer = Scorer(references, language, args.lowercase, args.spbleu)
    scores: dict[str, Any] = scorer(hypotheses)
    signatures = scorer.signatures()
    lines = [f"{SCORES[name]:7}{score:6.2f}  {signatures[name]}" for name, score in scores.items()]
    scores |= {"sentences": len(references), "blank": hypotheses.count(""), "signatures": signatures}
    if scores["blank"]:
        lines.append(f"Blank lines: {scores['blank']} of {len(references)}")
    if args.model:
        scores |= _off_target(args, hypotheses, references)
        lines.append(_describe_off_target(scores["off_target"], scores["identifier_accuracy"], args.to))
    return scores, "\n".join(lines)


def _off_target(args: Namespace, hypotheses: Sequence[str], references: Sequence[str]) -> dict[str, float | None]:
    from ..evaluation.off_target import identify, own_identifier
    from ..model import Model

    model = Model.open(args.model[0])
    if not matching_languages(args.to, model.languages) or not (identifier := own_identifier(model)):
        return {"off_target": None, "identifier_accuracy": None}
    target = find_language(args.to, model.languages)
    return {
        "off_target": identify(identifier, hypotheses, target).off_target,
        "identifier_accuracy": identify(identifier, references, target).on_target,
    }


def _describe_off_target(rate: float | None, accuracy: float | None, language: str) -> str:
    if accuracy is None:
        return f"No off-target rate: the model cannot identify {language}"
    if rate is None:
        return "No off-target rate: every line is blank"
    return f"Off-target {rate:.1f}%, by an identifier that recognises {accuracy:.1f}% of the references"


def _folder(args: Namespace) -> tuple[dict, str]:
    from fairseq_plugins.core.manifest import Manifest

    from ..evaluation.folder import Evaluation
    from ..evaluation.results import ANALYSIS_FILE, RESULTS_FILE, Run
    from ..model import Model

    earlier = args.out and (args.out / RESULTS_FILE).exists() and Run.load(args.out)  # refuses a file that is not ours
    models = [Model.open(folder) for folder in args.model]
    evaluation = Evaluation(Manifest.load(args.ref), models, args.split, args.lowercase, args.spbleu)
    results = evaluation.results(args.hyp, args.encoding)
    if earlier:
        (args.out / ANALYSIS_FILE).unlink(missing_ok=True)  # it is of other translations
    if args.out:
        write_json(args.out / RESULTS_FILE, results | _provenance(args))
    return results, _describe_means(results)


def _describe_means(results: dict) -> str:
    from tabulate import tabulate

    from ..evaluation.results import BASELINES, METRICS, describe_accuracy

    systems = []
    for kind, mean in results["means"].items():
        systems.append((f"{kind}, mean of {mean['directions']}", mean))
        systems += [(f"- {BASELINES[name]}", scores) for name, scores in mean["baselines"].items()]
    metrics = [metric for metric in METRICS if metric in systems[0][1]]
    rows = [[label, *(scores[metric] for metric in metrics)] for label, scores in systems]
    header = [f"{results['split']} set", *(METRICS[metric] for metric in metrics)]
    notes = ["Scores ignore letter case."] if results["lowercase"] else []
    if blank := sum(entry["blank"] for entry in results["directions"].values()):
        notes.append(f"Blank lines: {blank}.")
    notes.append(f"The identifier's accuracy on the references: {describe_accuracy(results['identifier_accuracy'])}.")
    return f"{tabulate(rows, header, floatfmt='.2f', missingval='-')}\n{' '.join(notes)}"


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
