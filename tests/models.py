"""Small models with random weights."""

import torch

from fairseq_plugins.core.layout import Layout
from fairseq_plugins.core.manifest import Manifest
from fairseq_plugins.core.spec import ModelSpec, Shape
from fairseq_plugins.core.vocabulary import Vocabulary
from fairseq_plugins.nn.network import Network
from fairseq_plugins.nn.weights import read_checkpoint
from serumpun.pretrained.model import Model

LAYOUTS = [
    Layout(style, place, source_tag)
    for style in ("mbart50", "indobart")
    for place, source_tag in (("encoder", False), ("decoder", True), ("both", True))
]


def vocabulary_of(data):
    manifest = Manifest.load(data)
    return Vocabulary.load(data, manifest.lowercase, manifest.fingerprint)


def randomise(module, seed=0):
    """Large enough weights that every part of the model changes the output."""
    torch.manual_seed(seed)
    with torch.no_grad():
        for name, weight in module.named_parameters():
            weight.normal_(1.0 if "norm" in name and name.endswith("weight") else 0.0, 0.25)
    return module.eval()


def random_model(data, layout=LAYOUTS[0], cll_layers=(0, 1), activation="gelu"):
    vocabulary = vocabulary_of(data)
    languages = vocabulary.languages
    shape = Shape(32, 48, 4, 2, 2, 128, activation)
    spec = ModelSpec(
        shape, layout, vocabulary.fingerprint, vocabulary.lowercase, languages[1:], list(cll_layers), 24, languages
    )
    return Model(spec, vocabulary, randomise(Network(spec, vocabulary)).state_dict())


def saved(model, folder):
    folder.mkdir()
    model.save(folder)
    return folder


def weights_in(folder, name="checkpoint_last.pt"):
    return {key: value.clone() for key, value in read_checkpoint(folder / name)["model"].items()}


def same_weights(first, second, atol=0.0):
    assert first.keys() == second.keys()
    return all(torch.allclose(first[name], second[name], rtol=0, atol=atol) for name in first)
