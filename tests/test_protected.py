"""What no engine may change, on the built-in corpus and with the model that 0.1.0 released."""

import re

import pytest
from commands import SHARED, lines_of, needs_shared, serumpun
from hypothesis import given, settings
from hypothesis import strategies as st
from learnt import rows_of

from serumpun import Translator

RELEASED = SHARED.parent / "released" / "0.1.0" / "model"
names = st.text("abdgkmnrstu", min_size=4, max_size=8)
FORMS = [
    *"www.{}.co.id https://{}.example/di?dan=1 {}@di-dan.example {}.com /home/{}/di.txt %({})s ${} {{{}:.2f}}".split(),
    *("&{};", "{{{{ {} }}}}", '<a href="/di/{}" class="dan">', "</{}>", "`di {} dan`", "{}_dan", "@{}"),
]
spans = st.builds(str.format, st.sampled_from(FORMS), names) | st.from_regex(
    r"[1-9][0-9]{3}([.,][0-9]{2})?", fullmatch=True
)
spaces = st.sampled_from([" ", " ", "  ", "\t", "\u00a0", " \u2003 "])


@pytest.fixture(
    scope="module",
    params=[
        "lexicon",
        *(pytest.param(name, marks=pytest.mark.slow) for name in ("network", "alone", "export", "untrained")),
    ],
)
def translate(request, tmp_path_factory):
    name, out = request.param, tmp_path_factory.mktemp("engine") / "model"
    model = request.getfixturevalue("learnt") if name == "lexicon" else request.getfixturevalue("demo") / "model"
    if name == "export":
        serumpun("export", model, "--format", "ctranslate2", "--to", "jav", "--out", out).ok()
    elif name == "untrained":
        serumpun(
            "pack", request.getfixturevalue("checkpoint"), "--data", request.getfixturevalue("data"), "--out", out
        ).ok()
    translator = Translator.load(out if out.exists() else model)
    options = {
        "engine": "lexicon" if name == "lexicon" else "network",
        **({"draft_weight": 0} if name == "alone" else {}),
    }
    return lambda line: translator.translate([line], "jav", "ind", **options)[0]


@settings(max_examples=30)
@given(data=st.data())
def test_each_engine_returns_each_span_and_each_space_exactly_once(translate, corpus, data):
    tokens = data.draw(st.sampled_from(rows_of(corpus / "test.csv")))["ind"].split()
    inserted = data.draw(st.lists(spans, min_size=1, max_size=4))
    for span in inserted:
        tokens.insert(data.draw(st.integers(0, len(tokens))), span)
    line = "".join(data.draw(spaces) + token for token in tokens) + data.draw(spaces)
    output = translate(line)
    assert [output.count(span) for span in inserted] == [line.count(span) for span in inserted]
    assert [output.count(space) for space in "\t\u00a0\u2003"] == [line.count(space) for space in "\t\u00a0\u2003"]
    assert re.match(r"\s*", output)[0] == re.match(r"\s*", line)[0] and output.endswith(line[len(line.rstrip()) :])


def test_text_in_the_target_language_is_copied_and_counted(learnt, corpus):
    rows = [row for row in rows_of(corpus / "test.csv") if len(row["jav"].split()) > 4][:10]
    result = serumpun(
        "translate", learnt, "--to", "jav", input="".join(f"{row['jav']}\n{row['ind']}\n" for row in rows)
    )
    assert result.lines[::2] == [row["jav"] for row in rows] and "10 of 20 lines" in result.stderr
    assert not set(result.lines[1::2]) & {row["ind"] for row in rows}


@needs_shared
def test_a_line_that_mixes_two_languages_is_translated():
    mixed = "Aku seneng banget karo panganan sing ana ing kene, yang enak lan murah."
    assert " sing enak " in Translator.load(RELEASED).translate([mixed], "jav", "ind", engine="lexicon")[0]


@pytest.fixture(scope="module", params=["lexicon", pytest.param("network", marks=pytest.mark.slow)])
def released(request):
    translator = Translator.load(RELEASED)
    return lambda lines, to="jav", source="ind": translator.translate(lines, to, source, engine=request.param)


@needs_shared
@pytest.mark.parametrize(
    "kept",
    [
        *"www.tokopedia.com www.bca.co.id info@rumah-makan.example rumah.com /home/saya/makanan.txt".split(),
        *("%(nama)s $harga {{ harga }} {harga:.2f}", '<a href="/makanan/enak" class="besar">', "Rp\u00a010\u00a0000"),
    ],
)
def test_addresses_fields_and_tags(released, kept):
    (output,) = released([f"Saya melihat {kept} dan makanannya enak."])
    assert output.startswith("Aku ") and output.count(f" {kept} ") == 1


@needs_shared
def test_links_white_space_and_quotations(released):
    lines = [
        "[daftar harga](harga/makanan.md)",
        "    - makanan ini enak\tdan murah",
        "Katanya 'sangat enak'.",
        'Katanya "sangat enak".',
    ]
    link, indented, single, double = released(lines)
    assert link.endswith(" rega](harga/makanan.md)") and indented == "    - panganan iki enak\tlan murah"
    assert single == double.replace('"', "'") and single.endswith(" 'enak banget'.")


@needs_shared
def test_names_and_headings(released):
    sentence, heading = released(["Saya tinggal di Kota Baru dekat Rumah Sakit Harapan Kita.", "Dilarang Merokok"])
    assert (
        " Kota Baru " in sentence and sentence.endswith(" Rumah Sakit Harapan Kita.") and heading == "Dilarang Ngrokok"
    )


@needs_shared
def test_no_doubled_marks_and_no_broken_names(released):
    lines = [lines_of(SHARED / "flores200" / "devtest" / "ind_Latn.devtest")[number - 1] for number in (3, 8, 24)]
    for line, output in zip(lines, released(lines, "sun"), strict=True):
        assert re.findall(r"[^\w\s-]|--", output) == re.findall(r"[^\w\s-]|--", line)
        assert all(f"{name} " in output.replace(",", " ") for name in ("Siminoff", "Stars") if name in line)


@needs_shared
def test_text_that_needs_no_translation_and_short_lines_that_do(released):
    assert released(["Saya pesan sate dan teh tawar."], "ind", None) == ["Saya pesan sate dan teh tawar."]
    javanese = [" ".join(row["javanese"].split()) for row in rows_of(SHARED / "nusax" / "valid.csv")]
    assert sum(map(str.__eq__, released(javanese, source=None), javanese)) >= 97
    assert released(["Harga murah", "Enak sekali"], source=None)[0] == "Rega murah"
