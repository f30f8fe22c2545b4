"""NLLB-200, M2M-100 and XLM-R-type encoders, with tiny random weights, from import to both exports."""

import csv
import json
import shutil

import ctranslate2
import pytest
import torch
import transformers
from commands import SHARED, lines_of, needs_shared, serumpun, train, write
from models import LAYOUTS, random_model, saved, weights_in
from released import NLLB_CODES, encoder_model, m2m100_model, nllb_model, nllb_subwords, subword_model
from test_import import assert_same_model, logits

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.manifest import Manifest
from fairseq_plugins.core.vocabulary import EOS, UNK
from fairseq_plugins.nn.weights import checkpoint_spec, read_checkpoint
from fairseq_plugins.text.words import normalise
from serumpun import Translator
from serumpun.export.ctranslate2 import export_ctranslate2
from serumpun.export.huggingface import export_huggingface
from serumpun.export.tokenizer import transformers_tokenizer
from serumpun.pretrained.importing import adapt, fitted_to_text, open_model
from serumpun.pretrained.model import Model

pytestmark = pytest.mark.slow
SENTENCE = "tala megitanan nabanya di talisur"


@pytest.fixture(scope="module")
def nllb(corpus, tmp_path_factory):
    """The released folder and model. The subwords know some Cyrillic too."""
    folder = tmp_path_factory.mktemp("nllb")
    text = write(folder / "text", (corpus / "train.csv").read_text() + "\"привет - 'мир'\"\n" * 200)
    return folder / "released", nllb_model(folder / "released", nllb_subwords(text))


@pytest.fixture(scope="module")
def imported(nllb):
    return open_model(str(nllb[0]))


def prepared(corpus, folder, *vocabulary):
    """The corpus, with a letter in Madurese that no parent has."""
    rows = list(csv.DictReader(lines_of(corpus / "train.csv")))
    lines = ["ind\tjav\tmad", *(f"{row['ind']}\t{row['jav']}\t{row['mad'].replace('d', 'ḍ')}" for row in rows)]
    table = write(folder / "train.tsv", "\n".join(lines))
    return serumpun("prepare", "--train", table, *vocabulary, "--out", folder / "data")


def assert_exports_match(model, source, target, folder):
    export_huggingface(model, source, target, folder / "huggingface", {})
    export_ctranslate2(model, target, folder / "ctranslate2", "float32", set())
    frame, (ids,) = model.spec.layout.frame(model.vocabulary, source, target), model.vocabulary.encode([SENTENCE])
    previous, expected = frame.before_target + ids, logits(model, source, target, SENTENCE).log_softmax(1)
    inputs = transformers.AutoTokenizer.from_pretrained(folder / "huggingface")(SENTENCE, return_tensors="pt")
    exported = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder / "huggingface")
    found = exported(**inputs, decoder_input_ids=torch.tensor([previous])).logits[0].log_softmax(1)
    assert inputs.input_ids.tolist() == [frame.source(ids)] and torch.allclose(found, expected, rtol=0, atol=1e-4)

    generated = exported.generate(**inputs, num_beams=1, max_length=len(frame.before_target) + 4)[0].tolist()
    symbols, forced = model.vocabulary.symbols, frame.before_target[1:]
    (result,) = ctranslate2.Translator(str(folder / "ctranslate2")).translate_batch(
        [[symbols[index] for index in frame.source(ids)]],
        [[symbols[index] for index in forced]],
        beam_size=1,
        use_vmap=True,
        min_decoding_length=len(forced) + 1,
        max_decoding_length=len(forced) + 4,
    )
    assert result.hypotheses[0] == [symbols[index] for index in generated[1:] if index != EOS]
    return exported


def test_nllb_imports_and_translates_at_once(nllb, tmp_path):
    folder, original = nllb
    result = serumpun("import", folder, "--add-language", "mad=jav", "--out", tmp_path / "model").ok()
    assert "CC-BY-NC-4.0: non-commercial" in result.stdout
    model = Model.load(tmp_path / "model")
    assert model.spec.layout.frame(model.vocabulary, "ace_Latn", "msa")[:3] == ([302], [2], [2, 301 + 124])
    assert model.spec.parent_translates(Direction("ind", "jav"))
    assert not model.spec.parent_translates(Direction("ind", "mad"))
    translator = Translator.load(tmp_path / "model")
    assert translator.translate([SENTENCE], "mad", "ind") == translator.translate([SENTENCE], "jav", "ind") != [""]
    serumpun("export", tmp_path / "model", "--format", "huggingface", "--out", tmp_path / "all").refused("--to")


def test_nllb_gives_the_logits_and_greedy_output_of_transformers(nllb, imported):
    rows, original = len(imported.vocabulary), nllb[1]
    assert original.config.vocab_size == rows + 2
    assert_same_model(imported, lambda source, previous: original(source, None, previous).logits[:, :, :rows])
    assert imported.vocabulary.encode(["“tala” – ‘di’ ﬁ"]) == imported.vocabulary.encode(["\"tala\" - 'di' fi"])


