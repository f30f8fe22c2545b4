"""The second pass of `prepare`: clean text to ids."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from tqdm import tqdm

from fairseq_plugins.core.binary import write_sentences
from fairseq_plugins.core.manifest import Corpus, Manifest
from fairseq_plugins.core.vocabulary import UNK, Vocabulary

from .block_encoder import BlockEncoder
from .parallel import ordered_map

_BLOCK = 2**22  # bytes. The larger it is, the more of its words recur in it


def binarise(manifest: Manifest, vocabulary: Vocabulary, workers: int) -> dict[tuple[str, str], float]:
    """Returns the per cent of pieces that are unknown or raw bytes, by split and language."""
    encoder, is_unknown = BlockEncoder(vocabulary), np.zeros(len(vocabulary), bool)
    is_unknown[[UNK, *vocabulary.byte_ids]] = True
    pieces: Counter[tuple[str, str]] = Counter()
    unknown: Counter[tuple[str, str]] = Counter()

    def encoded(corpus: Corpus, language: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        with corpus.path(manifest.folder, language, "txt").open("rb") as file:
            blocks = ordered_map(encoder, iter(lambda: file.read(_BLOCK) + file.readline(), b""), workers)
            for tokens, sizes in tqdm(blocks, f"encoding {language}", unit=" blocks", delay=2, disable=None):
                pieces[corpus.split, language] += len(tokens) - len(sizes)
                unknown[corpus.split, language] += int(is_unknown[tokens].sum())
                yield tokens, sizes

    for corpus in manifest.corpora:
        for language in corpus.languages:
            write_sentences(corpus.path(manifest.folder, language, "bin"), encoded(corpus, language), len(vocabulary))
    return {key: round(100 * unknown[key] / max(count, 1), 3) for key, count in pieces.items()}
