"""Text to ids, several times quicker than line by line, because each distinct stretch of text is encoded once.

A stretch is a word or, in scripts without spaces, what lies between two places that no piece can span.
"""

from array import array
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import sentencepiece
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from fairseq_plugins.core.binary import flatten
from fairseq_plugins.core.vocabulary import EOS, WORD_START, Vocabulary

_CACHED_WORDS = 500_000
_LONG_WORDS = 20  # bytes from one space to the next, on average. Such words seldom recur
_HASH_BITS = 22  # so that a table of them stays in the processor's cache
_STRETCHES_IN_A_CALL = 20  # a call of SentencePiece costs more than a stretch, and a long text more than its parts
_SPACE, _LINE_END = b" \n"


class _Encoded(NamedTuple):
    """The ids of some texts, end to end."""

    ids: np.ndarray
    sizes: np.ndarray

    def take(self, texts: np.ndarray) -> np.ndarray:
        """The ids of the texts with these numbers, end to end."""
        import pyarrow

        offsets = np.append(0, self.sizes.cumsum())
        lists = pyarrow.LargeListArray.from_arrays(_arrow(offsets), _arrow(self.ids))
        return np.from_dlpack(lists.take(_arrow(texts)).values)


def _arrow(numbers: np.ndarray) -> Any:
    import pyarrow

    return pyarrow.Array.from_buffers(
        pyarrow.from_numpy_dtype(numbers.dtype), len(numbers), [None, pyarrow.py_buffer(numbers)]
    )


def _distinct(text: bytes, starts: np.ndarray) -> tuple[list[bytes], np.ndarray]:
    """The distinct stretches of `text`, and the number of each stretch among them. Arrow finds them fastest."""
    import pyarrow

    offsets = np.append(starts, len(text)).astype(np.int32)
    buffers = [None, pyarrow.py_buffer(offsets), pyarrow.py_buffer(text)]
    found: Any = pyarrow.Array.from_buffers(pyarrow.binary(), len(starts), buffers).dictionary_encode()
    return found.dictionary.to_pylist(), np.from_dlpack(found.indices)


class BlockEncoder:
    least_block = 100_000  # bytes. A smaller one is encoded in less time than Arrow takes to load

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.words: dict[bytes, bytes] = {}  # their ids as bytes, which join far faster than lists
        first, second, both = vocabulary.encode(["a", "b", "a b"])
        spans_words = any(WORD_START in symbol[1:] for symbol in vocabulary.symbols)
        self.by_word = first + second == both and not spans_words

    def __call__(self, block: bytes) -> tuple[np.ndarray, np.ndarray]:
        """Whole lines of normalised text, in the form that `flatten` gives."""
        if not self.by_word or len(block) < self.least_block or WORD_START.encode() in block:
            return flatten(self.vocabulary.encode(block.decode().split("\n")[:-1]))
        characters = np.frombuffer(block, np.uint8)
        word_ends = np.flatnonzero((characters == _SPACE) | (characters == _LINE_END)) + 1
        if len(block) > _LONG_WORDS * len(word_ends) and self._cutter:
            tokens = self._cutter.ids(block.decode().lower() if self.vocabulary.lowercase else block.decode())
        else:
            tokens = self._ids_by_word(block, word_ends)
        return tokens, np.diff(np.flatnonzero(tokens == EOS), prepend=-1).astype(np.int32)

    def _ids_by_word(self, block: bytes, ends: np.ndarray) -> np.ndarray:
        """Each word is taken with the space or the line end after it."""
        words, numbers = _distinct(block, np.append(0, ends[:-1]))
        if len(self.words) > _CACHED_WORDS:
            self.words.clear()
        new = [word for word in words if word not in self.words]
        for word, ids in zip(new, self.vocabulary.encode([word[:-1].decode() for word in new]), strict=True):
            self.words[word] = array("i", [*ids, EOS] if word[-1] == _LINE_END else ids).tobytes()
        found = [self.words[word] for word in words]
        sizes = np.fromiter(map(len, found), np.int32) // np.int32().itemsize
        return _Encoded(np.frombuffer(b"".join(found), np.int32), sizes).take(numbers)

    @cached_property
    def _cutter(self) -> "_Cutter | None":
        """Only for a model that reads text as it is, and has no <unk>, which would swallow the characters after it."""
        model = ModelProto.FromString(self.vocabulary.subword_model)
        reads_as_it_is = not model.normalizer_spec.precompiled_charsmap and model.normalizer_spec.add_dummy_prefix
        return _Cutter(model) if reads_as_it_is and model.trainer_spec.byte_fallback else None

    def __getstate__(self) -> dict:
        """Each worker makes a cutter of its own."""
        return {name: value for name, value in vars(self).items() if name != "_cutter"}