def test_a_fine_tuned_nllb_keeps_the_tags_where_its_files_put_them(nllb, tmp_path):
    folder = shutil.copytree(nllb[0], tmp_path / "mine")
    symbols = {str(row): {"content": symbol} for row, symbol in enumerate([*NLLB_CODES, "<mask>", "mad_Latn"], 301)}
    write(folder / "tokenizer_config.json", json.dumps({"added_tokens_decoder": symbols}))
    model = open_model(str(folder))
    row = model.weights["embed_tokens"][model.vocabulary.control_id("__mad__")]
    assert torch.equal(row, nllb[1].model.shared.weight[301 + 203])
    write(folder / "tokenizer_config.json", json.dumps({"added_tokens_decoder": {"900": {"content": "mad_Latn"}}}))
    with pytest.raises(UserError, match="needs 901"):
        open_model(str(folder))


def test_a_parent_that_translates_is_trimmed_by_script(imported):
    trimmed = fitted_to_text(imported, lambda: ["di ḍalem ʼ"], trim=True)
    lost = set(imported.vocabulary.pieces) - set(trimmed.vocabulary.pieces)
    assert "▁привет" in lost or "привет" in lost
    assert not any(piece.isascii() or piece.lstrip("▁").isascii() for piece in lost)
    (ids,) = trimmed.vocabulary.encode(["ḍalem ʼ мир"])
    assert UNK not in ids and trimmed.vocabulary.decode(ids) == "ḍalem ʼ мир" and trimmed.spec.added_pieces == 2


def test_a_corpus_finds_its_languages_under_nllbs_names(imported, tmp_path):
    rows = [f"kata {n} satu,narit {n} sa,كلام {n} ساتو,neno {n} moja" for n in range(40)]
    table = write(tmp_path / "train.csv", "\n".join(["ind,ace,bjn,swa", *rows]))
    serumpun("prepare", "--train", table, "--out", tmp_path / "data").ok()
    adapted = adapt(imported, Manifest.load(tmp_path / "data"))
    for ours, theirs in (("ace", "ace_Latn"), ("bjn", "bjn_Arab"), ("swa", "swh_Latn")):
        assert adapted.vocabulary.languages.index(ours) == NLLB_CODES.index(theirs)
    assert adapted.spec.unseen == [] and adapted.spec.parent_translates(Direction("ace", "swa"))


def test_lora_and_cll_are_folded_into_both_exports(imported, corpus, tmp_path):
    plain = saved(imported.with_languages({"mad": "jav"}), tmp_path / "plain")
    prepared(corpus, tmp_path, "--vocabulary", plain).refused("ḍ", "--adapt")
    prepared(corpus, tmp_path, "--adapt", plain, "--adapted-out", tmp_path / "parent").ok()
    options = ["--pretrained", tmp_path / "parent", "--max-positions", 1024, "--directions", "ind-{jav,mad}"]
    options += ["--lora-rank", 2, "--checkpoint-activations", "--weight-decay", 0.1, "--batch-size", 16]
    train(tmp_path / "data", tmp_path / "run", *options, "--max-update", 4, "--disable-validation").ok()
    checkpoint = tmp_path / "run" / "checkpoint_last.pt"
    serumpun("pack", checkpoint, "--data", tmp_path / "data", "--out", tmp_path / "model").ok()
    parent, model, trained = (
        Model.load(tmp_path / "parent"),
        Model.load(tmp_path / "model"),
        weights_in(tmp_path / "run"),
    )

    assert model.spec.layout == parent.spec.layout and model.spec.cll_languages == ["jav", "mad"]
    assert {name for name, weight in parent.weights.items() if not torch.equal(weight, trained[name])} == {
        "embed_tokens"
    }
    moved = (parent.weights["embed_tokens"] != model.weights["embed_tokens"]).any(1).nonzero()[:, 0]
    assert [model.vocabulary.symbols[row] for row in moved] == ["ḍ", "__mad__"]
    name = "encoder.layers.0.ffn.fc1.weight"
    assert torch.linalg.matrix_rank(model.weights[name] - parent.weights[name], atol=1e-5) == 2
    moments = read_checkpoint(checkpoint)["last_optimizer_state"]["state"].values()
    assert max(len(state["exp_avg"]) for state in moments) < len(model.vocabulary)

    exported = assert_exports_match(model, "ind", "mad", tmp_path)
    assert isinstance(exported, transformers.M2M100ForConditionalGeneration)
    card = (tmp_path / "huggingface" / "README.md").read_text()
    assert all(text in card for text in ("license: cc-by-nc-4.0", "non-commercial", "into Madurese", "No score"))
    assert str(tmp_path.parent) not in card


