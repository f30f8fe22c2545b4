"""The second pass of `prepare`: clean text to ids."""

from array import array
from collections import Counter
from collections.abc import Iterator

import numpy as np
from tqdm import tqdm

from fairseq_plugins.core.binary import flatten, write_sentences
from fairseq_plugins.core.manifest import Corpus, Manifest
from fairseq_plugins.core.vocabulary import EOS, UNK, WORD_START, Vocabulary

from .parallel import ordered_map

_CACHED_WORDS = 500_000


class BlockEncoder:
    """Encodes each distinct word once, which is many times quicker than encoding every line."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.cache: dict[str, bytes] = {}
        first, second, both = vocabulary.encode(["a", "b", "a b"])
        spans_words = any(WORD_START in symbol[1:] for symbol in vocabulary.symbols)
        self.by_word = first + second == both and not spans_words

    def __call__(self, block: bytes) -> tuple[np.ndarray, np.ndarray]:
        """Whole lines of normalised text, in the form that `flatten` gives."""
        if not self.by_word:
            return flatten(self.vocabulary.encode(block.decode().split("\n")[:-1]))
        if not 0 < len(self.cache) < _CACHED_WORDS:
            self.cache = {"\n": array("i", [EOS]).tobytes()}
        words = block.decode().replace("\n", " \n ").split(" ")
        new = list(set(words).difference(self.cache))
        self.cache |= zip(new, (array("i", ids).tobytes() for ids in self.vocabulary.encode(new)), strict=True)
        tokens = np.frombuffer(b"".join(map(self.cache.__getitem__, words)), np.int32)
        return tokens, np.diff(np.flatnonzero(tokens == EOS), prepend=-1).astype(np.int32)


def binarise(manifest: Manifest, vocabulary: Vocabulary, workers: int) -> dict[tuple[str, str], float]:
    """Returns the per cent of pieces that are unknown or raw bytes, by split and language."""
    encoder, is_unknown = BlockEncoder(vocabulary), np.zeros(len(vocabulary), bool)
    is_unknown[[UNK, *vocabulary.byte_ids]] = True
    pieces: Counter[tuple[str, str]] = Counter()
    unknown: Counter[tuple[str, str]] = Counter()

    def encoded(corpus: Corpus, language: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        with corpus.path(manifest.folder, language, "txt").open("rb") as file:
            blocks = ordered_map(encoder, iter(lambda: file.read(2**18) + file.readline(), b""), workers)
            for tokens, sizes in tqdm(blocks, f"encoding {language}", unit=" blocks", delay=2, disable=None):
                pieces[corpus.split, language] += len(tokens) - len(sizes)
                unknown[corpus.split, language] += int(is_unknown[tokens].sum())
                yield tokens, sizes

    for corpus in manifest.corpora:
        for language in corpus.languages:
            write_sentences(corpus.path(manifest.folder, language, "bin"), encoded(corpus, language), len(vocabulary))
    return {key: round(100 * unknown[key] / max(count, 1), 3) for key, count in pieces.items()}
