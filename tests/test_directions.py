import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairseq_plugins.core.directions import Direction, parse_directions, parse_weights
from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.languages import iso_code, parse_languages

RING = ["ind", "sun", "ban", "mad", "jav"]


def names(text, languages=RING, central=None):
    return [str(direction) for direction in parse_directions(text, languages, central)]


@pytest.mark.parametrize(
    ("code", "labels"),
    {
        "ind": [
            "id",
            "IND",
            "id_ID",
            "ind_Latn",
            "Indonesian",
            " indonesian ",
            "Bahasa Indonesia",
            "Bhs. Indonesia",
            "Indonesian (id)",
        ],
        "msa": ["ms", "zsm", "zsm_Latn", "Malay", "ms-MY"],
        "bbc": ["toba_batak", "Toba Batak", "Toba"],
        "ban": ["Balinese", "Bali"],
        "min": ["Minang", "Minangkabau:"],
        "nij": ["ngaju"],
        None: ["labels", "text", "indonesian text", "utterance_id", "", "Batak", "Malay (Ambon)"],
    }.items(),
)
def test_language_labels(code, labels):
    assert [iso_code(label) for label in labels] == [code] * len(labels)


def test_own_labels_are_kept_as_typed():
    assert parse_languages("jv,Osing_Kota") == ["jav", "Osing_Kota"]
    for bad in ("id,ind", "a/b,id", ""):
        with pytest.raises(UserError):
            parse_languages(bad)


def test_the_papers_setups():
    assert set(names("centred")) == {way for other in RING[1:] for way in (f"ind-{other}", f"{other}-ind")}
    assert {name for name in names("perimeter") if name.startswith("jav")} == {"jav-ind", "jav-mad"}
    assert (len(names("perimeter")), len(names("all"))) == (10, 20)
    assert all("jav" in name for name in names("centred", central="jav"))


def test_shorthand():
    assert names("ja-{id,ms},id<->ms", ["jpn", "ind", "msa"]) == ["jpn-ind", "jpn-msa", "ind-msa", "msa-ind"]
    assert parse_weights("id-{jv,su}=2,ban=3", RING) == {("ind", "jav"): 2, ("ind", "sun"): 2, ("ban", "ban"): 3}


@pytest.mark.parametrize("text", ["ind-ind", "ind", "ind-xyz", "ind-{jav", "ind-jav,", "ind-jav-sun"])
def test_bad_shorthand_is_refused(text):
    with pytest.raises(UserError):
        names(text)


@given(*[st.lists(st.sampled_from(RING), min_size=2, unique=True)] * 2, st.sampled_from(["-", "->", " <-> "]))
def test_braces_expand_to_the_product(sources, targets, arrow):
    found = parse_directions(f"{{{','.join(sources)}}}{arrow}{{{', '.join(targets)}}}", RING)
    expected = {Direction(a, b) for a in sources for b in targets if a != b}
    assert set(found) == expected | {d.reversed() for d in expected if "<" in arrow}
    assert parse_directions(",".join(map(str, found)), RING) == found


@given(st.text("indjav{},-<> ", max_size=20))
def test_any_text_gives_directions_or_a_clear_error(text):
    try:
        assert all(set(direction) <= set(RING) for direction in parse_directions(text, RING))
    except UserError as error:
        assert str(error)
