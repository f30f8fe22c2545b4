"""The loop that a language office runs: translate, review, learn, and translate again."""

import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import openpyxl
import pytest
from commands import BIN, serumpun, write
from learnt import rows_of, table_of
from openpyxl.cell.rich_text import TextBlock

import serumpun as package
from serumpun import Translator, UserError


@pytest.fixture(scope="module")
def lines(corpus):
    return [row["ind"] for row in rows_of(corpus / "test.csv")]


@pytest.fixture(params=["own_copy", pytest.param("demo", marks=pytest.mark.slow)])
def any_model(request, tmp_path):
    """With the options that pick its engine."""
    if request.param == "own_copy":
        return request.getfixturevalue("own_copy"), {}
    return shutil.copytree(request.getfixturevalue("demo") / "model", tmp_path / "network"), {"engine": "network"}


def test_a_correction_holds_at_once_and_for_good_and_the_latest_wins(any_model, lines):
    model, options = any_model
    translator, other = Translator.load(model), Translator.load(model)
    before = other.translate(lines[:3], "jav", **options)
    for correction in ("Sepisan, 5 KALI.", "Kaping pindho!", "Sepisan, 5 KALI."):
        translator.learn([(lines[1], correction)], source="ind", to="jav")
        for reader in (translator, other, Translator.load(model)):
            assert reader.translate([lines[1]], "jav", **options) == [correction]
    (paragraph,) = translator.translate([f"  {lines[1]}  {lines[1]}\t7"], "jav", **options)
    assert paragraph == "  Sepisan, 5 KALI.  Sepisan, 5 KALI.\t7"
    assert translator.undo((lines[1], "Sepisan, 5 KALI."), "ind", "jav") == 1
    assert other.translate([lines[1]], "jav", **options) == ["Kaping pindho!"]
    assert translator.forget([lines[1]], "ind", "jav") == 2
    assert other.translate(lines[:3], "jav", **options) == before


def test_a_correction_improves_other_sentences_at_once(any_model, corpus):
    model, options = any_model
    first, second = rows_of(corpus / "test.csv")[:2]
    translator, line = Translator.load(model), f"{second['ind'][:-1]} komputer"
    assert "pangetung" not in translator.translate([line], "jav", "ind", **options)[0]
    translator.learn([(f"{first['ind'][:-1]} komputer", f"{first['jav'][:-1]} pangetung")], "ind", "jav")
    assert translator.translate([line], "jav", "ind", **options)[0].endswith(" pangetung")


def test_a_glossary_is_binding_for_every_engine(any_model, corpus, tmp_path):
    model, options = any_model
    taught = next(row for row in rows_of(corpus / "train.csv") if " dan " in row["ind"])
    entries = [("Dan", "Sarta"), ("di", "di"), ("dan tak", "lan ORA"), ("Tak Telah", "Tak Telah"), ("A4", "kuarto")]
    translator = package.learn(glossary=table_of(tmp_path / "terms.csv", entries), model=model)
    texts = ["Dan 1 dan 2 DAN 3", "1 di 2 dan tak 3 Tak Telah 4 A4", "1 tak telah 2", taught["ind"]]
    *short, remembered = translator.translate(texts, "jav", "ind", **options)
    assert short == ["Sarta 1 sarta 2 SARTA 3", "1 di 2 lan ORA 3 Tak Telah 4 kuarto", "1 ora wis 2"]
    assert " sarta " in remembered or " lan ORA " in remembered
    translator.learn([("1 dan 2", "1 karo 2")], "ind", "jav")  # later than the glossary
    translator.add_to_glossary([("di", "neng")], "ind", "jav")
    assert translator.translate(["1 dan 2", "1 di 2"], "jav", "ind", **options) == ["1 karo 2", "1 neng 2"]


def test_a_review_sheet_goes_there_and_back(any_model, lines, tmp_path):
    model, _ = any_model
    texts = [*lines[:3], "=SUM(A1) xyzzyq wuxoq", "", lines[0], "123"]
    source, sheet = write(tmp_path / "in.txt", "\n".join(texts) + "\n"), tmp_path / "review.xlsx"
    command = ["translate", model, source, "--from", "ind", "--to", "jav"]
    drafts = serumpun(*command, "--review", sheet).lines
    serumpun(*command, "--review", sheet).ok()  # nobody has worked on it yet
    book = openpyxl.load_workbook(sheet, rich_text=True)
    header, *rows = book.active.iter_rows()
    assert [cell.value for cell in header] == ["Indonesian", "Draft", "Javanese"]
    assert [(a.value, str(b.value), c.value) for a, b, c in rows] == list(zip(texts, drafts, [None] * 4, strict=False))
    assert rows[3][0].data_type == "s" and any(isinstance(run, TextBlock) for run in rows[3][1].value)
    rows[0][2].value, rows[1][2].value = "Ya.", "OK"
    book.save(sheet)
    serumpun(*command, "--review", sheet).refused("someone's work")
    assert "Before learning these 2 rows" in serumpun("learn", sheet, "--model", model).ok().stdout
    found = Translator.load(model).translate_in_detail(lines[:3], "jav", "ind")
    assert [(each.text, each.origin) for each in found[:2]] == [("Ya.", "memory"), (drafts[1], "memory")]
    assert found[2].origin == "engine"


