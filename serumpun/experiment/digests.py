"""Telling whether files have changed, by their contents and wherever they lie."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

_BLOCK = 2**20
_FILE_BROWSERS_NOTES = ".DS_Store"


def file_digest(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(_BLOCK):
            digest.update(block)
    return digest.hexdigest()


def digests(path: Path) -> dict[str, str]:
    """The digest of each file in a folder, by its name there. A single file is named ".", and a missing one is {}."""
    if path.is_file():
        return {".": file_digest(path)}
    return {file.relative_to(path).as_posix(): file_digest(file) for file in files_under(path)}


def files_under(folder: Path) -> list[Path]:
    """At any depth, and through links."""
    paths = (Path(parent, name) for parent, _, names in os.walk(folder, followlinks=True) for name in names)
    return [path for path in paths if path.is_file() and path.name != _FILE_BROWSERS_NOTES]


def value_digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def set_aside(path: Path) -> Path:
    """Rename what a person has edited, so that a stage can write its own. Returns the new path."""
    number = 1
    while (kept := path.with_name(f"{path.name}.edited.{number}")).exists():
        number += 1
    path.rename(kept)
    return kept
