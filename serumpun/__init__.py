"""Translation between related languages that have almost no data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fairseq_plugins.core.errors import UserError

if TYPE_CHECKING:
    from .learning.api import learn
    from .translator import Translator

__all__ = ["Translator", "UserError", "learn"]
_MODULES = {"Translator": ".translator", "learn": ".learning.api"}


def __getattr__(name: str) -> Any:
    """They are imported on first use, so that the command starts quickly."""
    if name not in _MODULES:
        raise AttributeError(name)
    from .shadowing import keep_our_preprocess_reachable

    keep_our_preprocess_reachable()
    return getattr(import_module(_MODULES[name], __name__), name)
