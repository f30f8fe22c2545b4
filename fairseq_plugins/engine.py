"""The one interface of the lexicons, the network and CTranslate2. text/writing.py turns their words into text."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from .core.directions import Direction

if TYPE_CHECKING:
    from .decoding.options import SearchOptions
    from .text.sentence import Sentence

Progress = Callable[[int], object]  # is told how many more items are done


class Word(NamedTuple):
    """What the source's tokens from `start` up to `end` became: a word or a mark, a few words, or nothing."""

    text: str  # for a protected token, its placeholder
    start: int
    end: int
    confidence: float = 1.0  # the chance that it is right
    alternatives: Sequence[str] = ()  # the likeliest first
    space: str | None = None  # before it. None: as the source has in that position


class Engine(Protocol):
    is_cased: bool  # if not, it writes in lower case, and its words take their capitals from the source

    def translate(
        self,
        sentences: Sequence["Sentence"],
        direction: Direction,
        options: "SearchOptions",
        progress: Progress | None = None,
    ) -> list[list[Word]]:
        """Each sentence's words, in the target's order. A placeholder that is lost or repeated is mended above."""
