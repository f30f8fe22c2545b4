from argparse import ArgumentParser, Namespace
from pathlib import Path

from fairseq_plugins.core.errors import UserError


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "runs",
        nargs="+",
        type=Path,
        metavar="RUN",
        help="runs, of which the first is the one that others are tested against; or a model made by `learn`",
    )
    parser.add_argument("--out", required=True, type=Path, metavar="FILE.html")
    parser.add_argument(
        "--tables", type=Path, metavar="FOLDER", help="also write tables (Markdown, LaTeX, CSV) and figures"
    )
    parser.add_argument("--figure-format", choices=("svg", "pdf", "png"), default="svg")


def run(args: Namespace) -> None:
    from fairseq_plugins.core.files import write_lines

    from ..model import Model
    from ..report.rendering import MARK

    if args.out.exists() and MARK.encode() not in args.out.read_bytes():
        raise UserError(f"{args.out} exists and is not one of this command's reports. Choose another --out.")
    folders = list(dict.fromkeys(folder.resolve() for folder in args.runs))
    is_learnt = any(Model(folder).has_learnt for folder in folders)
    write_lines(args.out, [_about_a_model(folders, args) if is_learnt else _about_runs(folders, args)])
    print(f"Wrote {args.out}.")


def _about_a_model(folders: list[Path], args: Namespace) -> str:
    from fairseq_plugins.core.files import new_folder

    from ..model import Model
    from ..report.model_page import model_page, model_tables

    if len(folders) > 1:
        raise UserError(
            "A model's own scores are on sentences of its own, so they compare with nothing. Make each system a run, "
            "with `serumpun score --hyp FOLDER --data DATA --model MODEL --out RUN`, and report those."
        )
    model = Model.open(folders[0])
    if args.tables:
        with new_folder(args.tables, "report") as folder:
            for table in model_tables(model):
                table.export(folder)
    return model_page(model, model.folder.name)


def _about_runs(folders: list[Path], args: Namespace) -> str:
    from fairseq_plugins.core.files import new_folder

    from ..evaluation.results import Run
    from ..report.page import Report

    report = Report(list(map(Run.load, folders)))
    if args.tables:
        with new_folder(args.tables, "report") as folder:
            report.export(folder, args.figure_format)
    return report.html()
