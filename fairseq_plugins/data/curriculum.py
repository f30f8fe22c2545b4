"""How a run on the lexicons' synthetic pairs is spread over its epochs."""

from dataclasses import dataclass

# All were chosen on NusaX's validation set.
_EPOCHS = 20
_FEWEST_TOKENS, _MOST_TOKENS = 2000, 2_000_000  # in an epoch: a few batches, and what is quick to make
_FIRST_LENGTH, _LAST_LENGTH = 6, 96  # in words. Attention learns to follow the source sooner on short sentences
_GROWING = 0.6  # the share of the run over which sentences grow
_BEFORE_REAL_PAIRS = 0.45  # the share of the run that is synthetic only
_REAL_PASSES = 4  # more, and a few hundred real pairs are learnt by heart
_MOST_REAL = 0.7  # of an epoch


@dataclass(frozen=True)
class Curriculum:
    """Synthetic sentences start short and grow. Real pairs join for the second half of the run.

    Epochs count from 1, as in fairseq, and tokens are those of the targets.
    """

    run_tokens: int

    @property
    def epoch_tokens(self) -> int:
        return min(max(self.run_tokens // _EPOCHS, _FEWEST_TOKENS), _MOST_TOKENS)

    @property
    def epochs(self) -> float:
        return max(self.run_tokens / self.epoch_tokens, 1)

    @property
    def first_real_epoch(self) -> int:
        return int(self.epochs * _BEFORE_REAL_PAIRS) + 1

    def longest_sentence(self, epoch: int) -> int:
        grown = min((epoch - 1) / (_GROWING * self.epochs), 1)
        return round(_FIRST_LENGTH * (_LAST_LENGTH / _FIRST_LENGTH) ** grown)

    def real_tokens(self, corpus_tokens: float, room: int) -> float:
        """How much of the `room` in an epoch of the second half goes to real pairs."""
        return min(_REAL_PASSES * corpus_tokens / (self.epochs / 2), _MOST_REAL * room)
