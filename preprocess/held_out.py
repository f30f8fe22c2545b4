"""Choosing the rows of a table that serve for validation and test, when there are no files for those."""

from collections.abc import Iterable

import numpy as np

from .cleaning import Block

MAX_HELD_OUT = 1000  # rows of each table, for each of validation and test
_SHARE = 10  # one row in so many
_FEWEST_ROWS = 5  # of a table that gives up any


def rows_to_hold_out(blocks: Iterable[Block], language: str, parts: int) -> list[Block]:
    """`parts` equal sets of rows: those whose sentences in `language` have the lowest hashes.

    The rows' order does not matter, and tables that translate the same sentences give up the same ones.
    """
    rows, lowest = 0, None
    for block in blocks:
        rows += len(block.cells)
        lowest = _lowest_rows(lowest.joined(block) if lowest else block, language)
    if not lowest:
        return []
    wanted = max(rows // _SHARE, int(rows >= _FEWEST_ROWS))
    count = min(wanted, MAX_HELD_OUT, len(lowest.cells) // 3)  # so that a third of the sentences is left to train on
    return [lowest.rows(slice(part * count, (part + 1) * count)) for part in range(parts)]


def _lowest_rows(block: Block, language: str) -> Block:
    """One row for each sentence, in the order of their hashes. A row that lacks `language` goes by its own."""
    block = block.rows(block.row_keys().argsort())  # which decides among the rows that share a sentence
    sentences = block.hashes[:, block.languages.index(language)]
    _, first_of_each = np.unique(np.where(sentences, sentences, block.row_keys()), return_index=True)
    return block.rows(first_of_each[: 2 * MAX_HELD_OUT])