@needs_shared
def test_m2m100_with_its_real_tokeniser(tmp_path):
    original = m2m100_model(tmp_path / "released", SHARED.parent / "models" / "m2m100_418M")
    model = open_model(str(tmp_path / "released"))
    tokenizer, vocabulary = transformers.M2M100Tokenizer.from_pretrained(tmp_path / "released"), model.vocabulary
    codes = sorted(tokenizer.lang_code_to_id, key=tokenizer.lang_code_to_id.get)
    theirs = torch.tensor(
        [*tokenizer.convert_tokens_to_ids(vocabulary.pieces), *map(tokenizer.get_lang_id, codes), UNK]
    )
    has_row = (theirs != UNK).nonzero()[:, 0]
    frame, (ids,) = model.spec.layout.frame(vocabulary, "ind", "jav"), vocabulary.encode([SENTENCE])
    expected = original(theirs[None, frame.source(ids)], None, theirs[None, frame.before_target + ids]).logits[0]
    assert torch.allclose(logits(model, "ind", "jav", SENTENCE)[:, has_row], expected[:, theirs[has_row]], atol=1e-4)

    tokenizer.src_lang, exported = "id", transformers_tokenizer(vocabulary, frame, 1024)
    for path in sorted((SHARED / "flores101").glob("devtest/*")):
        lines = [normalise(line) for line in lines_of(path)[:300]]
        ours = [frame.source(ids) for ids in vocabulary.encode(lines)]
        assert exported(lines).input_ids == ours, path
        assert tokenizer(lines).input_ids == [theirs[ids].tolist() for ids in ours], path


@pytest.mark.parametrize("kind", ["bert", "xlm-roberta"])
def test_an_encoder_gives_the_states_of_transformers(corpus, tmp_path, kind):
    original = encoder_model(tmp_path, subword_model(corpus / "train.csv", indobart=False), kind)
    model = open_model(str(tmp_path)).with_languages({"ind": None, "jav": None})
    (ids,) = model.vocabulary.encode([SENTENCE])
    source = torch.tensor([model.spec.layout.frame(model.vocabulary, "ind", "jav").source(ids)])
    assert source.tolist() == [[0, *ids, 2]]
    assert torch.allclose(model.network().encode(source)[0], original(source).last_hidden_state[0], atol=1e-4)
    with pytest.raises(UserError, match="only an encoder"):
        Translator.load(saved(model, tmp_path / "model")).translate([SENTENCE], "jav", "ind")


def test_an_encoder_learns_to_translate_and_exports(corpus, tmp_path):
    encoder_model(tmp_path / "released", subword_model(corpus / "train.csv", indobart=False), "xlm-roberta")
    parent = saved(open_model(str(tmp_path / "released")), tmp_path / "imported")
    prepared(corpus, tmp_path, "--adapt", parent, "--adapted-out", tmp_path / "parent").ok()
    options = ["--pretrained", tmp_path / "parent", "--max-positions", 510, "--directions", "ind-{jav,mad}"]
    options += ["--optimizer", "muon", "--lr", 0.02, "--batch-size", 32, "--log-interval", 10, "--valid-size", 4]
    options += ["--best-checkpoint-metric", "bleu", "--validate-interval", 100, "--save-interval", 100]
    log = train(tmp_path / "data", tmp_path / "run", *options, "--max-update", 30).logged("train_inner")
    assert float(log[-1]["nll_loss"]) < float(log[0]["nll_loss"]) - 0.5
    checkpoint = tmp_path / "run" / "checkpoint_last.pt"
    serumpun("pack", checkpoint, "--data", tmp_path / "data", "--out", tmp_path / "model").ok()
    parent, model = Model.load(tmp_path / "parent"), Model.load(tmp_path / "model")

    moved = {
        name for name, weight in model.weights.items() if not torch.equal(parent.weights.get(name, weight), weight)
    }
    assert {name.split(".")[2] for name in moved if name.startswith("encoder.")} == {"2"}
    assert model.spec.shape.encoder_layers == 3 and "embed_source" not in moved and model.spec.unseen == []
    assert isinstance(assert_exports_match(model, "ind", "mad", tmp_path), transformers.BartForConditionalGeneration)
    assert f"was {model.spec.validation_bleu:.2f}" in (tmp_path / "huggingface" / "README.md").read_text()


def test_a_run_resumes_with_its_own_tags_and_lora_needs_nothing_new(data, tmp_path):
    parent = saved(random_model(data, LAYOUTS[1], cll_layers=()), tmp_path / "parent")
    options = ["--pretrained", parent, "--lora-rank", 2, "--tlp-alpha", 0, "--cll-layers", "none"]
    options += ["--batch-size", 8, "--disable-validation"]
    train(data, tmp_path, *options, "--max-update", 1, "--target-tag", "encoder", "--no-source-tag").ok()
    first = weights_in(tmp_path)
    train(data, tmp_path, *options, "--max-update", 2).ok()
    checkpoint = read_checkpoint(tmp_path / "checkpoint_last.pt")
    assert checkpoint_spec(checkpoint, tmp_path).layout == LAYOUTS[0]
    changed = {name for name, weight in first.items() if not torch.equal(weight, checkpoint["model"][name])}
    assert "encoder.layers.0.ffn.fc1.lora.down" in changed and all(".lora." in name for name in changed)
