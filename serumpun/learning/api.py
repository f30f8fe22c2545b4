"""`serumpun.learn`, for Python programs."""

import logging
import os
from argparse import Namespace
from collections.abc import Iterable, Mapping
from pathlib import Path

from fairseq_plugins.engine import Progress

from ..commands.shared import read_options
from ..translator import Translator
from . import lesson
from .intake import Inputs
from .summary import warnings_about

logger = logging.getLogger(__name__)
PathLike = str | os.PathLike
Files = PathLike | Iterable[PathLike]


def learn(
    files: Files = (),
    model: PathLike = "model",
    *,
    languages: str | Iterable[str] = "",
    directions: str | Iterable[str] = "",
    valid: Files = (),
    test: Files = (),
    dictionary: Files = (),
    glossary: Files = (),
    mono: Files = (),
    columns: str | Mapping[str, str] = "",
    encoding: str = "utf-8",
    progress: Progress | None = None,
) -> Translator:
    """Make the folder `model`, or add to the model that is there, and open it. The options are the command's.

    What was left out is logged as warnings. `progress` is told each further per cent that is done.
    """
    if isinstance(columns, Mapping):
        columns = ",".join(f"{header}={language}" for header, language in columns.items())
    reading = read_options(Namespace(languages=_listed(languages), columns=columns, encoding=encoding))
    inputs = Inputs(
        _paths(files),
        _paths(valid),
        _paths(test),
        _paths(dictionary),
        _paths(glossary),
        _paths(mono),
        _listed(directions),
        reading,
    )
    for line in warnings_about(lesson.learn(inputs, Path(model), progress), inputs):
        logger.warning(line)
    return Translator.load(Path(model))


def _paths(files: Files) -> list[Path]:
    return [Path(files)] if isinstance(files, str | os.PathLike) else list(map(Path, files))


def _listed(items: str | Iterable[str]) -> str:
    return items if isinstance(items, str) else ",".join(map(str, items))
