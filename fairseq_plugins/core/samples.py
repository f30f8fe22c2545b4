"""Samples that stand for a whole text. Its start does not: corpora are sorted by source, subject or ease."""

from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")


def evenly(items: Sequence[T], most: int) -> list[T]:
    """All of `items`, or `most` of them at equal distances."""
    count = min(most, len(items))
    return [items[place * len(items) // count] for place in range(count)]
