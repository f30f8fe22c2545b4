"""The plain sentences that open a report."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from fairseq_plugins.core.directions import SUPERVISED, ZERO_RESOURCE, ZERO_SHOT, Direction
from fairseq_plugins.core.languages import language_name
from preprocess.cleaning import FLAWS

from ..evaluation.results import BASELINES, Run
from ..evaluation.scoring import SIGNIFICANT
from .comparison import System

_KINDS = {
    SUPERVISED: "trained on real pairs",
    ZERO_RESOURCE: "trained on synthetic pairs only",
    ZERO_SHOT: "never trained",
}
_OFF_TARGET = 10.0  # per cent
_SAME = 0.5  # BLEU
_POOR = 35.0  # chrF2
_FEW_SENTENCES = 50
_MANY_FLAWED = 0.1  # as a share of what was kept


def _listed(items: Sequence[str], most: int = 8) -> str:
    shown = [*items[:most], f"{len(items) - most} more"] if len(items) > most + 1 else list(items)
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def _against(score: float, found: dict, name: str) -> str:
    baseline, p = found["bleu"], f", p = {found['p_value']:.3f}" if "p_value" in found else ""
    relation = "about level with" if abs(score - baseline) < _SAME else "above" if score > baseline else "below"
    if abs(score - baseline) >= _SAME and found.get("p_value", 0) >= SIGNIFICANT:
        relation = f"not clearly {relation}"
    return f"{relation} {name} ({baseline:.1f}{p})"


def run_summary(run: Run) -> list[str]:
    failures = list(_failures(run))
    verdict = failures or ["No direction fails: each beats a plain copy, and none is seen to be in the wrong language."]
    return [*_means(run), *_extremes(run), *verdict, *_identifier_warnings(run), *_corpus_warnings(run)]


def _means(run: Run) -> Iterator[str]:
    for kind, mean in run.results["means"].items():
        compared = [_against(mean["bleu"], found, BASELINES[name]) for name, found in mean["baselines"].items()]
        count = mean["directions"]
        which = "the direction that was" if count == 1 else f"the {count} directions that were"
        yield f"In {which} {_KINDS[kind]}, BLEU is {mean['bleu']:.1f}: {_listed(compared)}."


def _extremes(run: Run) -> Iterator[str]:
    def described(direction: Direction) -> str:
        return f"{' to '.join(map(language_name, direction))} ({run.directions[direction]['bleu']:.1f})"

    if len(run.directions) > 1:
        worst, *_, best = sorted(run.directions, key=lambda direction: run.directions[direction]["bleu"])
        yield f"The strongest direction is {described(best)}, and the weakest is {described(worst)}."


def _failures(run: Run) -> Iterator[str]:
    entries = run.directions
    if lost := [str(d) for d in entries if (run.off_target(d) or 0) > _OFF_TARGET]:
        yield f"Do not rely on {_listed(lost)}: over {_OFF_TARGET:.0f}% of the output is in the wrong language."
    if blank := [f"{d} ({count})" for d, entry in entries.items() if (count := entry["identified_as"].get(""))]:
        yield f"Some lines of the output are blank, in {_listed(blank)}."
    if useless := [str(d) for d, entry in entries.items() if entry["chrf"] <= entry["baselines"]["copy"]["chrf"]]:
        yield f"By chrF2, leaving the text untranslated does as well in {_listed(useless)}."
    if poor := [str(d) for d, entry in entries.items() if entry["chrf"] < _POOR and str(d) not in useless]:
        yield f"Little of the output matches in {_listed(poor)}: chrF2 is under {_POOR:.0f}."


def _identifier_warnings(run: Run) -> Iterator[str]:
    if unclear := [language_name(name) for name in run.results["identifier_accuracy"] if not run.identifies(name)]:
        yield f"The identifier cannot tell {_listed(unclear)} apart reliably, so no off-target rate is given there."


def _corpus_warnings(run: Run) -> Iterator[str]:
    if (fewest := min(entry["sentences"] for entry in run.directions.values())) < _FEW_SENTENCES:
        yield f"The scores are rough: a direction's test set has as few as {fewest} sentence{'s' * (fewest > 1)}."
    if flawed := [
        language_name(language)
        for language, counts in run.manifest.report["splits"]["train"].items()
        if sum(counts["dropped"].get(flaw, 0) for flaw in FLAWS) > _MANY_FLAWED * counts["kept"]
    ]:
        yield f"Much of the {_listed(flawed)} text could not be used. “The corpus”, under Details, says why."


def comparison_summary(systems: Sequence[System]) -> list[str]:
    """Ranks the systems that cover the most directions, since only their means are comparable."""
    widest = max((system.runs[0].directions.keys() for system in systems), key=len)
    scores = {
        system.name: fmean(entry["bleu"] for run in system.runs for entry in run.directions.values())
        for system in systems
        if system.runs[0].directions.keys() == widest
    }
    ranked = sorted(scores, key=lambda name: -scores[name])
    best = next(system for system in systems if system.name == ranked[0])
    runs = sum(len(system.runs) for system in systems)
    opening = f"Of {runs} runs, {best.name} has the highest mean BLEU ({scores[best.name]:.1f})"
    opening += f", and {ranked[-1]} the lowest ({scores[ranked[-1]]:.1f})." if len(ranked) > 1 else "."
    return [opening, f"What follows is about {best.runs[0].folder.name}.", *run_summary(best.runs[0])]
