"""Translating with word lexicons: the teacher of synthetic pairs, and the search's draft.

preprocess/lexicons.py learns them. A direction without a lexicon of its own goes through the
shortest chain of those that have one.
"""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Generic, TypeVar

from .directions import Direction
from .errors import UserError
from .files import read_versioned, write_json
from .text import is_plain, spaced_words

FORMAT = 1
LEXICONS_FILE = "lexicons.json"
EDGE = "</s>"
LONGEST_AFFIX = 4
Counts = dict[str, dict[str, float]]
Spaced = list[tuple[str, str]]  # (the space before it, word)
# Tuned on NusaX's validation set.
_FLUENCY_WEIGHT, _DISCOUNT, _LEAST_SHARE, _RULE_PRIOR, _KNOWN_BONUS = 0.3, 0.9, 0.12, 3.0, 2.0


def join(sentence: Spaced) -> str:
    return "".join(space + word for space, word in sentence).lstrip()


class Bigrams:
    """Which words of a language follow which."""

    def __init__(self, counts: Counts) -> None:
        self.counts = counts
        self.totals = {word: sum(followers.values()) for word, followers in counts.items()}
        self.size = sum(self.totals.values())

    def affinity(self, first: str, second: str) -> float:
        """log p(second | first) / p(second), with absolute discounting."""
        followers = self.counts.get(first)
        if not followers or second not in self.totals:
            return 0.0
        seen = max(followers.get(second, 0) - _DISCOUNT, 0) * self.size / self.totals[second]
        return math.log((seen + _DISCOUNT * len(followers)) / self.totals[first])


@dataclass
class Table:
    """One direction's counts. A translation is a word, a few words, or nothing."""

    words: Counts
    affixes: Counts  # keyed as in `analyses`; "" counts all words that the key applied to

    def likeliest(self, word: str) -> str:
        counts = self.words.get(word, {})
        return max(counts, key=lambda translation: counts[translation], default="")

    def analyses(self, word: str) -> Iterator[tuple[str, str, bool]]:
        """Ways to see `word` as a stem and an affix: (rule key, the stem's translation, whether a suffix)."""
        for length in range(min(LONGEST_AFFIX, len(word) - 2) + 1):
            for is_suffix in (True, False):
                cut = len(word) - length if is_suffix else length
                stem, affix = (word[:cut], word[cut:]) if is_suffix else (word[cut:], word[:cut])
                translated = length and self.likeliest(stem)
                base = translated or stem
                # Affixes often vary with the sound that they meet.
                meets = "v" if base[-1 if is_suffix else 0] in "aeiou" else "c"
                yield f"{'s' if is_suffix else 'p'}{'t' if translated else 'c'}{meets} {affix}", base, is_suffix


class Teacher:
    """Chooses among each word's translations by how well they follow one another."""

    def __init__(self, table: Table, target: Bigrams) -> None:
        self.table, self.target = table, target
        self.candidates = lru_cache(200_000)(self._candidates)

    def _candidates(self, word: str) -> dict[str, float]:
        """Log-weights of the translations that could win."""
        counts = self.table.words.get(word) or {self._guess(word): 1.0}
        least = max(counts.values()) * _LEAST_SHARE
        return {translation: math.log(count) for translation, count in counts.items() if count >= least}

    def _guess(self, word: str) -> str:
        """Translate an unseen word by its parts, or by how affixes and sounds changed in others."""
        if not is_plain(word):
            return word
        if "-" in word:
            return "-".join(self.table.likeliest(part) or (part and self._guess(part)) for part in word.split("-"))
        scores = {word: 0.05}
        for key, base, is_suffix in self.table.analyses(word):
            rules = self.table.affixes.get(key, {})
            for affix in filter(None, rules):
                guess = base + affix[1:] if is_suffix else affix[1:] + base
                scores[guess] = max(scores.get(guess, 0), rules[affix] / (rules[""] + _RULE_PRIOR))
        return max(scores, key=lambda guess: scores[guess] * (_KNOWN_BONUS if guess in self.target.totals else 1))

    def rewrite(self, sentence: Spaced) -> Spaced:
        # Viterbi search. A path is (score, (earlier choices, last choice)), keyed by its last word.
        paths: dict[str, tuple[float, tuple]] = {EDGE: (0.0, ())}
        for _, word in sentence:
            extended: dict[str, tuple[float, tuple]] = {}
            candidates = self.candidates(word.lower())
            certain = len(candidates) == len(paths) == 1
            for choice, weight in candidates.items():
                for last, (score, choices) in paths.items():
                    if choice and not certain:
                        score += _FLUENCY_WEIGHT * self.target.affinity(last, choice.partition(" ")[0])
                    key = choice.rpartition(" ")[2] or last
                    if key not in extended or score + weight > extended[key][0]:
                        extended[key] = (score + weight, (choices, choice))
            paths = extended
        _, choices = max(paths.values(), key=lambda path: path[0])
        backwards = []
        while choices:
            choices, choice = choices
            backwards.append(choice)
        return respace(sentence, backwards[::-1])


