"""The report: what it holds, as one page and as separate files."""

import re
from collections.abc import Sequence
from pathlib import Path

from fairseq_plugins.core.languages import language_name

from ..evaluation.results import Run
from . import comparison, examples, figures, run_tables, summary
from .rendering import render

_RANKED_SENTENCES = 4000  # in a whole report, for choosing examples


class Section:
    """All that the page shows about one run."""

    def __init__(self, name: str, run: Run, ranked: int) -> None:
        self.name, self.run = name, run
        self.summary = summary.run_summary(run)
        self.heat_maps = list(figures.heat_maps(run))
        self.pictures = [*figures.training_curves(run), *figures.representations(run)]
        self.averages, self.settings = run_tables.averages(run), run_tables.settings(run)
        makers = (
            run_tables.directions,
            run_tables.corpus,
            run_tables.confusion,
            run_tables.leak,
            run_tables.overlap,
            run_tables.spelling,
            run_tables.gates,
        )
        self.tables = [table for make in makers if (table := make(run)).rows]
        self.examples = {d: examples.examples(run, d, max(ranked // len(run.directions), 15)) for d in run.directions}

    def export(self, folder: Path, figure_format: str) -> None:
        for table in (self.averages, *self.tables, examples.as_table(self.examples), self.settings):
            table.export(folder)
        for picture in (*self.heat_maps, *self.pictures):
            picture.export(folder, figure_format)


class Report:
    def __init__(self, runs: Sequence[Run]) -> None:
        comparison.check_comparable(runs)
        systems = comparison.fold_seeds(runs)
        self.sections = [Section(system.name, system.runs[0], _RANKED_SENTENCES // len(systems)) for system in systems]
        makers = (comparison.by_kind, comparison.by_direction, comparison.significance) if len(runs) > 1 else ()
        self.comparisons = [table for make in makers if (table := make(systems)).rows]
        self.summary = summary.comparison_summary(systems) if len(runs) > 1 else self.sections[0].summary
        self.languages = {code: language_name(code) for run in runs for code in run.results["languages"]}

    def html(self) -> str:
        return render("page.html", **vars(self))

    def export(self, folder: Path, figure_format: str) -> None:
        for table in self.comparisons:
            table.export(folder)
        for section in self.sections:
            own = folder / re.sub(r"[^\w+-]+", "_", section.name) if self.comparisons else folder
            own.mkdir(exist_ok=True)
            section.export(own, figure_format)
