"""What a word is, what is protected, and how an engine's words become text again."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairseq_plugins.engine import Word
from fairseq_plugins.text.names import Capital
from fairseq_plugins.text.orthography import Orthography
from fairseq_plugins.text.protected import PLACEHOLDERS
from fairseq_plugins.text.segments import split_cells, split_sentences
from fairseq_plugins.text.sentence import Sentence
from fairseq_plugins.text.tokens import tokeniser
from fairseq_plugins.text.words import is_word, tidy
from fairseq_plugins.text.writing import write

PLAIN = Orthography()
MADURESE = Orthography.learn(["ta' sa'ba' enak", "reng ana' kene'", "bapa' ban ebu' ta'"])


def words(text, orthography=PLAIN):
    return tokeniser(orthography).words(text)


def rewritten(text, changes, order=None, source=PLAIN, target=PLAIN):
    sentence = Sentence.read(text, source)
    found = [Word(changes.get(word, word), place, place + 1) for place, word in enumerate(sentence.words)]
    return write(sentence, [found[place] for place in order] if order else found, target).text()


@pytest.mark.parametrize(
    "span",
    [
        *"www.tokopedia.com www.bca.co.id rumah.com toko.id/makanan?a=1 https://a.example/B?c=1&d=enak".split(),
        *"info@rumah-makan.example @Dewi_7 #makanenak /home/saya/makanan.txt ~/makan ../saya/enak harga.xlsx".split(),
        *r"%(nama)s $harga {harga:.2f} ${nama} %s %1$d %NAMA% &amp; &#39; \\server\makanan nama_saya makan()".split(),
        *"1994 1.500,25 12:30 17/8/1945 ke-3 A4 COVID-19 Rp10.000 ٣٤ [USERNAME] --harga-murah 😀 👍🏽".split(),
        *("{{ harga }}", "{% if enak %}", "10\u00a0000", "`makan enak`", "<code>saya makan</code>", "<!-- saya -->"),
        *('<a href="/makanan/enak" class="besar">', "<img alt='a > b'/>", r"C:\Data Saya\makanan enak\a.txt"),
    ],
)
@pytest.mark.parametrize("around", ["Saya suka {} sekali.", "({}), katanya", "{}"])
def test_engines_never_see_a_protected_span(span, around):
    sentence = Sentence.read(around.format(span), PLAIN)
    assert list(sentence.protected.values()) == [span]
    assert list(filter(is_word, sentence.words)) == list(filter(is_word, words(around.format(""))))


@pytest.mark.parametrize("text", ["enak.tapi mahal", "dan/atau", "makan/minum/tidur", "harga:murah", "a < b dan c > d"])
def test_ordinary_text_is_not_protected(text):
    assert not Sentence.read(text, PLAIN).protected


def test_only_the_visible_text_of_a_link_is_translated():
    changes = {"daftar": "dhaftar", "harga": "rega", "makanan": "panganan"}
    assert rewritten("[daftar harga](harga/makanan.md)", changes) == "[dhaftar rega](harga/makanan.md)"


@pytest.mark.parametrize(
    "word", ["ᮞᮥᮔ᮪ᮓ", "ᨒᨚᨈᨑ", "مَكَنَنْ", "ᯅᯖᯂ᯲", "שָׁלוֹם", "می\u200cخواهم", "ꦗꦮ", "teppa'na", "col·legi", "ིཀ"]
)
def test_a_word_in_any_script_is_one_word(word):
    assert words(f"{word}, {word}") == [whole := unicodedata.normalize("NFC", word), ",", whole] and is_word(whole)


def test_the_corpus_says_whether_a_script_has_spaces():
    spaced = Orthography.learn(["สายา มากัน นาซิ", "ดิยา มินุม โกปิ"])
    unspaced = Orthography.learn(["วันนี้อากาศดีมากเราจึงออกไปเดินเล่น ที่สวนสาธารณะใกล้บ้าน"])
    assert len(words("สายา มากัน", spaced)) == 2 < len(words("สายา มากัน", unspaced))


def test_the_corpus_says_whether_a_digit_is_a_letter():
    squamish = Orthography.learn(["ha7lh skwáyel", "ta swi7ka i7xw", "kata2 A4 20an"])
    assert words("ha7lh 7 17 A4 ke-7", squamish) == ["ha7lh", *[PLACEHOLDERS[0]] * 4]
    assert words("ha7lh") == [PLACEHOLDERS[0]]


def test_the_corpus_says_how_i_is_capitalised():
    turkish = Orthography.learn(["ılık sıcak kırmızı ışık"])
    assert words("Iang İyi", turkish) == ["ıang", "iyi"] and words("Iang İyi") == ["iang", "iyi"]
    assert rewritten("Baik. BAIK ya", {"baik": "iyi"}, target=turkish) == "İyi. İYİ ya"


@pytest.mark.parametrize(
    ("orthography", "text", "expected"),
    [
        (PLAIN, "Katanya 'sangat enak'.", "katanya ' sangat enak ' ."),
        (PLAIN, "Katanya ‘enak’ Jum'at", "katanya ‘ enak ’ jum'at"),
        (MADURESE, "Ta’ sa`ba` laju'", "ta' sa'ba' laju'"),
        (MADURESE, "‘Ta’ sa’ba’ enak’, ana’", "‘ ta' sa'ba' enak ’ , ana'"),
        (MADURESE, "'enak' ta'", "' enak ' ta'"),
    ],
)
def test_an_apostrophe_is_a_letter_or_a_quotation_mark(orthography, text, expected):
    assert words(text, orthography) == expected.split()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Saya di Kota Baru dekat Rumah Sakit Harapan Kita.", "INITIAL NAME NAME NAME NAME NAME NAME"),
        ("Saya ke Bali. Naik KRL, ya?", "INITIAL PERHAPS_NAME INITIAL PERHAPS_NAME"),
        ("Budi Santoso pergi ke Jl. Baru pakai iPhone", "PERHAPS_NAME PERHAPS_NAME PERHAPS_NAME PERHAPS_NAME NAME"),
        ('Katanya, "Saya lapar."', "INITIAL INITIAL"),
        ("Dilarang Merokok", "HEADING HEADING"),
        ("Harga Beras di Pasar Naik", "HEADING HEADING HEADING HEADING"),
        ("AWAS ANJING", "HEADING HEADING"),
    ],
)
def test_what_capitals_say(line, expected):
    assert list(Sentence.read(line, PLAIN).capitals.values()) == [Capital[name] for name in expected.split()]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Sangat enak. Sangat enak pada hari Minggu", "Enak banget. Enak banget ing dina Ahad"),
        ("SANGAT ENAK. SANGAT ENAK PADA HARI MINGGU", "ENAK BANGET. ENAK BANGET ING DINA AHAD"),
        ("sangat enak. Sangat\u00a0enak  pada hari minggu", "enak banget. Enak\u00a0banget  ing dina ahad"),
    ],
)
def test_capitals_follow_their_words_but_the_first_one_and_spaces_stay_in_place(source, expected):
    changes = {"sangat": "banget", "pada": "ing", "hari": "dina", "minggu": "ahad"}
    assert rewritten(source, changes, order=[1, 0, 2, 4, 3, 5, 6, 7]) == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Yang enak (yang murah yang), yang", "Enak (murah),"),
        ("a yang yang b", "a b"),
        ("  yang a\tyang b", "  a\tb"),
        ("yang", "yang"),
    ],
)
def test_a_word_that_is_left_out_takes_one_space_with_it(source, expected):
    assert rewritten(source, {"yang": ""}) == expected


def test_a_script_without_capitals_gets_them_at_each_sentence():
    output = [Word(text, 0, 1, space=space) for space, text in [("", "anjing"), ("", "."), (" ", "ya")]]
    assert write(Sentence.read("犬です。", PLAIN), output, PLAIN).text() == "Anjing. Ya"


@given(st.text())
def test_tokens_hold_every_character(raw):
    line = tidy(raw).rstrip()
    assert "".join(token.space + token.written for token in tokeniser(MADURESE)(line)) == line


@given(st.data())
def test_no_engine_can_lose_or_repeat_a_span(data):
    sentence = Sentence.read("  a <b>www.b.id</b> c\u00a0d 1994  {e}", PLAIN)
    places = st.integers(0, len(sentence) - 1)
    texts = st.sampled_from(["x", "", ",", *PLACEHOLDERS])
    word = st.builds(
        lambda text, place, space: Word(text, place, place + 1, space=space),
        texts,
        places,
        st.sampled_from([None, " "]),
    )
    output = write(sentence, data.draw(st.lists(word, max_size=12)), PLAIN).text()
    assert [output.count(span) for span in ("<b>", "www.b.id", "</b>", "1994", "{e}", "\u00a0")] == [1] * 6
    assert output.startswith("  ") and output.index("<b>") < output.index("</b>") and output.count("<") == 2


def test_sentences_and_cells():
    text = '1. Ke Jl. Baru, a.n. Budi. "Ya!" katanya. Lihat <a title="A. B">ini</a>! 犬です。猫'
    parts = ["1. Ke Jl. Baru, a.n. Budi. ", '"Ya!" katanya. ', 'Lihat <a title="A. B">ini</a>! ', "犬です。", "猫"]
    assert split_sentences(text) == parts
    assert split_cells("\ta \t b\tc\t") == ["\ta \t ", "b\t", "c\t"]


@given(st.text('aB .!\t"。<>'))
def test_splitting_loses_nothing(text):
    assert "".join(split_sentences(text)) == "".join(split_cells(text)) == text
