"""The network of a model trained on NusaX, alone and with its draft, and its export, on text unlike its own."""

import csv
import re

import ctranslate2
import pytest
from commands import SHARED, lines_of, needs_shared, serumpun
from sacrebleu import BLEU

from serumpun import Translator, UserError

pytestmark = [needs_shared, pytest.mark.slow]
MODEL = SHARED.parent / "released" / "0.1.0" / "model"
SYSTEMS = [("model", 8), ("model", 0), ("export", 8), ("export", 0)]


@pytest.fixture(scope="module")
def export(built_once):
    def build(folder):
        serumpun("export", MODEL, "--format", "ctranslate2", "--to", "sun", "--out", folder / "export").ok()

    return built_once("released-export", build) / "export"


@pytest.fixture(scope="module")
def translators(export):
    return {"model": Translator.load(MODEL), "export": Translator.load(export)}


@pytest.fixture(params=SYSTEMS, ids=str)
def translate(request, translators):
    name, weight = request.param
    return lambda lines: translators[name].translate(lines, "sun", "ind", draft_weight=weight)


def test_protected_text_comes_out_as_it_went_in(translate):
    spans = ["www.tokopedia.com", "www.bca.co.id", "info@rumah-makan.example", "/home/saya/makanan.txt"]
    spans += ["%(nama)s $harga {{ harga }} {harga:.2f}", '<a href="/makanan/enak" class="besar">', "10\u00a0000"]
    lines = [f"    - Saya suka {span} yang\tmurah" for span in spans]
    for span, output in zip(spans, translate(lines), strict=True):
        assert re.fullmatch(rf"    - \w+ \w+ {re.escape(span)} \w+\t\w+", output) and "Saya" not in output


def test_the_numbers_of_news_stay(translate):
    news = lines_of(SHARED / "ntrex" / "newstest2019-ref.ind.txt")
    lines = [line.strip() for line in news if re.search(r"\d", line)][:30]
    for line, output in zip(lines, translate(lines), strict=True):
        assert sorted(re.findall(r"\d+(?:[.,]\d+)*", output)) == sorted(re.findall(r"\d+(?:[.,]\d+)*", line))


def test_no_mark_is_doubled(translate):
    lines = lines_of(SHARED / "flores200" / "devtest" / "ind_Latn.devtest")
    lines = [lines[number - 1].strip() for number in (3, 8, 24)]
    for line, output in zip(lines, translate(lines), strict=True):
        assert set(re.findall(r"([^\w\s])\1", output)) <= set(re.findall(r"([^\w\s])\1", line))


def test_an_export_is_as_good_as_its_model(translators):
    with (SHARED / "nusax" / "valid.csv").open(encoding="utf-8") as file:
        sources, references = zip(*((row["indonesian"], row["sundanese"]) for row in csv.DictReader(file)), strict=True)
    model, export = (
        BLEU(lowercase=True).corpus_score(each.translate(sources, "sun", "ind", engine="network"), [references]).score
        for each in translators.values()
    )
    assert model > 35 and export == pytest.approx(model, abs=0.3)


def test_an_exports_samples_follow_the_seed(translators):
    options = {"sampling": True, "temperature": 2.0, "draft_weight": 0}
    first, again, other = (
        translators["export"].translate(["Makanan di sini enak sekali."] * 3, "sun", "ind", seed=seed, **options)
        for seed in (1, 1, 2)
    )
    assert first == again != other


def test_an_export_says_at_once_that_it_cannot_use_a_gpu(export):
    if ctranslate2.get_cuda_device_count():
        pytest.skip("this machine has one")
    with pytest.raises(UserError, match="Use --device cpu"):
        Translator.load(export, "cuda").translate(["Enak."], "sun", "ind", engine="network")
