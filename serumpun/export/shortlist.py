"""The pieces that each language is written with. An export scores only those, and its source's own."""

from itertools import compress
from pathlib import Path

import numpy as np

from fairseq_plugins.core.binary import StoredSentences
from fairseq_plugins.core.files import read_versioned, write_json
from fairseq_plugins.core.manifest import Manifest
from fairseq_plugins.core.vocabulary import EOS, Vocabulary

from ..model import SHORTLIST_FILE

FORMAT = 1


def save_shortlists(folder: Path, manifest: Manifest, vocabulary: Vocabulary) -> None:
    pieces = {}
    for language in manifest.languages:
        is_used = np.zeros(len(vocabulary), bool)
        for corpus in manifest.holding("train", language):
            is_used[StoredSentences(corpus.path(manifest.folder, language, "bin")).tokens] = True
        is_used[EOS] = False
        pieces[language] = list(compress(vocabulary.symbols, is_used))
    write_json(folder / SHORTLIST_FILE, {"format": FORMAT, "pieces": pieces}, indent=None)


def load_shortlists(folder: Path) -> dict[str, list[str]]:
    """Empty for a model that was imported and never trained here."""
    path = folder / SHORTLIST_FILE
    return read_versioned(path, FORMAT, "")["pieces"] if path.exists() else {}
