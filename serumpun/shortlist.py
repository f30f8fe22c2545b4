"""The pieces that each language is written with. An export scores only those, and its source's own."""

from pathlib import Path

from fairseq_plugins.files import read_versioned, write_json
from fairseq_plugins.manifest import Manifest
from fairseq_plugins.vocabulary import Vocabulary
from preprocess.parallel import available_cores

FORMAT = 1
SHORTLIST_FILE = "shortlists.json"


def save_shortlists(folder: Path, manifest: Manifest, vocabulary: Vocabulary) -> None:
    pieces = {}
    for language in manifest.languages:
        used = vocabulary.used_ids(manifest.sentences("train", language), available_cores())
        pieces[language] = [vocabulary.symbols[index] for index in sorted(used)]
    write_json(folder / SHORTLIST_FILE, {"format": FORMAT, "pieces": pieces}, indent=None)


def load_shortlists(folder: Path) -> dict[str, list[str]]:
    """Empty for a model that was imported and never trained here."""
    path = folder / SHORTLIST_FILE
    return read_versioned(path, FORMAT, "")["pieces"] if path.exists() else {}
