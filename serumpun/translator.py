"""Translating text from Python, and teaching a model as you go."""

import logging
import re
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from itertools import permutations
from pathlib import Path
from typing import Any

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.languages import find_language
from fairseq_plugins.decoding.options import SearchOptions
from fairseq_plugins.engine import Progress
from fairseq_plugins.text.words import normalise, tidy

from . import corrections
from .corrections import Pair
from .detection import Detector
from .engines.choosing import Engines
from .given_text import CORRECTIONS, GLOSSARY
from .knowledge import Knowledge
from .model import LEXICON, Model, last_batch
from .pipeline import Pipeline
from .translation import COPY, Phrase, Translation

logger = logging.getLogger(__name__)


class Translator:
    """
    >>> translator = Translator.load("mine")
    >>> translator.translate(["Makanannya enak sekali."], to="jav")

    Several threads may share one, and take turns. It notices what other processes teach its model.
    """

    def __init__(self, model: Model, device: str | None = None) -> None:
        self._model, self._device = model, device
        self._lock = threading.RLock()
        self._knowledge = Knowledge(model)
        self._engines = Engines(self._knowledge, device)
        self._detector = Detector(model, self._knowledge)

    @classmethod
    def load(cls, model: str | Path, device: str | None = None) -> "Translator":
        """Open a model folder or a CTranslate2 export. A network runs on a GPU if there is one, or on `device`."""
        return cls(Model.open(model), device)

    def __reduce__(self) -> tuple[Callable[..., "Translator"], tuple[Path, str | None]]:
        """Another process opens the same folder."""
        return Translator.load, (self._model.folder.absolute(), self._device)

    @property
    def languages(self) -> list[str]:
        with self._up_to_date():
            return list(self._knowledge.languages)

    @property
    def directions(self) -> list[Direction]:
        """The (source, target) pairs that it can translate."""
        with self._up_to_date():
            every = (Direction(*pair) for pair in permutations(self._knowledge.languages, 2))
            return [direction for direction in every if self._engines.able(direction)]

    def translate(
        self,
        lines: Iterable[str],
        to: str,
        source: str | None = None,
        seed: int | None = None,
        progress: Progress | None = None,
        **options: Any,
    ) -> list[str]:
        """One translation for each line, in order. Blank lines stay blank, and those in the target language stay.

        Without `source`, each line's language is detected. `engine` is "lexicon" or "network". The other `options`
        steer a network: beam, margin, length_penalty, sampling, top_k, top_p, temperature and draft_weight.
        `progress` is called after each batch, with about how many lines it held.
        """
        translations = self.translate_in_detail(lines, to, source, progress, with_phrases=False, seed=seed, **options)
        if count := sum(each.origin == COPY and bool(each.text) for each in translations):
            logger.warning(f"{count} of {len(translations)} lines were in the target language already, and were copied")
        return [each.text for each in translations]

    def translate_in_detail(
        self,
        lines: Iterable[str],
        to: str,
        source: str | None = None,
        progress: Progress | None = None,
        with_phrases: bool = True,
        **options: Any,
    ) -> list[Translation]:
        """Like `translate`, with the source, the confidence and the alternatives of each phrase."""
        texts = _tidied(lines)
        engine, search = options.pop("engine", None), _search_options(options)
        with self._up_to_date():
            target = find_language(to, self._knowledge.languages)
            sources = self._sources(target, source, engine, search)
            numbers: dict[str, list[int]] = defaultdict(list)
            for number, language in enumerate(self._detector.sources(texts, sources, target, is_named=bool(source))):
                numbers[language].append(number)
            done = {number: _as_it_is(texts[number], target) for number in numbers.pop(target, [])}
            if progress and done:
                progress(len(done))
            for language, chosen in numbers.items():
                direction = Direction(language, target)
                pipeline = Pipeline(self._knowledge, direction, self._engines.choose(direction, engine, search))
                segmented = pipeline([texts[number] for number in chosen], search, progress)
                done.update(zip(chosen, (pipeline.describe(each, with_phrases) for each in segmented), strict=True))
        return [done[number] for number in range(len(texts))]

    def may_use_network(self, engine: str | None = None) -> bool:
        return engine != LEXICON and self._model.has_network

    def detect(self, lines: Iterable[str]) -> list[list[tuple[str, float]]]:
        """For each line, the model's languages with their chances, the likeliest first."""
        with self._up_to_date():
            return self._detector.identifier.chances(_tidied(lines))

    def learn(self, pairs: Iterable[Pair], source: str, to: str) -> None:
        """Store these (sentence, translation) pairs, and use them from the next translation on."""
        self._store(CORRECTIONS, pairs, source, to)

    def add_to_glossary(self, entries: Iterable[Pair], source: str, to: str) -> None:
        """From now on, each (term, translation) is always obeyed."""
        self._store(GLOSSARY, entries, source, to)

    def forget(self, sentences: Iterable[str], source: str, to: str) -> int:
        """Remove every translation that it was given for these sentences or terms. Returns how many there were."""
        unwanted = set(map(normalise, _tidied(sentences)))
        with self._model.writing():
            return corrections.remove(self._model, self._direction(source, to), lambda pair: pair[0] in unwanted)

    def undo(self, pair: Pair, source: str, to: str) -> int:
        """Remove one (sentence, translation) pair, so that any earlier translation of the sentence holds again."""
        (unwanted,) = corrections.checked([pair])
        with self._model.writing():
            return corrections.remove(self._model, self._direction(source, to), unwanted.__eq__, latest_only=True)

    @contextmanager
    def _up_to_date(self) -> Iterator[None]:
        with self._lock:
            self._refresh()
            yield

    def _refresh(self) -> None:
        if self._knowledge.refresh():
            self._detector = Detector(self._model, self._knowledge)
        if self._engines.lexicons is not self._knowledge.lexicons:
            self._engines = Engines(self._knowledge, self._device)

    def _direction(self, source: str, target: str) -> Direction:
        direction = Direction(*(find_language(label, self.languages) for label in (source, target)))
        if direction.source == direction.target:
            raise UserError(f"The source and the target are both {direction.source}. Name two languages.")
        return direction

    def _store(self, kind: str, pairs: Iterable[Pair], source: str, target: str) -> None:
        direction, clean = self._direction(source, target), corrections.checked(pairs)
        if clean:
            # The folder's lock comes first, so that other threads can translate while this one waits for it.
            with self._model.writing(), self._up_to_date():
                self._model.append(kind, direction, clean, after=last_batch(self._knowledge.lexicons))
                self._refresh()

    def _sources(self, target: str, source: str | None, engine: str | None, search: SearchOptions) -> list[str]:
        """The languages that the text may be in. What cannot be translated is refused, even with no lines yet."""
        languages = self._knowledge.languages
        named = [find_language(source, languages)] if source else languages
        others = [language for language in named if language != target]
        able = [language for language in others if self._engines.able(Direction(language, target))]
        for language in (able or others)[:1]:
            self._engines.choose(Direction(language, target), engine, search)
        return able


