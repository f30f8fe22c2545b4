"""The off-target rate: how much of a system's output is in the wrong language."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from fairseq_plugins.core.languages import match_language

if TYPE_CHECKING:
    from ..detection import WordIdentifier
    from ..model import Model
    from .identifier import Identifier


class Identified(NamedTuple):
    """What an identifier made of a system's lines."""

    languages: list[str]  # of each line, and "" for a blank one
    target: str | None  # None if the identifier does not know it

    @property
    def blank(self) -> int:
        return self.languages.count("")

    @property
    def off_target(self) -> float | None:
        """The per cent of the lines with text that are in another language. None if that cannot be told."""
        filled = len(self.languages) - self.blank
        return 100 * (1 - self.languages.count(self.target) / filled) if self.target and filled else None

    @property
    def on_target(self) -> float | None:
        return None if self.off_target is None else 100 - self.off_target

    @property
    def first_off_target(self) -> tuple[int, str] | None:
        wrong = ((line, found) for line, found in enumerate(self.languages) if found not in ("", self.target))
        return next(wrong, None) if self.target else None


def own_identifier(model: "Model") -> "Identifier | WordIdentifier | None":
    """An imported network has none."""
    return model.identifier() if model.has_identifier or model.has_learnt else None


def identify(identifier: "Identifier | WordIdentifier", lines: Sequence[str], target: str) -> Identified:
    (chances,) = identifier.chances(["any text"])
    return Identified(identifier.identify(lines), match_language(target, [language for language, _ in chances]))
