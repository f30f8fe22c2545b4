"""lexicons.json. Its arrays are in base64, which loads many times quicker than lists of numbers."""

from base64 import b64decode, b64encode
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..core.directions import Direction
from ..core.errors import UserError
from ..core.files import expecting_our_fields, read_json, without_version, write_json
from ..text.orthography import Orthography
from . import format_1
from .family import Family, Table
from .language import Language
from .ranker import Layer, Ranker
from .search import Rankers
from .sparse import Sparse
from .units import Segmenter
from .word_list import WordList

FORMAT = 2
_COUNTS = ("words", "moves", "contexts")


class Stored(NamedTuple):
    family: Family
    rankers: Rankers
    unrelated: list[Direction]
    notes: dict[str, Any]


def save(stored: Stored, path: Path) -> None:
    family = stored.family
    fields = {
        "format": FORMAT,
        "notes": stored.notes,
        "unrelated": list(map(str, stored.unrelated)),
        "rankers": {name: _ranker_fields(ranker) for name, ranker in stored.rankers._asdict().items()},
        "words": family.words.spell(np.arange(family.words.kept)),
        "languages": {name: _language_fields(language) for name, language in family.languages.items()},
        "tables": {str(direction): _table_fields(table) for direction, table in family.tables.items()},
        "dictionary": {str(direction): _sparse_fields(counts) for direction, counts in family.dictionary.items()},
    }
    write_json(path, fields, indent=None)


def load(path: Path) -> Stored:
    if not path.is_file():
        raise UserError(f"{path} does not exist. Make it with `serumpun lexicons`.")
    fields = read_json(path)
    is_format_1 = isinstance(fields, dict) and fields.get("format") == 1
    fields = without_version(fields, 1 if is_format_1 else FORMAT, str(path))
    with expecting_our_fields(path):
        try:
            family, rankers = format_1.read(fields) if is_format_1 else _read(fields)
        except (ValueError, AttributeError) as error:
            raise KeyError(str(error)) from None
        return Stored(family, rankers, list(map(Direction.named, fields.get("unrelated", ()))), fields.get("notes", {}))


def _read(fields: dict[str, Any]) -> tuple[Family, Rankers]:
    family = Family(
        WordList(fields["words"]),
        {name: _language(found) for name, found in fields["languages"].items()},
        {Direction.named(name): _table(found) for name, found in fields["tables"].items()},
        {Direction.named(name): _sparse(found) for name, found in fields["dictionary"].items()},
    )
    return family, Rankers(**{name: _ranker(found) for name, found in fields["rankers"].items()})


def _encoded(array: np.ndarray, dtype: str) -> str:
    return b64encode(array.astype(dtype).tobytes()).decode()


def _sparse_fields(counts: Sparse) -> dict[str, str]:
    return {"keys": _encoded(counts.keys, "<i8"), "values": _encoded(counts.values, "<f4")}


def _sparse(fields: Mapping[str, str]) -> Sparse:
    keys = np.frombuffer(b64decode(fields["keys"]), "<i8")
    return Sparse(keys, np.frombuffer(b64decode(fields["values"]), "<f4").reshape(keys.shape))


def _table_fields(table: Table) -> dict[str, Any]:
    counts = {name: _sparse_fields(getattr(table, name)) for name in _COUNTS}
    return counts | {"letters": table.letters, "is_partial": table.is_partial}


def _table(fields: dict[str, Any]) -> Table:
    words, moves, contexts = (_sparse(fields[name]) for name in _COUNTS)
    return Table(words, moves, contexts, fields["letters"], fields["is_partial"])


def _language_fields(language: Language) -> dict[str, Any]:
    return {
        "orthography": language.orthography.to_dict(),
        "subwords": language.segmenter.costs,
        "unigrams": _sparse_fields(language.unigrams),
        "bigrams": _sparse_fields(language.bigrams),
    }


def _language(fields: dict[str, Any]) -> Language:
    orthography, segmenter = Orthography.from_dict(fields["orthography"]), Segmenter(fields["subwords"])
    return Language(orthography, segmenter, _sparse(fields["unigrams"]), _sparse(fields["bigrams"]))


def _ranker_fields(ranker: Ranker) -> dict[str, Any]:
    return {
        "features": list(ranker.features),
        "outputs": list(ranker.outputs),
        "layers": [{"weights": _encoded(weights, "<f4"), "bias": bias.tolist()} for weights, bias in ranker.layers],
        "means": ranker.means,
        "limits": None if ranker.limits is None else ranker.limits.tolist(),
    }


def _ranker(fields: dict[str, Any]) -> Ranker:
    layers, inputs = [], len(fields["features"])
    for layer in fields["layers"]:
        bias = np.array(layer["bias"], np.float32)
        layers.append(Layer(np.frombuffer(b64decode(layer["weights"]), "<f4").reshape(inputs, len(bias)), bias))
        inputs = len(bias)
    limits = None if fields["limits"] is None else np.array(fields["limits"], np.float32)
    return Ranker(fields["features"], fields["outputs"], layers, limits, fields.get("means", {}))
