"""Telling which optional packages a job needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from fairseq_plugins.core.errors import UserError

_HUGGINGFACE = ("huggingface", "transformers>=5")
_EXTRAS = {
    **dict.fromkeys(("transformers", "huggingface_hub", "safetensors", "tokenizers"), _HUGGINGFACE),
    "ctranslate2": ("ctranslate2", "ctranslate2>=4.5"),
}
_FOR_NETWORKS = ("fairseq", "omegaconf", "torch")
_WHERE_TO_TRAIN = (
    "install serumpun on Python 3.11 or 3.12, on Linux, macOS or WSL (on 3.10, add conda-forge's fairseq)."
)


def require_fairseq() -> None:
    """For a job that would otherwise fail late, or in another process."""
    if missing := next((package for package in _FOR_NETWORKS if not find_spec(package)), None):
        raise _no_networks(missing)


def _no_networks(package: str) -> UserError:
    if package == "torch":
        return UserError(
            "Networks need torch, which is not installed. To translate with one: pip install torch. To train one, "
            f"{_WHERE_TO_TRAIN} `serumpun learn` and its models need neither."
        )
    return UserError(f"This needs fairseq, which is not installed. For it, {_WHERE_TO_TRAIN}")


@contextmanager
def explaining_missing_extras() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        package = str(error.name).partition(".")[0]
        if package in _FOR_NETWORKS:
            raise _no_networks(package) from None
        if not (found := _EXTRAS.get(package)):
            raise
        raise UserError(f"This needs the extra serumpun[{found[0]}]. Add it with: pip install '{found[1]}'") from None
