"""Translation between related languages that have almost no data."""

from typing import TYPE_CHECKING, Any

from fairseq_plugins.core.errors import UserError

if TYPE_CHECKING:
    from .translator import Translator

__all__ = ["Translator", "UserError"]


def __getattr__(name: str) -> Any:
    if name != "Translator":  # imported on first use, so that the command starts quickly
        raise AttributeError(name)
    from .translator import Translator

    return Translator
