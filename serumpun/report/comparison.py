"""Several runs side by side, with seeds folded together, and tests of their differences."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from fairseq_plugins.core.directions import SUPERVISED, Direction
from fairseq_plugins.core.errors import UserError

from ..evaluation.results import METRICS, Run
from ..evaluation.scoring import SIGNIFICANT, paired_test
from .run_tables import UNRELIABLE, rate
from .table import MISSING, Table

_PARTS = {"supervised": True, "other": False}


@dataclass
class System:
    """Runs that differ only in their seed."""

    name: str
    runs: list[Run]

    def spread(self, measure: Callable[[Run], float | None], digits: int = 2, absent: str = MISSING) -> str:
        values = [value for run in self.runs if (value := measure(run)) is not None]
        if not values:
            return absent
        return f"{fmean(values):.{digits}f}" + (f" ± {stdev(values):.{digits}f}" if len(values) > 1 else "")

    def part(self, supervised: bool) -> list[Direction]:
        return [d for d, entry in self.runs[0].directions.items() if (entry["kind"] == SUPERVISED) == supervised]

    def cells(self, directions: Sequence[Direction]) -> list[str]:
        """BLEU, chrF2 and the off-target rate, as means over `directions`."""
        if not directions or directions[0] not in self.runs[0].directions:
            return [MISSING] * len(METRICS)

        def mean(metric: str) -> str:
            return self.spread(lambda run: fmean(run.directions[d][metric] for d in directions))

        off_target = self.spread(lambda run: rate(run, [(d, run.directions[d]) for d in directions]), 1, UNRELIABLE)
        return [mean("bleu"), mean("chrf"), off_target]


def check_comparable(runs: Sequence[Run]) -> None:
    seen: dict[Direction, Run] = {}
    for run in runs:
        if run.results["lowercase"] != runs[0].results["lowercase"]:
            raise UserError(
                f"Only one of {runs[0].folder} and {run.folder} was scored ignoring case. Score them alike."
            )
        for direction, entry in run.directions.items():
            if (other := seen.setdefault(direction, run)).directions[direction]["test_set"] != entry["test_set"]:
                raise UserError(
                    f"{other.folder} and {run.folder} were scored on different {direction} test sets, "
                    "so their scores cannot be compared. Report them separately."
                )
    counts = Counter(direction for run in runs for direction in run.directions)
    for run in runs if len(runs) > 1 else ():
        if all(counts[direction] == 1 for direction in run.directions):
            raise UserError(f"{run.folder} shares no test set with the other runs. Report it separately.")


def fold_seeds(runs: Sequence[Run]) -> list[System]:
    def identity(run: Run) -> tuple:
        return run.results["settings"], run.results["languages"], list(run.directions), run.manifest.report["splits"]

    systems: list[System] = []
    for run in runs:
        seed = run.results["seed"]
        alike = (s for s in systems if seed is not None and identity(s.runs[0]) == identity(run))
        if system := next(
            (s for s in alike if all(other.results["seed"] not in (seed, None) for other in s.runs)), None
        ):
            system.runs.append(run)
            continue
        name = re.sub(r"[-_.]seed\d+$", "", run.folder.name)
        taken = sum(system.name.split(" (")[0] == name for system in systems)
        systems.append(System(f"{name} ({taken + 1})" if taken else name, [run]))
    return systems


def by_kind(systems: Sequence[System]) -> Table:
    parts = {name: part for name, part in _PARTS.items() if any(system.part(part) for system in systems)}
    header = ["System", "Seeds", *(f"{metric}, {part}" for part in parts for metric in METRICS.values())]
    rows = [
        [
            system.name,
            str(len(system.runs)),
            *(cell for part in parts.values() for cell in system.cells(system.part(part))),
        ]
        for system in systems
    ]
    note = "Means over directions, ± the standard deviation over seeds."
    if "other" in parts:
        note += " Other: directions with no real pairs."
    separations = [system.spread(lambda run: run.analysis.get("separation"), 3) for system in systems]
    if set(separations) != {MISSING}:
        header, rows = [*header, "Separation"], [[*row, cell] for row, cell in zip(rows, separations, strict=True)]
        note += " Separation: how far the target's tag moves the encoder's states, from about 0 to 1."
    return Table("comparison", "Side by side", header, rows, note)


def by_direction(systems: Sequence[System]) -> Table:
    """Tables 4 and 5 of Poncelas and Effendi. Beyond a few directions, only BLEU fits."""
    directions = list(dict.fromkeys(direction for system in systems for direction in system.runs[0].directions))
    if len(directions) > 3:
        rows = [[str(direction), *(system.cells([direction])[0] for system in systems)] for direction in directions]
        return Table("comparison-by-direction", "BLEU by direction", ["Direction", *(s.name for s in systems)], rows)

    def cells(system: System, direction: Direction) -> list[str]:
        leaked = system.spread(lambda run: run.directions.get(direction, {}).get("leak", {}).get("tokens"), 0)
        return [*system.cells([direction])[:2], leaked]

    header = ["System", *(f"{d} {measure}" for d in directions for measure in ("BLEU", "chrF2", "leak"))]
    rows = [[system.name, *(cell for d in directions for cell in cells(system, d))] for system in systems]
    return Table("comparison-by-direction", "By direction", header, rows, "Leak: occurrences of a sibling's words.")


def significance(systems: Sequence[System]) -> Table:
    """Each system against the first that has its directions, of the same kinds, or else at all."""
    rows = []
    for number, system in enumerate(systems):
        run = system.runs[0]
        able = [other for other in systems[:number] if set(run.directions) <= set(other.runs[0].directions)]
        alike = [other for other in able if other.part(True) == system.part(True)]
        for baseline in (alike or able)[:1]:
            for name, part in _PARTS.items():
                if directions := system.part(part):
                    rows.append([system.name, baseline.name, name, *_paired_test(baseline.runs[0], run, directions)])
    note = "sacreBLEU's paired bootstrap on the directions' sentences pooled, for each system's first seed."
    header = ["System", "Against", "Directions", "BLEU difference", "p", f"p < {SIGNIFICANT}"]
    return Table("significance", "Significance", header, rows, note, labels=3)


def _paired_test(baseline: Run, run: Run, directions: Sequence[Direction]) -> list[str]:
    references = [reference for direction in directions for _, reference in run.pairs(direction)]
    outputs = [[line for direction in directions for line in each.hypotheses(direction)] for each in (baseline, run)]
    difference, p = paired_test(outputs, references, (target for _, target in directions), run.results["lowercase"])
    return [f"{difference:+.2f}", f"{p:.3f}", "yes" if p < SIGNIFICANT else "no"]
