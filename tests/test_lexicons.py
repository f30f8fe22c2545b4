import json

import pytest
from commands import SHARED, lines_of, needs_shared, serumpun, write
from hypothesis import given
from hypothesis import strategies as st

from fairseq_plugins.core.directions import Direction, parse_directions
from fairseq_plugins.core.manifest import Manifest
from fairseq_plugins.lexicon.counts import likeliest
from fairseq_plugins.lexicon.lexicons import Lexicons
from fairseq_plugins.lexicon.look_alikes import LookAlikes, similarity
from fairseq_plugins.lexicon.spelling import Speller
from preprocess.lexicon.learning import learn_lexicons, training_tables
from preprocess.lexicon.word_for_word import WordForWord
from serumpun.evaluation.scoring import Scorer

IND_JAV, IND_MAD = Direction("ind", "jav"), Direction("ind", "mad")


def translate(lexicons, line, direction):
    return lexicons.translate_lines([line], direction)[0]


@pytest.fixture(scope="module")
def folder(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lexicons")
    serumpun("lexicons", data, "--directions", "perimeter", "--out", folder / "lexicons.json").ok()
    return folder


@pytest.fixture(scope="module")
def lexicons(folder):
    return Lexicons.load(folder / "lexicons.json")


def test_only_supervised_pairs_are_learnt_from(lexicons):
    assert set(lexicons.tables) == set(parse_directions("perimeter", ["ind", "sun", "ban", "mad", "jav"]))
    assert lexicons.family.routes[Direction("sun", "jav")] == [("sun", "ind"), ("ind", "jav")]


def test_an_unseen_word_is_translated_by_its_stem_and_affix(folder):
    lexicons = Lexicons.load(folder / "lexicons.json")
    words = lexicons.tables[IND_JAV].words
    noun = next(word[:-3] for word in words if word.endswith("nya") and word[:-3] in words)
    expected = likeliest(words.pop(f"{noun}nya"))
    assert translate(lexicons, f"{noun}nya", IND_JAV) == expected != f"{noun}nya"


def test_sound_changes_are_learnt_in_their_context():
    pairs = [(f"{a}u{b}ik", f"{a}o{b}i'") for a in "ptkl" for b in "dmns"]
    speller = Speller({word: {translation: 1.0} for word, translation in pairs})
    assert likeliest(speller("kuwik")) == "kowi'" and likeliest(speller("xyz")) == "xyz"


@given(st.lists(st.text("abcd", min_size=1, max_size=6), unique=True, max_size=20), st.text("abcd", min_size=1))
def test_look_alikes_are_the_most_alike(words, word):
    found = LookAlikes([*words, word + "a"])(word)
    assert found and [score for _, score in found] == sorted((similarity(word, w) for w, _ in found), reverse=True)
    assert (found[0][0] == word) == (word in words)


def test_word_order_is_learnt_and_reaches_other_directions(tmp_path):
    rows = [
        (f"ini {n} sangat {a}", f"iki {n} {a} banget", f"ieu {n} {a} pisan")
        for n in ("kopi", "sate")
        for a in ("enak", "murah", "pedas", "manis", "asin")
    ]
    table = write(tmp_path / "a.csv", "\n".join(map(",".join, [("ind", "jav", "sun"), *rows])))
    held = write(tmp_path / "b.csv", "ind,jav,sun\na,b,c\n")
    serumpun("prepare", "--train", table, "--valid", held, "--test", held, "--out", tmp_path / "data").ok()
    manifest = Manifest.load(tmp_path / "data")
    lexicons = learn_lexicons(
        training_tables(manifest), manifest.languages, parse_directions("centred", manifest.languages)
    )
    assert translate(lexicons, "Ini sangat gurih", IND_JAV) == "Iki gurih banget"
    assert translate(lexicons, "Iki gurih banget", Direction("jav", "sun")) == "Ieu gurih pisan"


def test_a_dictionary_as_people_write_it(data, tmp_path):
    text = "My words\n\nNo;Indonesian;JAVANESE;notes\n1;Komputer;mesin etung (baru);x\n"
    text += "2;terima kasih;suwun\n3;abu, debu;awu\n4;kosong;\n"
    options = ["--directions", "centred", "--dictionary", write(tmp_path / "words.csv", text), "--out", tmp_path / "l"]
    assert "read 3 entries, and skipped 1" in serumpun("lexicons", data, *options).ok().stdout
    lexicons = Lexicons.load(tmp_path / "l")
    assert translate(lexicons, "Terima kasih, komputer debu", IND_JAV) == "Suwun, mesin etung awu"
    assert translate(lexicons, "suwun", IND_JAV.reversed()) == "terima kasih"
    write(tmp_path / "words.csv", "ind,french\na,b\n")
    serumpun("lexicons", data, *options).refused("words.csv has no entries", "--columns")
    serumpun("lexicons", data, "--out", tmp_path / "words.csv").refused("words.csv")
    assert (tmp_path / "words.csv").read_text() == "ind,french\na,b\n"


def test_a_dictionary_takes_the_corpus_apostrophe(corpus, tmp_path):
    table, data = write(tmp_path / "a.csv", (corpus / "train.csv").read_text().replace("k ", "' ")), tmp_path / "data"
    serumpun("prepare", "--train", table, "--languages", "ind,mad", "--out", data).ok()
    words = write(tmp_path / "words.csv", "ind,mad\nkomputer,pa’etong`\n")
    serumpun("lexicons", data, "--dictionary", words, "--out", tmp_path / "l").ok()
    lexicons = Lexicons.load(tmp_path / "l")
    assert translate(lexicons, "komputer", IND_MAD) == "pa'etong'"
    assert translate(lexicons, "pa’etong’", IND_MAD.reversed()) == "komputer"


def test_unrelated_languages_get_no_lexicon(corpus, tmp_path):
    rows = [line.strip().split(",") for line in lines_of(corpus / "train.csv")[1:]]
    table = "".join(f"{row[0]},{row[4]},{other[1]}\n" for row, other in zip(rows, rows[::-1], strict=True))
    serumpun("prepare", "--train", write(tmp_path / "a.csv", f"ind,jav,sun\n{table}"), "--out", tmp_path / "data").ok()
    assert (
        "ind-sun gets no lexicon" in serumpun("lexicons", tmp_path / "data", "--out", tmp_path / "l.json").ok().stdout
    )
    stored = json.loads((tmp_path / "l.json").read_text())
    assert set(stored["tables"]) == {"ind-jav", "jav-ind"} and len(stored["unrelated"]) == 4


@needs_shared
def test_the_teacher_beats_word_for_word_on_nusax_validation(tmp_path):
    splits = [
        word for split in ("train", "valid", "test") for word in (f"--{split}", SHARED / "nusax" / f"{split}.csv")
    ]
    serumpun("prepare", *splits, "--languages", "ind,jav", "--out", tmp_path / "data").ok()
    serumpun("lexicons", tmp_path / "data", "--directions", "ind-jav", "--out", tmp_path / "l").ok()
    manifest = Manifest.load(tmp_path / "data")
    sources, references = zip(*manifest.pairs("valid", IND_JAV), strict=True)
    baseline, teacher = (
        Scorer(references, "jav", True)(system.translate_lines(sources, IND_JAV))["bleu"]
        for system in (WordForWord(manifest, [IND_JAV]), Lexicons.load(tmp_path / "l"))
    )
    assert 35 < baseline < teacher - 2
