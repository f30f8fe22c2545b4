import csv
import json
import random

import numpy as np
import pytest
from commands import SHARED, lines_of, needs_shared, serumpun, write
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu import BLEU, CHRF

from fairseq_plugins.core.directions import Direction, parse_directions
from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.manifest import Manifest
from fairseq_plugins.lexicon import lexicons as engine
from fairseq_plugins.lexicon.lexicons import Lexicons
from fairseq_plugins.text.sentence import Sentence
from fairseq_plugins.text.words import is_word, normalise
from preprocess.lexicon import corpus as corpora
from preprocess.lexicon.learning import PROGRESS_STEPS, add_to, learn_lexicons
from preprocess.lexicon.word_for_word import WordForWord
from preprocess.readers.base import Source

IND_JAV, IND_MAD, JAV_SUN = Direction("ind", "jav"), Direction("ind", "mad"), Direction("jav", "sun")
RELEASED = SHARED.parent / "released" / "0.1.0" / "model" / "lexicons.json"


def table(**columns):
    return Source("table", list(columns), lambda: zip(*columns.values(), strict=True))


def columns_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return {name: list(map(normalise, cells)) for name, *cells in zip(*csv.reader(file), strict=True)}


def learn(dictionaries=(), directions="centred", **columns):
    return learn_lexicons([table(**columns)], list(columns), parse_directions(directions, list(columns)), dictionaries)


def translate(lexicons, line, direction=IND_JAV):
    return lexicons.translate_lines([line], direction)[0]


def bleu(lexicons, columns, direction=IND_JAV):
    output = lexicons.translate_lines(columns[direction.source], direction)
    return BLEU(lowercase=True).corpus_score(output, [columns[direction.target]]).score


@pytest.fixture(scope="module")
def train(corpus):
    return columns_of(corpus / "train.csv")


@pytest.fixture(scope="module")
def test(corpus):
    return columns_of(corpus / "test.csv")


@pytest.fixture(scope="module")
def stored(train, tmp_path_factory):
    path = tmp_path_factory.mktemp("lexicons") / "lexicons.json"
    learn(**{name: train[name] for name in ("ind", "jav", "sun")}).save(path)
    return path


@pytest.fixture
def lexicons(stored):
    return Lexicons.load(stored)


def test_supervised_and_pivoted_directions_beat_word_for_word(lexicons, data, test):
    baseline = WordForWord(Manifest.load(data), list(lexicons.tables))
    assert JAV_SUN not in lexicons.tables and lexicons.rankers.sentences.layers
    for direction in (IND_JAV, JAV_SUN):
        assert 30 < bleu(baseline, test, direction) < bleu(lexicons, test, direction) - 5


def test_a_translation_does_not_depend_on_the_other_lines(stored, lexicons, test, monkeypatch):
    lines = [f"{line} Dibagi-bagikannya {line[::-1]}" for line in test["jav"]]
    together = lexicons.translate_lines(lines, JAV_SUN)
    alone = Lexicons.load(stored)
    monkeypatch.setattr(engine, "_REMEMBERED_TEXTS", 500)
    assert [translate(alone, line, JAV_SUN) for line in reversed(lines)] == together[::-1]


def test_every_row_counts_in_any_order(train, tmp_path, monkeypatch):
    monkeypatch.setattr(corpora, "_CELLS_PER_BLOCK", 1500)
    rows = [
        (f"{ind} x{a}q", f"{jav} y{a}w") for ind, jav, a in zip(train["ind"], train["jav"], "abcdefghij", strict=False)
    ]
    rows += list(zip(train["ind"], train["jav"], strict=True))
    for name in "ab":
        random.Random(name).shuffle(rows)
        steps = []
        learnt = learn_lexicons([Source("rows", ["ind", "jav"], rows.__iter__)], IND_JAV, [IND_JAV], (), steps.append)
        learnt.save(tmp_path / name)
        assert sum(steps) == PROGRESS_STEPS and all(learnt.knows(f"x{a}q", IND_JAV) for a in "abcdefghij")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@given(st.text())