def respace(sentence: Spaced, translations: list[str]) -> Spaced:
    """Give translations the spacing and the capitals of the words that they replace."""
    output: Spaced = []
    pending = ""
    for (space, word), translation in zip(sentence, translations, strict=True):
        if not translation:
            pending = pending or space
            continue
        if not word.islower():
            same = translation == word.lower()
            translation = word if same else translation.capitalize() if word[0].isupper() else translation
        first, *rest = translation.split(" ")
        output += [(space or (pending if first[0].isalnum() else ""), first), *((" ", other) for other in rest)]
        pending = ""
    return output or sentence


T = TypeVar("T")


class Chains(Generic[T]):
    """Something per supervised direction, and the shortest way through them for any other."""

    def __init__(self, tables: dict[Direction, T]) -> None:
        self.tables = tables

    @cached_property
    def routes(self) -> dict[Direction, list[Direction]]:
        routes = {}
        for start in dict.fromkeys(direction.source for direction in self.tables):
            queue, reached = deque([[start]]), {start}
            while queue:
                path = queue.popleft()
                for source, target in self.tables:
                    if source == path[-1] and target not in reached:
                        reached.add(target)
                        queue.append([*path, target])
                        routes[Direction(start, target)] = [Direction(*hop) for hop in pairwise([*path, target])]
        return routes

    def covers(self, direction: Direction) -> bool:
        return direction in self.routes


class Lexicons(Chains[Table]):
    def __init__(self, tables: dict[Direction, Table], bigrams: dict[str, Counts]) -> None:
        super().__init__(tables)
        self.bigrams = bigrams
        models = {language: Bigrams(counts) for language, counts in bigrams.items()}
        self.teachers = {direction: Teacher(table, models[direction.target]) for direction, table in tables.items()}

    def rewrite(self, sentence: Spaced, direction: Direction) -> Spaced:
        for hop in self.routes[direction]:
            sentence = self.teachers[hop].rewrite(sentence)
        return sentence

    def translate(self, text: str, direction: Direction) -> str:
        return join(self.rewrite(spaced_words(text), direction))

    def word_pairs(self) -> Iterator[tuple[str, str, float]]:
        for table in self.tables.values():
            yield from ((word, *counted) for word, counts in table.words.items() for counted in counts.items())

    def known_words(self, language: str) -> list[str]:
        tables = (table for direction, table in self.tables.items() if direction.source == language)
        return [word for table in tables for word in table.words if is_plain(word)]

    def save(self, path: Path) -> None:
        tables = {str(direction): vars(table) for direction, table in self.tables.items()}
        write_json(path, {"format": FORMAT, "tables": tables, "bigrams": self.bigrams}, indent=None)

    @classmethod
    def load(cls, path: Path) -> "Lexicons":
        if not path.is_file():
            raise UserError(f"{path} does not exist. Make it with `serumpun lexicons`.")
        stored = read_versioned(path, FORMAT, "")
        return cls(
            {Direction.named(name): Table(**table) for name, table in stored["tables"].items()}, stored["bigrams"]
        )
