import hashlib
import io
import tarfile

from commands import recipe, serumpun
from server import serve

BODY = bytes(range(256)) * 100


def test_a_broken_download_resumes(tmp_path):
    with serve({"/a": BODY}, hang_ups=1) as (url, requests):
        command = ["download", f"{url}/a", "--out", tmp_path / "a", "--sha256", hashlib.sha256(BODY).hexdigest()]
        serumpun(*command).refused("Run again to resume")
        assert not (tmp_path / "a").exists()
        serumpun(*command).ok()
        serumpun(*command).ok()
    assert (tmp_path / "a").read_bytes() == BODY and requests == [("/a", 0), ("/a", len(BODY) // 2)]


def test_nusax_checks_what_it_downloads(tmp_path):
    with serve({"/train.csv": b"ind,jav\na,b\n"}) as (url, _):
        recipe("nusax", "--work", tmp_path, env={"NUSAX_URL": url}).refused("checksum")
    assert not list((tmp_path / "downloads").iterdir())


def test_an_archive_cannot_write_outside_its_folder(tmp_path):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as file:
        file.addfile(tarfile.TarInfo("../../escaped"), io.BytesIO())
    with serve({"/a": archive.getvalue()}) as (url, _):
        serumpun("download", f"{url}/a", "--out", tmp_path / "a", "--unpack", tmp_path / "x" / "y").refused("outside")
    assert not list(tmp_path.rglob("escaped"))
