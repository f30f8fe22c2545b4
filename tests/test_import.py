import json
import shutil
from functools import partial
from pathlib import Path

import pytest
import torch
import transformers
from commands import BIN, SHARED, Forked, execute, lines_of, needs_shared, recipe, serumpun, train, write
from models import random_model, same_weights, saved, weights_in
from released import fairseq_model, subword_model, transformers_model
from server import as_on_the_hub, serve

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.vocabulary import EOS, UNK
from fairseq_plugins.decoding.options import Request, SearchOptions
from fairseq_plugins.decoding.search import NetworkSearch
from fairseq_plugins.text.words import normalise
from serumpun import Translator
from serumpun.pretrained.model import Model

SENTENCE = "Tala megitanan nabanya di talisur?"


def imported(source, out, *options):
    serumpun("import", source, "--out", out, *options).ok()
    return Model.load(out)


def logits(model, source, target, text=SENTENCE):
    frame, (ids,) = model.spec.layout.frame(model.vocabulary, source, target), model.vocabulary.encode([text])
    inputs = [frame.source(ids)], [frame.before_target + ids], [frame.language]
    return model.network().logits(*map(torch.tensor, inputs))[0]


def assert_same_model(model, original_logits):
    """`original_logits(source, previous)` is the released implementation."""
    frame, (ids,) = model.spec.layout.frame(model.vocabulary, "ind", "ind"), model.vocabulary.encode([SENTENCE])
    source = torch.tensor([frame.source(ids)])
    with torch.no_grad():
        expected = original_logits(source, torch.tensor([frame.before_target + ids]))[0]
        assert torch.allclose(logits(model, "ind", "ind"), expected, atol=1e-4)
        ((best,),) = NetworkSearch([model.network()])([Request(ids, frame, 8)], SearchOptions(beam=1))
        for length, token in enumerate(best.ids):
            step = original_logits(source, torch.tensor([frame.before_target + best.ids[:length]]))[0, -1]
            step[model.vocabulary.never_generated() + [EOS] * (length == 0)] = -torch.inf
            assert step.argmax() == token


