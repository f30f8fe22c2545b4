import hashlib
import http.client
import tarfile
import urllib.error
import urllib.request
from argparse import ArgumentParser, Namespace
from pathlib import Path, PurePosixPath
from shutil import copyfileobj

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.files import new_folder

_BLOCK = 2**20
_MAX_UNPACKED = 20 * 2**30


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("url")
    parser.add_argument("--out", required=True, type=Path, metavar="FILE")
    parser.add_argument("--sha256", help="refuse a file with another checksum")
    parser.add_argument("--unpack", type=Path, metavar="FOLDER", help="unpack the tar archive there")


def run(args: Namespace) -> None:
    if not args.out.exists():
        partial = args.out.with_name(f"{args.out.name}.part")
        partial.parent.mkdir(parents=True, exist_ok=True)
        try:
            _fetch(args.url, partial)
        except (urllib.error.URLError, http.client.HTTPException, ConnectionError, TimeoutError, ValueError) as error:
            raise UserError(f"Cannot download {args.url} ({error}). Run again to resume, or use --data.") from None
        if args.sha256 and _sha256(partial) != args.sha256:
            partial.unlink()
            raise UserError(f"{args.url} does not have the expected checksum. Run again, or use --data.")
        partial.rename(args.out)
    elif args.sha256 and _sha256(args.out) != args.sha256:
        raise UserError(f"{args.out} does not have the expected checksum. Delete it and run again.")
    if args.unpack:
        _unpack(args.out, args.unpack)


def _fetch(url: str, partial: Path) -> None:
    from tqdm import tqdm

    have = partial.stat().st_size if partial.exists() else 0
    try:
        response = urllib.request.urlopen(urllib.request.Request(url, headers={"Range": f"bytes={have}-"}), timeout=60)
    except urllib.error.HTTPError as error:
        if error.code == http.HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE and have:  # all of it had arrived
            return
        raise
    have = have if response.status == http.HTTPStatus.PARTIAL_CONTENT else 0
    total = have + response.length if response.length is not None else None
    progress = tqdm(desc=partial.stem, initial=have, total=total, unit="B", unit_scale=True, mininterval=1)
    with response, progress, partial.open("ab" if have else "wb") as file:
        while block := response.read(_BLOCK):
            progress.update(file.write(block))
    if total is not None and partial.stat().st_size < total:
        raise ConnectionError("the connection closed early")


def _sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(_BLOCK):
            digest.update(block)
    return digest.hexdigest()


def _unpack(path: Path, out: Path) -> None:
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
