"""Splitting a line into words, marks and protected spans, without losing a character of it."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import chain
from typing import NamedTuple

import regex

from .orthography import OPENING_QUOTES, Orthography
from .protected import ADDRESS, MARKUP, NUMBER, PLACEHOLDERS, spans_in_chunk, spans_in_line
from .words import APOSTROPHES, LETTER, UNSPACED_LETTER, is_word

_CHUNK = re.compile(r"\s*\S+")
_CACHED_CHUNKS = 100_000
_MAY_QUOTE = re.compile(f"[{APOSTROPHES}{OPENING_QUOTES}]")
_ELIDED = regex.compile(rf"[^{APOSTROPHES}]+[{APOSTROPHES}](?=\p{{L}})")
_NUMERAL = regex.compile(r"\p{N}")
_SYMBOL = regex.compile(r"[\p{So}\p{Extended_Pictographic}\p{Regional_Indicator}]")
_ONE_WORD = regex.compile(f"[[{LETTER}]--[{UNSPACED_LETTER}{APOSTROPHES}]]+", regex.V1)


class Token(NamedTuple):
    space: str  # before it, as it was typed
    written: str  # as it was typed
    cased: str  # with composed accents and the language's usual apostrophe, or a placeholder if it is protected
    word: str  # the same in lower case


def _token_pattern(is_spaced: bool) -> "regex.Pattern[str]":
    """Apostrophes and hyphens inside a word belong to it: teppa'na, kue-kue. So do the marks inside a number."""
    unspaced = "" if is_spaced else UNSPACED_LETTER
    letter = f"[[{LETTER}\\p{{N}}]--[{unspaced}{APOSTROPHES}]]"
    joiner = f"[{APOSTROPHES}]{{1,2}}-?|-[{APOSTROPHES}]?|[_·\u05f4\u200c\u200d]+|(?<=\\d)[.,:/](?=\\d)"
    return regex.compile(f"(?:__)?{letter}+(?:(?:{joiner}){letter}+)*(?:__)?|\\X", regex.V1)


class Tokeniser:
    """Each distinct chunk between spaces is split once, which is many times quicker than splitting every line."""

    def __init__(self, orthography: Orthography) -> None:
        self.orthography = orthography
        self._pattern = _token_pattern(orthography.is_spaced)
        self._split_chunk = lru_cache(_CACHED_CHUNKS)(self._chunk_tokens)

    def __call__(self, line: str) -> list[Token]:
        """All of the line but the white space at its end."""
        tokens: list[Token] = []
        position = 0
        for start, end, placeholder in spans_in_line(line):
            before = line[position:start]
            text = before.rstrip()
            tokens += self._split(text)
            tokens.append(Token(before[len(text) :], line[start:end], placeholder, placeholder))
            position = end
        tokens += self._split(line[position:].rstrip())
        return self._attach_apostrophes(tokens) if _MAY_QUOTE.search(line) else tokens

    def words(self, line: str) -> list[str]:
        """As engines read them, for learning."""
        return [token.word for token in self(line)]

    def _split(self, text: str) -> Iterator[Token]:
        return chain.from_iterable(map(self._split_chunk, _CHUNK.findall(text)))

    def _chunk_tokens(self, spaced_chunk: str) -> list[Token]:
        chunk = spaced_chunk.lstrip()
        space = spaced_chunk[: -len(chunk)]
        if _ONE_WORD.fullmatch(chunk):
            return [self._word(space, chunk)]
        tokens: list[Token] = []
        position = 0
        for start, end, placeholder in spans_in_chunk(chunk):
            tokens += map(self._classify, self._pattern.findall(chunk[position:start]))
            tokens.append(Token("", chunk[start:end], placeholder, placeholder))
            position = end
        tokens += map(self._classify, self._pattern.findall(chunk[position:]))
        if self.orthography.proclitics:
            tokens = [part for token in tokens for part in self._without_proclitic(token)]
        return [Token(space, *tokens[0][1:]), *tokens[1:]]

    def _without_proclitic(self, token: Token) -> list[Token]:
        """The proclitic and its host, if it has one."""
        if token.word not in PLACEHOLDERS and (match := _ELIDED.match(token.written)):
            proclitic = self._word("", match[0])
            if proclitic.word in self.orthography.proclitics:
                return [proclitic, self._word("", token.written[match.end() :])]
        return [token]

    def _classify(self, text: str) -> Token:
        if "_" in text and len(text) > 1:  # an identifier
            return Token("", text, ADDRESS, ADDRESS)
        if self._is_number(text):
            return Token("", text, NUMBER, NUMBER)
        if _SYMBOL.match(text):
            return Token("", text, MARKUP, MARKUP)
        return self._word("", text) if is_word(text) else Token("", text, text, text)

    def _is_number(self, text: str) -> bool:
        """Anything with a numeral, such as A4 or ke-3, unless the language spells words with it."""
        numerals = set(_NUMERAL.findall(text))
        if not numerals:
            return False
        return not (numerals.issubset(self.orthography.digit_letters) and all(map(is_word, re.split("[-.,:/]", text))))

    def _word(self, space: str, written: str) -> Token:
        cased = self.orthography.respell(unicodedata.normalize("NFC", written))
        return Token(space, written, cased, self.orthography.lower(cased))

    def _attach_apostrophes(self, tokens: list[Token]) -> list[Token]:
        """Join each apostrophe at the edge of a word to it, unless it is a quotation mark."""
        attached: list[Token] = []
        is_quoted = False
        rest = tokens[::-1]
        while rest:
            token = rest.pop()
            if token.word not in APOSTROPHES + OPENING_QUOTES:
                attached.append(token)
            elif attached and not token.space and is_word(attached[-1].word):
                joined = self._word(attached[-1].space, attached[-1].written + token.written)
                if self._ends_word(joined, is_quoted, rest):
                    attached[-1] = joined
                else:
                    attached.append(token)
                    is_quoted = False
            elif rest and not rest[-1].space and is_word(rest[-1].word):
                joined = self._word(token.space, token.written + rest[-1].written)
                if joined.word in self.orthography.apostrophe_words:
                    rest[-1] = joined
                else:
                    attached.append(token)
                    is_quoted = True
            else:
                attached.append(token)
                is_quoted = bool(token.space or len(attached) == 1) and not is_quoted
        return attached

    def _ends_word(self, joined: Token, is_quoted: bool, rest: list[Token]) -> bool:
        is_known = joined.word in self.orthography.apostrophe_words
        if is_quoted:  # something must be left to close the quotation
            return is_known and any(token.word in APOSTROPHES for token in reversed(rest))
        return is_known or self.orthography.apostrophe_is_letter or joined.written[-1].isalpha()


@cache
def tokeniser(orthography: Orthography) -> Tokeniser:
    return Tokeniser(orthography)


_ANY_LANGUAGE = Orthography(apostrophe="'", apostrophe_is_letter=True)


def tokenise(text: str) -> list[Token]:
    """For counting and comparing words, where their language is not known."""
    return tokeniser(_ANY_LANGUAGE)(text)


def lower_case_tokens(text: str) -> list[str]:
    """Like `tokenise`, with numbers and addresses as themselves."""
    return [token.written.lower() if token.word in PLACEHOLDERS else token.word for token in tokenise(text)]
