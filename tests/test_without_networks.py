"""The package as it installs on Python 3.13 and on Windows."""

import runpy
from unittest import mock

import pytest
from commands import ROOT, serumpun, write
from packaging.requirements import Requirement
from serving import FIRST, Server

HIDING = """
import os, sys

class Hiding:
    def find_spec(self, name, *_):
        if name in ("torch", "fairseq", "omegaconf"):
            raise ModuleNotFoundError(name, name=name)

sys.meta_path.insert(0, Hiding())
del os.fork
"""


@pytest.mark.parametrize(
    ("platform", "version", "expected"),
    [
        ("linux", "3.10", {"torch"}),
        ("linux", "3.11", {"torch", "fairseq-fixed"}),
        ("darwin", "3.12", {"torch", "fairseq-fixed"}),
        ("linux", "3.13", set()),
        ("win32", "3.11", set()),
    ],
)
def test_fairseq_comes_only_where_it_has_a_build(platform, version, expected):
    with mock.patch("setuptools.setup") as setup:
        runpy.run_path(str(ROOT / "setup.py"))
    machine = {"sys_platform": platform, "python_version": version}
    requirements = map(Requirement, setup.call_args.kwargs["install_requires"])
    installed = {each.name for each in requirements if not each.marker or each.marker.evaluate(machine)}
    assert installed & {"torch", "fairseq-fixed"} == expected


@pytest.mark.slow
def test_all_but_networks_works_without_torch_and_the_rest_says_why(corpus, tmp_path):
    env = {"PYTHONPATH": str(write(tmp_path / "site" / "sitecustomize.py", HIDING).parent)}
    model = tmp_path / "model"
    serumpun("learn", corpus / "train.csv", "--languages", "ind,jav", "--model", model, env=env).ok()
    with Server(model, env=env) as server:
        assert server.translate(f"<b>{FIRST}</b>", format="html").startswith("<b>Tolo ")
    serumpun("recipe", "demo", "--work", tmp_path / "run", env=env).refused("needs fairseq", "Python 3.11 or 3.12")
