"""Finding a recipe's corpus in a folder."""

import zipfile
from collections.abc import Sequence
from pathlib import Path

import langcodes

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.languages import iso_code

from .digests import files_under

_SPLIT_NAMES = {"train": ("train",), "valid": ("valid", "validation", "dev"), "test": ("test", "devtest")}
_OPUS_CORPORA = {"train": "CCMatrix", "valid": "TED2020"}


def find_splits(folder: Path) -> dict[str, list[Path]]:
    """The files of train, valid and test, named like train.csv or dev.ja-id.tsv."""
    if not folder.is_dir():
        raise UserError(f"--data {folder} is not a folder.")
    files, splits = sorted(folder.absolute().iterdir()), {}
    for split, names in _SPLIT_NAMES.items():
        splits[split] = [path for path in files if path.name.lower().partition(".")[0] in names]
        if not splits[split]:
            raise UserError(f"{folder} has no {split} file, such as {split}.csv.")
    return splits


def opus_code(language: str) -> str:
    code = iso_code(language)
    return langcodes.standardize_tag(code).replace("fil", "tl") if code else language


def opus_pair(first: str, second: str) -> str:
    """As in the name of an OPUS archive: id-ja for jpn and ind."""
    return "-".join(sorted([opus_code(first), opus_code(second)]))


def find_opus_archives(folder: Path, pairs: Sequence[str]) -> dict[str, list[Path]]:
    """Those of CCMatrix for training, and of TED2020 for validation. Their members say what they hold."""
    splits: dict[str, list[Path]] = {split: [] for split in _OPUS_CORPORA}
    for path in sorted(files_under(folder)):
        if path.suffix != ".zip":
            continue
        try:
            with zipfile.ZipFile(path) as archive:
                members = archive.namelist()
        except zipfile.BadZipFile:
            raise UserError(f"{path} is damaged or cut short. Delete it or download it again.") from None
        for split, corpus in _OPUS_CORPORA.items():
            if any(f"{corpus}.{pair}." in member for pair in pairs for member in members):
                splits[split].append(path.absolute())
    return splits
