"""A binding glossary. Its terms are set aside like addresses, so every engine obeys it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.text.names import is_shouted
from fairseq_plugins.text.orthography import Orthography
from fairseq_plugins.text.protected import PLACEHOLDERS, TERM
from fairseq_plugins.text.sentence import Sentence
from fairseq_plugins.text.tokens import Token, tokeniser

from .given_text import Batch


class Entry(NamedTuple):
    source: str
    translation: str
    batch: int


class Match(NamedTuple):
    start: int
    end: int
    entry: Entry


class Glossary:
    """Of one direction. The longest term wins, and of two entries for one term the later."""

    def __init__(
        self, batches: Sequence[Batch], direction: Direction, source: Orthography, target: Orthography
    ) -> None:
        self.source, self.target = source, target
        self.entries: dict[tuple[str, ...], Entry] = {}
        for batch in batches:
            for _, term, translation in batch.pairs(direction):
                self.entries[_keys(tokeniser(source)(term))] = Entry(term, translation, batch.number)
        self.first_words = {keys[0] for keys in self.entries if keys}
        self.longest = max(map(len, self.entries), default=0)

    def read(self, text: str) -> Sentence:
        """With each term as one protected token, whose translation is settled."""
        tokens = tokeniser(self.source)(text)
        merged: list[Token] = []
        settled: dict[int, str] = {}
        position = 0
        for start, end, entry in self._matches(tokens):
            merged += tokens[position:start]
            written = "".join(token.space + token.written for token in tokens[start:end]).lstrip()
            settled[len(merged)] = self._translation(entry, written)
            merged.append(Token(tokens[start].space, written, TERM, TERM))
            position = end
        sentence = Sentence.of(merged + tokens[position:])
        sentence.protected.update(settled)
        return sentence

    def overrules(self, source: str, translation: str, batch: int) -> bool:
        """Whether a remembered sentence of that `batch` goes against a later entry."""
        entries = (match.entry for match in self._matches(tokeniser(self.source)(source)))
        written = self.target.lower(translation)
        return any(entry.batch > batch and self.target.lower(entry.translation) not in written for entry in entries)

    def _matches(self, tokens: Sequence[Token]) -> Iterator[Match]:
        keys = _keys(tokens) if self.entries else ()
        covered = 0
        for start, key in enumerate(keys):
            if start < covered or key not in self.first_words:
                continue
            for end in range(min(start + self.longest, len(keys)), start, -1):
                entry = self.entries.get(keys[start:end])
                if entry and _has_needed_capitals(entry, tokens[start:end]):
                    yield Match(start, end, entry)
                    covered = end
                    break

    def _translation(self, entry: Entry, written: str) -> str:
        """Its capitals follow the text's, apart from those that the entry itself adds."""
        if entry.translation == entry.source:
            return written
        if written == entry.source:
            return entry.translation
        if is_shouted(written):
            return self.target.upper(entry.translation)
        if written[0].isupper():
            return self.target.capitalise(entry.translation)
        was_capitalised_for_the_list = entry.source[0].isupper() and entry.translation[1:].islower()
        return self.target.lower(entry.translation) if was_capitalised_for_the_list else entry.translation


def _keys(tokens: Sequence[Token]) -> tuple[str, ...]:
    return tuple(token.written.lower() if token.word in PLACEHOLDERS else token.word for token in tokens)


def _has_needed_capitals(entry: Entry, tokens: Sequence[Token]) -> bool:
    return not keeps_a_name(entry.source, entry.translation) or any(token.cased != token.word for token in tokens)


def keeps_a_name(*cells: str) -> bool:
    """Such an entry for the town Kota Baru says nothing of a kota baru, a new town."""
    name, *others = set(filter(None, cells)) or {""}
    return not others and " " in name and name.istitle()
