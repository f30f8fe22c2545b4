"""Rearranging a model's embeddings for another vocabulary, and starting those of new symbols."""

import unicodedata
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from fairseq_plugins.core.vocabulary import Vocabulary
from fairseq_plugins.nn.weights import Weights

from .families import NO_ROW

_NOISE = 0.5  # of the rows' own spread: enough to tell apart two new symbols that start alike
_SAMPLE = 5000  # rows, to estimate that spread


def gathered(weights: Weights, vocabulary: Vocabulary, rows: Sequence[int]) -> Weights:
    """The tables in which symbol i of `vocabulary` has what was at rows[i]. A symbol with NO_ROW gets a new one."""
    pretrained = "embed_source" if "embed_source" in weights else "embed_tokens"
    tables = {name: _select(weights[name], rows) for name in {pretrained, "embed_tokens"}}
    new = [symbol for symbol, row in enumerate(rows) if row == NO_ROW]
    if new:
        tables["embed_tokens"][new] = 0  # as a decoder's own table is, until training needs the symbol
        known = {piece: row for piece, row in zip(vocabulary.pieces, rows, strict=False) if row != NO_ROW}
        spellings = [vocabulary.pieces[symbol] if symbol < vocabulary.piece_count else "" for symbol in new]
        tables[pretrained][new] = _new_rows(weights[pretrained], [_parts(text, known) for text in spellings])
    return tables


def _select(table: Tensor, rows: Sequence[int]) -> Tensor:
    if len(rows) == len(table) and list(rows) == list(range(len(table))):
        return table  # a copy of mBART-50's would take 1 GB
    return table[torch.tensor(rows)]


def _parts(text: str, known: Mapping[str, int]) -> list[int]:
    """The rows of the longest known pieces that spell `text`. A letter that none has stands for its base: d for ḍ."""
    rows = []
    while text:
        length = next((length for length in range(len(text), 0, -1) if text[:length] in known), 1)
        piece = text[:length] if text[:length] in known else unicodedata.normalize("NFD", text)[0]
        if piece in known:
            rows.append(known[piece])
        text = text[length:]
    return rows


def _new_rows(table: Tensor, parts: list[list[int]]) -> Tensor:
    """Between its parts and the average row, so that a new symbol means something but outscores no old one."""
    sample = table[:: len(table) // _SAMPLE + 1]
    average, spread = sample.mean(0), sample.std(0)
    rows = torch.stack([(table[own].sum(0) + average) / (len(own) + 1) for own in parts])
    noise = torch.randn(rows.shape, generator=torch.Generator().manual_seed(len(table)))
    return rows + _NOISE * spread * noise
