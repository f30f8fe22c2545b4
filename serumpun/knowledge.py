"""A model's lexicons, memory and glossary, kept in step with its folder while this or another process teaches it."""

from dataclasses import replace

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.text.orthography import Orthography
from fairseq_plugins.text.tokens import tokeniser

from .given_text import GLOSSARY, Batch
from .glossary import Glossary
from .memory import Memory
from .model import Model, last_batch, teach


class Knowledge:
    def __init__(self, model: Model) -> None:
        self.model = model
        self._load()

    def _load(self) -> None:
        self._stamps = self.model.stamps()
        self.lexicons = self.model.stored_lexicons()
        self.memory = Memory()
        self._given_words: dict[Direction, set[str]] = {}
        self._taught: dict[int, list[tuple[str, ...]]] = {}  # the rows of the batches after the stored lexicons' last
        batches = self.model.batches()
        self.memory.add([batch for batch in batches if batch.number <= last_batch(self.lexicons)])
        self._catch_up([batch for batch in batches if batch.number > last_batch(self.lexicons)])

    def refresh(self) -> bool:
        """Learn what was added to the folder, and return whether there was anything."""
        stamps = self.model.stamps()
        if stamps == self._stamps:
            return False
        changed = {name for name, _ in stamps.items() ^ self._stamps.items()}
        batches = [batch for batch in self.model.batches() if batch.path.name in changed]
        if len(batches) == len(changed) and all(map(self._has_only_grown, batches)):
            self._stamps = stamps
            self._catch_up(batches)
        else:  # nothing can be unlearnt in place
            self._load()
        return True

    def _has_only_grown(self, batch: Batch) -> bool:
        earlier = self._taught.get(batch.number, [])
        is_newest = batch.number >= max(self._taught, default=0) and batch.number > last_batch(self.lexicons)
        return is_newest and list(batch.rows())[: len(earlier)] == earlier

    def _catch_up(self, batches: list[Batch]) -> None:
        tails = []
        for batch in batches:
            rows = list(batch.rows())
            tails.append(replace(batch, first_row=len(self._taught.get(batch.number, ())), last_row=len(rows)))
            self._taught[batch.number] = rows
        self.memory.add(tails)
        if self.lexicons:
            teach(self.lexicons, tails)
        self.languages = self.model.languages
        self._glossaries: dict[Direction, Glossary] = {}
        for direction, words in self._given_words.items():
            words.update(self._target_words(tails, direction))

    def orthography(self, language: str) -> Orthography:
        if self.lexicons and language in self.lexicons.languages:
            return self.lexicons.orthography(language)
        return Orthography()

    def given_words(self, direction: Direction) -> set[str]:
        """Those of people's translations. A network was trained before any of them was given."""
        if direction not in self._given_words:
            self._given_words[direction] = self._target_words(self.model.batches(), direction)
        return self._given_words[direction]

    def _target_words(self, batches: list[Batch], direction: Direction) -> set[str]:
        split = tokeniser(self.orthography(direction.target)).words
        return {word for batch in batches for _, _, target in batch.pairs(direction) for word in split(target)}

    def glossary(self, direction: Direction) -> Glossary:
        if direction not in self._glossaries:
            batches = [batch for batch in self.model.batches() if batch.kind == GLOSSARY]
            self._glossaries[direction] = Glossary(batches, direction, *map(self.orthography, direction))
        return self._glossaries[direction]