def test_any_text_gets_words_in_its_place_and_no_marks_of_their_own(stored, text):
    lexicons = Lexicons.load(stored)
    sentence = Sentence.read(text, lexicons.orthography("ind"))
    (choices,) = lexicons.choices([sentence], IND_JAV)
    assert sorted(token for word, _ in choices for token in range(word.start, word.end)) == list(range(len(sentence)))
    for word, behind in choices:
        source = sentence.words[word.start]
        assert 0 <= word.confidence <= 1 and list(behind) == list(word.alternatives) and word.text not in behind
        assert all(map(is_word, word.text.split())) if is_word(source) else word.text == source


def test_confidence_tells_right_words_from_wrong_ones(lexicons, test):
    sentences = [Sentence.read(line, lexicons.orthography("ind")) for line in test["ind"]]
    confidences = {True: [], False: []}
    for words, reference in zip(lexicons.translate(sentences, IND_JAV), test["jav"], strict=True):
        for word in words:
            if is_word(word.text):
                confidences[word.text in reference.lower()].append(word.confidence)
    assert np.mean(np.subtract.outer(confidences[True], confidences[False]) > 0) > 0.8


SYLLABIC = str.maketrans(
    dict(zip("aeioubcdfghjklmnprstwy", "\u1ba4\u1ba5\u1ba6\u1ba7\u1ba8ᮊᮋᮌᮍᮎᮏᮐᮑᮒᮓᮔᮕᮖᮗᮘᮙᮚ", strict=True))
)


@pytest.mark.parametrize(
    ("source", "target"),
    [(SYLLABIC, SYLLABIC), ({ord("k"): "7"},) * 2, (SYLLABIC, {})],
    ids=["marks", "7", "two scripts"],
)
def test_the_script_does_not_matter(train, test, source, target):
    def score(source, target):
        ind, jav = (
            [line.lower().translate(letters) for line in train[name] + test[name]]
            for name, letters in (("ind", source), ("jav", target))
        )
        size = len(train["ind"])
        return bleu(learn(ind=ind[:size], jav=jav[:size], directions="ind-jav"), {"ind": ind[size:], "jav": jav[size:]})

    assert score(source, target) > score({}, {}) - 5


def test_scripts_without_spaces_get_subwords_and_no_spaces(train, test):
    letters = "abcdefghijklmnoprstuwy"
    scripts = {"ind": "กขคงจชดตถทนบปผพฟมยรลวส", "jav": "ກຂຄງຈຊດຕຖທນບປຜພຟມຍຣລວສ"}
    ind, jav = (
        [line.lower().translate(str.maketrans(letters, scripts[name], " ")) for line in train[name] + test[name]]
        for name in IND_JAV
    )
    size = len(train["ind"])
    output = learn(ind=ind[:size], jav=jav[:size], directions="ind-jav").translate_lines(ind[size:], IND_JAV)
    assert " " not in "".join(output) and CHRF().corpus_score(output, [jav[size:]]).score > 40


def test_word_order_is_learnt_and_reaches_other_directions():
    pairs = [(noun, taste) for noun in ("kopi", "sate") for taste in ("enak", "murah", "pedas", "manis", "asin")]
    forms = {"ind": "ini {} sangat {}", "jav": "iki {} {} banget", "sun": "ieu {} {} pisan"}
    lexicons = learn(**{name: [form.format(*pair) for pair in pairs] for name, form in forms.items()})
    assert translate(lexicons, "Ini sangat gurih") == "Iki gurih banget"
    assert translate(lexicons, "Iki gurih banget", JAV_SUN) == "Ieu gurih pisan"


def test_neighbours_choose_a_words_sense_and_names_are_kept_whole():
    ind = [f"{part} sakit sekali" for part in ("kaki", "perut", "gigi", "mata")] + ["ke rumah sakit", "di rumah sakit"]
    jav = [f"{part} lara tenan" for part in ("sikil", "weteng", "untu", "mripat")] + [
        "nang rumah sakit",
        "ing rumah sakit",
    ]
    lexicons = learn(ind=ind, jav=jav)
    assert translate(lexicons, "Perut sakit di rumah sakit") == "Weteng lara ing rumah sakit"
    assert translate(lexicons, "gigi di Kaki Sakit") == "untu ing Kaki Sakit"
    assert translate(lexicons, "Kaki Sakit Sekali") == "Sikil Lara Tenan"
    add_to(lexicons, [table(ind=["ke Mata Kaki"], jav=["nang Mripat Sikil"])])
    assert translate(lexicons, "di Mata Kaki, ke Mata Sakit") == "ing Mripat Sikil, nang Mata Sakit"


