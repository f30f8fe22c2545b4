"""What each training epoch holds: a sample of the stored pairs, and invented or noised ones where asked."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

from ..core.directions import Direction
from ..core.errors import UserError
from ..core.layout import Frame
from .curriculum import Curriculum
from .noising import Noiser
from .pairs import Origin, PairDataset, Pairs
from .sampling import direction_shares, direction_sizes, draw, weighted_sizes
from .synthetic import SyntheticPairs

logger = logging.getLogger(__name__)

_LARGEST_DEFAULT_EPOCH = 2_000_000  # pairs, whose batches are planned in seconds. Later epochs hold the rest


@dataclass
class Sampling:
    temperature: float
    weights: Mapping[Direction, float]  # instead of the temperature
    epoch_size: int  # in pairs; 0 for all
    seed: int


@dataclass
class Augmentation:
    pairs: SyntheticPairs
    curriculum: Curriculum


class Epochs:
    def __init__(
        self,
        stored: list[Pairs],
        frames: dict[Direction, Frame],
        positions: int,
        sampling: Sampling,
        augmentation: Augmentation | None,
        noiser: Noiser | None,
    ) -> None:
        self.frames, self.positions, self.seed = frames, positions, sampling.seed
        self.augmentation, self.noiser = augmentation, noiser
        self.stored = self._fitting(stored)
        self._report_too_long(stored)
        sizes = weighted_sizes(self.stored)
        self.shares = direction_shares(sizes, sampling.temperature, sampling.weights)
        self.size = sampling.epoch_size or min(round(sum(sizes.values())), _LARGEST_DEFAULT_EPOCH)

    def dataset(self, epoch: int) -> PairDataset:
        if self.augmentation:
            parts = self._augmented(epoch, self.augmentation)
        else:
            parts = draw(self.stored, self.shares, (epoch - 1) * self.size, self.size, self.seed)
        if not parts:
            raise UserError("--epoch-size is too small to hold a pair of any direction.")
        if self.noiser:
            parts = [self.noiser.noised(part, self.seed, epoch, self.positions) for part in parts]
        _log_shares(epoch, parts)
        return PairDataset(parts, self.frames)

    def _augmented(self, epoch: int, augmentation: Augmentation) -> list[Pairs]:
        """Stored pairs take their part of the epoch's tokens, and invented ones fill the rest."""
        curriculum, invented_directions = augmentation.curriculum, augmentation.pairs.directions
        with_lexicon = [part for part in self.stored if part.direction in invented_directions]
        without_lexicon = [part for part in self.stored if part.direction not in invented_directions]

        # A direction with no lexicon has nothing else, so it gets its full share from the start.
        tokens = curriculum.epoch_tokens * len(direction_sizes(without_lexicon)) / len(self.shares)
        parts = self._draw_tokens(without_lexicon, tokens, earlier_epochs=epoch - 1)
        room = round(curriculum.epoch_tokens - tokens)

        if epoch >= curriculum.first_real_epoch:
            tokens = curriculum.real_tokens(_target_tokens(with_lexicon), room)
            parts += self._draw_tokens(with_lexicon, tokens, earlier_epochs=epoch - curriculum.first_real_epoch)
            room = round(room - tokens)

        invented = augmentation.pairs.make(room, curriculum.longest_sentence(epoch), f"{self.seed} {epoch}")
        return parts + self._fitting(invented)

    def _draw_tokens(self, parts: list[Pairs], tokens: float, earlier_epochs: int) -> list[Pairs]:
        """Pairs with about this many target tokens, which follow those that the earlier epochs drew."""
        if not parts:
            return []
        sizes = weighted_sizes(parts)
        count = max(round(tokens * sum(sizes.values()) / _target_tokens(parts)), 1)
        their_share = sum(self.shares[direction] for direction in sizes)
        shares = {direction: self.shares[direction] / their_share for direction in sizes}
        return draw(parts, shares, earlier_epochs * count, count, self.seed)

    def _fitting(self, parts: list[Pairs]) -> list[Pairs]:
        fitting = (part.select(part.widths(self.frames[part.direction]) <= self.positions) for part in parts)
        return [part for part in fitting if len(part)]

    def _report_too_long(self, given: list[Pairs]) -> None:
        kept = direction_sizes(self.stored)
        for direction, count in direction_sizes(given).items():
            if not kept[direction]:
                raise UserError(f"Every {direction} pair is longer than the model's {self.positions} positions.")
            if kept[direction] < count:
                logger.warning(f"{direction}: left out {count - kept[direction]} of {count} pairs as too long")


def _target_tokens(parts: list[Pairs]) -> float:
    return sum(part.weight * int(part.targets.sizes[part.rows].sum()) for part in parts)


def _log_shares(epoch: int, parts: list[Pairs]) -> None:
    total = sum(map(len, parts))
    for origin in Origin:
        if sizes := direction_sizes([part for part in parts if part.origin is origin]):
            shares = ", ".join(f"{direction} {count / total:.1%}" for direction, count in sizes.items())
            logger.info(f"epoch {epoch}: {sizes.total()} {origin.value} pairs: {shares}")
