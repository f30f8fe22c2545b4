import json

import pytest
from commands import BIN, SHARED, execute, lines_of, needs_shared, serumpun, write

from fairseq_plugins.directions import Direction, parse_directions
from fairseq_plugins.manifest import Manifest
from preprocess.lexicons import learn_lexicons
from preprocess.word_for_word import WordForWord
from serumpun.scoring import Scorer


@pytest.mark.parametrize("lowercase", [False, True])
def test_scores_equal_sacrebleus(data, tmp_path, lowercase):
    reference = data / "test.1.ind.txt"
    lines = [line.upper() if n % 3 else line.replace("a", "o", 2) for n, line in enumerate(lines_of(reference))]
    hypothesis = write(tmp_path / "hyp", "\n".join(lines) + "\n")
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
    serumpun("score", "--hyp", empty, "--ref", empty).refused("is empty")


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


def test_lexicons_use_only_supervised_pairs_and_learn_affixes(data):
    manifest = Manifest.load(data)
    lexicons = learn_lexicons(manifest, parse_directions("centred", manifest.languages))
    assert lexicons.routes[Direction("sun", "jav")] == [("sun", "ind"), ("ind", "jav")]
    table = lexicons.tables[Direction("ind", "mad")]
    noun = next(word[:-3] for word in table.words if word.endswith("nya") and word[:-3] in table.words)
    del table.words[f"{noun}nya"]
    assert lexicons.translate(f"{noun}nya", Direction("ind", "mad")) == f"{table.likeliest(noun)}epon"


def test_unrelated_languages_get_no_lexicon(corpus, tmp_path):
    rows = [line.strip().split(",") for line in lines_of(corpus / "train.csv")[1:]]
    table = "".join(f"{row[0]},{row[4]},{other[1]}\n" for row, other in zip(rows, rows[::-1], strict=True))
    serumpun("prepare", "--train", write(tmp_path / "a.csv", f"ind,jav,sun\n{table}"), "--out", tmp_path / "data").ok()
    assert (
        "ind-sun gets no lexicon" in serumpun("lexicons", tmp_path / "data", "--out", tmp_path / "l.json").ok().stdout
    )
    assert set(json.loads((tmp_path / "l.json").read_text())["tables"]) == {"ind-jav", "jav-ind"}


@needs_shared
def test_word_for_word_and_the_teacher_on_nusax_validation(tmp_path):
    splits = [
        word for split in ("train", "valid", "test") for word in (f"--{split}", SHARED / "nusax" / f"{split}.csv")
    ]
    serumpun("prepare", *splits, "--languages", "ind,jav", "--out", tmp_path / "data").ok()
    manifest, direction = Manifest.load(tmp_path / "data"), Direction("ind", "jav")
    sources, references = zip(*manifest.pairs("valid", direction), strict=True)
    baseline, teacher = (
        Scorer(references, "jav", True)([system.translate(line, direction) for line in sources])["bleu"]
        for system in (WordForWord(manifest, [direction]), learn_lexicons(manifest, [direction]))
    )
    assert 35 < baseline < teacher - 0.5
