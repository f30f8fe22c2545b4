"""Everything that a word might translate into, with the evidence for each, and the ranker that weighs it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import log1p, sqrt

import numpy as np

from ..core.directions import Direction
from .affixes import Affixes
from .counts import Weights, best, likeliest, tally
from .family import Family
from .look_alikes import similarity
from .spelling import Speller

_WELL_KNOWN = 12  # a word with this count needs no guesses
Layers = Sequence[tuple[np.ndarray, np.ndarray]]


def prior_logits(evidence: np.ndarray) -> np.ndarray:
    """Trust the counts, or else copy. The ranker learns what to add, so with little data it stays sensible."""
    return np.log(evidence[:, 0] + 0.1 * evidence[:, 1] + 0.005)


def log_chances(evidence: np.ndarray, ranker: Layers) -> np.ndarray:
    states = evidence
    for depth, (weight, bias) in enumerate(ranker):
        states = (np.maximum(states, 0) if depth else states) @ weight + bias
    return -np.logaddexp(0, -prior_logits(evidence) - (states[:, 0] if ranker else 0))


class Candidates:
    def __init__(self, family: Family, direction: Direction) -> None:
        self.family, self.direction = family, direction
        self.source, self.target = (family.languages[name] for name in direction)
        self.others = [name for name in family.relatives(direction.target) if name != direction.source]
        self.table = {word: family.counts(direction, word) for word in family.words(direction) if " " not in word}
        self.speller, self.affixes = Speller(self.table), Affixes(self.table)
        self.arrivals: Counter[str] = Counter()
        for counts in self.table.values():
            self.arrivals.update(counts)

    def quick(self, word: str) -> str:
        """One guess, at a fraction of the cost."""
        return word and likeliest(self.table.get(word) or self.affixes(word) or self.speller(word, beam=2)) or word

    def _mixture(self, lookups: Iterable[tuple[Direction, str, float]]) -> Weights:
        mixed = tally()
        for direction, word, weight in lookups:
            for translation, share in self.family.shares(direction, word).items():
                mixed[translation] += weight * share
        return mixed

    def __call__(self, word: str) -> tuple[list[str], np.ndarray]:
        """The candidates, and a row of evidence for each."""
        family, (source, target), others = self.family, self.direction, self.others
        counts = self.table.get(word, {})
        total, usual = sum(counts.values()), best(family.shares(self.direction, word), 4)
        of_translations = tally()
        for translation, share in usual:
            for synonym, weight in family.synonyms(target, translation):
                of_translations[synonym] += share * weight
        of_synonyms = self._mixture((self.direction, w, s) for w, s in family.synonyms(source, word) if w != word)
        alike = [(other, score) for other, score in self.source.look_alikes(word) if other != word]
        of_look_alikes = self._mixture((self.direction, other, score**8) for other, score in alike)
        nearest = {likeliest(self.table.get(other, {})): score for other, score in reversed(alike)}
        lenders = [name for name in others if word in family.languages[name].counts]
        if_borrowed = self._mixture((Direction(name, target), word, 1 / len(lenders)) for name in lenders)
        in_others = self._mixture((Direction(source, name), word, 1 / len(others)) for name in others)
        spelt, affixed = self.speller(word), self.affixes(word)
        by_parts = "-".join(map(self.quick, word.split("-"))) if "-" in word else word
        guesses = likeliest(spelt, word), likeliest(affixed), likeliest(counts)

        # Each kind of evidence, and how many candidates it may propose.
        kinds = [(of_translations, 4), (of_synonyms, 3), (of_look_alikes, 4), (if_borrowed, 3)]
        kinds += [(in_others, 2), (spelt, 5), (affixed, 5)]
        is_rare = total < _WELL_KNOWN
        found = {
            word,
            *(t for weights, most in [(counts, 8), *kinds[: 7 if is_rare else 2]] for t, _ in best(weights, most)),
        }
        if is_rare:
            found.add(by_parts)
            found.update(other for guess in guesses if guess for other, _ in self.target.look_alikes(guess)[:3])
        candidates = sorted(found)

        seen, naturalness, foreignness = self.target.counts, self.target.naturalness, self.source.naturalness
        elsewhere = [family.languages[name].counts for name in others]
        of_word = (
            *(log1p(total), total > 0, usual[0][1] if usual else 0, log1p(seen.get(word, 0)), len(lenders) > 0),
            *(foreignness(word) - naturalness(word), len(word), "-" in word),
            *(max(weights.values(), default=0) for weights in (affixed, nearest, if_borrowed)),
        )
        rows = [
            (
                (count := counts.get(candidate, 0)) / (total + 0.5),
                candidate == word,
                *(log1p(count), count / (self.arrivals[candidate] + 1), nearest.get(candidate, 0)),
                *[sqrt(weights.get(candidate, 0)) for weights, _ in kinds],
                *[similarity(other, candidate) for other in (word, *guesses)],
                *(candidate == by_parts, not candidate, " " in candidate, len(candidate) - len(word)),
                *(log1p(seen.get(candidate, 0)), candidate in seen, sum([candidate in c for c in elsewhere])),
                (natural := naturalness(candidate)) / (len(candidate) + 1),
                natural - foreignness(candidate),
                *of_word,
            )
            for candidate in candidates
        ]
        return candidates, np.array(rows, np.float32)