def _tidied(lines: Iterable[str]) -> list[str]:
    """Without their line ends. Those with nothing but white space become empty."""
    if isinstance(lines, str):
        raise UserError("Give a list of lines. Put a single one in brackets.")
    tidied = []
    for number, line in enumerate(lines, 1):
        if not isinstance(line, str):
            raise UserError(f"Line {number} is {line!r:.40}, which is not text. Give an empty cell as ''.")
        line = tidy(line.removesuffix("\n").removesuffix("\r"))
        tidied.append("" if line.isspace() else line)
    return tidied


def _search_options(options: dict[str, Any]) -> SearchOptions:
    if options.get("nbest", 1) != 1:
        raise UserError("translate() gives one translation a line. translate_in_detail() has alternatives for words.")
    if unknown := options.keys() - {field.name for field in fields(SearchOptions)}:
        raise UserError(f"translate() has no option {min(unknown)!r}.")
    return SearchOptions(**options)


def _as_it_is(line: str, language: str) -> Translation:
    """Each stretch between spaces is a phrase, so that a document's formatting has something to follow."""
    phrases = [
        Phrase(m[0], *m.span(), *m.span(), is_word=any(map(str.isalpha, m[0]))) for m in re.finditer(r"\S+", line)
    ]
    return Translation(line, line, language, COPY, phrases)
