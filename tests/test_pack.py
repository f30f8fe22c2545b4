"""What `pack` decides on validation data."""

from functools import partial

import numpy as np
import pytest
from commands import serumpun
from models import random_model

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.manifest import Manifest
from serumpun import Translator
from serumpun.evaluation.tuning import Sample, choose_draft_weight, where_lexicons_suffice
from serumpun.model import Model

WAYS = IND_JAV, IND_SUN, IND_BAN = [Direction("ind", target) for target in ("jav", "sun", "ban")]


@pytest.fixture
def spec(data):
    spec = random_model(data).spec
    spec.directions = {str(direction): "supervised" for direction in WAYS}
    return spec


def with_mistakes(sample, *counts):
    """The references of each direction, of which so many are replaced."""
    pairs = zip(sample.references.items(), counts, strict=True)
    return {direction: ["salah"] * count + lines[count:] for (direction, lines), count in pairs}


def test_the_sample_is_spread_over_the_validation_set(data, monkeypatch):
    monkeypatch.setattr("serumpun.evaluation.tuning._SENTENCES", 20)
    manifest = Manifest.load(data)
    sources = [source for source, _ in manifest.pairs("valid", IND_JAV)]
    drawn = Sample.draw(manifest, [IND_JAV]).sources[IND_JAV]
    assert len(drawn) == 20 < len(sources) and drawn[-1] in sources[-3:]


@pytest.mark.parametrize(("mistakes", "weight"), [(14, 8), (0, 2)])
def test_the_network_gets_freedom_only_for_a_clear_gain(data, spec, mistakes, weight):
    sample = Sample.draw(Manifest.load(data), [IND_JAV])
    outputs = {2.0: with_mistakes(sample, mistakes), 8.0: with_mistakes(sample, 15)}
    assert choose_draft_weight(sample, outputs, spec) == weight


@pytest.mark.parametrize(
    ("mistakes", "left"),
    [((20, 20, 20), WAYS), ((11, 12, 12), WAYS), ((0, 0, 12), []), ((0, 0, 22), [IND_BAN]), ((20, 20, 0), WAYS[:2])],
)
def test_the_lexicons_are_the_default_unless_the_network_is_clearly_better(data, spec, mistakes, left):
    sample = Sample.draw(Manifest.load(data), WAYS)
    by_lexicons, by_network = with_mistakes(sample, 12, 12, 12), with_mistakes(sample, *mistakes)
    assert where_lexicons_suffice(sample, by_lexicons, by_network, WAYS, spec) == left


def test_with_nothing_to_measure_a_parent_keeps_its_own_directions(spec):
    spec.parent_languages = ["ind", "jav"]
    assert where_lexicons_suffice(Sample({}, {}), {}, {}, WAYS, spec) == [IND_SUN, IND_BAN]


def test_a_barely_trained_network_is_not_the_default_of_its_model_or_its_export(data, checkpoint, tmp_path):
    serumpun("lexicons", data, "--directions", "ind-jav", "--out", tmp_path / "lexicons").ok()
    options = ["--data", data, "--lexicons", tmp_path / "lexicons", "--draft-weight", 0, "--out", tmp_path / "model"]
    assert "The lexicons are the default" in serumpun("pack", checkpoint, *options).ok().stdout
    serumpun("export", tmp_path / "model", "--format", "ctranslate2", "--to", "jav", "--out", tmp_path / "fast").ok()
    scores = Model.open(tmp_path / "model").engine_choice.validation["ind-jav"]
    assert scores["lexicon"] > scores["network"] + 10
    sources = [source for source, _ in Manifest.load(data).pairs("test", IND_JAV)]
    model, export = (
        partial(Translator.load(tmp_path / name).translate, sources, "jav", "ind") for name in ("model", "fast")
    )
    assert model() == export() == model(engine="lexicon") != model(engine="network")
    agreement = np.mean(np.equal(model(draft_weight=8), export(draft_weight=8)))
    assert agreement > 0.95 and export(draft_weight=8) != export(draft_weight=0)
