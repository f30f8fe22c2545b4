"""What a search is asked, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from ..core.errors import UserError
from ..core.layout import Frame

# A hypothesis is dropped if it is this many nats behind the best, or has converged with a better one.
# With inf, or for an n-best list, none is.
MARGIN = 1.5
CAUTIOUS_WEIGHT = 8.0  # of the draft. From this on, the network only picks among its choices
PRECISIONS = ("auto", "fp32", "bf16")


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
    seed: int | None = None  # makes sampling repeatable
    batch_tokens: int = 0  # source pieces times the beam, decoded at once. 0: what suits the device
    precision: str = "auto"  # of a CPU's matrix products. "auto" is bf16 where that is much faster

    def __post_init__(self) -> None:
        if not 1 <= self.nbest <= self.beam <= 100:
            raise UserError("The beam must be from 1 to 100, and at least as wide as the n-best list.")
        if not (abs(self.length_penalty) <= 10 and 0 <= (self.draft_weight or 0) <= 1000):
            raise UserError("The length penalty must be from -10 to 10, and the draft weight from 0 to 1000.")
        if not self.margin > 0:
            raise UserError("The margin must be above 0. Use inf to keep the whole beam.")
        if self.precision not in PRECISIONS:
            raise UserError(f"The precision for decoding must be one of {', '.join(PRECISIONS)}.")
        if self.batch_tokens < 0:
            raise UserError("The tokens in a batch must be above 0, or 0 for what suits the device.")
        if self.top_k < 0 or not 0 < self.top_p <= 1 or not 0.001 <= self.temperature <= 1000:
            raise UserError(
                "Give a top-k of 0 or more, a top-p above 0 and up to 1, and a temperature from 0.001 to 1000."
            )

    def normalised(self, total: float, pieces: int) -> float:
        """The score of a translation, from its total log-probability. EOS counts as one more piece."""
        return total / (pieces + 1) ** self.length_penalty


class Request(NamedTuple):
    """One sentence to search a translation for. Ids have no tags and no EOS."""

    source: list[int]
    frame: Frame
    max_length: int


class Branch(NamedTuple):
    """Ids to take the place of `trunk[start:end]`."""

    start: int
    end: int
    ids: list[int]


class Tree(NamedTuple):
    """A translation to be scored, and changes to it."""

    trunk: list[int]  # with EOS
    branches: list[Branch]  # in the order of their starts

    @property
    def sequences(self) -> list[list[int]]:
        return [self.trunk, *(branch.ids for branch in self.branches)]


class Hypothesis(NamedTuple):
    ids: list[int]
    score: float
    log_probs: list[float]  # of each id, and of EOS
    cut_off: bool
    rivals: Sequence[list[int]] = ()  # the ids of others that it only just beat


class Search(Protocol):
    batch_tokens: int  # source pieces times the beam that one call should hold

    def __call__(self, requests: list[Request], options: SearchOptions) -> list[list[Hypothesis]]:
        """Each request's hypotheses, best first."""

    def score(self, requests: list[Request], trees: list[Tree], options: SearchOptions) -> list[list[list[float]]]:
        """For each of each tree's `sequences`, the log-probabilities of its ids after the trunk before it."""

    def seed(self, seed: int) -> None:
        """Make the sampling that follows repeatable."""
