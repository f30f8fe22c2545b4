"""fairseq's memory-mapped dataset format (`.bin` and `.idx`), read and written with NumPy alone."""

import struct
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from .errors import UserError
from .vocabulary import EOS

_HEADER = struct.Struct("<9sQBQ")
_MAGIC = b"MMIDIDX\x00\x00"
_DTYPES: dict[int, np.dtype] = {8: np.dtype(np.uint16), 4: np.dtype(np.int32)}


def flatten(sentences: Sequence[Sequence[int]]) -> tuple[np.ndarray, np.ndarray]:
    """All ids end to end, with EOS after each sentence as fairseq expects, and the sizes."""
    lengths = np.fromiter(map(len, sentences), np.int32, len(sentences))
    tokens = np.fromiter(chain.from_iterable(sentences), np.int32, lengths.sum())
    return np.insert(tokens, lengths.cumsum(), EOS), lengths + 1


def write_sentences(stem: Path, blocks: Iterable[tuple[np.ndarray, np.ndarray]], vocabulary_size: int) -> None:
    """Write blocks made by `flatten`. `stem` has any suffix, which is replaced."""
    code = 8 if vocabulary_size < 65500 else 4
    all_sizes = [np.empty(0, np.int32)]
    with stem.with_suffix(".bin").open("wb") as file:
        for tokens, sizes in blocks:
            file.write(tokens.astype(_DTYPES[code]).tobytes())
            all_sizes.append(sizes)
    sizes = np.concatenate(all_sizes)
    with stem.with_suffix(".idx").open("wb") as file:
        file.write(_HEADER.pack(_MAGIC, 1, code, len(sizes)))
        file.write(sizes.tobytes())
        file.write(((sizes.cumsum(dtype=np.int64) - sizes) * _DTYPES[code].itemsize).tobytes())


class Sentences:
    """Sentences as ids, without EOS."""

    def __init__(self, tokens: np.ndarray, sizes: np.ndarray, offsets: np.ndarray) -> None:
        self.tokens, self.sizes, self.offsets = tokens, sizes, offsets

    @classmethod
    def of(cls, sentences: Sequence[Sequence[int]]) -> "Sentences":
        tokens, sizes = flatten(sentences)
        return cls(tokens, sizes, (sizes.cumsum(dtype=np.int64) - sizes) * tokens.itemsize)

    def lengths(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return self.sizes[rows] - 1

    def __getitem__(self, row: int) -> list[int]:
        start = self.offsets[row] // self.tokens.itemsize
        return self.tokens[start : start + self.sizes[row] - 1].tolist()


class StoredSentences(Sentences):
    def __init__(self, stem: Path) -> None:
        self.stem = stem
        try:
            index = np.asarray(np.memmap(stem.with_suffix(".idx"), mode="r"))
            _, _, code, count = _HEADER.unpack_from(index.data)
            sizes = np.frombuffer(index, np.int32, count, _HEADER.size)
            offsets = np.frombuffer(index, np.int64, count, _HEADER.size + sizes.nbytes)
            tokens = np.memmap(stem.with_suffix(".bin"), _DTYPES[code], "r", shape=int(sizes.sum(dtype=np.int64)))
        except (ValueError, KeyError, struct.error):
            raise UserError(f"{stem} or its index is damaged. Run `serumpun prepare` again.") from None
        super().__init__(np.asarray(tokens), sizes, offsets)

    def __reduce__(self) -> tuple:
        return StoredSentences, (self.stem,)  # a data loader's worker maps the file instead of copying it
