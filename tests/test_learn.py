"""`serumpun learn` on the built-in corpus, as a language worker uses it."""

import json
import random
import signal
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest
from commands import BIN, SHARED, execute, needs_shared, serumpun, write
from learnt import bleu, rows_of, table_of
from threadpoolctl import threadpool_info, threadpool_limits

import serumpun as package
from serumpun import Translator, UserError

WITHOUT_TORCH = "import sys; sys.modules.update(torch=None, fairseq=None); from serumpun.cli import main; main()"


def test_it_learns_scores_itself_and_needs_no_torch(corpus, tmp_path):
    options = ["--languages", "id,jv", "--model", tmp_path / "m"]
    said = execute(BIN / "python", "-c", WITHOUT_TORCH, "learn", corpus / "train.csv", *options).ok().stdout
    assert "held out sentences" in said and "Learnt 120 rows" in said
    test = rows_of(corpus / "test.csv")
    source = "".join(f"{row['ind']}\n" for row in test)
    output = execute(
        BIN / "python", "-c", WITHOUT_TORCH, "translate", tmp_path / "m", "--to", "jav", input=source
    ).lines
    assert bleu(output, [row["jav"] for row in test]) > 85
    page = (tmp_path / "m" / "report.html").read_text()
    assert "Indonesian to Javanese" in page and "What the scores do not cover" in page


def test_directions_without_pairs_go_through_the_others(learnt, corpus):
    test = rows_of(corpus / "test.csv")
    output = Translator.load(learnt).translate([row["sun"] for row in test], "mad")
    assert bleu(output, [row["mad"] for row in test]) > 70


def test_held_out_rows_are_learnt_too_and_all_is_kept_as_text(corpus, tmp_path):
    words = ["".join(random.Random(n).choices("cfvxz", k=7)) for n in range(60)]
    rows = [
        (f"{row['ind'][:-1]} q{word}.", f"{row['jav'][:-1]} y{word[::-1]}.")
        for row, word in zip(rows_of(corpus / "train.csv"), words, strict=False)
    ]
    translator = package.learn([table_of(tmp_path / "a.csv", rows)], model=tmp_path / "m")
    assert translator.translate([f"q{word}" for word in words], "jav", "ind") == [f"y{word[::-1]}" for word in words]
    kept = "".join(path.read_text() for path in (tmp_path / "m" / "text").iterdir())
    assert all("\t".join(row) in kept for row in rows)


@pytest.mark.parametrize("split", ["valid", "test"])
def test_validation_and_test_sentences_are_scored_and_never_learnt(corpus, tmp_path, split):
    rows = [(row["ind"], row["jav"]) for row in rows_of(corpus / "test.csv")] + [("Kata zebrax.", "Tembung qoqoqo.")]
    held = table_of(tmp_path / "held.csv", rows)
    said = serumpun(
        "learn", corpus / "train.csv", held, f"--{split}", held, "--languages", "ind,jav", "--model", tmp_path / "m"
    )
    assert f"On the {split} sentences" in said.ok().stdout and "in validation or test" in said.stdout
    stored = [tmp_path / "m" / "lexicons.json", *(tmp_path / "m" / "text").iterdir()]
    assert not any(b"qoqoqo" in path.read_bytes() for path in stored)
    assert json.loads((tmp_path / "m" / "learning.json").read_text())["scores"]["ind-jav"]["sentences"] == 61


def test_the_same_sheet_with_more_rows_adds_just_those(corpus, tmp_path):
    rows = [(row["ind"], row["jav"]) for row in rows_of(corpus / "train.csv")]
    serumpun("learn", table_of(tmp_path / "a.csv", rows[:60]), "--model", tmp_path / "m").ok()
    said = serumpun("learn", table_of(tmp_path / "a.csv", rows), "--model", tmp_path / "m").ok().stdout
    assert "60 rows that the model knew" in said and "Before learning these 60 rows" in said
    assert Translator.load(tmp_path / "m").translate([row[0] for row in rows], "jav") == [row[1] for row in rows]
    assert "Is it getting better?" in (tmp_path / "m" / "report.html").read_text()


def test_new_rows_are_tried_in_the_direction_of_their_columns(own_copy, tmp_path):
    table = table_of(tmp_path / "a.csv", [("Sugeng enjing", "Selamat pagi")], ("jav", "ind"))
    assert "(jav-ind)" in serumpun("learn", table, "--model", own_copy).ok().stdout


