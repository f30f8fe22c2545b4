"""Writing files and folders so that nothing half-written looks finished, and versioned JSON."""

import errno
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from .errors import UserError

INVENTORY = ".serumpun"
_UNSUPPORTED = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.EINVAL)  # from cluster and network file systems


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".partial-{path.name}")
    try:
        draft.unlink(missing_ok=True)
        yield draft
        _sync(draft)
        os.replace(draft, path)
        _sync(path.parent)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def new_folder(path: Path, command: str) -> Iterator[Path]:
    """Yield a temporary folder that becomes `path` if the block succeeds.

    Each folder lists what was written to it, and by which `command`, so that a rerun replaces only its own files.
    """
    path = path.resolve()
    _refuse_foreign_files(path, command)
    with _scratch_folder(path) as scratch:
        draft = scratch / "new"
        draft.mkdir()
        yield draft
        write_json(draft / INVENTORY, {"command": command, "files": sorted(_contents(draft))})
        for written in draft.rglob("*"):
            _sync(written)
        if path.exists():
            _refuse_foreign_files(path, command)
            path.rename(scratch / "old")
        draft.rename(path)
        _sync(path.parent)


@contextmanager
def locked(lock: Path, busy: str, wait: float = 0) -> Iterator[None]:
    """Hold the file `lock` against other processes and threads. After `wait` seconds, fail with the message `busy`.

    A negative `wait` has no end. On a file system without locks, the block runs unguarded.
    """
    from filelock import FileLock, Timeout

    guard = FileLock(lock)
    try:
        guard.acquire(timeout=wait)
    except Timeout:
        raise UserError(busy) from None
    except NotImplementedError:  # how older releases of filelock say ENOSYS
        pass
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
    try:
        yield
    finally:
        guard.release()


@contextmanager
def _scratch_folder(path: Path) -> Iterator[Path]:
    """Locked while in use, so that what a killed command left there can be told from another's work, and cleared."""
    scratch = path.with_name(f".partial-{path.name}")
    scratch.mkdir(parents=True, exist_ok=True)
    try:
        with locked(scratch / "lock", f"Another command is writing {path}. Wait for it, or choose another folder."):
            _clear_scratch(scratch, path)
            try:
                yield scratch
            finally:
                _clear_scratch(scratch, path)
                with suppress(OSError):  # Windows refuses, and filelock removes it there
                    (scratch / "lock").unlink()
    finally:
        with suppress(OSError):  # another command is using it
            scratch.rmdir()


def _clear_scratch(scratch: Path, path: Path) -> None:
    if (scratch / "old").exists() and not path.exists():  # stopped between moving the old one out and the new one in
        (scratch / "old").rename(path)
    for name in ("new", "old"):
        shutil.rmtree(scratch / name, ignore_errors=True)


def _sync(path: Path) -> None:
    """Wait until a file, or a folder's list of files, is on the disk. A power cut could empty it otherwise."""
    on_windows = os.name == "nt"  # which syncs only what is open for writing, and so no folder
    if path.is_symlink() or (on_windows and path.is_dir()):
        return
    descriptor = os.open(path, os.O_RDWR if on_windows else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
    finally:
        os.close(descriptor)


def _contents(folder: Path) -> Iterator[str]:
    for file in folder.rglob("*"):
        if file.name not in (INVENTORY, ".DS_Store") and (file.is_symlink() or not file.is_dir()):
            yield file.relative_to(folder).as_posix()


def _refuse_foreign_files(path: Path, command: str) -> None:
    if path.is_file():
        raise UserError(f"{path} is a file, and a folder is to be written there. Choose another name.")
    listed = read_json(path / INVENTORY) if (path / INVENTORY).exists() else None
    ours = set(listed["files"]) if isinstance(listed, dict) and listed["command"] == command else set()
    if foreign := next((name for name in _contents(path) if name not in ours), None):
        raise UserError(
            f"{path} holds {foreign}, which this command did not write and would delete. "
            "Move it away, or choose another output folder."
        )


def link_or_copy(source: Path, target: Path) -> None:
    with new_file(target) as draft:
        try:
            os.link(source, draft)
        except OSError:  # some file systems have no hard links
            shutil.copyfile(source, draft)


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with new_file(path) as draft, draft.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)


def stored_lines(path: Path) -> Iterator[str]:
    """The lines of a file that this toolkit wrote."""
    with path.open(encoding="utf-8", newline="\n") as file:
        for line in file:
            yield line.removesuffix("\n")


def write_json(path: Path, value: Any, indent: int | None = 1) -> None:
    write_lines(path, [json.dumps(value, ensure_ascii=False, indent=indent)])


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise UserError(f"{path} is damaged ({error}). Make it or copy it again.") from None


def read_versioned(path: Path, version: int, what: str) -> dict[str, Any]:
    """Read one of our JSON files, without its `format` key. `what` names its folder in errors."""
    if not path.is_file():
        raise UserError(f"{path.parent} is not {what}: it has no {path.name}.")
    return without_version(read_json(path), version, str(path))


@contextmanager
def expecting_our_fields(path: Path) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError) as error:
        raise UserError(
            f"{path} was edited, or is another kind of file (at {error}). Make it or copy it again."
        ) from None


def without_version(stored: Any, version: int, name: str) -> dict[str, Any]:
    if not isinstance(stored, dict) or not isinstance(found := stored.pop("format", None), int):
        raise UserError(f"{name} was not written by serumpun.")
    if found != version:
        raise UserError(f"{name} has format {found}, and this release reads format {version}. Upgrade serumpun.")
    return stored
