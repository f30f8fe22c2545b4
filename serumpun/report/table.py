"""A table of text, and its Markdown, LaTeX and CSV forms."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

from tabulate import tabulate

from fairseq_plugins.core.files import write_lines

MISSING = "–"
_NUMBER = re.compile(r"[-+]?[\d.]+")


@dataclass
class Table:
    name: str  # of its files
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""
    labels: int = 1  # leading columns that hold words, not numbers

    def export(self, folder: Path) -> None:
        layout = {
            "disable_numparse": True,
            "colalign": ["left" if n < self.labels else "right" for n in range(len(self.header))],
        }
        header, *rows = (
            [re.sub(r"([\\`*_<>\[\]|&$])", r"\\\1", cell) for cell in row] for row in (self.header, *self.rows)
        )
        write_lines(folder / f"{self.name}.md", [tabulate(rows, header, "pipe", **layout)])
        write_lines(folder / f"{self.name}.tex", [tabulate(self.rows, self.header, "latex_booktabs", **layout)])
        with (folder / f"{self.name}.csv").open("w", encoding="utf-8-sig", newline="") as file:  # Excel needs the mark
            csv.writer(file).writerows([_inert(cell) for cell in row] for row in (self.header, *self.rows))


def _inert(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(tuple("=+-@")) and not _NUMBER.fullmatch(cell) else cell