def test_a_new_language_joins_a_model(own_copy, tmp_path):
    rows = [("Saya makan nasi", "Isun madhang sego"), ("Saya minum", "Isun ngombe")]
    table = table_of(tmp_path / "a.csv", rows, ("ind", "Osing_Kota"))
    translator = package.learn(table, own_copy, languages=["ind", "Osing_Kota"])
    assert translator.translate(["minum nasi"], "Osing_Kota", "ind") == ["ngombe sego"]
    package.learn(table_of(table, [("Tidur", "Turu")], ("ind", "osing_kota")), own_copy)  # its label is known now
    assert translator.translate(["tidur"], "Osing_Kota", "ind") == ["turu"]


def test_a_dictionary_alone_makes_a_model(tmp_path):
    words = table_of(tmp_path / "words.csv", [("rumah", "omah, griya"), ("besar", "gedhe"), ("kosong", "")])
    said = serumpun("learn", "--dictionary", words, "--model", tmp_path / "m").ok().stdout
    assert "2 dictionary entries" in said and "left out 1 rows" in said
    assert serumpun("translate", tmp_path / "m", "--to", "jav", input="Rumah besar 2!\n").lines in (
        ["Omah gedhe 2!"],
        ["Griya gedhe 2!"],
    )


def test_unlike_languages_are_sent_to_the_recipe(corpus, tmp_path):
    rows = rows_of(corpus / "train.csv")
    pairs = [
        (row["ind"], other["jav"])
        for row, other in zip(rows, sorted(rows, key=lambda row: len(row["jav"]) % 7), strict=True)
    ]
    said = serumpun("learn", table_of(tmp_path / "my rows.csv", pairs), "--model", tmp_path / "m").ok().stdout
    assert "too unlike" in said and f"corpus.sh --work network --train '{tmp_path / 'my rows.csv'}'" in said
    serumpun("translate", tmp_path / "m", "--to", "jav", input="kata\n").refused("too unlike")


KILLED = """
import os, signal, sys, serumpun
from serumpun import model
from serumpun.learning import lesson
owner = {"lesson": lesson, "model": model, "os": os}[sys.argv[1]]
real, calls = getattr(owner, sys.argv[2]), iter(range(int(sys.argv[3])))
def dying(*arguments):
    if next(calls, None) is None:
        os.kill(os.getpid(), signal.SIGKILL)
    return real(*arguments)
setattr(owner, sys.argv[2], dying)
serumpun.learn(sys.argv[4], sys.argv[5])
"""


@pytest.mark.parametrize(
    ("step", "is_learnt"), [("lesson _updated 0", False), ("model link_or_copy 0", False), ("model write_json 0", True)]
)
def test_a_kill_leaves_the_old_model_or_the_new_one(own_copy, corpus, tmp_path, step, is_learnt):
    lines = [row["ind"] for row in rows_of(corpus / "test.csv")]
    before = Translator.load(own_copy).translate(lines, "jav")
    table = table_of(tmp_path / "a.csv", [("Zebrax", "Qoqoqo")])
    assert execute(BIN / "python", "-c", KILLED, *step.split(), table, own_copy).returncode == -signal.SIGKILL
    assert Translator.load(own_copy).translate([*lines, "Zebrax"], "jav", "ind")[:-1] == before
    assert (Translator.load(own_copy).translate(["Zebrax"], "jav", "ind") == ["Qoqoqo"]) == is_learnt
    assert package.learn(table, own_copy).translate(["zebrax"], "jav", "ind") == ["qoqoqo"]


def test_mistakes_leave_nothing_and_harm_nothing(own_copy, corpus, tmp_path):
    serumpun("learn", "--model", tmp_path / "new").refused("Give a file")
    serumpun("learn", corpus / "train.csv", "--languages", "ind,fra", "--model", tmp_path / "new").refused("only ind")
    serumpun("learn", corpus / "train.csv", "--model", write(tmp_path / "mine" / "a.txt", "a").parent).refused("a.txt")
    assert not (tmp_path / "new").exists()
    before = {path: path.read_bytes() for path in own_copy.rglob("[!.]*") if path.is_file()}
    serumpun("learn", write(tmp_path / "bad.csv", 'ind,jav\na,b\n"c,d\n'), "--model", own_copy).refused("bad.csv:3")
    assert before == {path: path.read_bytes() for path in own_copy.rglob("[!.]*") if path.is_file()}
    with pytest.raises(UserError, match="no network"):
        Translator.load(own_copy).translate(["a"], "jav", engine="network")
    write(own_copy / "learning.json", '{"format": 99}')
    serumpun("translate", own_copy, "--to", "jav").refused("format 99")


