import pytest
from commands import serumpun, write

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.languages import find_language, language_name, name_languages, parse_code
from fairseq_plugins.core.manifest import Manifest
from preprocess.readers.base import ReadOptions
from preprocess.readers.sources import find_sources


@pytest.mark.parametrize(
    ("labels", "known", "names"),
    [
        ("ind_Latn jv_ID en_XX", "", "ind jav eng"),
        ("ace_Latn ace_Arab ind_Latn", "", "ace_Latn ace_Arab ind"),
        ("pt_BR pt-pt en-US", "", "por_BR por_PT eng"),
        ("id ind_Latn id-ID", "", "ind ind ind"),
        ("Acehnese ace_Arab ace_Latn", "", "ace_Latn ace_Arab ace_Latn"),
        ("zho_simpl zho_trad", "", "zho_Hans zho_Hant"),
        ("zh-CN zh-TW", "", "zho_Hans zho_Hant"),
        ("ace_Latn ace_Arab", "ace", "ace ace_Arab"),
        ("ace_Arab", "ace", "ace"),
        ("ace ace_Arab Osing_Kota", "ace_Latn ace_Arab", "ace_Latn ace_Arab Osing_Kota"),
        ("swh_Latn", "swa", "swa"),
        ("en-US en-GB", "eng", "eng eng"),
    ],
)
def test_a_name_says_no_more_than_it_must(labels, known, names):
    assert name_languages(labels.split(), known.split()) == names.split()


def test_finding_a_models_language():
    assert find_language("ace_Latn", ["ind", "ace"]) == "ace"
    assert find_language("Swahili", ["ind", "swh"]) == "swh"
    assert find_language("pt-BR", ["por", "por_BR", "por_PT"]) == "por_BR"
    with pytest.raises(UserError, match="Which ace .*ace_Latn or ace_Arab"):
        find_language("ace", ["ace_Latn", "ace_Arab"])
    with pytest.raises(UserError, match="Unknown"):
        find_language("ace_Arab", ["ace_Latn"])


@pytest.mark.parametrize("name", ["ind", "bbc", "ace_Arab", "por_BR", "zho_Hant", "srp_Latn_RS", "jav_Java", "Osing_2"])
def test_a_shown_name_reads_back(name):
    assert parse_code(language_name(name)) == name


def read(*paths, **options):
    return [(source.languages, list(source.rows())) for source in find_sources(paths, ReadOptions(**options))]


def test_scripts_in_one_table_and_across_files(tmp_path):
    both = write(tmp_path / "a.csv", "ind_Latn,ace_Arab,ace_Latn\nsatu,سا,sa\n")
    assert read(both) == [(["ind", "ace_Arab", "ace_Latn"], [("satu", "سا", "sa")])]
    assert read(both, languages=("ind", "ace")) == [(["ind", "ace"], [("satu", "sa")])]
    assert read(both, languages=("ind", "ace"), codes={"ace": "ace_Arab"}) == [(["ind", "ace"], [("satu", "سا")])]
    latin, arabic = write(tmp_path / "b.csv", "id,ace_Latn\nx,y\n"), write(tmp_path / "c.csv", "ind,ace_Arab\nx,ي\n")
    assert [languages for languages, _ in read(latin, arabic)] == [["ind", "ace_Latn"], ["ind", "ace_Arab"]]
    files = [write(tmp_path / f"data_{code}.txt", "x\n") for code in ("ace_Latn", "ace_Arab")]
    assert read(*files)[0][0] == ["ace_Latn", "ace_Arab"]


def test_regions_in_a_translation_memory(tmp_path):
    def memory(*units):
        variant = '<tuv xml:lang="{0}"><seg>in {0}</seg></tuv>'
        body = "".join(f"<tu>{''.join(map(variant.format, unit.split()))}</tu>" for unit in units)
        return write(tmp_path / "a.tmx", f"<tmx><body>{body}</body></tmx>")

    assert read(memory("en pt-BR pt-PT")) == [(["eng", "por_BR", "por_PT"], [("in en", "in pt-BR", "in pt-PT")])]
    with pytest.raises(UserError, match="por_BR and por_PT"):
        read(memory("en pt-BR pt-PT"), languages=("eng", "por"))
    assert read(memory("en-ID bhp-ID"))[0][0] == ["eng", "bhp"]
    assert read(memory("en id", "en id-ID")) == [(["eng", "ind"], [("in en", "in id"), ("in en", "in id-ID")])]


def test_the_test_set_follows_the_training_files_script(tmp_path):
    train = write(tmp_path / "train.csv", "ind,ace_Arab\nsatu,سا\ndua,دوا\n")
    test = write(tmp_path / "test.csv", "ind_Latn,ace_Latn,ace_Arab\ntiga,lhee,لهي\n")
    serumpun("prepare", "--train", train, "--test", test, "--out", tmp_path / "data").ok()
    assert list(Manifest.load(tmp_path / "data").sentences("test", "ace")) == ["لهي"]
