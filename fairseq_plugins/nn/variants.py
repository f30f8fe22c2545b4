"""Layers that an extension puts in place of the stock ones. See docs/extending.md.

A model stores only the variant's name. The code comes from a file that the user names, never from the model's folder.
"""

import os
import runpy
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeVar

from ..core.errors import UserError
from .layers import DecoderLayer, EncoderLayer

EXTENSION_VARIABLE = "SERUMPUN_EXTENSION"
Layer = TypeVar("Layer", bound=type[EncoderLayer])


class Variant(NamedTuple):
    encoder_layer: type[EncoderLayer] = EncoderLayer
    decoder_layer: type[DecoderLayer] = DecoderLayer


_variants = {"": Variant()}


def register_layer(name: str) -> Callable[[Layer], Layer]:
    """Make a subclass of EncoderLayer or DecoderLayer part of the variant `name`."""
    if not name:
        raise UserError("A variant needs a name, as in @register_layer('after_ffn').")

    def register(layer: Layer) -> Layer:
        variant = _variants.get(name, Variant())
        if issubclass(layer, DecoderLayer):
            _variants[name] = variant._replace(decoder_layer=layer)
        else:
            _variants[name] = variant._replace(encoder_layer=layer)
        return layer

    return register


def find_variant(name: str) -> Variant:
    if name not in _variants and (extension := os.environ.get(EXTENSION_VARIABLE)):
        _run_extension(Path(extension))
    if name not in _variants:
        raise UserError(
            f"The model has the layers of the variant {name!r}, which is not registered. "
            f"Set {EXTENSION_VARIABLE} to the Python file that defines it."
        )
    return _variants[name]


@cache
def _run_extension(path: Path) -> None:
    if not path.is_file():
        raise UserError(f"{EXTENSION_VARIABLE} names {path}, which is not a file.")
    runpy.run_path(str(path))
