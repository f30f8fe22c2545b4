import re
from dataclasses import replace
from functools import partial
from os import environ

import pytest
import torch
from commands import PLUGIN, ROOT, TINY, Forked, serumpun, write
from models import random_model, saved

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.nn.variants import EXTENSION_VARIABLE
from fairseq_plugins.nn.weights import build_network
from serumpun import Translator
from serumpun.pretrained.model import Model

EXAMPLE = re.search(r"```python\n(.*?)```", (ROOT / "docs" / "extending.md").read_text(), re.DOTALL)[1]
SENTENCE = "tala megitanan nabanya di talisur"


def train_one_update(data, folder, before, *options):
    arguments = [data, *PLUGIN, *TINY, "--cpu", "--batch-size", 8, "--max-update", 1, "--disable-validation"]
    Forked("fairseq_cli.train:cli_main", [*arguments, "--save-dir", folder, *options], before=before).result().ok()
    return ["pack", folder / "checkpoint_last.pt", "--data", data, "--out", folder / "model"]


def set_extension(path):
    environ[EXTENSION_VARIABLE] = str(path)


def greedy(network, length):
    """By the forward pass that training runs, with no cache."""
    vocabulary, frame = network.vocabulary, network.spec.layout.frame(network.vocabulary, "ind", "jav")
    source, output = torch.tensor([frame.source(vocabulary.encode([SENTENCE])[0])]), []
    for _ in range(length):
        logits = network.logits(source, torch.tensor([frame.before_target + output]), torch.tensor([frame.language]))
        logits[0, -1, [2, *vocabulary.never_generated()]] = -torch.inf
        output.append(int(logits[0, -1].argmax()))
    return vocabulary.decode(output).lower()


@pytest.mark.slow
def test_the_example_trains_packs_and_translates_as_itself(data, tmp_path, monkeypatch):
    parent = random_model(data)
    for name, weight in parent.weights.items():
        if name.endswith(".gate"):
            weight.fill_(3)  # so that the place of the language layer decides the output
    extension = write(tmp_path / "after_ffn.py", EXAMPLE)
    options = ["--pretrained", saved(parent, tmp_path / "parent"), "--variant", "after_ffn"]
    serumpun(*train_one_update(data, tmp_path / "run", partial(set_extension, extension), *options)).ok()
    folder = tmp_path / "run" / "model"
    write(folder / "after_ffn.py", EXAMPLE)
    with pytest.raises(UserError, match=EXTENSION_VARIABLE):
        Translator.load(folder).translate([SENTENCE], "jav", "ind")
    serumpun("export", folder, "--format", "ctranslate2", "--out", tmp_path / "out").refused("variant after_ffn")

    monkeypatch.setenv(EXTENSION_VARIABLE, str(extension))
    model = Model.load(folder)
    stock = build_network(replace(model.spec, variant=""), model.vocabulary, model.weights)
    (translation,) = Translator.load(folder).translate([SENTENCE], "jav", "ind", beam=1)
    assert translation.lower().startswith(greedy(model.network(), 3))
    assert not translation.lower().startswith(greedy(stock, 3))


def use_a_subclass():
    from fairseq import models

    import fairseq_plugins.tasks.direction_translation  # noqa: F401
    from fairseq_plugins.models.cll_mbart import CllMbart

    models.MODEL_REGISTRY["cll_transformer"] = models.ARCH_MODEL_REGISTRY["cll_mbart_small"] = type(
        "Mine", (CllMbart,), {}
    )


@pytest.mark.slow
def test_a_subclass_of_the_model_is_not_packed_as_the_stock_one(data, tmp_path):
    serumpun(*train_one_update(data, tmp_path, use_a_subclass)).refused("trained as Mine", "extending.md")
    assert not (tmp_path / "model").exists()
