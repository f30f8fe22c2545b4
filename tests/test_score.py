import json

import pytest
from commands import BIN, execute, lines_of, serumpun, write


@pytest.mark.parametrize("lowercase", [False, True])
def test_scores_equal_sacrebleus(data, tmp_path, lowercase):
    reference = write(tmp_path / "ref", (data / "test.1.ind.txt").read_text().replace("an", "a\u00adn", 20))
    lines = [line.upper() if n % 3 else line.replace("a", "o", 2) for n, line in enumerate(lines_of(reference))]
    hypothesis = write(tmp_path / "hyp", "\n".join(lines).replace("\u00ad", "", 10) + "\n")
    ours = json.loads(
        serumpun("score", "--hyp", hypothesis, "--ref", reference, "--json", *["--lowercase"] * lowercase).ok().stdout
    )
    options = ["-m", "bleu", "chrf", "-w", 6, *["-lc", "--chrf-lowercase"] * lowercase]
    theirs = json.loads(execute(BIN / "sacrebleu", reference, "-i", hypothesis, *options).ok().stdout)
    for name, expected in zip(("bleu", "chrf"), theirs, strict=True):
        assert (ours[name], ours["signatures"][name]) == (pytest.approx(expected["score"]), expected["signature"])


def test_misaligned_and_empty_files_are_refused(tmp_path):
    ten, eleven, empty = (write(tmp_path / f"{count}.txt", "a\n" * count) for count in (10, 11, 0))
    serumpun("score", "--hyp", ten, "--ref", eleven).refused("10.txt has 10", "11.txt has 11")
    serumpun("score", "--hyp", ten, "--ref", write(tmp_path / "stray", "a\n\n" + "a\n" * 9)).refused("stray has 11")
    padded = write(tmp_path / "padded", "a\n" * 10 + "\n \n")
    assert serumpun("score", "--hyp", ten, "--ref", padded).lines == serumpun("score", "--hyp", ten, "--ref", ten).lines
    serumpun("score", "--hyp", empty, "--ref", empty).refused("is empty")


def test_references_may_be_a_column_of_a_table(tmp_path):
    table = write(tmp_path / "test.csv", 'Title\r\nNo;Indonesian;JAV\r\n1;a;"b c d\ne"\r\n;;\r\n2;f;g\r\n')
    files = ["--hyp", write(tmp_path / "hyp", "b c d e\ng\n"), "--ref", table]
    assert json.loads(serumpun("score", *files, "--to", "jv", "--json").ok().stdout)["bleu"] == pytest.approx(100)
    serumpun("score", *files).refused("is a table", "--to")


def test_a_copy_of_the_source_is_off_target(demo):
    files = ["--hyp", demo / "data" / "test.1.ind.txt", "--ref", demo / "data" / "test.1.jav.txt"]
    scores = json.loads(serumpun("score", *files, "--model", demo / "model", "--to", "jav", "--json").ok().stdout)
    assert scores["off_target"] > 95 and scores["identifier_accuracy"] > 95


def test_a_planted_leak_is_counted_exactly(tmp_path):
    train = write(tmp_path / "train.csv", "ja,id,ms\nあ,bahwa ilmuwan itu,bahawa saintis itu\n")
    test = write(tmp_path / "test.csv", "ja,id,ms\nい,a,b\nう,rahasia,d\n")
    serumpun("prepare", "--train", train, "--valid", test, "--test", test, "--out", tmp_path / "data").ok()
    write(tmp_path / "hyp" / "ja-ms.txt", "Bahwa ilmuwan itu, bahwa\nsaintis baru rahasia\n")
    write(tmp_path / "hyp" / "ja-id.txt", "ilmuwan\nitu\n")
    results = json.loads(
        serumpun("score", "--hyp", tmp_path / "hyp", "--data", tmp_path / "data", "--json").ok().stdout
    )
    assert results["directions"]["jpn-msa"]["leak"] == {"types": 2, "tokens": 3, "words": {"bahwa": 2, "ilmuwan": 1}}
    assert results["directions"]["jpn-ind"]["leak"]["tokens"] == 0
    assert results["vocabulary"] == {"sizes": {"ind": 3, "msa": 3}, "shared": {"ind-msa": 1}}
