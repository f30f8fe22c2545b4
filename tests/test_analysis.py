import json
import shutil

import numpy as np
import pytest
import torch
from commands import lines_of, serumpun, write
from models import random_model

from fairseq_plugins.core.directions import Direction
from serumpun.analysis import geometry, probe, spelling

IND_JAV = Direction("ind", "jav")


def test_svcca():
    rng = np.random.default_rng(0)
    states = rng.normal(size=(4000, 12))
    rotation, _ = np.linalg.qr(rng.normal(size=(12, 12)))
    assert geometry.svcca(states, 3 * states @ rotation + 5) == pytest.approx(1)
    assert geometry.svcca(states, rng.normal(size=states.shape)) < 0.1
    assert geometry.svcca(*rng.normal(size=(2, 100, 200))) < 0.4  # few samples must not look like agreement


def test_separation_and_tsne():
    cloud = np.random.default_rng(0).normal(size=(60, 8))
    assert abs(geometry.separation([cloud, cloud + 0.01])) < 0.05 and geometry.separation([cloud, cloud + 50]) > 0.95
    assert geometry.separation(geometry.embed([cloud, cloud + 50])) > 0.7


def test_a_uniform_model_has_the_vocabularys_size_as_its_perplexity(data):
    model = random_model(data)
    for name in ("weight", "bias"):
        torch.zero_(model.weights[f"decoder.layer_norm.{name}"])
    assert probe.perplexity(model.network(), IND_JAV, [("a", "b c"), ("d e f", "g")]) == pytest.approx(
        len(model.vocabulary), rel=1e-4
    )


def test_pooled_states_do_not_depend_on_the_batch(data):
    network, pairs = random_model(data).network(), [("tala", "tolo"), ("tala di talisur dan tala", "tolo ing tolisur")]
    together, alone = (probe.pooled_states(network, IND_JAV, chosen) for chosen in (pairs, pairs[:1]))
    assert all(np.allclose(together[stack][:, :1], alone[stack], atol=1e-4) for stack in ("encoder", "decoder"))


def test_spelling_rules():
    pairs = [("sambele mantep, bhegus ka diye", "x"), ("ora", "y")]
    changed = [[variant for _, variant, _ in spelling.by_rule(rule, IND_JAV, pairs).triples] for rule in spelling.RULES]
    assert changed == [
        ["sambele manteb, bhegus ka diye"],
        [],
        ["sambele mantep, begus ka diye"],
        ["sambele mantep, bhegus ka die"],
    ]


def test_a_runs_analysis(demo, tmp_path):
    run = shutil.copytree(demo, tmp_path / "run")
    source, reference = (lines_of(run / "data" / f"test.1.{language}.txt") for language in ("jav", "ind"))
    write(run / "hyp" / "jav-ind.txt", "\n".join(source[:7] + reference[7:]))
    serumpun("score", "--hyp", run / "hyp", "--data", run / "data", "--model", run / "model", "--out", run).ok()
    variants = write(tmp_path / "variants.csv", f"jav,ind\n{source[0]},{reference[0]}\n{source[1]},{reference[0]}\n")
    serumpun("analyse", run, "--source", "jav", "--variants", variants, "--rule", "jav:o=a").ok()
    found = json.loads((run / "analysis.json").read_text())
    assert found["confusion"]["jav-ind"] == {"identified_as": {"jav": 7, "ind": 53}, "copied": 7}
    rows = {row["origin"]: row for row in found["spelling"]}
    assert all(
        rows[name]["variant"] > 2 * rows[name]["original"] for name in ("from variants.csv", "rule-made: o as a")
    )
    gate = torch.load(run / "model" / "model.pt")["model"]["decoder.layers.1.cll.to_ban.gate"]
    assert found["gates"]["ban"]["2"] == pytest.approx(float(gate)) and "ind" not in found["gates"]
    assert set(found["tsne"]) == {"ind", "sun", "ban", "mad"} and np.shape(
        list(found["svcca"]["decoder"].values())
    ) == (6, 2)