def test_accents_that_the_corpus_does_without():
    pairs = table(ind=["yang enak", "yang besar"], ban=["sane jaen", "sane gede"])
    lexicons = learn_lexicons([pairs], pairs.languages, parse_directions("all", pairs.languages))
    assert translate(lexicons, "sané gedé", Direction("ban", "ind")) == "yang besar"
    assert translate(lexicons, "sane Gedé Agung", Direction("ban", "ind")) == "yang Gedé Agung"
    assert translate(lexicons, "déjà vu sané jaen", Direction("ban", "ind")) == "déjà vu yang enak"


def test_text_without_translations_teaches_words_by_their_company(train, test, tmp_path):
    serumpun("demo-corpus", "--out", tmp_path / "more", "--sentences", 1200).ok()
    more = columns_of(tmp_path / "more" / "train.csv")
    rows = [row for row in zip(train["ind"], train["jav"], strict=True) if "telah" not in row[0].lower()]
    pairs = Source("pairs", ["ind", "jav"], rows.__iter__)
    lexicons = learn_lexicons([pairs, table(ind=more["ind"][:600]), table(jav=more["jav"][600:])], IND_JAV, [IND_JAV])
    line = next(line for line in test["ind"] if " telah " in line)
    (words,) = lexicons.translate([Sentence.read(line, lexicons.orthography("ind"))], IND_JAV)
    assert not lexicons.knows("telah", IND_JAV) and "wis" in [word.text for word in words]


def test_a_sentence_or_a_dictionary_is_enough():
    assert translate(learn(ind=["Selamat pagi."], jav=["Sugeng enjing."]), "Pagi, Budi!") == "Enjing, Budi!"
    assert translate(learn(ind=["Ya."], jav=["Nggih."]), "Ya, saya") == "Nggih, saya"
    lexicons = learn_lexicons([], IND_JAV, [], [table(ind=["air", "terima kasih"], jav=["banyu", "suwun"])])
    assert translate(lexicons, "Terima kasih, air kopi") == "Suwun, banyu kopi"
    assert lexicons.translate_lines(["", "..."], IND_JAV.reversed()) == ["", "..."]


@pytest.mark.parametrize("direction", [IND_JAV, JAV_SUN], ids=["supervised", "pivoted"])
def test_a_correction_is_used_at_once_and_loses_nothing(lexicons, train, test, direction, tmp_path):
    source, target = direction
    before, line = bleu(lexicons, test, direction), f"{test[source][0][:-1]} teleskop"
    assert "keker" not in translate(lexicons, line, direction)
    add_to(lexicons, [table(**{source: [f"{train[source][2]} teleskop"], target: [f"{train[target][2]} keker"]})])
    assert translate(lexicons, line, direction).endswith(" keker") and bleu(lexicons, test, direction) > before - 1
    lexicons.notes["mine"] = [1]
    lexicons.save(tmp_path / "l")
    again = Lexicons.load(tmp_path / "l")
    assert again.notes == {"mine": [1]} and translate(again, line, direction) == translate(lexicons, line, direction)


def test_a_language_can_be_added(lexicons, train, test):
    add_to(lexicons, [table(ind=train["ind"], mad=train["mad"])])
    assert bleu(lexicons, test, IND_MAD) > 70 and bleu(lexicons, test, Direction("jav", "mad")) > 50
    for language in lexicons.languages:
        words = Sentence.read(" ".join(test[language][:2]), lexicons.orthography(language)).words
        assert max(lexicons.languages, key=lambda name: lexicons.log_likelihood(words, name)) == language


def test_a_word_list_gives_its_counts(lexicons):
    add_to(lexicons, [Source("list", ["jav"], lambda: iter([("Omah",)]), counts=lambda: iter([("Omah", 12)]))])
    assert lexicons.word_counts("jav")["omah"] == 12


