"""A large text is translated by several processes, as one would have."""

import os
import re
import time

import pytest
from commands import lines_of, serumpun, write
from learnt import rows_of

import serumpun as package
from preprocess.parallel import ordered_map


@pytest.fixture(scope="module")
def model(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sharing") / "model"
    serumpun("learn", corpus / "train.csv", "--languages", "ind,jav", "--model", folder).ok()
    return folder


@pytest.mark.parametrize("way", ["pipe", "file", "document"])
def test_every_line_comes_out_in_its_place(corpus, model, tmp_path, way):
    rows = rows_of(corpus / "test.csv")
    lines = [f"{number} {rows[number % len(rows)]['ind']}" if number % 9 else "" for number in range(11_000)]
    lines[5] = lines[-5] = " ".join(row["jav"] for row in rows[:4])
    text, command = "".join(f"{line}\n" for line in lines), ["translate", model, "--from", "ind", "--to", "jav"]
    assert len(text) > 400_000
    if way == "document":
        result = serumpun(*command, write(tmp_path / "in.txt", text), "--out", tmp_path / "out.txt").ok()
    else:
        result = serumpun(*command, input=text) if way == "pipe" else serumpun(*command, write(tmp_path / "in", text))
    output = lines_of(tmp_path / "out.txt") if way == "document" else result.lines
    assert output == package.Translator.load(model).translate(lines, to="jav", source="ind")
    assert re.findall(r"(\d+) of [\d,]+ \w+ were in the target", result.stderr) == ["2"]


def process_of(number):
    time.sleep(0.02)
    if number >= 150:
        raise ValueError(number)
    return number, os.getpid()


def test_this_process_and_a_helper_share_the_work_and_the_first_error_comes_first():
    done = []
    with pytest.raises(ValueError, match="150"):
        done.extend(ordered_map(process_of, range(200), 2))
    numbers, processes = zip(*done, strict=True)
    assert list(numbers) == list(range(150)) and os.getpid() in processes and len(set(processes)) == 2
