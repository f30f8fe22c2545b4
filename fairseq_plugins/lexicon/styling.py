"""Giving a translation the spaces and the punctuation of its own language."""

import regex

from ..engine import Word
from ..text.punctuation import replaced_marks, replacements
from ..text.sentence import Sentence
from ..text.words import UNSPACED_LETTER, is_word
from .language import Language

_INNER_SPACE = regex.compile(f"(?<=[{UNSPACED_LETTER}]) (?=[{UNSPACED_LETTER}])", regex.V1)


class Styler:
    def __init__(self, source: Language, target: Language) -> None:
        self._from_unspaced, self._into_unspaced = bool(source.segmenter.costs), bool(target.segmenter.costs)
        self._source_proclitics, self._target_proclitics = source.orthography.proclitics, target.orthography.proclitics
        self._marks = replacements(source.orthography, target.orthography)

    def __call__(self, sentence: Sentence, words: list[Word]) -> list[Word]:
        if self._marks and not self._marks.keys().isdisjoint(sentence.words):
            marks = dict(replaced_marks(sentence, self._marks))
            words = [word._replace(text=marks[word.start]) if word.start in marks else word for word in words]
        if self._from_unspaced or self._into_unspaced:
            words = self._respaced(words)
        if self._source_proclitics or self._target_proclitics:
            words = self._rejoined(sentence, words)
        return words

    def _respaced(self, words: list[Word]) -> list[Word]:
        """Where either language is written without spaces."""
        spaced, last = [], ""
        for word in words:
            if self._into_unspaced:
                alternatives = [_INNER_SPACE.sub("", text) for text in word.alternatives]
                word = word._replace(text=_INNER_SPACE.sub("", word.text), alternatives=alternatives)
            if self._from_unspaced != self._into_unspaced and is_word(last) and is_word(word.text):
                word = word._replace(space="" if _INNER_SPACE.search(f"{last} {word.text}") else " ")
            spaced.append(word)
            last = word.text or last
        return spaced

    def _rejoined(self, sentence: Sentence, words: list[Word]) -> list[Word]:
        """No space follows a proclitic, and one follows any other word that a proclitic became."""
        proclitics = self._source_proclitics | self._target_proclitics
        joined, last = [], ""
        for word, place in zip(words, sorted(word.start for word in words), strict=True):
            if word.text and last in proclitics:
                word = word._replace(space="")
            elif word.text and place and sentence.words[place - 1] in self._source_proclitics:
                word = word._replace(space=" ")
            last = word.text.rpartition(" ")[2] or last
            if " " in word.text or word.alternatives:
                word = word._replace(text=self._closed(word.text), alternatives=[*map(self._closed, word.alternatives)])
            joined.append(word)
        return joined

    def _closed(self, phrase: str) -> str:
        return "".join(part if part in self._target_proclitics else f"{part} " for part in phrase.split(" ")).rstrip()
