from argparse import ArgumentParser, Namespace
from pathlib import Path

from fairseq_plugins.core.errors import UserError


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "runs", nargs="+", type=Path, metavar="RUN", help="the first is the one that others are tested against"
    )
    parser.add_argument("--out", required=True, type=Path, metavar="FILE.html")
    parser.add_argument(
        "--tables", type=Path, metavar="FOLDER", help="also write tables (Markdown, LaTeX, CSV) and figures"
    )
    parser.add_argument("--figure-format", choices=("svg", "pdf", "png"), default="svg")


def run(args: Namespace) -> None:
    from fairseq_plugins.core.files import new_folder, write_lines

    from ..evaluation.results import Run
    from ..report.page import MARK, Report

    if args.out.exists() and MARK.encode() not in args.out.read_bytes():
        raise UserError(f"{args.out} exists and is not one of this command's reports. Choose another --out.")
    report = Report([Run.load(folder) for folder in dict.fromkeys(folder.resolve() for folder in args.runs)])
    if args.tables:
        with new_folder(args.tables, "report") as folder:
            report.export(folder, args.figure_format)
    write_lines(args.out, [report.html()])
    print(f"Wrote {args.out}.")