def test_a_dictionary_as_people_write_it(data, tmp_path):
    text = "My words\n\nNo;Indonesian;JAVANESE;notes\n1;Komputer;mesin etung (baru);x\n"
    text += "2;terima kasih;suwun\n3;abu, debu;awu\n4;kosong;\n"
    words = write(tmp_path / "words.csv", text)
    options = ["--directions", "ind<->jav", "--dictionary", words, "--out", tmp_path / "l"]
    assert "read 3 entries, and skipped 1" in serumpun("lexicons", data, *options).ok().stdout
    lexicons = Lexicons.load(tmp_path / "l")
    assert translate(lexicons, "Terima kasih, komputer debu") == "Suwun, mesin etung awu"
    assert translate(lexicons, "suwun", IND_JAV.reversed()) == "terima kasih"
    write(words, "ind,french\na,b\n")
    serumpun("lexicons", data, *options).refused("words.csv has no entries", "--columns")
    serumpun("lexicons", data, "--out", words).refused("words.csv")
    assert words.read_text() == "ind,french\na,b\n"


def test_a_dictionary_takes_the_corpus_apostrophe(train):
    mad = [line.replace("k ", "' ") for line in train["mad"]]
    lexicons = learn([table(ind=["komputer"], mad=["pa’etong`"])], ind=train["ind"], mad=mad)
    assert translate(lexicons, "komputer", IND_MAD) == "pa'etong'"
    assert translate(lexicons, "pa’etong’", IND_MAD.reversed()) == "komputer"


def test_unrelated_languages_get_no_lexicon(corpus, tmp_path):
    rows = [line.strip().split(",") for line in lines_of(corpus / "train.csv")[1:]]
    text = "".join(f"{row[0]},{row[4]},{other[1]}\n" for row, other in zip(rows, rows[::-1], strict=True))
    serumpun("prepare", "--train", write(tmp_path / "a.csv", f"ind,jav,sun\n{text}"), "--out", tmp_path / "data").ok()
    assert "ind-sun gets no lexicon" in serumpun("lexicons", tmp_path / "data", "--out", tmp_path / "l").ok().stdout
    lexicons = Lexicons.load(tmp_path / "l")
    assert set(lexicons.directions) == {IND_JAV, IND_JAV.reversed()} and len(lexicons.unrelated) == 4


@pytest.mark.parametrize("field", ["keys", "features"])
def test_a_damaged_file_is_refused(stored, tmp_path, field):
    damage = {"keys": ('"keys": "', '"keys": "AAAA'), "features": ('"features": [', '"features": ["new", ')}[field]
    with pytest.raises(UserError, match="was edited"):
        Lexicons.load(write(tmp_path / "l", stored.read_text(encoding="utf-8").replace(*damage)))


def test_format_1_opens_and_learns_more(tmp_path):
    words = {"sangat": {"banget": 6.0}, "enak": {"eco": 3.0, "": 0.7}}
    tables = {"ind-jav": {"words": words, "moves": {"sangat": {"banget": 0.7}}}}
    bigrams = {"ind": {"sangat": {"enak": 2}, "enak": {"12": 1}}, "jav": {"eco": {"banget": 2}}}
    fields = {"format": 1, "tables": tables, "bigrams": bigrams, "dictionary": {"ind-jav": {"air": {"banyu": 2}}}}
    lexicons = Lexicons.load(write(tmp_path / "l", json.dumps(fields)))
    add_to(lexicons, [table(ind=["air kopi enak"], jav=["banyu wedang eco"])])
    assert translate(lexicons, "Air kopi sangat enak") == "Banyu wedang eco banget"


def nusax(split):
    columns = columns_of(SHARED / "nusax" / f"{split}.csv")
    return {"ind": columns["indonesian"], "jav": columns["javanese"]}


@needs_shared
@pytest.mark.slow
def test_quality_on_nusax_validation():
    lexicons = learn(**nusax("train"))
    assert bleu(lexicons, nusax("valid")) > 42


@needs_shared
def test_the_released_lexicons_translate_as_well_as_they_did(tmp_path):
    lexicons, valid = Lexicons.load(RELEASED), nusax("valid")
    assert bleu(lexicons, valid) > 42
    assert translate(lexicons, "Dilarang Merokok") == "Dilarang Ngrokok"
    lexicons.save(tmp_path / "l")
    assert Lexicons.load(tmp_path / "l").translate_lines(valid["ind"], IND_JAV) == lexicons.translate_lines(
        valid["ind"], IND_JAV
    )
