"""Single pairs that a person gives or takes back."""

from collections.abc import Callable, Iterable

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.errors import UserError
from fairseq_plugins.text.words import normalise

from .given_text import Batch, Row
from .model import Model, last_batch

MAX_LENGTH = 10_000  # characters: several pages
Pair = tuple[str, str]


def checked(pairs: Iterable[Pair]) -> list[Pair]:
    """Normalised. All are checked before any is stored."""
    clean = []
    for number, pair in enumerate(pairs, 1):
        is_pair = isinstance(pair, tuple | list) and len(pair) == 2 and all(isinstance(side, str) for side in pair)
        if not is_pair:
            raise UserError(f"Pair {number} is {pair!r:.60}. Give a list of (sentence, translation) pairs.")
        if max(map(len, pair)) > MAX_LENGTH:
            raise UserError(f"Pair {number} is longer than {MAX_LENGTH:,} characters. Give it sentence by sentence.")
        source, translation = map(normalise, pair)
        if not (source and translation):
            raise UserError(f"Pair {number} has an empty side, and would teach nothing. Leave it out.")
        clean.append((source, translation))
    return clean


def remove(model: Model, direction: Direction, is_unwanted: Callable[[Pair], bool], latest_only: bool = False) -> int:
    """Take translations out of the model's text, and out of its lexicons. The caller is `writing`."""
    found = [
        (batch, number)
        for batch in model.batches()
        for number, source, translation in batch.pairs(direction)
        if is_unwanted((source, translation))
    ]
    found = found[-1:] if latest_only else found
    batches = {batch.number: batch for batch, _ in found}
    for batch in batches.values():
        _clear_cells(batch, {number for other, number in found if other is batch}, direction)
    if batches and min(batches) <= last_batch(model.stored_lexicons()):
        from .learning.lesson import relearn

        relearn(model)
    return len(found)


def _clear_cells(batch: Batch, numbers: set[int], direction: Direction) -> None:
    """A row's other languages still serve each other. The central one comes first, and is spared."""
    column = max(map(batch.languages.index, direction))

    def cleared(number: int, row: Row) -> Row:
        return (*row[:column], "", *row[column + 1 :]) if number in numbers else row

    rows = (cleared(number, row) for number, row in enumerate(batch.rows()))
    batch.rewrite(row for row in rows if sum(map(bool, row)) > 1)
