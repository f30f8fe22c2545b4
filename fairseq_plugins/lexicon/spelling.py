"""Rewriting words letter by letter, as their look-alikes in the lexicon were rewritten."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from .letters import END, START, Letters, mix, similarities
from .sparse import Sparse, best_first, ranges

_OFFSETS = (0, 1, 2, -1, -2)  # of the letters that narrow a context, in turn
_CHANGES = 15  # the commonest of each letter are learnt. Outcome 0 is that it stays
_TRIED, BEAM = 3, 5  # outcomes of a letter, and spellings of a word
_LEAST_SIMILARITY = 0.55  # of a word and a translation that teach spelling
_LEAST_PROBABILITY = 0.005
_DISCOUNT = 0.4  # of each change's count, so that one odd pair makes no rule


class Guesses(NamedTuple):
    owners: np.ndarray  # the index of the word that each is for
    texts: list[str]
    weights: np.ndarray


def _contexts(letters: Letters, places: np.ndarray, follows_change: np.ndarray) -> np.ndarray:
    """(depth, place): hashes of ever more of what surrounds each place."""
    hashes = np.empty((len(_OFFSETS) + 1, len(places)), np.uint64)
    hashes[0] = letters.codes[places]
    hashes[1] = mix(hashes[0] << np.uint64(1), follows_change.astype(np.uint64))
    for depth, offset in enumerate(_OFFSETS[1:], 2):
        hashes[depth] = mix(hashes[depth - 1] ^ hashes[depth - 1] >> np.uint64(29), letters.codes[places + offset])
    return hashes


def _changes(letters: Letters, words: Sequence[str], translations: Sequence[str]) -> dict[int, str]:
    """What each letter that did not stay became, by its place. An insertion joins the letter before it."""
    changes: dict[int, str] = {}
    for start, word, translation in zip(letters.starts.tolist(), words, translations, strict=True):
        for edit in Levenshtein.editops(word, translation):
            place = start + edit.src_pos
            if edit.tag == "insert":
                changes[place] = changes.get(place, letters.text[place]) + translation[edit.dest_pos]
            else:
                changes[place + 1] = translation[edit.dest_pos] if edit.tag == "replace" else ""
    return changes


class Speller:
    """A tree of contexts, each of which has the probabilities of what its letter becomes."""

    def __init__(self, words: Sequence[str], translations: Sequence[str], weights: np.ndarray) -> None:
        alike = (similarities(words, translations) >= _LEAST_SIMILARITY).nonzero()[0].tolist()
        words, translations = [words[pair] for pair in alike], [translations[pair] for pair in alike]
        letters = Letters(words)
        owners, places = letters.places()
        outcomes = self._number_outcomes(letters, _changes(letters, words, translations))
        contexts = _contexts(letters, places, outcomes[places - 1] > 0)
        self._grow(contexts, outcomes[places], weights[alike][owners])

    def _number_outcomes(self, letters: Letters, changes: dict[int, str]) -> np.ndarray:
        """For each place. The changes that are too rare to be learnt share the last number."""
        places = np.array(list(changes), np.int64)
        texts, numbers = np.unique(np.array(list(changes.values()), object), return_inverse=True)
        self._alphabet = np.append(np.unique(letters.codes[places]), np.uint64(1 << 32))
        changed = self._alphabet.searchsorted(letters.codes[places])
        common = Sparse.of(changed, numbers).best(_CHANGES)
        ranks = np.empty(len(common), np.int64)
        ranks[best_first(common.rows, common.values)] = np.arange(len(common)) - common.rows.searchsorted(common.rows)
        self._texts = np.full((len(self._alphabet), _CHANGES + 1), "", object)
        self._texts[common.rows, ranks + 1] = texts[common.columns]
        numbered = np.full((len(self._alphabet), len(texts)), _CHANGES + 1)
        numbered[common.rows, common.columns] = ranks + 1
        outcomes = np.zeros(len(letters.codes), np.int64)
        outcomes[places] = numbered[changed, numbers]
        return outcomes

    def _grow(self, contexts: np.ndarray, outcomes: np.ndarray, weights: np.ndarray) -> None:
        """Witten-Bell smoothing: the more outcomes a context has had, the more it leans on the wider one."""
        width = _CHANGES + 2
        wider = np.eye(1, width, dtype=np.float32)  # with no evidence, a letter stays
        levels, keys = [wider], [np.zeros(1, np.uint64)]
        examples, parents = np.arange(len(outcomes)), np.zeros(len(outcomes), np.int64)
        for hashes in contexts:
            found, first, nodes = np.unique(hashes[examples], return_index=True, return_inverse=True)
            counts = np.bincount(nodes * width + outcomes[examples], weights[examples], len(found) * width)
            counts = counts.reshape(-1, width).astype(np.float32)
            kinds, totals = (counts > 0).sum(1, keepdims=True), counts.sum(1, keepdims=True)
            doubt = (1 + np.minimum(kinds, totals)).astype(np.float32)
            counts[:, 1:] = np.maximum(counts[:, 1:] - _DISCOUNT, 0)
            spare = doubt + totals - counts.sum(1, keepdims=True)
            wider = (counts + spare * wider[parents[first]]) / (totals + doubt)
            levels.append(wider)
            keys.append(found)
            is_mixed = kinds[nodes, 0] > 1
            examples, parents = examples[is_mixed], nodes[is_mixed]
        order = np.concatenate(keys).argsort()
        self._keys = np.concatenate(keys)[order]
        probabilities = np.concatenate(levels)[order, :-1]
        self._outcomes = (-probabilities).argsort(axis=1, kind="stable")[:, :_TRIED]
        self._probabilities = np.take_along_axis(probabilities, self._outcomes, 1)

    def _narrowest(self, letters: Letters, places: np.ndarray) -> np.ndarray:
        """(place, whether it follows a change): the node of the narrowest context that has been seen."""
        contexts = _contexts(letters, places.repeat(2), np.arange(2 * len(places)) % 2)
        nodes, open_ = np.zeros(contexts.shape[1], np.int64), np.arange(contexts.shape[1])
        for hashes in contexts:
            found = self._keys.searchsorted(hashes[open_])
            is_seen = self._keys.take(found, mode="clip") == hashes[open_]
            open_ = open_[is_seen]
            nodes[open_] = found[is_seen]
        return nodes.reshape(-1, 2)

    def __call__(self, words: Sequence[str]) -> Guesses:
        """Likely spellings, with their probabilities."""
        letters = Letters(words)
        _, places = letters.places()
        firsts = letters.lengths.cumsum() - letters.lengths
        probabilities, outcomes = self._search(self._narrowest(letters, places), firsts, letters.lengths)
        owners, paths = (probabilities > _LEAST_PROBABILITY).nonzero()
        guesses, steps = ranges(firsts[owners], letters.lengths[owners])
        chosen = outcomes[steps, paths[guesses]]
        pieces = np.array(list(letters.text), object)[places[steps]]
        changed = chosen.nonzero()[0]
        pieces[changed] = self._texts[
            self._alphabet.searchsorted(letters.codes[places[steps[changed]]]), chosen[changed]
        ]
        texts = "".join(pieces.tolist()).replace(END, "").split(START)[1:]
        return Guesses(owners, texts, probabilities[owners, paths])

    def _search(self, nodes: np.ndarray, firsts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Beam search in all words at once. Gives probabilities (word, path) and outcomes (place, path)."""
        probabilities = np.zeros((len(firsts), BEAM), np.float32)
        probabilities[:, 0] = 1
        outcomes, parents = np.zeros((2, len(nodes), BEAM), np.int8)
        steps = [(lengths > step).nonzero()[0] for step in range(lengths.max(initial=0))]
        for step, words in enumerate(steps):
            places, rows = firsts[words] + step, np.arange(len(words))[:, None]
            follows_change = (outcomes[places - 1] > 0) & (step > 0)
            here = nodes[places[:, None], follows_change.view(np.int8)]
            extended = (probabilities[words, :, None] * self._probabilities[here]).reshape(len(words), -1)
            best = (-extended).argsort(axis=1, kind="stable")[:, :BEAM]
            probabilities[words] = extended[rows, best]
            outcomes[places] = self._outcomes[here].reshape(len(words), -1)[rows, best]
            parents[places] = best // _TRIED
        paths = np.tile(np.arange(BEAM), (len(firsts), 1))
        for step, words in reversed(list(enumerate(steps))):
            places, taken = firsts[words] + step, paths[words]
            outcomes[places], paths[words] = outcomes[places[:, None], taken], parents[places[:, None], taken]
        return probabilities, outcomes
