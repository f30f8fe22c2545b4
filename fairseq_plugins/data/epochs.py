"""What each training epoch holds: sampled real pairs, and synthetic or noised ones where asked."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

from ..directions import Direction
from ..errors import UserError
from ..layout import Frame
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
        """Synthetic sentences start short and grow. Real pairs join for the second half of the run."""
        tokens = min(max(augmentation.run_tokens // _STEPS, 2000), _MAX_EPOCH_TOKENS)
        epochs = max(augmentation.run_tokens / tokens, 1)
        real_pairs = sum(map(len, self.real))
        real_tokens = sum(int(part.targets.sizes[part.rows].sum()) for part in self.real)
        share = min(_REAL_PASSES * real_tokens / (augmentation.run_tokens / 2), _MAX_REAL_SHARE)
        count = max(round(share * tokens * real_pairs / real_tokens), 1)
        since_half = epoch - 1 - int(epochs * 0.45)
        real = draw(self.real, self.shares, since_half * count, count, self.seed) if since_half >= 0 else []
        longest = round(6 * 16 ** min((epoch - 1) / (0.6 * epochs), 1))
        made = augmentation.pairs.make(round(tokens * (1 - share if real else 1)), longest, f"{self.seed} {epoch}")
        return real + self._fitting(made)
