"""Letting the network choose among the words that the lexicons offer, in one pass and with no search.

Each other word is a branch from the draft. It is judged by the log-probability of its own pieces and of the next.
"""

import heapq
import math
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..core.vocabulary import EOS
from ..engine import Word
from ..lexicon.lexicons import Choice
from ..text.names import Capital
from ..text.orthography import Orthography
from ..text.protected import PLACEHOLDERS
from ..text.words import is_word
from ..text.writing import recase, write
from .masking import Masked, Masker
from .options import Branch, SearchOptions, Tree

# Tuned on NusaX's validation set.
_NATS_PER_EDIT = 1.0  # a word that the lexicons find this much less likely costs as much as leaving the draft
_FURTHEST_BEHIND = 0.6  # nats. The network almost never prefers a word that the lexicons like less
_PIECES_AFTER = 1  # which tells whether a word is whole, or can be left out


class Option(NamedTuple):
    """One way to write a word of the draft."""

    word: Word
    ids: list[int]  # empty if the word is left out, or hidden from the network
    behind: float = 0.0  # the lexicons' first choice, in nats


class Revision(NamedTuple):
    """The draft with one option taken for each word."""

    words: list[Word]
    ids: list[int]
    total: float  # its log-probability, less what its options cost


class Draft:
    """A slot for each of the lexicons' words, which lists its options. The first is the lexicons' own choice."""

    def __init__(self, slots: list[list[Option]], settled: set[int]) -> None:
        self.slots = slots
        self.settled = settled  # the source places whose words stay, even in the network's own output
        trunk = [index for first, *_ in slots for index in first.ids] + [EOS]
        branches, start = [], 0
        for first, *others in slots:
            end = start + len(first.ids)
            following = trunk[end : end + _PIECES_AFTER]
            branches += [Branch(start, end + len(following), other.ids + following) for other in others]
            start = end
        self.tree = Tree(trunk, branches)
        self.log_probs: Sequence[Sequence[float]] = ()  # of the tree's sequences, once the network has scored them

    @property
    def longest(self) -> int:
        """The most pieces that a revision has."""
        return sum(max(len(option.ids) for option in slot) for slot in self.slots) + 1

    @property
    def ways(self) -> int:
        """How many revisions it has."""
        return math.prod(map(len, self.slots))

    def revisions(self, weight: float, options: SearchOptions, rng: np.random.Generator) -> list[Revision]:
        """The n best, or n samples. If it was not scored, only itself."""
        if not self.log_probs:
            return [Revision([first.word for first, *_ in self.slots], self.tree.trunk[:-1], 0.0)]
        gains = self._gains(weight)
        if options.sampling:
            picks = [[_sample(own, options, rng) for own in gains.values()] for _ in range(options.nbest)]
        else:
            picks = _best_picks(list(gains.values()), options.nbest)
        revisions = []
        for picked in picks:
            taken = dict(zip(gains, picked, strict=True))
            chosen = [own[taken.get(slot, 0)] for slot, own in enumerate(self.slots)]
            total = sum(self.log_probs[0]) + sum(gains[slot][number] for slot, number in taken.items())
            ids = [index for option in chosen for index in option.ids]
            revisions.append(Revision([option.word for option in chosen], ids, total))
        return revisions

    def _gains(self, weight: float) -> dict[int, list[float]]:
        """For each slot that has several options, how many nats each would add to the draft's total."""
        of_trunk, *of_branches = self.log_probs
        others = ((slot, option) for slot, (_, *options) in enumerate(self.slots) for option in options)
        gains: dict[int, list[float]] = {}
        for (slot, option), branch, log_probs in zip(others, self.tree.branches, of_branches, strict=True):
            cost = weight * option.behind / _NATS_PER_EDIT
            gains.setdefault(slot, [0.0]).append(sum(log_probs) - sum(of_trunk[branch.start : branch.end]) - cost)
        return gains


def _best_picks(gains: list[list[float]], count: int) -> list[list[int]]:
    """The `count` ways to take one option from each slot that gain most."""
    best: list[tuple[float, list[int]]] = [(0.0, [])]
    for own in gains:
        extended = [(total + gain, [*picked, number]) for total, picked in best for number, gain in enumerate(own)]
        best = heapq.nlargest(count, extended, key=lambda entry: entry[0])
    return [picked for _, picked in best]


def _sample(gains: list[float], options: SearchOptions, rng: np.random.Generator) -> int:
    ranked = np.argsort(gains)[::-1][: options.top_k or None]
    chances = np.exp((np.take(gains, ranked) - max(gains)) / options.temperature)
    chances[chances.cumsum() - chances >= options.top_p * chances.sum()] = 0
    return int(rng.choice(ranked, p=chances / chances.sum()))


def make_draft(
    masked: Masked, choices: Sequence[Choice], masker: Masker, target: Orthography, given: Container[str]
) -> Draft:
    """Spell the lexicons' choices in the network's pieces."""
    behind = {choice.word.start: choice.behind for choice in choices}
    written = write(masked.sentence, [choice.word for choice in choices], target)
    settled = {word.start for word, _ in choices if _is_settled(masked, word, given)}
    slots = []
    follows_space = True
    for space, cased, word in zip(*written, strict=True):
        follows_space = follows_space or bool(space)
        shown = _shown(masked, word, cased, masker)
        slot = [Option(word, masker.encode(shown, follows_space))]
        can_be_judged = masked.shown[word.start] and (shown or not word.text)
        if word.alternatives and can_be_judged and word.start not in settled:
            is_spaced = follows_space or (not word.text and bool(masked.sentence.spaces[word.start]))
            slot += _other_options(masked, Choice(word, behind[word.start]), is_spaced, masker, target)
        slots.append(slot)
        follows_space = follows_space and not shown
    return Draft(slots, settled)


def _shown(masked: Masked, word: Word, cased: str, masker: Masker) -> str:
    """A word of the draft as the network sees it. It is hidden if its source is."""
    if word.text in PLACEHOLDERS or not masked.shown[word.start]:
        return masked.shown[word.start]
    return masker.readable(word.text if masker.vocabulary.lowercase else cased)


def _is_settled(masked: Masked, word: Word, given: Container[str]) -> bool:
    """A name, which a small network would translate or break, or a word that people gave after the training."""
    if masked.sentence.capitals.get(word.start) is Capital.NAME:
        return True
    return bool(given) and is_word(word.text) and all(part in given for part in word.text.split())


def _other_options(
    masked: Masked, choice: Choice, follows_space: bool, masker: Masker, target: Orthography
) -> Iterator[Option]:
    word = choice.word
    for text, nats in choice.behind.items():
        if nats >= _FURTHEST_BEHIND:
            continue
        shown = masker.readable(text if masker.vocabulary.lowercase else recase(masked.sentence, word, text, target))
        if shown or not text:
            alternatives = [word.text, *(other for other in word.alternatives if other != text)]
            other = word._replace(text=text, confidence=word.confidence * math.exp(-nats), alternatives=alternatives)
            yield Option(other, masker.encode(shown, follows_space), nats)
