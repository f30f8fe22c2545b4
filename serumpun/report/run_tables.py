"""The tables about one run."""

from collections.abc import Sequence

from fairseq_plugins.core.directions import Direction
from preprocess.cleaning import describe_drops

from ..evaluation.results import ANALYSED_SENTENCES, BASELINES, METRICS, Run, describe_accuracy, mean_of_known
from .table import MISSING, Table

UNRELIABLE = "can't tell"


def rate(run: Run, directions: Sequence[Direction], baseline: str | None = None) -> float | None:
    """The mean off-target rate over the directions whose target the identifier can tell apart."""
    return mean_of_known(run.off_target(direction, baseline) for direction in directions)


def _score_cells(run: Run, scores: dict, off_target: float | None) -> list[str]:
    return [*(f"{scores[name]:.2f}" for name in run.scores), UNRELIABLE if off_target is None else f"{off_target:.1f}"]


def _score_headings(run: Run) -> list[str]:
    return [METRICS[name] for name in (*run.scores, "off_target")]


def averages(run: Run) -> Table:
    rows = []
    for kind, mean in run.results["means"].items():
        of_kind = [direction for direction, entry in run.directions.items() if entry["kind"] == kind]
        label = f"{kind} ({len(of_kind)})"
        rows.append([label, "this system", *_score_cells(run, mean, rate(run, of_kind))])
        for baseline, scores in mean["baselines"].items():
            rows.append([label, BASELINES[baseline], *_score_cells(run, scores, rate(run, of_kind, baseline))])
    note = "Supervised: trained on real pairs. Zero-resource: on synthetic pairs only. Zero-shot: never trained."
    header = ["Directions", "System", *_score_headings(run)]
    return Table("averages", "Means over directions", header, rows, note, labels=2)


def directions(run: Run) -> Table:
    rows = []
    for direction, entry in run.directions.items():
        baselines = (entry["baselines"].get(name) for name in ("copy", "word_for_word"))
        baseline_cells = [f"{scores['bleu']:.2f}" if scores else MISSING for scores in baselines]
        rows.append(
            [str(direction), entry["kind"], *_score_cells(run, entry, run.off_target(direction)), *baseline_cells]
        )
    header = ["Direction", "Kind", *_score_headings(run), "Copy BLEU", "Word-for-word BLEU"]
    return Table("directions", "Every direction", header, rows, labels=2)


def corpus(run: Run) -> Table:
    report = run.manifest.report
    rows = [
        [split, language, describe_drops(counts["dropped"]) or MISSING, str(counts["kept"])]
        for split, languages in report["splits"].items()
        for language, counts in languages.items()
    ]
    note = " ".join(f"{note.rstrip('.')}." for note in report["notes"])
    return Table("corpus", "The corpus", ["Split", "Language", "Dropped", "Sentences kept"], rows, note, labels=3)


def confusion(run: Run) -> Table:
    languages, copies = run.results["languages"], run.analysis.get("confusion", {})
    rows = [
        [
            str(direction),
            *(str(entry["identified_as"].get(language, 0)) for language in (*languages, "")),
            str(copies[str(direction)]["copied"]) if str(direction) in copies else MISSING,
        ]
        for direction, entry in run.directions.items()
    ]
    accuracy = describe_accuracy(run.results["identifier_accuracy"])
    note = f"Sentences by the language that the identifier found. Its accuracy on the references: {accuracy}."
    return Table(
        "confusion", "Which language came out", ["Direction", *languages, "Blank", "Source copied"], rows, note
    )


def spelling(run: Run) -> Table:
    rows = [
        [row["direction"], row["origin"], str(row["sentences"]), f"{row['original']:.3f}", f"{row['variant']:.3f}"]
        for row in run.analysis.get("spelling", [])
    ]
    note = (
        "Perplexity of the same reference. Rule-made variants were not written by speakers, "
        f"and come from at most {ANALYSED_SENTENCES} sentences from all over the test set."
    )
    header = ["Direction", "Variants", "Sentences", "Original", "Variant"]
    return Table("spelling", "Other spellings of the source", header, rows, note, labels=2)


def gates(run: Run) -> Table:
    found = run.analysis.get("gates", {})
    layers: dict = next(iter(found.values()), {})
    rows = [[language, *(f"{gate:.3f}" for gate in by_layer.values())] for language, by_layer in found.items()]
    note = "The weight w_l of each language's own layer. All start at 0.1."
    return Table("gates", "Language-specific layers", ["Language", *(f"Layer {layer}" for layer in layers)], rows, note)


def overlap(run: Run) -> Table:
    sizes, rows = run.results["vocabulary"]["sizes"], []
    for pair, shared in run.results["vocabulary"]["shared"].items():
        first, second = (sizes[language] for language in pair.split("-"))
        shares = (f"{100 * shared / max(size, 1):.1f}" for size in (first, second))
        rows.append([pair.replace("-", ", "), str(first), str(second), str(shared), *shares])
    header = ["Languages", "Words in first", "Words in second", "Shared", "% of first", "% of second"]
    return Table("overlap", "Shared vocabulary", header, rows, "Distinct lower-cased words in the training text.")


def leak(run: Run) -> Table:
    rows = [
        [str(direction), ", ".join(list(found["words"])[:8]), str(found["types"]), str(found["tokens"])]
        for direction, entry in run.directions.items()
        if (found := entry.get("leak"))
    ]
    note = "Output words that the target's training text lacks and another target's has. results.json lists them all."
    return Table(
        "leak", "Vocabulary leak", ["Direction", "Most frequent", "Distinct", "Occurrences"], rows, note, labels=2
    )


def settings(run: Run) -> Table:
    results = run.results
    rows = [[name, value] for name, value in results["settings"].items()]
    rows += [[name, str(results[name])] for name in ("seed", "command") if results[name] is not None]
    if results["timings"]:
        rows.append(["seconds", ", ".join(f"{stage} {seconds}" for stage, seconds in results["timings"].items())])
    signatures = dict.fromkeys(item for entry in run.directions.values() for item in entry["signatures"].items())
    rows += [[f"{METRICS[metric]} signature", signature] for metric, signature in signatures]
    return Table("settings", "Settings", ["Setting", "Value"], rows, labels=2)
