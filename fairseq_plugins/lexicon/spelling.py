"""Rewriting a word letter by letter, as its look-alikes in the lexicon were rewritten."""

from collections import defaultdict
from collections.abc import Iterator

from rapidfuzz.distance import Levenshtein

from ..text.words import is_word
from .counts import Counts, shares, tally
from .look_alikes import similarity

_REACH, _BEAM, _LEAST = 3, 8, 0.02
_EDGE = "\0" * _REACH
# A context is a letter amid _REACH on each side, then what the letter before it became. These narrow it in turn.
_QUESTIONS = (slice(3, 4), slice(7, None), slice(2, 3), slice(4, 5), slice(5, 6), slice(1, 2), slice(6, 7), slice(1))
Example = tuple[str, str, float]  # a context, what its letter became, and a weight


class _Node:
    """The examples that agree on the first `depth` questions. The tree grows only where it is asked."""

    __slots__ = ("children", "depth", "outputs")

    def __init__(self, examples: list[Example], depth: int, fallback: dict[str, float]) -> None:
        counts = tally()
        for _, output, weight in examples:
            counts[output] += weight
        is_leaf, total = len(counts) == 1 or depth == len(_QUESTIONS), sum(counts.values())
        doubt = 1 + min(len(counts), total)  # Witten and Bell: the more outcomes, the likelier a new one
        for output, share in fallback.items():
            counts[output] += doubt * share
        self.outputs = {
            output: share for output, count in counts.items() if (share := count / (total + doubt)) > _LEAST
        }
        self.depth = depth
        self.children: dict[str, _Node | list[Example]] = {} if is_leaf else {**_grouped(examples, depth)}

    def narrowest(self, context: str) -> "_Node":
        node = self
        while node.children and (child := node.children.get(answer := context[_QUESTIONS[node.depth]])):
            if isinstance(child, list):
                child = node.children[answer] = _Node(child, node.depth + 1, node.outputs)
            node = child
        return node


def _grouped(examples: list[Example], depth: int) -> dict[str, list[Example]]:
    groups, question = defaultdict(list), _QUESTIONS[depth]
    for example in examples:
        groups[example[0][question]].append(example)
    return groups


class Speller:
    def __init__(self, table: Counts) -> None:
        by_letter = _grouped(list(_examples(table)), 0)
        self.roots = {letter: _Node(examples, 1, {letter: 1.0}) for letter, examples in by_letter.items()}

    def _outputs(self, context: str) -> dict[str, float]:
        letter = context[_REACH]
        return self.roots[letter].narrowest(context).outputs if letter in self.roots else {letter: 1.0}

    def __call__(self, word: str, beam: int = _BEAM) -> dict[str, float]:
        """Likely spellings, with their probabilities."""
        paths = [(1.0, "", "")]
        for window in _windows(word):
            paths = [
                (probability * share, spelt + output, output)
                for probability, spelt, last in paths
                for output, share in self._outputs(window + last).items()
            ]
            paths = sorted(paths, reverse=True)[:beam]
        spellings = tally()
        for probability, spelt, _ in paths:
            if (spelt := spelt.strip("^$")) and is_word(spelt):
                spellings[spelt] += probability
        return spellings


def _windows(word: str) -> list[str]:
    padded = f"{_EDGE}^{word}${_EDGE}"
    return [padded[start : start + 2 * _REACH + 1] for start in range(len(word) + 2)]


def _examples(table: Counts) -> Iterator[Example]:
    for word, counts in table.items():
        for translation, share in shares(counts).items():
            if share < 0.15 or " " in translation or similarity(word, translation) < 0.55:
                continue
            outputs = ["^", *word, "$"]
            for edit in Levenshtein.editops(word, translation):
                if edit.tag == "insert":
                    outputs[edit.src_pos] += translation[edit.dest_pos]
                else:
                    outputs[edit.src_pos + 1] = translation[edit.dest_pos] if edit.tag == "replace" else ""
            for window, last, output in zip(_windows(word), ["", *outputs], outputs, strict=False):
                yield window + last, output, share
