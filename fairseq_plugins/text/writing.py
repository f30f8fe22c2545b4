"""From an engine's words to text: protected spans go back, and spaces and capitals follow the source."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from ..engine import Word
from .names import Capital, is_shouted, starts_sentence
from .orthography import Orthography
from .protected import MARKUP, PLACEHOLDERS
from .sentence import Sentence
from .words import is_word

_ORDINARY_SPACES = frozenset(("", " "))


class Written(NamedTuple):
    """Three columns, with a row for each word. One that was left out has no text, but may have white space."""

    spaces: list[str]
    texts: list[str]
    words: list[Word]

    def text(self) -> str:
        return "".join(map(str.__add__, self.spaces, self.texts))


def write(sentence: Sentence, words: Sequence[Word], target: Orthography, is_cased: bool = False) -> Written:
    """Whatever the engine gave, each protected span and each unusual run of white space comes out exactly once."""
    placed = _with_placeholders(sentence, words)
    if not any(word.text for word in placed):  # no engine may lose a whole line
        placed = [Word(text, place, place + 1, 0.0) for place, text in enumerate(sentence.words)]
        is_cased = False
    texts = [word.text for word in placed] if is_cased else _with_capitals(sentence, placed, target)
    if sentence.protected:
        for row, word in enumerate(placed):
            if word.text in PLACEHOLDERS:
                texts[row] = sentence.protected[word.start]
    return Written(spaces_before(sentence, placed), texts, placed)


# Protected spans


def _with_placeholders(sentence: Sentence, words: Sequence[Word]) -> list[Word]:
    """Each placeholder once: where the engine first put it, or else where it stood. Markup always keeps its order."""
    missing = set(sentence.protected)
    kept = []
    for word in words:
        if word.text not in PLACEHOLDERS:
            kept.append(word)
        elif word.start in missing and sentence.words[word.start] != MARKUP:
            missing.remove(word.start)
            kept.append(word)
    return with_inserted(sentence, kept, sorted(missing)) if missing else kept


def with_inserted(sentence: Sentence, words: list[Word], places: list[int]) -> list[Word]:
    """Each goes after as many words as came from before it, with the source's spaces on both sides."""
    starts = sorted(word.start for word in words)
    merged: list[Word] = []
    taken = 0
    for place in places:
        row = bisect_left(starts, place)
        merged += words[taken:row]
        merged.append(Word(sentence.words[place], place, place + 1))
        if row < len(words) and words[row].space is not None and place + 1 < len(sentence):
            words[row] = words[row]._replace(space=sentence.spaces[place + 1][:1] and " ")
        taken = row
    return merged + words[taken:]


# Spaces


def spaces_before(sentence: Sentence, words: list[Word]) -> list[str]:
    """White space stays in its position, also where the words around it change places."""
    starts = sorted([word.start for word in words])
    spaces = [
        (sentence.spaces[start] and " ") if word.space is None else word.space
        for word, start in zip(words, starts, strict=True)
    ]
    if words:
        spaces[0] = ""
    if not all([word.text for word in words]):
        _close_gaps(spaces, words)
    if sentence.spaces and (sentence.spaces[0] or not _ORDINARY_SPACES.issuperset(sentence.spaces)):
        for row, space in _unusual_spaces(sentence, words, starts).items():
            spaces[row] = space
    return spaces


def _close_gaps(spaces: list[str], words: list[Word]) -> None:
    """A word that was left out takes one space with it: "a (b c)" without b is "a (c)", and without c "a (b)"."""
    before_gap: str | None = None
    for row, word in enumerate(words):
        if not word.text:
            before_gap = spaces[row] if before_gap is None else before_gap
            spaces[row] = ""
        elif before_gap is not None:
            is_spaced = spaces[row] and before_gap
            follows_word = (spaces[row] or before_gap) and row > 1 and is_word(words[row - 2].text)
            spaces[row] = " " if is_spaced or (follows_word and is_word(word.text)) else ""
            before_gap = None


def _unusual_spaces(sentence: Sentence, words: list[Word], starts: list[int]) -> dict[int, str]:
    """Indents, tabs, no-break spaces and longer runs, by the row of the output that they stand before."""
    found: dict[int, str] = {}
    for place, space in enumerate(sentence.spaces):
        if space not in _ORDINARY_SPACES or (space and not place):
            later = range(max(bisect_left(starts, place), place > 0), len(words))  # so that no indent grows
            row = next((row for row in later if words[row].text), len(words) - 1)
            found[row] = found.get(row, "") + space
    return found


# Capitals


def _with_capitals(sentence: Sentence, words: list[Word], target: Orthography) -> list[str]:
    """A word has the capitals of its source, except that a sentence's first capital stays in front."""
    texts = [word.text for word in words]
    for row, word in enumerate(words):
        capital = sentence.capitals.get(word.start)
        if capital and capital is not Capital.INITIAL:
            texts[row] = recase(sentence, word, word.text, target)
    for row in _initial_rows(sentence, words):
        texts[row] = target.capitalise(texts[row])
    return texts


def recase(sentence: Sentence, word: Word, text: str, target: Orthography) -> str:
    """`text`, with the capitals of the tokens that `word` came from."""
    source = sentence.cased[word.start]
    if text == sentence.words[word.start]:
        return sentence.written[word.start] if word.start in sentence.capitals else text
    if word.start not in sentence.capitals:
        return text
    if is_shouted(source):
        return target.upper(text)
    if sentence.capitals[word.start] is Capital.INITIAL or word.end - 1 not in sentence.capitals:
        return target.capitalise(text)
    return " ".join(map(target.capitalise, text.split(" ")))


def _initial_rows(sentence: Sentence, words: list[Word]) -> list[int]:
    """The words that start a sentence whose source starts with a capital, or is in a script that has none."""
    texts = [word.text for word in words]
    if not sentence.capitals:
        if any(map(str.islower, filter(is_word, sentence.words))):
            return []
        return [row for row, text in enumerate(texts) if is_word(text) and starts_sentence(texts, row)]
    starts = sorted([word.start for word in words])
    rows = []
    for place, capital in sentence.capitals.items():
        if capital is Capital.INITIAL or starts_sentence(sentence.cased, place):
            first = bisect_left(starts, place)
            rows += [row for row in range(first, min(first + 3, len(texts))) if is_word(texts[row])][:1]
    return rows
