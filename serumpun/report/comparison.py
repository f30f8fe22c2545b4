"""Several runs side by side, with seeds folded together, and tests of their differences."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from fairseq_plugins.core.directions import SUPERVISED, Direction
from fairseq_plugins.core.errors import UserError

from ..evaluation.results import METRICS, SCORES, Run
from ..evaluation.scoring import SIGNIFICANT, paired_test
from .run_tables import UNRELIABLE, rate
from .table import MISSING, Table

_PARTS = {"supervised": True, "other": False}
# fairseq's options that say where to write, what to log, or on which machine to run.
_BOOKKEEPING = re.compile(
    r"tensorboard-.*|wandb-.*|aim-.*|azureml-.*|log-.*|no-progress-bar|profile|save-dir|tmp-save-dir|checkpoint-suffix"
    r"|keep-.*|no-epoch-checkpoints|write-checkpoints-asynchronously|num-workers|data-buffer-size|empty-cache-freq"
    r"|distributed-(port|init-method|rank)|device-id|local[-_]rank|heartbeat-timeout|seed"
)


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

    def cell(self, metric: str, directions: Sequence[Direction]) -> str:
        """The mean of one of METRICS over `directions`."""
        if not directions or directions[0] not in self.runs[0].directions:
            return MISSING
        if metric == "off_target":
            return self.spread(lambda run: rate(run, directions), 1, UNRELIABLE)
        if not all(metric in run.scores for run in self.runs):
            return MISSING
        return self.spread(lambda run: fmean(run.directions[direction][metric] for direction in directions))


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
    systems: list[System] = []
    for run in runs:
        if system := next((system for system in systems if _is_another_seed(run, system)), None):
            system.runs.append(run)
            continue
        name = re.sub(r"[-_.]seed\d+$", "", run.folder.name)
        taken = sum(system.name.split(" (")[0] == name for system in systems)
        systems.append(System(f"{name} ({taken + 1})" if taken else name, [run]))
    return systems


def _is_another_seed(run: Run, system: System) -> bool:
    seeds = [each.results["seed"] for each in (run, *system.runs)]
    return None not in seeds and len(set(seeds)) == len(seeds) and _identity(run) == _identity(system.runs[0])


def _identity(run: Run) -> tuple:
    """All that makes a system what it is."""
    settings = dict(run.results["settings"])
    options = _training_options(settings.pop("options", ""))
    return settings, options, run.results["languages"], list(run.directions), run.manifest.report["splits"]


def _training_options(typed: str) -> dict[str, list[str]]:
    """The values of those of a run's options for fairseq that can change what it learns, in any order."""
    options: dict[str, list[str]] = {}
    for item in re.split(r"(?:^|\s)--(?=[a-z])", typed):
        name, *values = item.replace("=", " ", 1).split() or [""]
        if name and not _BOOKKEEPING.fullmatch(name):
            options[name] = values
    return options


def by_kind(systems: Sequence[System]) -> Table:
    parts = {name: part for name, part in _PARTS.items() if any(system.part(part) for system in systems)}
    scores = [name for name in SCORES if any(name in system.runs[0].scores for system in systems)]
    columns = [(metric, part) for part in parts for metric in (*scores, "off_target")]
    header = ["System", "Seeds", *(f"{METRICS[metric]}, {part}" for metric, part in columns)]
    rows = []
    for system in systems:
        cells = [system.cell(metric, system.part(parts[part])) for metric, part in columns]
        rows.append([system.name, str(len(system.runs)), *cells])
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
        rows = [[str(direction), *(system.cell("bleu", [direction]) for system in systems)] for direction in directions]
        return Table("comparison-by-direction", "BLEU by direction", ["Direction", *(s.name for s in systems)], rows)

    def cells(system: System, direction: Direction) -> list[str]:
        leaked = system.spread(lambda run: run.directions.get(direction, {}).get("leak", {}).get("tokens"), 0)
        return [system.cell("bleu", [direction]), system.cell("chrf", [direction]), leaked]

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
    note = "A paired bootstrap over the test set's rows, in all these directions at once, for each system's first seed."
    header = ["System", "Against", "Directions", "BLEU difference", "p", f"p < {SIGNIFICANT}"]
    return Table("significance", "Significance", header, rows, note, labels=3)


def _paired_test(baseline: Run, run: Run, directions: Sequence[Direction]) -> list[str]:
    references = [reference for direction in directions for _, reference in run.pairs(direction)]
    outputs = [[line for direction in directions for line in each.hypotheses(direction)] for each in (baseline, run)]
    lines = [(direction, row) for direction in directions for row in range(run.directions[direction]["sentences"])]
    targets, rows = [direction.target for direction, _ in lines], [row for _, row in lines]
    difference, p = paired_test(outputs, references, targets, run.results["lowercase"], rows)
    return [f"{difference:+.2f}", f"{p:.3f}", "yes" if p < SIGNIFICANT else "no"]
