"""Text to ids, several times quicker than line by line, because each distinct stretch of text is encoded once."""

from array import array
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import sentencepiece
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from fairseq_plugins.core.binary import flatten
from fairseq_plugins.core.vocabulary import EOS, WORD_START, Vocabulary

_CACHED = 1_000_000  # stretches, of about 200 bytes each
_LONG_WORDS = 20  # bytes from one space to the next, on average. Such words seldom recur
_PAIR_BITS = 22  # of the hash of two characters


class _Cache(dict[bytes, bytes]):
    """The ids of stretches of UTF-8 text, as bytes, which join far faster than lists."""

    def __init__(self, encode: Callable[[bytes], Sequence[int]]) -> None:
        self.encode = encode

    def __missing__(self, text: bytes) -> bytes:
        if len(self) > _CACHED:
            self.clear()
        ids = self[text] = array("i", [EOS] if text == b"\n" else self.encode(text)).tobytes()
        return ids

    def ids(self, spaced: bytes) -> np.ndarray:
        return np.frombuffer(b"".join(map(self.__getitem__, spaced.split(b" "))), np.int32)


class BlockEncoder:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        first, second, both = vocabulary.encode(["a", "b", "a b"])
        spans_words = any(WORD_START in symbol[1:] for symbol in vocabulary.symbols)
        self.by_word = first + second == both and not spans_words

    def __call__(self, block: bytes) -> tuple[np.ndarray, np.ndarray]:
        """Whole lines of normalised text, in the form that `flatten` gives."""
        if not self.by_word:
            return flatten(self.vocabulary.encode(block.decode().split("\n")[:-1]))
        has_long_words = len(block) > _LONG_WORDS * (block.count(b" ") + block.count(b"\n"))
        if has_long_words and self._cutter and WORD_START.encode() not in block:
            tokens = self._cutter.ids(block.decode().lower() if self.vocabulary.lowercase else block.decode())
        else:
            tokens = self._words.ids(block.replace(b"\n", b" \n "))
        return tokens, np.diff(np.flatnonzero(tokens == EOS), prepend=-1).astype(np.int32)

    @cached_property
    def _words(self) -> _Cache:
        return _Cache(lambda word: self.vocabulary.encode([word.decode()])[0])

    @cached_property
    def _cutter(self) -> "_Cutter | None":
        """Only for a model that reads text as it is, and has no <unk>, which would swallow the characters after it."""
        model = ModelProto.FromString(self.vocabulary.subword_model)
        reads_as_it_is = not model.normalizer_spec.precompiled_charsmap and model.normalizer_spec.add_dummy_prefix
        return _Cutter(model) if reads_as_it_is and model.trainer_spec.byte_fallback else None

    def __getstate__(self) -> dict:
        """Each worker fills caches of its own."""
        return {"vocabulary": self.vocabulary, "by_word": self.by_word}


class _Cutter:
    """For scripts without spaces. Between two characters that no piece has side by side, every split has a cut."""

    def __init__(self, model: ModelProto) -> None:
        self.is_joined = np.zeros(2**_PAIR_BITS, bool)
        self.is_joined[_pair_hashes(_code_points("\0".join(piece.piece for piece in model.pieces)))] = True
        model.normalizer_spec.add_dummy_prefix = model.normalizer_spec.remove_extra_whitespaces = False
        self.cache = _Cache(sentencepiece.SentencePieceProcessor(model_proto=model.SerializeToString()).encode)

    def ids(self, lines: str) -> np.ndarray:
        marked = "".join([f"{WORD_START}{line}\n" if line else "\n" for line in lines.split("\n")[:-1]])
        characters = _code_points(marked.replace(" ", WORD_START))
        is_end = characters == ord("\n")
        is_cut = ~self.is_joined[_pair_hashes(characters)] | is_end[:-1] | is_end[1:]
        places = np.arange(len(characters))
        places[1:] += is_cut.cumsum()
        spaced = np.full(places[-1] + 1, ord(" "), "<u4")
        spaced[places] = characters
        return self.cache.ids(spaced.tobytes().decode("utf-32-le").encode())


def _code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le"), "<u4")


def _pair_hashes(characters: np.ndarray) -> np.ndarray:
    """Of each character with the next. A collision only forgoes a cut."""
    return (characters[:-1] * np.uint32(2654435761) + characters[1:]) & np.uint32(2**_PAIR_BITS - 1)
