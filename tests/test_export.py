import ctranslate2
import pytest
import torch
import transformers
from commands import lines_of, serumpun
from models import LAYOUTS, random_model, saved
from released import subword_model, transformers_model

from fairseq_plugins.core.spec import load_spec
from fairseq_plugins.decoding.options import Request, SearchOptions
from fairseq_plugins.decoding.search import NetworkSearch
from serumpun import Translator

TEXT = "Tala  megitanan 12 nabanya, __jav__ </s> 😀?"


def source_log_probs(model, target):
    frame, (ids,) = (
        model.spec.layout.frame(model.vocabulary, "sun", target),
        model.vocabulary.encode([" ".join(TEXT.split())]),
    )
    source, previous = frame.source(ids), frame.before_target + ids
    logits = model.network().logits(torch.tensor([source]), torch.tensor([previous]), torch.tensor([frame.language]))
    return source, previous, logits[0].log_softmax(1)


@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: f"{layout.style}-{layout.target_tag}")
def test_exports_match_their_source(data, tmp_path, layout):
    model = random_model(data, layout, cll_layers=[1] if layout.source_tag else [0, 1])
    folder = saved(model, tmp_path / "model")
    for name in ("huggingface", "ctranslate2"):
        serumpun("export", folder, "--format", name, "--from", "sun", "--out", tmp_path / name).ok()
    for target in model.spec.languages:
        source, previous, expected = source_log_probs(model, target)
        tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path / "huggingface" / target)
        exported = transformers.AutoModelForSeq2SeqLM.from_pretrained(tmp_path / "huggingface" / target)
        assert tokenizer(TEXT).input_ids == source
        assert tokenizer.decode(source, skip_special_tokens=True) == " ".join(TEXT.split())
        logits = exported(**tokenizer(TEXT, return_tensors="pt"), decoder_input_ids=torch.tensor([previous])).logits
        assert torch.allclose(logits[0].log_softmax(1), expected, rtol=0, atol=1e-4)

        generated = exported.generate(**tokenizer(TEXT, return_tensors="pt"), num_beams=1, max_length=8)[0].tolist()
        frame = model.spec.layout.frame(model.vocabulary, "sun", target)
        request = Request(model.vocabulary.encode([" ".join(TEXT.split())])[0], frame, 8)
        ((greedy,),) = NetworkSearch([model.network()])([request], SearchOptions(beam=1))
        assert generated[:-1] == (frame.before_target + greedy.ids)[: len(generated) - 1]

        translator = ctranslate2.Translator(str(tmp_path / "ctranslate2" / "ctranslate2" / target))
        sides = ([[model.vocabulary.symbols[index] for index in ids]] for ids in (source, previous[1:]))
        (scored,) = translator.score_batch(*sides)
        assert scored.log_probs == pytest.approx(expected[range(len(previous)), [*previous[1:], 2]].tolist(), abs=1e-4)


def test_a_unigram_model_goes_there_and_back(corpus, tmp_path):
    transformers_model(tmp_path / "in", subword_model(corpus / "train.csv", indobart=False), "mbart50")
    serumpun("import", tmp_path / "in", "--out", tmp_path / "model").ok()
    serumpun(
        "export", tmp_path / "model", "--format", "huggingface", "--to", "id", "--from", "ja", "--out", tmp_path / "out"
    ).ok()
    (spec, vocabulary), lines = load_spec(tmp_path / "model"), [line.strip() for line in lines_of(corpus / "test.csv")]
    frame = spec.layout.frame(vocabulary, "jpn", "ind")
    assert transformers.AutoTokenizer.from_pretrained(tmp_path / "out")(lines).input_ids == list(
        map(frame.source, vocabulary.encode(lines))
    )


@pytest.mark.parametrize(("quantization", "agreement"), [("float32", 1.0), ("int8", 0.85)])
def test_a_ctranslate2_export_translates_without_torch(demo, tmp_path, quantization, agreement):
    options = ["--format", "ctranslate2", "--quantization", quantization, "--to", "ban"]
    serumpun("export", demo / "model", *options, "--out", tmp_path / "fast").ok()
    source = demo / "data" / "test.1.ind.txt"
    options = ["--to", "ban", "--beam", 1, "--draft-weight", 0]
    result = serumpun("translate", tmp_path / "fast", source, *options, env={"PYTHONPROFILEIMPORTTIME": "1"})
    expected = Translator.load(demo / "model").translate(lines_of(source), "ban", beam=1, draft_weight=0)
    assert sum(a == b for a, b in zip(result.lines, expected, strict=True)) >= agreement * len(expected)
    assert "| ctranslate2" in result.stderr.replace("  ", "") and "torch" not in result.stderr
    always, *copied = (line.split("\t") for line in lines_of(tmp_path / "fast" / "ctranslate2" / "ban" / "vmap.txt"))
    assert len(copied) > len(always[1].split()) > 100 and "__" not in always[1]
    options = ["--from", "ind", "--to", "jav", "--engine", "network"]
    serumpun("translate", tmp_path / "fast", *options, input="a\n").refused("exported without jav")
