import json
import shutil
import unicodedata

import pytest
from commands import BIN, SHARED, execute, lines_of, needs_shared, serumpun, write
from sacrebleu import BLEU
from sacrebleu.significance import PairedTest

from fairseq_plugins.core.bleu import tokeniser
from fairseq_plugins.core.errors import UserError
from serumpun.evaluation.scoring import Scorer, paired_test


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
    theirs.append(
        json.loads(execute(BIN / "sacrebleu", reference, "-i", hypothesis, *options, "--chrf-word-order", 2).stdout)[1]
    )
    for name, expected in zip(("bleu", "chrf", "chrf++"), theirs, strict=True):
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


def score(hypotheses, references, *options, **settings):
    return json.loads(
        serumpun("score", "--hyp", hypotheses, "--ref", references, "--json", *options, **settings).ok().stdout
    )


def test_a_copy_of_the_source_is_off_target(data, learnt):
    scores = score(data / "test.1.ind.txt", data / "test.1.jav.txt", "--model", learnt, "--to", "jav")
    assert scores["off_target"] > 90 and scores["identifier_accuracy"] > 90


def test_blank_lines_and_unknown_languages_are_not_off_target(data, learnt, tmp_path):
    lines = lines_of(data / "test.1.jav.txt")[:10]
    references = write(tmp_path / "ref", "\n".join(lines))
    half = write(tmp_path / "half", "\n".join(lines[:5]) + "\n" * 6)
    scores = score(half, references, "--model", learnt, "--to", "jav")
    assert (scores["off_target"], scores["blank"]) == (0, 5)
    assert score(references, references, "--model", learnt, "--to", "tha")["off_target"] is None


@pytest.mark.slow
def test_a_run_of_a_model_with_no_network(corpus, learnt, tmp_path):
    rows = [line.split(",")[:2] for line in lines_of(corpus / "test.csv")[1:] if '"' not in line]
    other = write(tmp_path / "other.csv", "ind,bug\n" + "".join(f"{a},{b}\n" for a, b in rows))
    data, run = tmp_path / "data", tmp_path / "run"
    serumpun(
        "prepare",
        "--train",
        corpus / "train.csv",
        write(tmp_path / "a.csv", "ind,bug\na,b"),
        "--test",
        corpus / "test.csv",
        other,
        "--valid",
        corpus / "valid.csv",
        "--out",
        data,
    ).ok()
    write(
        run / "hyp/ind-jav.txt",
        serumpun("translate", learnt, "--from", "ind", "--to", "jav", data / "test.1.ind.txt").ok().stdout,
    )
    shutil.copy(data / "test.2.bug.txt", run / "hyp/ind-bug.txt")
    results = score(run / "hyp", data, "--model", learnt, "--out", run)
    known, unknown = results["directions"]["ind-jav"], results["directions"]["ind-bug"]
    assert known["kind"] == "supervised" and known["chrf++"] > known["baselines"]["copy"]["chrf++"] + 10
    assert unknown["bleu"] == pytest.approx(100) and unknown["off_target"] is None
    assert "Left out" in serumpun("analyse", run).ok().stdout
    serumpun("report", run, "--out", run / "report.html").ok()
    assert all(text in (run / "report.html").read_text() for text in ("chrF++", "cannot tell Buginese"))


UNSPACED = {
    "tha": ("ฉันชอบกินข้าวผัดมาก", "char"),
    "lao": ("ຂ້ອຍມັກກິນເຂົ້າໜຽວ", "char"),
    "khm": ("ខ្ញុំចូលចិត្តញ៉ាំបាយ", "char"),
    "mya": ("ကျွန်တော် ထမင်းစားချင်တယ်", "char"),
    "bod": ("ང་བོད་སྐད་སློབ་ཀྱི་ཡོད།", "char"),
    "jav_Java": ("ꦲꦏꦸꦱꦼꦤꦼꦁꦩꦔꦤ꧀ꦱꦼꦒꦒꦺꦴꦫꦺꦁꦲꦶꦁꦥꦱꦂꦧꦼꦤ꧀ꦢꦶꦤ", "char"),
    "yue": ("我好鍾意食炒飯", "zh"),
    "jpn": ("私はご飯が好きです", "ja-mecab"),
}


@pytest.mark.parametrize("language", UNSPACED)
def test_perfect_text_without_spaces_scores_100(language):
    text, name = UNSPACED[language]
    for given in (language, None):
        scorer = Scorer([text], given, False)
        assert scorer([text])["bleu"] == pytest.approx(100) and f"tok:{name}" in scorer.signatures()["bleu"]


def test_pooled_languages_keep_their_own_tokenisers():
    references = [UNSPACED["tha"][0], "satu dua tiga empat"] * 20
    worse = [references[0][:-3], references[1]] * 20
    difference, p = paired_test([worse, references], references, ["tha", "ind"] * 20, False)
    assert 5 < difference < 25 and p < 0.05  # as one word, the Thai would count for a fifth of each pair


def test_a_sentence_in_twenty_directions_is_one_piece_of_evidence():
    references = [f"satu dua tiga empat {row}" for row in range(30)]
    first, second = (
        [line[5:] if row in spoilt else line for row, line in enumerate(references)] for spoilt in ({0, 1, 2}, {3, 4})
    )
    alone = paired_test([first, second], references, ["ind"] * 30, False)
    named = [("first", first), ("second", second)]
    theirs = PairedTest(named, {"BLEU": BLEU()}, [references], test_type="bs")()[1]["BLEU"]
    assert alone == pytest.approx((theirs[1].score - theirs[0].score, theirs[1].p_value), abs=0.01)
    pooled = [first * 20, second * 20], references * 20, ["ind"] * 600, False
    assert paired_test(*pooled)[1] < 0.1 < alone[1]
    assert paired_test(*pooled, rows=list(range(30)) * 20) == pytest.approx(alone)


@needs_shared
def test_the_tokeniser_of_each_real_script():
    special = {"tha": "char", "lao": "char", "khm": "char", "mya": "char", "jpn": "ja-mecab"}
    for path in (SHARED / "flores200/dev").iterdir():
        assert tokeniser(None, lines_of(path)) == special.get(path.name[:3], "13a"), path


def test_composing_accents_is_signed(tmp_path):
    text = "dhèwèké lunga menyang pasar gedhé\n"
    hypothesis, reference = write(tmp_path / "hyp", text), write(tmp_path / "ref", unicodedata.normalize("NFD", text))
    scores = score(hypothesis, reference)
    assert scores["bleu"] == pytest.approx(100) and all("NFC" in text for text in scores["signatures"].values())


def test_spbleu(data, tmp_path, monkeypatch):
    write(tmp_path / "models/flores200sacrebleuspm", (data / "sentencepiece.model").read_bytes())
    files, cache = [data / "test.1.ind.txt", data / "test.1.jav.txt"], {"SACREBLEU": str(tmp_path)}
    theirs = execute(BIN / "sacrebleu", files[1], "-i", files[0], "-tok", "flores200", "-w", 6, env=cache).ok()
    ours = score(*files, "--spbleu", env=cache)
    assert ours["spbleu"] == pytest.approx(json.loads(theirs.stdout)["score"]) != ours["bleu"]

    def offline(*_):
        raise OSError("no network")

    monkeypatch.setattr("sacrebleu.tokenizers.tokenizer_spm.SACREBLEU_DIR", str(tmp_path / "empty"))
    monkeypatch.setattr("sacrebleu.tokenizers.tokenizer_spm.download_file", offline)
    with pytest.raises(UserError, match="could not be fetched"):
        Scorer(["a"], None, False, spbleu=True)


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
