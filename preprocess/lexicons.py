"""Learning the lexicons of fairseq_plugins/lexicon.py from a set-up's supervised training pairs."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice, pairwise

from fairseq_plugins.directions import Direction
from fairseq_plugins.lexicon import EDGE, LONGEST_AFFIX, Counts, Lexicons, Table
from fairseq_plugins.manifest import Manifest
from fairseq_plugins.text import is_plain, words

from .alignment import Sentence, align

MAX_CELLS = 10_000_000  # word pairs compared per direction, which bounds time and memory
MAX_BIGRAM_SENTENCES = 100_000
Links = list[tuple[int, int, float]]
_LINK_WEIGHT, _UNLINKED_WEIGHT, _RARE = 0.5, 0.7, 9


def word_pairs(manifest: Manifest, direction: Direction) -> list[tuple[Sentence, Sentence]]:
    pairs, cells = [], 0
    for texts in manifest.pairs("train", direction):
        source, target = (words(text.lower()) for text in texts)
        if len(source) * len(target) <= 200**2:
            pairs.append((source, target))
            cells += len(source) * len(target)
        if cells > MAX_CELLS:
            break
    return pairs


def learn_lexicons(manifest: Manifest, directions: Sequence[Direction]) -> Lexicons:
    tables: dict[Direction, Table] = {}
    for direction in directions:
        if direction in tables or not (pairs := word_pairs(manifest, direction)):
            continue
        links = align(pairs)
        tables[direction] = _table(pairs, links)
        if direction.reversed() in directions:
            flipped = [[(j, i, confidence) for i, j, confidence in sentence] for sentence in links]
            tables[direction.reversed()] = _table([(target, source) for source, target in pairs], flipped)
    targets = dict.fromkeys(direction.target for direction in tables)
    return Lexicons(tables, {language: _bigrams(manifest.sentences("train", language)) for language in targets})


def _bigrams(sentences: Iterable[str]) -> Counts:
    counts: Counts = defaultdict(lambda: defaultdict(int))
    for sentence in islice(sentences, MAX_BIGRAM_SENTENCES):
        for first, second in pairwise([EDGE, *words(sentence.lower()), EDGE]):
            counts[first][second] += 1
    return dict(counts)


def _table(pairs: Sequence[tuple[Sentence, Sentence]], links: Sequence[Links]) -> Table:
    counts: Counts = defaultdict(lambda: defaultdict(float))
    for (source, target), linked in zip(pairs, links, strict=True):
        for word, (translation, weight) in zip(source, _translations(source, target, linked), strict=True):
            # Numbers, addresses and marks are always carried over.
            if is_plain(word) and all(map(is_plain, translation.split())):
                counts[word][translation] += weight
    table = Table(_rounded(counts), {})
    table.affixes = _affix_rules(table)
    return table


def _rounded(counts: Counts) -> Counts:
    return {key: {value: round(count, 2) for value, count in inner.items()} for key, inner in counts.items()}


def _translations(source: Sentence, target: Sentence, links: Links) -> list[tuple[str, float]]:
    """What each source word became, and how far to trust that.

    An unlinked target word joins whichever neighbour has the less certain link.
    """
    became = [("", _UNLINKED_WEIGHT)] * len(source)
    confidence = {-1: math.inf, len(target): math.inf} | {j: value for _, j, value in links}
    for i, j, value in links:
        before = j - 1 not in confidence and is_plain(target[j - 1]) and confidence.get(j - 2, -1) > value
        after = j + 1 not in confidence and is_plain(target[j + 1]) and confidence.get(j + 2, -1) >= value
        became[i] = (" ".join(target[j - before : j + 1 + after]), _LINK_WEIGHT + value)
    return became


def _affix_rules(table: Table) -> Counts:
    """Count how rare words changed, since unseen words behave like them. A rule's value is "+" and its affix."""
    rules: Counts = defaultdict(lambda: defaultdict(float))
    for word, counts in table.words.items():
        total = sum(counts.values())
        if total > _RARE or "-" in word:
            continue
        for key, base, is_suffix in table.analyses(word):
            rules[key][""] += 1
            for translation, count in counts.items():
                affix = translation.removeprefix(base) if is_suffix else translation.removesuffix(base)
                if affix != translation and len(affix) <= LONGEST_AFFIX + 1 and " " not in affix:
                    rules[key][f"+{affix}"] += count / total
    kept = {key: {affix: count for affix, count in found.items() if count > 1.2} for key, found in rules.items()}
    return _rounded({key: found for key, found in kept.items() if len(found) > 1})
