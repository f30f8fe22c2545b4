"""What each training epoch holds: sampled real pairs, and synthetic or noised ones where asked."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

from ..core.directions import Direction
from ..core.errors import UserError
from ..core.layout import Frame
from .noising import Noiser
from .pairs import PairDataset, Pairs
from .sampling import direction_shares, direction_sizes, draw
from .synthetic import SyntheticPairs

logger = logging.getLogger(__name__)

_STEPS = 20  # epochs in the curriculum
_MAX_EPOCH_TOKENS = 2_000_000
_REAL_PASSES = 4  # more, and a few hundred real pairs are learnt by heart
_MAX_REAL_SHARE = 0.7


@dataclass
class Augmentation:
    pairs: SyntheticPairs
    run_tokens: int  # how many target pieces the whole run will see


class Epochs:
    def __init__(
        self,
        real: list[Pairs],
        frames: dict[Direction, Frame],
        positions: int,
        temperature: float,
        weights: Mapping[Direction, float],
        size: int,
        seed: int,
        augmentation: Augmentation | None,
        noiser: Noiser | None,
    ) -> None:
        self.frames, self.positions, self.seed = frames, positions, seed
        self.augmentation, self.noiser = augmentation, noiser
        self.real = self._fitting(real)
        sizes, before = direction_sizes(self.real), direction_sizes(real)
        for direction, count in before.items():
            if not sizes[direction]:
                raise UserError(f"Every {direction} pair is longer than the model's {positions} positions.")
            if sizes[direction] < count:
                logger.warning(f"{direction}: left out {count - sizes[direction]} of {count} pairs as too long")
        self.shares = direction_shares(sizes, temperature, weights)
        self.size = size or min(sizes.total(), 2_000_000)

    def _fitting(self, parts: list[Pairs]) -> list[Pairs]:
        fitting = (part.select(part.widths(self.frames[part.direction]) <= self.positions) for part in parts)
        return [part for part in fitting if len(part)]

    def dataset(self, epoch: int) -> PairDataset:
        if self.augmentation:
            parts = self._augmented(epoch, self.augmentation)
        else:
            parts = draw(self.real, self.shares, (epoch - 1) * self.size, self.size, self.seed)
        if not parts:
            raise UserError("--epoch-size is too small to hold a pair of any direction.")
        if self.noiser:
            parts = [self.noiser.noised(part, self.seed, epoch, self.positions) for part in parts]
        total = sum(map(len, parts))
        for synthetic, label in enumerate(("real", "synthetic")):
            if sizes := direction_sizes([part for part in parts if part.synthetic == synthetic]):
                shares = ", ".join(f"{direction} {count / total:.1%}" for direction, count in sizes.items())
                logger.info(f"epoch {epoch}: {sizes.total()} {label} pairs: {shares}")
        return PairDataset(parts, self.frames)

    def _augmented(self, epoch: int, augmentation: Augmentation) -> list[Pairs]:
        """Synthetic sentences start short and grow. Real pairs join for the second half of the run.

        A direction that has no synthetic pairs gets its full share of real ones from the start.
        """
        tokens = min(max(augmentation.run_tokens // _STEPS, 2000), _MAX_EPOCH_TOKENS)
        epochs, synthetic = max(augmentation.run_tokens / tokens, 1), augmentation.pairs.directions
        aided, unaided = ([p for p in self.real if (p.direction in synthetic) == kind] for kind in (True, False))
        unaided_tokens = tokens * len(direction_sizes(unaided)) / len(self.shares)
        real, tokens = self._draw_tokens(unaided, unaided_tokens, epoch - 1), round(tokens - unaided_tokens)
        if (since_half := epoch - 1 - int(epochs * 0.45)) >= 0:
            real_tokens = min(_REAL_PASSES * _target_tokens(aided) / (epochs / 2), _MAX_REAL_SHARE * tokens)
            real, tokens = real + self._draw_tokens(aided, real_tokens, since_half), round(tokens - real_tokens)
        longest = round(6 * 16 ** min((epoch - 1) / (0.6 * epochs), 1))
        return real + self._fitting(augmentation.pairs.make(tokens, longest, f"{self.seed} {epoch}"))

    def _draw_tokens(self, parts: list[Pairs], tokens: float, earlier_epochs: int) -> list[Pairs]:
        if not parts:
            return []
        count = max(round(tokens * sum(map(len, parts)) / _target_tokens(parts)), 1)
        total = sum(self.shares[direction] for direction in direction_sizes(parts))
        shares = {direction: share / total for direction, share in self.shares.items()}
        return draw(parts, shares, earlier_epochs * count, count, self.seed)


def _target_tokens(parts: list[Pairs]) -> int:
    return sum(int(part.targets.sizes[part.rows].sum()) for part in parts)
