"""A direction's best, typical, worst and off-target translations, with their differences marked."""

from collections.abc import Collection
from difflib import SequenceMatcher
from typing import NamedTuple

from sacrebleu import CHRF

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.text.words import spaced_words

from ..evaluation.results import Run
from .table import Table

Marked = list[tuple[str, str, str]]  # (space, word, "" or "differs" or "leaked")


class Example(NamedTuple):
    label: str
    score: float
    source: str
    output: Marked
    reference: Marked


def examples(run: Run, direction: Direction, among: int) -> list[Example]:
    """Ranked by chrF2 among the first `among` sentences."""
    pairs, outputs, entry = run.pairs(direction), run.hypotheses(direction), run.directions[direction]
    chrf = CHRF(lowercase=run.results["lowercase"])

    def score(line: int) -> float:
        return chrf.sentence_score(outputs[line], [pairs[line][1]]).score

    ranked = sorted(range(min(among, len(pairs))), key=score)
    chosen = {ranked[-1]: "best", ranked[len(ranked) // 2]: "typical", ranked[0]: "worst"}
    if entry["first_off_target"] and run.identifies(direction.target):
        line, language = entry["first_off_target"]
        chosen[line] = ", ".join(filter(None, [chosen.get(line), f"off-target ({language or 'blank'})"]))
    leaked = entry.get("leak", {}).get("words", {})
    return [
        Example(label, score(line), pairs[line][0], *_marked(outputs[line], pairs[line][1], leaked))
        for line, label in chosen.items()
    ]


def _marked(output: str, reference: str, leaked: Collection[str]) -> tuple[Marked, Marked]:
    sides = spaced_words(output), spaced_words(reference)
    first, second = ([word.lower() for _, word in side] for side in sides)
    blocks = SequenceMatcher(None, first, second, autojunk=False).get_matching_blocks()
    same = [{block[side] + n for block in blocks for n in range(block.size)} for side in (0, 1)]

    def mark(side: int, position: int, word: str) -> str:
        return "leaked" if side == 0 and word.lower() in leaked else "" if position in same[side] else "differs"

    marked = [[(space, word, mark(side, n, word)) for n, (space, word) in enumerate(sides[side])] for side in (0, 1)]
    return marked[0], marked[1]


def as_table(found: dict[Direction, list[Example]]) -> Table:
    rows = [
        [str(direction), label, source, *("".join(s + w for s, w, _ in side) for side in sides), f"{score:.1f}"]
        for direction, chosen in found.items()
        for label, score, source, *sides in chosen
    ]
    return Table(
        "examples", "Examples", ["Direction", "Example", "Source", "Output", "Reference", "chrF2"], rows, labels=5
    )