def test_score_and_report_open_it(learnt, corpus, tmp_path):
    hypotheses = write(tmp_path / "hyp", "".join(f"{row['ind']}\n" for row in rows_of(corpus / "test.csv")))
    scored = serumpun(
        "score", "--hyp", hypotheses, "--ref", corpus / "test.csv", "--to", "jav", "--model", learnt, "--json"
    )
    assert json.loads(scored.ok().stdout)["off_target"] > 95
    serumpun("report", learnt, "--out", tmp_path / "r.html", "--tables", tmp_path / "t").ok()
    assert len(rows_of(tmp_path / "t" / "scores.csv")) == 20 and "Madurese" in (tmp_path / "r.html").read_text()


def test_a_users_own_preprocess_module_and_ours_both_work(corpus, tmp_path):
    write(tmp_path / "preprocess.py", "MINE = 'mine'")
    program = f"""import serumpun
translator = serumpun.learn({str(corpus / "train.csv")!r}, "m", languages="ind,jav")
import preprocess
translator.learn([("Halo", "Sugeng")], "ind", "jav")
print(preprocess.MINE, *translator.translate(["Halo"], "jav"))"""
    assert execute(BIN / "python", write(tmp_path / "job.py", program), cwd=tmp_path).lines == ["mine Sugeng"]


def test_threads_may_share_a_translator(own_copy, corpus):
    lines = [row["ind"] for row in rows_of(corpus / "test.csv")]
    expected = {target: Translator.load(own_copy).translate(lines, target) for target in ("jav", "sun", "mad")}
    shared = Translator.load(own_copy)
    with ThreadPoolExecutor(6) as pool:
        found = pool.map(
            lambda job: shared.translate([job[1]], job[0])[0], [(t, line) for t in expected for line in lines]
        )
        assert list(found) == [line for lines in expected.values() for line in lines]


def test_matrices_get_one_thread_while_translating_and_the_program_gets_its_own_back(own_copy):
    def blas_threads():
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    translator, during = Translator.load(own_copy), []
    with threadpool_limits(2, "blas"):
        translator.translate(["Saya makan."], "jav", progress=lambda _: during.append(blas_threads()))
        assert 1 in during[0] and blas_threads() == {2}


def in_script(first_consonant, vowels):
    """Letter for letter, with the vowels as combining marks, and no capitals."""
    consonants = (chr(first_consonant + number) for number in range(20))
    letters = dict(zip("bcdfghjklmnpqrstvwyz", consonants, strict=True)) | dict(zip("aiueo", vowels, strict=True))
    return lambda text: text.lower().translate(str.maketrans(letters))


SPELLINGS = {
    "Sundanese script": in_script(0x1B8A, "\u1ba4\u1ba5\u1ba6\u1ba7\u1ba8"),
    "Arabic with vowel marks": in_script(0x627, "\u064e\u0650\u064f\u064b\u064c"),
    "7 as a letter": lambda text: text.replace("k", "7").replace("K", "7"),
    "Turkish i": lambda text: text.replace("i", "ı"),
}


def nusax_bleu(folder, respell):
    def pairs(split):
        rows = rows_of(SHARED / "nusax" / f"{split}.csv")
        return [
            [unicodedata.normalize("NFC", respell(row[side])) for side in ("indonesian", "javanese")] for row in rows
        ]

    translator = package.learn(table_of(folder / "a.csv", pairs("train")), folder / "model", directions="ind-jav")
    sources, references = zip(*pairs("test"), strict=True)
    return bleu(translator.translate(sources, "jav", "ind"), references)


@pytest.fixture(scope="module")
def in_latin(tmp_path_factory):
    return nusax_bleu(tmp_path_factory.mktemp("latin"), str)


@needs_shared
@pytest.mark.slow
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_nusax_scores_the_same_in_any_spelling(in_latin, tmp_path, spelling):
    assert in_latin > 42 and abs(nusax_bleu(tmp_path, SPELLINGS[spelling]) - in_latin) < 1
