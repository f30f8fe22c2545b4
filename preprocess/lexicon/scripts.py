"""What a script asks for: subwords where it has no spaces, and its letters' counterparts in another script."""

import math
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from fairseq_plugins.lexicon.sparse import Sparse, Tally
from fairseq_plugins.lexicon.units import LONGEST_SUBWORD, UNSPACED, Segmenter
from fairseq_plugins.lexicon.word_list import EDGE, RESERVED, Text, WordList
from fairseq_plugins.text.orthography import Orthography
from fairseq_plugins.text.sentence import Sentence
from fairseq_plugins.text.words import is_word

from .alignment import Known, align

_LEAST_UNSPACED = 0.3  # of a language's tokens
_MERGE_ROUNDS = 12  # each merges the best third of the pairs that qualify
_LEAST_MERGED, _LEAST_PMI = 4, 2.0  # occurrences of a pair, and nats
_LETTER_PAIRS = 1500  # that the first guess is made from
_LETTER_CELLS = 2_000_000  # which bounds the time of refining it
_LEAST_NATIVE = 0.1  # of a language's letters. A script that has fewer is that of foreign names


def learn_segmenter(lines: Sequence[str], orthography: Orthography) -> Segmenter:
    """Neighbours that are found together far more often than by chance become one, round after round."""
    if orthography.is_spaced or not any(map(UNSPACED.search, lines)):
        return Segmenter()
    sentences = [Sentence.read(line, orthography) for line in lines]
    runs = [run for sentence in sentences for run in _unspaced_runs(sentence)]
    if sum(map(len, runs)) < _LEAST_UNSPACED * sum(map(len, sentences)):
        return Segmenter()
    sizes = {token: 1 for run in runs for token in run}
    for _ in range(_MERGE_ROUNDS):
        merges = _best_merges(runs, sizes)
        sizes |= {first + second: sizes[first] + sizes[second] for first, second in merges}
        runs = [_merged(run, merges) for run in runs]
    counts = Counter(unit for run in runs for unit in run)
    total = counts.total()
    return Segmenter({unit: round(math.log(total / count), 2) for unit, count in counts.items()})


def _unspaced_runs(sentence: Sentence) -> list[list[str]]:
    runs: list[list[str]] = [[]]
    for space, token in zip(sentence.spaces, sentence.words, strict=True):
        if space or not UNSPACED.match(token):
            runs.append([])
        if UNSPACED.match(token):
            runs[-1].append(token)
    return list(filter(None, runs))


def _best_merges(runs: list[list[str]], sizes: dict[str, int]) -> set[tuple[str, str]]:
    """The most telling pairs, no two of which could overlap."""
    units = Counter(unit for run in runs for unit in run)
    pairs = Counter(pair for run in runs for pair in pairwise(run))
    total, gains = units.total(), {}
    for (first, second), count in pairs.items():
        if count >= _LEAST_MERGED and sizes[first] + sizes[second] <= LONGEST_SUBWORD:
            pmi = math.log(count * total / (units[first] * units[second]))
            if pmi > _LEAST_PMI:
                gains[first, second] = count * pmi
    merges, firsts, seconds = set(), set(), set()
    for first, second in sorted(gains, key=gains.__getitem__, reverse=True)[: len(gains) // 3 + 1]:
        if first not in seconds and second not in firsts:
            merges.add((first, second))
            firsts.add(first)
            seconds.add(second)
    return merges


def _merged(run: list[str], merges: set[tuple[str, str]]) -> list[str]:
    merged = run[:1]
    for unit in run[1:]:
        if (merged[-1], unit) in merges:
            merged[-1] += unit
        else:
            merged.append(unit)
    return merged


def letter_counterparts(source: Text, target: Text, words: WordList) -> tuple[dict[str, str], dict[str, str]]:
    """In both directions. There are none where the languages are mostly in the same script."""
    rows = np.arange(min(len(source.lengths), _LETTER_PAIRS))
    letters = WordList()
    texts = [_spelt_out(text.take(rows), words, letters) for text in (source, target)]
    scripts = np.array([unicodedata.name(letter[:1] or " ", "").partition(" ")[0] for letter in letters.numbers])
    usual = [Counter(scripts[text.ids[text.ids != EDGE]].tolist()) for text in texts]
    if _overlap(*usual) > 0.5:
        return {}, {}
    is_foreign = [np.array([found[name] < _LEAST_NATIVE * found.total() for name in scripts]) for found in usual[::-1]]
    counts = _linked_letters(texts[0], texts[1], letters)
    found = []
    for linked, foreign in zip(
        (counts, Sparse.of(counts.columns, counts.rows, counts.values)), is_foreign, strict=True
    ):
        best = linked.where(foreign[linked.rows] & (linked.columns != EDGE)).best(1)
        found.append(dict(zip(letters.spell(best.rows), letters.spell(best.columns), strict=True)))
    return found[0], found[1]


def _overlap(first: Counter[str], second: Counter[str]) -> float:
    """Of two distributions. With nothing to go by, they are the same."""
    if not (first and second):
        return 1.0
    return sum(min(first[name] / first.total(), second[name] / second.total()) for name in first)


def _spelt_out(text: Text, words: WordList, letters: WordList) -> Text:
    """With a token for each letter of its words."""
    tokens: list[str] = []
    for word in words.spell(text.ids):
        tokens += [word] if word == RESERVED[EDGE] else word if is_word(word) else ()
    return Text(letters.ids(tokens), np.zeros(len(tokens), np.int8))


def _linked_letters(source: Text, target: Text, letters: WordList) -> Sparse:
    """The word aligner's links between the letters of the shortest pairs. It starts from their correlation."""
    guess = _correlated(source, target, len(letters))
    cells = source.lengths * target.lengths
    rows = cells.argsort(kind="stable")
    rows = rows[(cells[rows] > 0) & (cells[rows].cumsum() - cells[rows] < _LETTER_CELLS)]
    source, target = source.take(rows), target.take(rows)
    known = Known(guess, Tally(guess.rows, guess.values), Tally(guess.columns, guess.values), {})
    _, aligner = align(source, target, letters, known)
    linked = Sparse.of(source.ids[aligner.cells.sources], target.ids[aligner.cells.targets], aligner.chances**2)
    return linked + guess.scaled(0.01)


def _correlated(source: Text, target: Text, size: int) -> Sparse:
    """Counts for the letters that tend to be frequent in the same rows."""
    surpluses = []
    for text in (source, target):
        alphabet, numbers = np.unique(text.ids[:-1], return_inverse=True)
        counts = np.zeros((len(text.lengths), len(alphabet)))
        np.add.at(counts, (text.sentence_numbers[:-1], numbers), text.ids[:-1] != EDGE)
        expected = np.outer(counts.sum(1), counts.sum(0)) / counts.sum()
        surplus = (counts - expected) / np.sqrt(counts.sum(1, keepdims=True) + 1)
        surpluses.append((alphabet, surplus / (np.linalg.norm(surplus, axis=0) + 1e-9), counts.sum(0)))
    (sources, first, source_counts), (targets, second, target_counts) = surpluses
    weights = np.maximum(first.T @ second, 0) ** 2 * np.minimum.outer(source_counts, target_counts)
    rows, columns = weights.nonzero()
    return Sparse.of(sources[rows], targets[columns], weights[rows, columns]).best(3)
