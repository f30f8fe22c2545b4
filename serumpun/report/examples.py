"""A direction's best, typical, worst and off-target translations, with their differences marked."""

from collections.abc import Collection, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from sacrebleu import CHRF

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.sampling import evenly
from fairseq_plugins.text.tokens import tokenise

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
    """Ranked by chrF2 among `among` sentences from all over the test set."""
    pairs, outputs, entry = run.pairs(direction), run.hypotheses(direction), run.directions[direction]
    chrf = CHRF(lowercase=run.results["lowercase"])

    def score(line: int) -> float:
        return chrf.sentence_score(outputs[line], [pairs[line][1]]).score

    ranked = sorted(evenly(range(len(pairs)), among), key=score)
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
    ours, theirs = [[(token.space, token.written) for token in tokenise(line)] for line in (output, reference)]
    first, second = ([word.lower() for _, word in side] for side in (ours, theirs))
    blocks = SequenceMatcher(None, first, second, autojunk=False).get_matching_blocks()
    same_in_ours = {block.a + step for block in blocks for step in range(block.size)}
    same_in_theirs = {block.b + step for block in blocks for step in range(block.size)}
    return _with_marks(ours, same_in_ours, leaked), _with_marks(theirs, same_in_theirs, ())


def _with_marks(sentence: Sequence[tuple[str, str]], same: set[int], leaked: Collection[str]) -> Marked:
    marked = []
    for place, (space, word) in enumerate(sentence):
        mark = "" if place in same else "differs"
        marked.append((space, word, "leaked" if word.lower() in leaked else mark))
    return marked


def as_table(found: dict[Direction, list[Example]]) -> Table:
    rows = [
        [str(direction), label, source, *("".join(s + w for s, w, _ in side) for side in sides), f"{score:.1f}"]
        for direction, chosen in found.items()
        for label, score, source, *sides in chosen
    ]
    return Table(
        "examples", "Examples", ["Direction", "Example", "Source", "Output", "Reference", "chrF2"], rows, labels=5
    )