def test_questions_are_asked_and_answers_learnt(own_copy, lines, tmp_path):
    text = write(tmp_path / "in.txt", "\n".join([*lines[:9], *[f"{lines[0][:-1]} komputer."] * 5, "Di xyzzyq 12."]))
    serumpun("ask", own_copy, text, "--to", "jav", "--top", 2, "--out", tmp_path / "q.xlsx").ok()
    book = openpyxl.load_workbook(tmp_path / "q.xlsx")
    header, first, _ = book.active.iter_rows()
    assert [cell.value for cell in header] == ["Indonesian", "Draft", "Javanese", "Count", "Example"]
    assert [first[n].value for n in (0, 2, 3, 4)] == ["komputer", None, 5, f"{lines[0][:-1]} komputer."]
    first[2].value = "mesin etung"
    book.save(tmp_path / "q.xlsx")
    translator = package.learn(dictionary=tmp_path / "q.xlsx", model=own_copy)
    assert translator.translate(["di komputer"], "jav", "ind") == ["ing mesin etung"]


def test_json_gives_each_words_source_and_confidence(learnt):
    result = serumpun("translate", learnt, "--from", "ind", "--to", "jav", "--json", input="Di 5, xyzzyq dan\n\n")
    first, blank = map(json.loads, result.lines)
    assert [word["source"] for word in first["words"]] == ["Di", "xyzzyq", "dan"] and blank["words"] == []
    known, guessed, _ = first["words"]
    assert known["text"] == "Ing" and 1 >= known["confidence"] > guessed["confidence"] >= 0
    assert "knew 67% of the 3 words" in result.stderr


@pytest.mark.slow
def test_sentences_come_out_as_tmx_and_a_wrong_one_is_removed(own_copy, corpus, tmp_path):
    for translation in ("Salah", "Qoqoqo <b> &"):
        package.learn(table_of(tmp_path / "a.csv", [("Zebrax <b> &", translation)]), own_copy)
    serumpun("export", own_copy, "--format", "tmx", "--out", tmp_path / "all.tmx").ok()
    assert "Salah" not in (tmp_path / "all.tmx").read_text()
    again = package.learn(tmp_path / "all.tmx", tmp_path / "again", languages="ind,jav")
    pairs = [("Zebrax <b> &", "Qoqoqo <b> &"), *((row["ind"], row["jav"]) for row in rows_of(corpus / "train.csv"))]
    assert again.translate([source for source, _ in pairs], "jav") == [target for _, target in pairs]
    serumpun("forget", own_copy, "Zebrax <b> &", "--from", "ind", "--to", "jav").ok()
    assert not any(
        b"qoqoqo" in path.read_bytes().lower() for path in (*own_copy.glob("text/*"), own_copy / "lexicons.json")
    )
    serumpun("forget", own_copy, "Zebrax <b> &", "--from", "ind", "--to", "jav").refused("no translation")


def test_writers_at_the_same_moment_lose_nothing(own_copy, tmp_path):
    pairs = [(f"Kalimat {number}", f"Ukara {number}") for number in range(24)]
    translators = [Translator.load(own_copy) for _ in range(2)]
    command = [BIN / "serumpun", "learn", table_of(tmp_path / "a.csv", pairs[20:]), "--model", own_copy]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as shell, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: translators[n % 2].learn([pairs[n]], "ind", "jav"), range(20)))
    assert shell.returncode == 0
    for translator in (*translators, Translator.load(own_copy)):
        found = translator.translate_in_detail([source for source, _ in pairs], "jav", "ind")
        assert [(each.text, each.origin) for each in found] == [(target, "memory") for _, target in pairs]


def test_a_correction_that_was_cut_off_is_not_taken_for_a_whole_one(own_copy):
    Translator.load(own_copy).learn([("Satu", "Siji")], "ind", "jav")
    (journal,) = own_copy.glob("text/*corrections*")
    journal.write_text(journal.read_text() + "Dua ekor\t\t\t\tLor")
    translator = Translator.load(own_copy)
    translator.learn([("Tiga", "Telu")], "ind", "jav")
    found = translator.translate_in_detail(["Satu", "Dua ekor", "Tiga"], "jav", "ind")
    assert [each.origin for each in found] == ["memory", "engine", "memory"] and found[2].text == "Telu"


@pytest.mark.parametrize("pairs", [[("a", " ")], ["ab"], [("a", None)], [("a", "b"), ("a" * 20_000, "b")]])
def test_bad_pairs_are_refused_whole(own_copy, pairs):
    with pytest.raises(UserError, match="Pair"):
        Translator.load(own_copy).learn(pairs, "ind", "jav")
    assert not list(own_copy.glob("text/*corrections*"))


def test_the_input_is_never_overwritten(learnt, tmp_path):
    source = write(tmp_path / "in.ind", "di\n")
    (tmp_path / "link").symlink_to(source)
    serumpun("translate", learnt, source, "--to", "jav", "--out", tmp_path / "link").refused("overwrite")
    serumpun("translate", learnt, source, "--from", "ind", "--to", "jav", "--out", tmp_path / "out").ok()
    assert (source.read_text(), (tmp_path / "out").read_text()) == ("di\n", "ing\n")
