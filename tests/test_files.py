import errno
import os
import subprocess
import sys

import pytest

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.files import locked, new_folder, write_lines


def make(path, text):
    with new_folder(path, "test") as folder:
        (folder / "a.txt").write_text(text)


def test_a_held_lock_is_respected(tmp_path):
    with locked(tmp_path / "lock", ""), pytest.raises(UserError, match="busy"), locked(tmp_path / "lock", "busy"):
        pass


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP])
def test_a_file_system_without_locks(tmp_path, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr("fcntl.flock", refuse)
    make(tmp_path / "out", "new")
    assert (tmp_path / "out" / "a.txt").read_text() == "new" and os.listdir(tmp_path) == ["out"]


def test_a_system_without_fcntl(tmp_path):
    script = "import pathlib, sys; sys.modules['fcntl'] = None; from fairseq_plugins.core.files import new_folder\n"
    script += "with new_folder(pathlib.Path(sys.argv[1]), 'test') as folder: (folder / 'a').touch()"
    subprocess.run([sys.executable, "-c", script, tmp_path / "out"], check=True)
    assert (tmp_path / "out" / "a").exists() and os.listdir(tmp_path) == ["out"]


def test_text_is_on_the_disk_before_it_has_its_name(tmp_path, monkeypatch):
    synced_early = set()

    def note(descriptor):
        if not target.exists():
            synced_early.add(os.fstat(descriptor).st_ino)

    monkeypatch.setattr(os, "fsync", note)
    write_lines(target := tmp_path / "a.txt", ["a"])
    make(target := tmp_path / "out", "new")
    assert {(tmp_path / name).stat().st_ino for name in ("a.txt", "out/a.txt")} <= synced_early


def test_a_folder_that_was_moved_aside_by_a_killed_command_comes_back(tmp_path):
    make(tmp_path / "out", "old")
    (tmp_path / ".partial-out").mkdir()
    (tmp_path / "out").rename(tmp_path / ".partial-out" / "old")
    with pytest.raises(ZeroDivisionError), new_folder(tmp_path / "out", "test"):
        raise ZeroDivisionError
    assert (tmp_path / "out" / "a.txt").read_text() == "old"
