import hashlib
import io
import tarfile

import pytest
from commands import recipe, serumpun
from server import serve

from fairseq_plugins.core.errors import UserError
from serumpun.experiment.downloads import download

BODY = bytes(range(256)) * 100


def test_a_broken_download_goes_on_from_where_it_broke(tmp_path):
    with serve({"/a": BODY}, hang_ups=1) as (url, requests):
        command = ["download", f"{url}/a", "--out", tmp_path / "a", "--sha256", hashlib.sha256(BODY).hexdigest()]
        assert "Trying again" in serumpun(*command).ok().stderr
        serumpun(*command).ok()
        assert "Trying again" not in serumpun("download", f"{url}/b", "--out", tmp_path / "b").refused("404").stderr
    assert (tmp_path / "a").read_bytes() == BODY and requests == [("/a", 0), ("/a", len(BODY) // 2)]


def test_a_download_that_gets_no_further_is_given_up_and_resumed_later(tmp_path, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    with serve({"/a": b"xy"}, hang_ups=4) as (url, requests):
        with pytest.raises(UserError, match="Run again to resume"):
            download(f"{url}/a", tmp_path / "a", None)
        assert not (tmp_path / "a").exists()
        download(f"{url}/a", tmp_path / "a", None)
    assert (tmp_path / "a").read_bytes() == b"xy" and [start for _, start in requests] == [0, 1, 1, 1, 1]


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
