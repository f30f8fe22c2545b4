"""Opening the network of a model folder, or its CTranslate2 export."""

from pathlib import Path

from fairseq_plugins.core.spec import ModelSpec, load_spec
from fairseq_plugins.core.vocabulary import Vocabulary
from fairseq_plugins.decoding.engine import GivenWords, NetworkEngine
from fairseq_plugins.decoding.options import Search
from fairseq_plugins.lexicon.lexicons import Lexicons

from ..extras import explaining_missing_extras
from ..model import CTRANSLATE2_FOLDER


def open_network(
    folder: Path, lexicons: Lexicons | None, device: str | None, given_words: GivenWords | None = None
) -> NetworkEngine:
    """Without a `device`, a model runs on a GPU if there is one, and an export on the CPU. An export needs no torch."""
    spec, vocabulary = load_spec(folder)
    spec.require_trained()
    open_search = _exported_search if (folder / CTRANSLATE2_FOLDER).is_dir() else _torch_search
    return NetworkEngine(spec, vocabulary, open_search(folder, spec, vocabulary, device), lexicons, given_words)


def _exported_search(folder: Path, spec: ModelSpec, vocabulary: Vocabulary, device: str | None) -> Search:
    with explaining_missing_extras():
        from .ctranslate2 import Ctranslate2Search

    # Its GPU build needs CUDA 12's cuBLAS, which a machine with a GPU may well lack.
    return Ctranslate2Search(folder / CTRANSLATE2_FOLDER, spec.shape, vocabulary, device or "cpu")


def _torch_search(folder: Path, spec: ModelSpec, vocabulary: Vocabulary, device: str | None) -> Search:
    from fairseq_plugins.decoding.devices import find_device
    from fairseq_plugins.decoding.search import NetworkSearch
    from fairseq_plugins.nn.weights import build_network, load_weights

    chosen = find_device(device)
    return NetworkSearch([build_network(spec, vocabulary, load_weights(folder)).to(chosen)])
