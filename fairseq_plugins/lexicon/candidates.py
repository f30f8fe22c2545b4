"""Everything that words might translate into, with the evidence for each."""

from typing import NamedTuple

import numpy as np

from ..core.directions import Direction
from .affixes import Endings
from .family import Family, transliterate
from .letters import Letters, similarities
from .patterns import USUAL_COUNT, Patterns
from .ranker import Features
from .sparse import Sparse, distinct, pair_keys
from .spelling import Guesses
from .word_list import NOTHING

_WELL_KNOWN = 12  # a word with this count needs no guesses
_LIKENESS_POWER = 8  # so that only a close look-alike counts
_SURE_OF_A_PART = 0.15  # the weight from which a guess by affixes beats copying
_COPY_PRIOR, _GUESS_PRIOR = 0.1, 0.005  # beside a counted translation's share
_LOOK_ALIKES, _LOOK_ALIKES_OF_GUESS = 5, 3
# How many candidates each kind of evidence may propose: for any word, and for a rare one.
_PROPOSALS = {
    "count": 8,
    "synonym_of_translation": 4,
    "translation_of_synonym": 3,
    "end_of_phrase": 3,
}
_GUESSES = {
    "translation_of_look_alike": 4,
    "translation_if_borrowed": 3,
    "translation_into_relatives": 2,
    "by_spelling": 5,
    "by_affixes": 5,
    "by_company": 3,
}


class Candidates(NamedTuple):
    owners: np.ndarray  # the index of the word that each is for, in rising order
    ids: np.ndarray
    features: Features

    def prior_logits(self) -> np.ndarray:
        """Trust the counts, or else copy. The ranker learns what to add, so with little data it stays sensible."""
        return np.log(self.features["share"] + _COPY_PRIOR * self.features["is_copy"] + _GUESS_PRIOR)


