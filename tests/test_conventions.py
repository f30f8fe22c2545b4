"""Elided words, pairs that become one word, and punctuation, between an invented Spanish and Asturian."""

import pytest
from commands import serumpun, write

import serumpun as package
from fairseq_plugins.text.orthography import Orthography
from preprocess.lexicon.conventions import with_conventions

BEFORE_VOWELS = "agua arena aceite oro uva avena hielo".split()
BEFORE_CONSONANTS = "pan vino leche sal trigo carne miel".split()
NOUNS = BEFORE_VOWELS + BEFORE_CONSONANTS


def pairs():
    for noun in NOUNS:
        of = "d'" if noun in BEFORE_VOWELS else "de "
        yield f"Quiero un vaso de {noun}.", f"Quiero un vasu {of}{noun}."
        yield f"Dijo: «hay {noun} en el plato», ayer.", f"Dixo: “hai {noun} nel platu”, ayeri."
        yield f"Compra el {noun} en Gijón.", f"Compra el {noun} en Gijón."


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("conventions")
    table = write(folder / "pairs.tsv", "".join(f"{spa}\t{ast}\n" for spa, ast in [("spa", "ast"), *pairs()]))
    serumpun("learn", table, "--model", folder / "model").ok()
    return package.Translator.load(folder / "model")


@pytest.mark.parametrize(
    ("spa", "ast"),
    [
        ("Un vaso de ajo", "Un vasu d'ajo"),
        ("Un vaso de tomillo", "Un vasu de tomillo"),
        ("De ajo, de avena (de oro)", "D'ajo, d'avena (d'oro)"),
        ("Un vaso de Avilés", "Un vasu d'Avilés"),
        ("Un vaso de 3", "Un vasu de 3"),
        ("Dijo «un vaso» ayer", "Dixo “un vasu” ayeri"),
    ],
)
def test_both_ways(model, spa, ast):
    assert model.translate([spa], to="ast", source="spa") == [ast]
    assert model.translate([ast], to="spa", source="ast") == [spa]


def test_a_name_with_an_apostrophe_is_kept(model):
    assert model.translate(["Dixo D'Angelo ayeri"], to="spa", source="ast") == ["Dijo D'Angelo ayer"]


def test_no_alternative_would_need_other_spaces(model):
    (translation,) = model.translate_in_detail(["Un vaso de ajo"], to="ast", source="spa")
    assert [list(phrase.alternatives) for phrase in translation.phrases if phrase.text == "d'"] == [[]]


def test_two_words_become_one_only_together(model):
    lines = ["Hay sal en el vaso", "Hay el vaso en Gijón"]
    assert model.translate(lines, to="ast", source="spa") == ["Hai sal nel vasu", "Hai el vasu en Gijón"]


def test_marks_that_the_corpus_does_not_have_stay(model):
    assert model.translate(['Dijo "un vaso" ayer'], to="ast", source="spa") == ['Dixo "un vasu" ayeri']


def test_a_script_gets_its_own_stop_and_comma_but_not_in_numbers_or_abbreviations(tmp_path):
    rows = [f"ada {noun}, ada nasi.\tana {noun}، ana sega۔\n" for noun in NOUNS]
    translator = package.learn([write(tmp_path / "a.tsv", "".join(["ind\tjav\n", *rows]))], tmp_path / "model")
    line = "1. ada nasi. ada dr. ada 2,5, ada nasi... ada."
    assert translator.translate([line], to="jav", source="ind") == ["1. ana sega۔ ana dr. ana 2,5، ana sega... ana۔"]


def test_letters_before_an_apostrophe_are_no_word_by_chance():
    uzbek = ["bo'lib bo'ladi bo'lgan bo'lsa bo'yicha bo'lishi bo'sh"]
    assert not with_conventions(Orthography.learn(uzbek), uzbek).proclitics