@pytest.fixture(scope="module")
def indobart(data, corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("indobart")
    transformers_model(folder, subword_model(corpus / "train.csv", indobart=True), "indobart")
    return folder


@pytest.fixture(scope="module")
def real_mbart50(tmp_path_factory):
    """mBART-50's real subword model, which XLM-R shares, around tiny random weights."""
    from huggingface_hub import hf_hub_download

    try:
        subwords = Path(hf_hub_download("FacebookAI/xlm-roberta-base", "sentencepiece.bpe.model")).read_bytes()
    except OSError as error:
        pytest.skip(f"the hub cannot be reached: {error}")
    folder = tmp_path_factory.mktemp("mbart50")
    original = transformers_model(folder / "original", subwords, "mbart50")
    return folder, original, imported(folder / "original", folder / "imported")


@pytest.mark.parametrize("family", ["indobart", "mbart50", "mmt"])
def test_transformers_layouts(corpus, tmp_path, family):
    original = transformers_model(tmp_path / "in", subword_model(corpus / "train.csv", family == "indobart"), family)
    model = imported(tmp_path / "in", tmp_path / "out")
    assert_same_model(model, lambda source, previous: original(input_ids=source, decoder_input_ids=previous).logits)
    assert model.vocabulary.lowercase == (family == "indobart")


def test_indobarts_tags(indobart, tmp_path):
    model = imported(indobart, tmp_path / "out")
    assert model.vocabulary.symbols[600:] == ["__jav__", "__sun__", "__ind__", "<mask>"]
    assert model.spec.layout.frame(model.vocabulary, "ind", "jav")[:3] == ([0], [2, 602], [600, 0])


def test_import_by_its_name_on_the_hub(indobart, tmp_path):
    with serve(as_on_the_hub("some/indobart", indobart)) as (url, _):
        command = partial(
            execute,
            BIN / "serumpun",
            "import",
            env={"HF_ENDPOINT": url, "HF_HOME": tmp_path, "HF_HUB_CACHE": tmp_path / "hub"},
        )
        command("some/indobart", "--out", tmp_path / "out").ok()
        command("some/typo", "--out", tmp_path / "none").refused("some/typo is not a folder, and cannot be downloaded")
    assert same_weights(Model.load(tmp_path / "out").weights, imported(indobart, tmp_path / "local").weights)


def test_mbart50_with_its_real_subwords(real_mbart50):
    _, original, model = real_mbart50
    assert_same_model(model, lambda source, previous: original(input_ids=source, decoder_input_ids=previous).logits)
    assert model.spec.layout.frame(model.vocabulary, "jpn", "ind")[:3] == ([250012], [2], [2, 250032])


@needs_shared
def test_ids_equal_those_of_transformers(real_mbart50):
    folder, _, model = real_mbart50
    tokenizer = transformers.MBart50Tokenizer.from_pretrained(folder / "original")
    for path in sorted((SHARED / "flores101").glob("dev*/*")):
        tokenizer.src_lang, language = {"jpn": ("ja_XX", "jpn"), "eng": ("en_XX", "eng")}.get(
            path.stem, ("id_ID", "ind")
        )
        frame, lines = model.spec.layout.frame(model.vocabulary, language, "ind"), lines_of(path)
        ours = [frame.source(ids) for ids in model.vocabulary.encode([normalise(s, for_scoring=True) for s in lines])]
        assert [n for n, ids in enumerate(tokenizer(lines).input_ids) if ids != ours[n]] == [], path


@pytest.mark.parametrize("mask_row", [True, False])
def test_fairseqs_release(corpus, tmp_path, mask_row):
    original = fairseq_model(tmp_path / "in", subword_model(corpus / "train.csv", indobart=False), mask_row)
    model = imported(tmp_path / "in", tmp_path / "out")
    assert_same_model(model, lambda source, previous: original(source, None, previous)[0])
    row = original.encoder.dictionary.index("[id_ID]")
    assert model.vocabulary.control_id("__ind__") == row and ("<mask>" in model.vocabulary.controls) == mask_row
    assert torch.equal(model.weights["embed_tokens"], original.encoder.embed_tokens.weight)
    tags = tmp_path / "in" / "ML50_langs.txt"
    tags.write_text(tags.read_text().replace("ar_AR\ncs_CZ", "cs_CZ\nar_AR"))
    serumpun("import", tmp_path / "in", "--out", tmp_path / "swapped").refused("order")


def test_swapped_tags_are_refused(data, tmp_path):
    dictionary = saved(random_model(data), tmp_path / "model") / "dict.txt"
    dictionary.write_text(dictionary.read_text().replace("__ind__ 1\n__sun__", "__sun__ 1\n__ind__"))
    with pytest.raises(UserError, match="dict.txt"):
        Translator.load(tmp_path / "model")


def use_the_wrong_activation():
    from fairseq_plugins.nn.layers import ACTIVATIONS

    ACTIVATIONS["gelu"] = ACTIVATIONS["relu"]


def test_a_mismatch_and_other_models_are_refused(indobart, tmp_path):
    arguments = ["import", indobart, "--out", tmp_path / "out"]
    Forked("serumpun.cli:main", arguments, before=use_the_wrong_activation).result().refused("logits differ")
    write(tmp_path / "t5" / "config.json", json.dumps({"model_type": "t5"}))
    serumpun("import", tmp_path / "t5", "--out", tmp_path / "out").refused("is a t5 model")
    weights = shutil.copytree(indobart, tmp_path / "cut") / "pytorch_model.bin"
    weights.write_bytes(weights.read_bytes()[:9000])
    serumpun("import", tmp_path / "cut", "--out", tmp_path / "out").refused("cut short")
    serumpun(*arguments, "--add-language", "ban=inb").refused("Choose from: jav, sun, ind")
    assert not (tmp_path / "out").exists()


def test_new_languages_train_and_translate(indobart, corpus, tmp_path):
    old = imported(indobart, tmp_path / "old")
    new = imported(tmp_path / "old", tmp_path / "new", "--add-language", "ban=ind", "--add-language", "Madurese=id")
    rows, table = len(old.vocabulary), new.weights["embed_tokens"]
    assert new.vocabulary.symbols[rows:] == ["__ban__", "__mad__"] and new.spec.unseen == ["ban", "mad"]
    assert torch.equal(table[:rows], old.weights["embed_tokens"]) and (table[rows:] == table[602]).all()
    serumpun(
        "prepare", "--train", corpus / "train.csv", "--vocabulary", tmp_path / "new", "--out", tmp_path / "data"
    ).ok()
    options = ["--pretrained", tmp_path / "new", "--directions", "ind-{ban,mad}", "--batch-size", 16, "--no-eval-bleu"]
    options += ["--max-positions", 1024, "--source-tag", "--target-tag", "decoder", "--weight-decay", 0.1]

    def fine_tuned(name, *more):
        train(tmp_path / "data", tmp_path / name, *options, *more).ok()
        serumpun(
            "pack", tmp_path / name / "checkpoint_last.pt", "--data", tmp_path / "data", "--out", tmp_path / name / "m"
        ).ok()
        return Model.load(tmp_path / name / "m")

    unmoved = fine_tuned("unmoved", "--max-update", 1, "--lr", 1e-30)
    assert unmoved.spec.cll_languages == ["ban", "mad"]
    assert torch.allclose(logits(unmoved, "ind", "ban")[:, :rows], logits(old, "ind", "ind"), atol=1e-6)
    tuned = fine_tuned("frozen", "--max-update", 4, "--train-only-new")
    changed = {name for name, weight in new.weights.items() if not torch.equal(weight, tuned.weights[name])}
    assert changed == {"embed_tokens"} and torch.equal(tuned.weights["embed_tokens"][:600], table[:600])
    assert not torch.allclose(logits(tuned, "ind", "ban"), logits(tuned, "ind", "mad"), atol=1e-3)
    assert "tlp.classifier.bias" in weights_in(tmp_path / "frozen")
    assert Translator.load(tmp_path / "frozen" / "m").translate([SENTENCE], "mad", "ind")[0]


def test_a_language_added_to_a_cll_model_starts_as_its_relative(data, tmp_path):
    old = random_model(data)
    new = imported(saved(old, tmp_path / "old"), tmp_path / "new", "--add-language", "osi=jav,bew=ind")
    for added, like in (("osi", "jav"), ("bew", "ind")):
        assert torch.allclose(logits(new, "sun", added)[:, :-2], logits(old, "sun", like), atol=1e-5)
        assert f"decoder.layers.0.cll.to_{added}.fc1.weight" in new.weights


@pytest.mark.parametrize("family", ["indobart", "mbart50"])
def test_trimming(request, tmp_path, family):
    source = (
        request.getfixturevalue("indobart")
        if family == "indobart"
        else request.getfixturevalue("real_mbart50")[0] / "imported"
    )
    whole = imported(source, tmp_path / "whole")
    trimmed = imported(tmp_path / "whole", tmp_path / "trimmed", "--trim-to", write(tmp_path / "text", SENTENCE))
    position = {symbol: index for index, symbol in enumerate(whole.vocabulary.symbols)}
    kept = [position[symbol] for symbol in trimmed.vocabulary.symbols]
    assert len(kept) < 0.7 * len(whole.vocabulary)
    assert torch.allclose(logits(trimmed, "ind", "ind"), logits(whole, "ind", "ind")[:, kept], atol=1e-5)
    (ids,) = trimmed.vocabulary.encode([unseen := "rogi wis ngbidhi 東京"])
    assert UNK not in ids and trimmed.vocabulary.decode(ids) == unseen


def test_the_papers_recipe(corpus, tmp_path):
    """A model of IndoBART's width gets Table 7's settings, with no shape typed."""
    shape = {"width": 768, "ffn": 16, "heads": 12, "layers": 1}
    transformers_model(
        tmp_path / "in", subword_model(corpus / "train.csv", True), "indobart", shape, lambda model: model
    )
    table = write(tmp_path / "corpus" / "train.csv", (corpus / "train.csv").read_text())
    for split in ("valid", "test"):
        write(table.with_stem(split), "\n".join(lines_of(corpus / f"{split}.csv")[:3]))
    options = ["--data", table.parent, *"--languages ind,ban --augment none --method cll".split()]
    recipe(
        "nusax",
        "--work",
        tmp_path / "run",
        "--pretrained",
        tmp_path / "in",
        *options,
        "--beam",
        1,
        "--",
        "--stop-time-hours",
        1e-9,
    ).ok()
    log = (tmp_path / "run" / "checkpoints" / "train.log").read_text()
    assert all(setting in log for setting in ("'lr': [1e-05]", "'batch_size': 20", "'patience': 15"))
    assert "'max_update': 240" in log  # 20 epochs of 2 x 120 pairs
    assert json.loads((tmp_path / "run" / "results.json").read_text())["unseen"] == ["ban"]