class Proposer:
    def __init__(self, family: Family, direction: Direction, patterns: Patterns) -> None:
        self.family, self.direction, self.patterns = family, direction, patterns
        self.words, self.table, self.settled = family.words, family.table(direction), patterns.family
        self.source, self.target = (family.languages[name] for name in direction)
        self.relatives = [name for name in self.settled.relatives(direction.target) if name != direction.source]

    def __call__(self, ids: np.ndarray) -> Candidates:
        copies = self.copies(ids)
        counts = self.table.words.take(ids)
        rare = (counts.totals(len(ids)) < _WELL_KNOWN).nonzero()[0]
        alike = self.settled.look_alikes(self.direction.source)(ids[rare], _LOOK_ALIKES).renumbered(rare)
        alike = alike.where(alike.columns != ids[alike.rows])
        evidence = self._from_counts(ids, counts) | self._from_relatives(ids) | self._from_patterns(copies)
        evidence["translation_of_look_alike"] = (
            Sparse(alike.keys, alike.values**_LIKENESS_POWER) @ self.table.words.shares
        )
        evidence["by_company"] = self.patterns.company(self.words.spell(ids))
        nothing = np.full(len(ids), NOTHING)
        guesses = {
            "word": copies,
            "spelling": evidence["by_spelling"].likeliest(copies),
            "affixes": evidence["by_affixes"].likeliest(nothing),
            "count": counts.likeliest(nothing),
            "parts": self._by_parts(ids, copies),
        }
        keys = self._proposals(evidence, guesses, rare)
        found = Sparse.ones(keys)
        owners, candidates = found.rows, found.columns
        nearest = self._nearest(alike)
        of_words = self._word_features(ids, copies, evidence, nearest)
        features = {name: values[owners] for name, values in of_words.items()}
        features |= self._evidence_features(found, evidence, nearest)
        features |= self._spelling_features(owners, candidates, guesses)
        features |= self._frequency_features(candidates)
        return Candidates(owners, candidates, features)

    def copies(self, ids: np.ndarray) -> np.ndarray:
        """The words themselves, in the target's script."""
        return self.words.ids(transliterate(self.words.spell(ids), self.table.letters)) if self.table.letters else ids

    # Evidence: for each kind, the weights of each word's translations.

    def _from_counts(self, ids: np.ndarray, counts: Sparse) -> dict[str, Sparse]:
        synonyms = self.settled.synonyms(self.direction.source).take(ids)
        synonyms = synonyms.where(synonyms.columns != ids[synonyms.rows])
        phrases = counts.shares.where(self.words.sizes[counts.columns] > 1)
        ends = np.concatenate([self.words.firsts[phrases.columns], self.words.lasts[phrases.columns]])
        return {
            "count": counts,
            "synonym_of_translation": counts.shares.best(4) @ self.settled.synonyms(self.direction.target),
            "translation_of_synonym": synonyms @ self.table.words.shares,
            "end_of_phrase": Sparse.of(np.tile(phrases.rows, 2), ends, np.tile(phrases.values, 2)),
        }

    def _from_relatives(self, ids: np.ndarray) -> dict[str, Sparse]:
        source, target = self.direction
        borrowed = Sparse.sum(self._shares(Direction(name, target), ids) for name in self.relatives)
        into_relatives = Sparse.sum(self._shares(Direction(source, name), ids) for name in self.relatives)
        return {
            "translation_if_borrowed": borrowed.scaled(1 / np.maximum(self._relatives_with(ids), 1)[borrowed.rows]),
            "translation_into_relatives": into_relatives.scaled(1 / max(len(self.relatives), 1)),
        }

    def _shares(self, direction: Direction, ids: np.ndarray) -> Sparse:
        return self.settled.lasting_shares(direction).take(ids)

    def _relatives_with(self, ids: np.ndarray) -> np.ndarray:
        return sum((self.settled.languages[name].counts[ids] > 0 for name in self.relatives), np.zeros(len(ids)))

    def _from_patterns(self, copies: np.ndarray) -> dict[str, Sparse]:
        texts = self.words.spell(copies)
        spelt, affixed = self.patterns.speller(texts), self.patterns.affixes(texts)
        return {"by_spelling": self._numbered(spelt), "by_affixes": self._numbered(affixed)}

    def _numbered(self, guesses: Guesses) -> Sparse:
        found = Sparse.of(guesses.owners, self.words.ids(guesses.texts), guesses.weights)
        return found.where(found.columns != NOTHING)

    def _by_parts(self, ids: np.ndarray, copies: np.ndarray) -> np.ndarray:
        """A word with hyphens, as in reduplication, from a quick guess at each part."""
        compounds = {owner: text.split("-") for owner, text in enumerate(self.words.spell(ids)) if "-" in text}
        if not compounds:
            return copies
        parts = self.words.ids([part for found in compounds.values() for part in found])
        guesses = self.copies(parts)
        guesses = (
            self._numbered(self.patterns.affixes(self.words.spell(guesses))).above(_SURE_OF_A_PART).likeliest(guesses)
        )
        counts = self.table.words.take(parts)
        is_single = (self.words.sizes[counts.columns] == 1) & (counts.columns != NOTHING)
        texts = iter(self.words.spell(counts.where(is_single).above(USUAL_COUNT).likeliest(guesses)))
        joined = copies.copy()
        joined[list(compounds)] = self.words.ids(["-".join(next(texts) for _ in found) for found in compounds.values()])
        return joined

    def _nearest(self, alike: Sparse) -> Sparse:
        """The likeliest translation of each look-alike, with the similarity of the nearest that has it."""
        translations = self.table.words.take(alike.columns).likeliest(np.full(len(alike), NOTHING))
        order = (-alike.values).argsort(kind="stable")
        keys, first = np.unique(pair_keys(alike.rows, translations)[order], return_index=True)
        return Sparse(keys, alike.values[order][first])

    def _proposals(self, evidence: dict[str, Sparse], guesses: dict[str, np.ndarray], rare: np.ndarray) -> np.ndarray:
        """The keys of all candidates. Among them are the target's words that look like a guess."""
        everyone = np.arange(len(guesses["word"]))
        keys = [pair_keys(everyone, guesses["word"]), pair_keys(everyone, guesses["parts"])]
        is_rare = np.zeros(len(everyone), bool)
        is_rare[rare] = True
        keys += [evidence[name].best(most).keys for name, most in _PROPOSALS.items()]
        for name, most in _GUESSES.items():
            best = evidence[name].best(most)
            keys.append(best.keys[is_rare[best.rows]])
        guessed = np.concatenate([guesses[name][rare] for name in ("spelling", "affixes", "count")])
        queries = distinct(guessed)
        alike = self.settled.look_alikes(self.direction.target)(queries, _LOOK_ALIKES_OF_GUESS)
        owners, found = alike.find(queries.searchsorted(guessed))
        keys.append(pair_keys(np.tile(rare, 3)[owners], found.columns))
        return distinct(np.concatenate(keys))

    # Features. A stored ranker asks for them by name, so a name must keep its meaning.

    def _word_features(
        self, ids: np.ndarray, copies: np.ndarray, evidence: dict[str, Sparse], nearest: Sparse
    ) -> dict[str, np.ndarray]:
        size, counts, texts = len(ids), evidence["count"], self.words.spell(ids)
        totals = counts.totals(size)
        letters = Letters(texts)
        source_model, target_model = map(self.settled.character_model, self.direction)
        in_target = Letters(self.words.spell(copies)) if self.table.letters else letters
        return {
            "word_total": np.log1p(totals),
            "word_is_known": totals > 0,
            "word_best_share": counts.shares.maxima(size),
            "word_in_source": np.log1p(self.source.counts[ids]),
            "word_in_pairs": np.log1p(self.source.translated_counts[ids]),
            "word_in_target": np.log1p(self.target.counts[copies]),
            "word_in_relatives": self._relatives_with(ids) > 0,
            "word_looks_like_source": source_model.log_probabilities(letters)
            - target_model.log_probabilities(in_target),
            "word_length": self.words.lengths[ids],
            "word_has_hyphen": np.array(["-" in text for text in texts], bool),
            "word_best_by_affixes": evidence["by_affixes"].maxima(size),
            "word_best_by_spelling": evidence["by_spelling"].maxima(size),
            "word_best_by_company": evidence["by_company"].maxima(size),
            "word_best_look_alike": nearest.maxima(size),
            "word_best_if_borrowed": evidence["translation_if_borrowed"].maxima(size),
        }

    def _evidence_features(self, found: Sparse, evidence: dict[str, Sparse], nearest: Sparse) -> dict[str, np.ndarray]:
        counts = evidence["count"].get(found.keys)
        arrivals = self.family.arrivals(self.direction)[found.columns]
        return {name: np.sqrt(weights.get(found.keys)) for name, weights in evidence.items()} | {
            "count": np.log1p(counts),
            "share": counts / (evidence["count"].totals(found.rows[-1] + 1)[found.rows] + 0.5),
            "reverse_share": counts / (arrivals + 1),
            "other_arrivals": np.log1p(np.maximum(arrivals - counts, 0)),
            "nearest_look_alike": nearest.get(found.keys),
        }

    def _spelling_features(
        self, owners: np.ndarray, candidates: np.ndarray, guesses: dict[str, np.ndarray]
    ) -> dict[str, np.ndarray]:
        words, copies = self.words, guesses["word"][owners]
        texts = words.spell(candidates)
        features = {
            f"like_{name}": similarities(words.spell(guesses[name][owners]), texts)
            for name in ("word", "spelling", "affixes", "count")
        }
        unique = distinct(candidates)
        places, letters = unique.searchsorted(candidates), Letters(words.spell(unique))
        source_model, target_model = map(self.settled.character_model, self.direction)
        as_target = target_model.log_probabilities(letters)[places]
        as_source = source_model.log_probabilities(letters)[places]
        endings = Endings.of(Letters(words.spell(guesses["word"])))
        features |= self.patterns.endings.agreement(endings, Endings.of(letters)[:, places], owners)
        return features | {
            "is_copy": candidates == copies,
            "is_by_parts": candidates == guesses["parts"][owners],
            "is_nothing": candidates == NOTHING,
            "is_phrase": words.sizes[candidates] > 1,
            "added_letters": words.lengths[candidates] - words.lengths[copies],
            "character_model": as_target / (words.lengths[candidates] + 1),
            "looks_like_target": as_target - as_source,
        }

    def _frequency_features(self, candidates: np.ndarray) -> dict[str, np.ndarray]:
        counts = self.target.counts[candidates]
        return {
            "in_target": np.log1p(counts),
            "is_in_target": counts > 0,
            "in_source": np.log1p(self.source.counts[candidates]),
            "in_relatives": self._relatives_with(candidates),
        }
