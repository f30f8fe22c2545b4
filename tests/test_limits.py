"""Input at and past the stated limits, with memory and processor time capped."""

import gzip
import resource
import zipfile
from itertools import product

import pytest
from commands import serumpun, write


def capped(*arguments, **options):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1500 * 2**20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    return serumpun(*arguments, preexec_fn=cap, **options)


def endless_line(path):
    return write(path / "a.csv.gz", gzip.compress(b"ind,jav\n") + gzip.compress(b"a" * 10**7) * 400)


def zip_bomb(path):
    with zipfile.ZipFile(path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("train.ind", b"a\n" * 6 * 10**7)
    return path / "a.zip"


def workbook_bomb(path):
    with zipfile.ZipFile(path / "a.xlsx", "w") as archive:
        archive.writestr("xl/sharedStrings.xml", "a")
        archive.infolist()[0].file_size = 3 * 2**30  # as its table of contents would say
    return path / "a.xlsx"


def entities(path):
    growth = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    return write(path / "a.tmx", f'<!DOCTYPE tmx [<!ENTITY e0 "ha">{growth}]><tmx><body>&e12;</body></tmx>')


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (endless_line, "longer than 1,000,000 characters"),
        (zip_bomb, "above the limit"),
        (workbook_bomb, "more than 2 GB"),
        (entities, "entit"),
    ],
)
def test_input_past_a_limit_is_refused(tmp_path, make, message):
    capped("prepare", "--train", make(tmp_path), "--out", tmp_path / "data").refused(message)
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize("count", [250, 251])
@pytest.mark.slow
def test_the_number_of_languages(tmp_path, count):
    names = ["".join(letters) for letters in product(["dialect"], "abcdefghijklmnop", "abcdefghijklmnop")][:count]
    rows = [names, *([f"kata {row} {name}" for name in names] for row in range(30))]
    table = write(tmp_path / "a.csv", "\n".join(map(",".join, rows)))
    result = capped("prepare", "--train", table, "--languages", ",".join(names), "--out", tmp_path / "data")
    assert result.ok() if count == 250 else result.refused("the limit is 250")


@pytest.mark.parametrize("unit", ["a", "a-", "A.", "😀"])
def test_a_long_line_with_no_spaces_is_translated_whole(demo, unit):
    line = unit * (100_000 // len(unit.encode()))
    (output,) = capped("translate", demo / "model", "--to", "jav", "--beam", 1, input=line).lines
    assert len(output) > 0.9 * len(line)


def test_a_line_past_the_limit_is_refused_after_the_earlier_ones(demo):
    result = capped("translate", demo / "model", "--to", "jav", input="kata\n" + "a " * 600_000)
    assert result.refused("standard input:2", "1,000,000").stdout.count("\n") == 1
