"""Fetching a recipe's corpora over a connection that may break."""

import http.client
import logging
import tarfile
import time
import urllib.error
import urllib.request
from http import HTTPStatus
from pathlib import Path, PurePosixPath
from shutil import copyfileobj

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.files import new_folder

from .digests import file_digest

logger = logging.getLogger(__name__)

_BLOCK = 2**20
_MAX_UNPACKED = 20 * 2**30  # FLORES takes a thousandth of this
_PAUSES = (0.5, 2, 8)  # seconds before each new attempt. They start again whenever an attempt brings more of the file
_NETWORK_ERRORS = (urllib.error.URLError, http.client.HTTPException, ConnectionError, TimeoutError)


def download(url: str, out: Path, sha256: str | None) -> None:
    if out.exists():
        if sha256 and file_digest(out) != sha256:
            raise UserError(f"{out} does not have the expected checksum. Delete it and run again.")
        return
    partial = out.with_name(f"{out.name}.part")
    partial.parent.mkdir(parents=True, exist_ok=True)
    try:
        _fetch_with_retries(url, partial)
    except (*_NETWORK_ERRORS, ValueError) as error:
        raise UserError(f"Cannot download {url} ({error}). Run again to resume, or use --data.") from None
    if sha256 and file_digest(partial) != sha256:
        partial.unlink()
        raise UserError(f"{url} does not have the expected checksum. Run again, or use --data.")
    partial.rename(out)


def _fetch_with_retries(url: str, partial: Path) -> None:
    pauses, most = list(_PAUSES), _size(partial)
    while True:
        try:
            return _fetch(url, partial)
        except _NETWORK_ERRORS as error:
            if _size(partial) > most:
                pauses, most = list(_PAUSES), _size(partial)
            if not pauses or _is_final(error):
                raise
            logger.warning(f"{url}: {error}. Trying again in {pauses[0]} s.")
            time.sleep(pauses.pop(0))


def _is_final(error: Exception) -> bool:
    """Whether the server has refused the request itself, and is not just busy or broken."""
    if not isinstance(error, urllib.error.HTTPError):
        return False
    busy = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
    return error.code < HTTPStatus.INTERNAL_SERVER_ERROR and error.code not in busy


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _fetch(url: str, partial: Path) -> None:
    from tqdm import tqdm

    have = _size(partial)
    try:
        response = urllib.request.urlopen(urllib.request.Request(url, headers={"Range": f"bytes={have}-"}), timeout=60)
    except urllib.error.HTTPError as error:
        if error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE and have:  # all of it had arrived
            return
        raise
    have = have if response.status == HTTPStatus.PARTIAL_CONTENT else 0
    total = have + response.length if response.length is not None else None
    progress = tqdm(desc=partial.stem, initial=have, total=total, unit="B", unit_scale=True, mininterval=1)
    with response, progress, partial.open("ab" if have else "wb") as file:
        while block := response.read(_BLOCK):
            progress.update(file.write(block))
    if total is not None and partial.stat().st_size < total:
        raise ConnectionError("the connection closed early")


def unpack(path: Path, out: Path) -> None:
    try:
        with tarfile.open(path) as archive, new_folder(out, "download") as folder:
            size = 0
            for member in archive:
                name, size = PurePosixPath(member.name), size + member.size
                if name.is_absolute() or ".." in name.parts or not (member.isfile() or member.isdir()):
                    raise UserError(f"{path} is refused: its member {member.name} could point outside the folder.")
                if size > _MAX_UNPACKED:
                    raise UserError(f"{path} is refused: it unpacks to more than {_MAX_UNPACKED >> 30} GB.")
                if stream := archive.extractfile(member):
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    with (folder / name).open("wb") as file:
                        copyfileobj(stream, file)
    except (tarfile.TarError, EOFError) as error:
        raise UserError(f"{path} is damaged or cut short ({error}). Delete it and run again.") from None