class _Cutter:
    """For scripts without spaces. Where no piece could lie across two characters, every split has a cut between them.

    A piece that does is either those two, or has them beside the character before them or the one after.
    """

    def __init__(self, model: ModelProto) -> None:
        pieces = [piece.piece for piece in model.pieces]
        self.is_piece, self.is_within_piece = np.zeros((2, 2**_HASH_BITS), bool)
        self.is_piece[_hashes(_code_points("\0".join(piece for piece in pieces if len(piece) == 2)), 2)] = True
        self.is_within_piece[_hashes(_code_points("\0".join(pieces)), 3)] = True
        model.normalizer_spec.add_dummy_prefix = model.normalizer_spec.remove_extra_whitespaces = False
        self.processor = sentencepiece.SentencePieceProcessor(model_proto=model.SerializeToString())
        self.line_end = self.processor.piece_to_id("<0x0A>")

    def ids(self, lines: str) -> np.ndarray:
        marked = "".join([f"{WORD_START}{line}\n" if line else "\n" for line in lines.split("\n")[:-1]])
        marked = marked.replace(" ", WORD_START)
        text = marked.encode()
        character_starts = np.flatnonzero(np.frombuffer(text, np.uint8) & 0xC0 != 0x80)  # as UTF-8 marks them
        is_start = np.append(True, self._cuts(_code_points(marked)))
        stretches, numbers = _distinct(text, character_starts[is_start])
        return self._encode(stretches).take(numbers)

    def _encode(self, stretches: list[bytes]) -> _Encoded:
        """Several at a time, with a line end after each. The stretch that is itself a line end becomes EOS."""
        end_of_line = stretches.index(b"\n")
        stretches[end_of_line] = b"a"  # which has one id, as a piece or as a byte
        groups = (stretches[at : at + _STRETCHES_IN_A_CALL] for at in range(0, len(stretches), _STRETCHES_IN_A_CALL))
        encoded = self.processor.encode([b"\n".join(group) + b"\n" for group in groups], num_threads=1)
        ids = np.fromiter(chain.from_iterable(encoded), np.int32)
        ends = np.flatnonzero(ids == self.line_end)
        ids[ends[end_of_line] - 1] = EOS
        return _Encoded(np.delete(ids, ends), np.diff(ends, prepend=-1) - 1)

    def _cuts(self, characters: np.ndarray) -> np.ndarray:
        """Whether there is one after each character but the last."""
        is_joined = self.is_piece.take(_hashes(characters, 2))
        starts_three = self.is_within_piece.take(_hashes(characters, 3))
        is_joined[:-1] |= starts_three
        is_joined[1:] |= starts_three
        is_end = characters == ord("\n")
        return ~is_joined | is_end[:-1] | is_end[1:]


def _code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le"), "<u4")


def _hashes(characters: np.ndarray, length: int) -> np.ndarray:
    """Of each run of `length` characters, by Knuth's multiplication. A collision only forgoes a cut."""
    count = max(len(characters) - length + 1, 0)
    hashes = np.zeros(count, np.uint32)
    for offset in range(length):
        hashes += characters[offset : offset + count]
        hashes *= np.uint32(2654435761)
    hashes >>= 32 - _HASH_BITS
    return hashes
