from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from ..core.errors import UserError
from ..core.layout import Frame

# A hypothesis is dropped if it is this many nats behind the best, or has converged with a better one.
# With inf, or for an n-best list, none is.
MARGIN = 1.5
CAUTIOUS_WEIGHT = 8.0  # of the draft. At this, the network does little more than pick among its choices


@dataclass(frozen=True)
class SearchOptions:
    beam: int = 4
    nbest: int = 1
    length_penalty: float = 1.0
    margin: float = MARGIN
    # An output has at most max_len_a * (its own source's pieces) + max_len_b pieces.
    max_len_a: float = 3.0
    max_len_b: int = 20
    sampling: bool = False
    top_k: int = 0
    top_p: float = 1.0
    temperature: float = 1.0
    draft_weight: float | None = None  # None: the model's own

    def __post_init__(self) -> None:
        if not 1 <= self.nbest <= self.beam <= 100:
            raise UserError("The beam must be from 1 to 100, and at least as wide as the n-best list.")
        if not (abs(self.length_penalty) <= 10 and 0 <= (self.draft_weight or 0) <= 1000):
            raise UserError("The length penalty must be from -10 to 10, and the draft weight from 0 to 1000.")
        if not self.margin > 0:
            raise UserError("The margin must be above 0. Use inf to keep the whole beam.")
        if self.top_k < 0 or not 0 < self.top_p <= 1 or not 0.001 <= self.temperature <= 1000:
            raise UserError(
                "Give a top-k of 0 or more, a top-p above 0 and up to 1, and a temperature from 0.001 to 1000."
            )


class Choice(NamedTuple):
    """One way to write a word of the draft."""

    ids: list[int]
    cost: float = 0.0  # in edits
    verbatim: bool = False  # the network cannot improve on it


Draft = Sequence[Sequence[Choice]]


class Request(NamedTuple):
    """One sentence to search a translation for. Ids have no tags and no EOS."""

    source: list[int]
    frame: Frame
    max_length: int
    draft: Draft = ()
    least_draft_weight: float = 0.0


class Hypothesis(NamedTuple):
    ids: list[int]
    score: float
    log_probs: list[float]  # of each id, and of EOS
    cut_off: bool


class Search(Protocol):
    batch_tokens: int  # source pieces times the beam that one call should hold

    def __call__(self, requests: list[Request], options: SearchOptions) -> list[list[Hypothesis]]:
        """Each request's hypotheses, best first."""

    def seed(self, seed: int) -> None:
        """Make the sampling that follows repeatable."""
