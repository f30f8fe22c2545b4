import csv
import os
import shutil

import pytest
from commands import lines_of, serumpun, write
from playwright.sync_api import sync_playwright

HOSTILE = "=1+1 <script>document.title='taken'</script> <img src=x>"


def table(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def other_system(folder, data, change, *options):
    """Another system's ind-jav output: the references, changed by `change(line number, line)`."""
    lines = (change(*numbered) for numbered in enumerate(lines_of(data / "test.1.jav.txt")))
    write(folder / "hyp" / "ind-jav.txt", "".join(f"{line}\n" for line in lines))
    serumpun("score", "--hyp", folder / "hyp", "--data", data, "--out", folder, *options).ok()
    return folder


def spoil(share):
    return lambda number, line: "salah" if number % share == 0 else line


@pytest.mark.slow
def test_seeds_are_folded_and_differences_tested(data, tmp_path):
    def settings(seed):
        options = f"--tensorboard-logdir logs/{seed} --dropout 0.1" if seed == 1 else "--dropout=0.1 --num-workers 0"
        return ["--setting", "method=a", "--setting", f"seed={seed}", "--setting", f"options={options}"]

    runs = [other_system(tmp_path / f"a-seed{seed}", data, spoil(seed + 1), *settings(seed)) for seed in (1, 2)]
    runs.append(other_system(tmp_path / "same", data, spoil(2), *settings(3), "--setting", "options=--dropout 0.2"))
    runs.append(other_system(tmp_path / "better_&", data, spoil(30)))
    serumpun("report", *runs, "--out", tmp_path / "r.html", "--tables", tmp_path / "t", "--figure-format", "pdf").ok()
    rows = table(tmp_path / "t" / "comparison.csv")
    assert [(row["System"], row["Seeds"], "±" in row["BLEU, supervised"]) for row in rows] == [
        ("a", "2", True), ("same", "1", False), ("better_&", "1", False),
    ]  # fmt: skip
    assert [(row["System"], row["p < 0.05"]) for row in table(tmp_path / "t" / "significance.csv")] == [
        ("same", "no"),
        ("better_&", "yes"),
    ]
    assert r"better\_\&" in (tmp_path / "t" / "comparison.tex").read_text()
    assert (tmp_path / "t" / "same" / "bleu.pdf").read_bytes().startswith(b"%PDF")


def test_refusals(data, demo, tmp_path):
    other = other_system(tmp_path / "other", data, spoil(2), "--lowercase")
    serumpun("report", other, "--out", write(tmp_path / "mine.html", "mine")).refused("not one of")
    test = write(tmp_path / "test.csv", "ind,jav\na,b\n")
    serumpun("prepare", "--train", demo / "corpus" / "train.csv", "--test", test, "--out", tmp_path / "data").ok()
    third = other_system(tmp_path / "third", tmp_path / "data", spoil(2), "--lowercase")
    serumpun("report", other, third, "--out", tmp_path / "r.html").refused("different ind-jav test sets")
    assert not (tmp_path / "r.html").exists()


@pytest.mark.slow
def test_languages_that_cannot_be_told_apart_get_no_rate(data, tmp_path):
    lines = lines_of(data / "train.1.ind.txt")
    twins = write(tmp_path / "twins.csv", "ind,jav\n" + "".join(f"{line},{line}\n" for line in lines))
    serumpun("prepare", "--train", twins, "--out", tmp_path / "data").ok()
    run = other_system(tmp_path / "run", tmp_path / "data", spoil(5))
    shutil.copy(run / "hyp" / "ind-jav.txt", run / "hyp" / "jav-ind.txt")
    serumpun("score", "--hyp", run / "hyp", "--data", tmp_path / "data", "--out", run).ok()
    serumpun("report", run, "--out", tmp_path / "r.html", "--tables", tmp_path / "t").ok()
    assert "can't tell" in [row["Off-target %"] for row in table(tmp_path / "t" / "directions.csv")]
    assert "cannot tell" in (tmp_path / "r.html").read_text()


@pytest.mark.slow
def test_a_thin_or_flawed_corpus_is_pointed_out(corpus, tmp_path):
    flawed = write(tmp_path / "a.csv", "ind,jav\n" + "".join(f"a {n},{'b' * 99}\n" for n in range(30)))
    files = ["--train", corpus / "train.csv", flawed, "--languages", "ind,jav"]
    serumpun("prepare", *files, "--out", tmp_path / "data").ok()
    run = other_system(tmp_path / "run", tmp_path / "data", spoil(2))
    serumpun("report", run, "--out", tmp_path / "r.html", "--tables", tmp_path / "t").ok()
    page = (tmp_path / "r.html").read_text()
    assert "as few as 12 sentences" in page and "Indonesian and Javanese text could not be used" in page
    assert "30 length ratio" in table(tmp_path / "t" / "corpus.csv")[0]["Dropped"]


def test_in_a_browser(data, demo, tmp_path):
    run = other_system(tmp_path / "run", data, lambda number, line: line if number else HOSTILE)
    serumpun("report", run, "--out", tmp_path / "r.html", "--tables", tmp_path / "t").ok()
    assert f"'{HOSTILE}" in [row["Output"] for row in table(tmp_path / "t" / "examples.csv")]
    if not (browser_path := shutil.which("chromium")) and not os.environ.get("CI"):
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        page, fetched = playwright.chromium.launch(executable_path=browser_path).new_page(), []
        page.on("request", lambda request: fetched.append(request.url))
        for path, pictures in ((demo / "report.html", 7), (tmp_path / "r.html", 3)):
            page.goto(path.as_uri())
            page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
            assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * pictures
            for width in (1280, 360):
                page.set_viewport_size({"width": width, "height": 800})
                assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert HOSTILE in page.inner_text("body") and page.title() != "taken" and page.locator("script").count() == 0
    assert [url for url in fetched if not url.startswith(("data:", "file:"))] == []
