"""Telling which optional packages a job needs."""

from collections.abc import Iterator
from contextlib import contextmanager

from fairseq_plugins.core.errors import UserError

_HUGGINGFACE = ("huggingface", "transformers>=5")
_EXTRAS = {
    **dict.fromkeys(("transformers", "huggingface_hub", "safetensors", "tokenizers"), _HUGGINGFACE),
    "ctranslate2": ("ctranslate2", "ctranslate2>=4.5"),
}


@contextmanager
def explaining_missing_extras() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        if not (found := _EXTRAS.get(str(error.name).partition(".")[0])):
            raise
        raise UserError(f"This needs the extra serumpun[{found[0]}]. Add it with: pip install '{found[1]}'") from None
