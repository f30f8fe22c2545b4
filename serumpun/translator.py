"""Translating text from Python."""

from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.languages import find_language
from fairseq_plugins.core.spec import load_spec
from fairseq_plugins.decoding.engine import NetworkEngine, report_cut_off
from fairseq_plugins.decoding.options import SearchOptions
from fairseq_plugins.lexicon.lexicons import LEXICONS_FILE, Lexicons
from fairseq_plugins.text.words import normalise

from .engines.network import open_network

if TYPE_CHECKING:
    from .evaluation.identifier import Identifier


class Translator:
    """
    >>> translator = Translator.load("work/nusax/model")
    >>> translator.translate(["Makanannya enak sekali."], to="jav")
    """

    def __init__(self, folder: Path, decoder: NetworkEngine) -> None:
        self._folder, self._decoder = folder, decoder

    @classmethod
    def load(cls, model: str | Path, device: str | None = None) -> "Translator":
        """Open a model folder or a CTranslate2 export, on a GPU if there is one unless `device` is "cpu"."""
        folder = Path(model)
        lexicons = Lexicons.load(folder / LEXICONS_FILE) if load_spec(folder)[0].draft_weight else None
        return cls(folder, open_network(folder, lexicons, device))

    @property
    def languages(self) -> list[str]:
        return list(self._decoder.spec.languages)

    @cached_property
    def _identifier(self) -> "Identifier":
        from .evaluation.identifier import Identifier

        return Identifier.load(self._folder)

    def translate(
        self,
        lines: Iterable[str],
        to: str,
        source: str | None = None,
        seed: int | None = None,
        progress: Callable[[int], object] | None = None,
        **options: Any,
    ) -> list[str]:
        """One translation for each line, in order. Blank lines stay blank.

        Without `source`, a model that needs it detects each line's language. `options` are those
        of SearchOptions: beam, margin, length_penalty, sampling, top_k, top_p, temperature, draft_weight.
        `progress` is called after each batch, with about how many lines it held.
        """
        if isinstance(lines, str):
            raise UserError("translate() takes a list of lines. Put a single one in brackets.")
        lines = list(lines)
        for number, line in enumerate(lines, 1):
            if not isinstance(line, str):
                raise UserError(f"Line {number} is {line!r:.40}, which is not text. Give an empty cell as ''.")
        search, decoder = SearchOptions(seed=seed, **options), self._decoder
        target = find_language(to, self.languages)
        texts = [normalise(line) for line in lines]
        if source:
            sources = [find_language(source, self.languages)] * len(texts)
        else:
            sources = self._detect(texts, target, search)
        directions = [Direction(name, target) for name in sources]
        sentences = decoder.read(texts, directions)
        found = [best for best, *_ in decoder.nbest(sentences, directions, search, progress)]
        report_cut_off(found)
        return list(map(decoder.text, sentences, found, directions))

    def _detect(self, texts: list[str], target: str, options: SearchOptions) -> list[str]:
        others = [language for language in self.languages if language != target] or [target]
        drafted = any(self._decoder.drafts(Direction(language, target), options) for language in others)
        if len(others) == 1 or not texts or not (drafted or self._decoder.spec.layout.source_tag):
            return others[:1] * len(texts)
        # The user says that the text needs translating, so the target is the least likely answer.
        return [
            next((name for name in ranking if name in others), others[0]) for ranking in self._identifier.ranked(texts)
        ]
