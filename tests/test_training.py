import json
import os
import pickle
import re
import shutil
from collections import Counter
from dataclasses import replace
from functools import partial, partialmethod

import numpy as np
import pytest
import torch
from commands import BIN, ROOT, TINY, execute, fairseq, serumpun, train, write
from hypothesis import given
from hypothesis import strategies as st
from models import same_weights, vocabulary_of, weights_in

from fairseq_plugins.core.binary import Sentences
from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.layout import Frame
from fairseq_plugins.data.pairs import PairDataset, Pairs, fill_last_round
from fairseq_plugins.data.sampling import direction_shares, draw
from fairseq_plugins.models.config import ARCHITECTURES
from fairseq_plugins.nn.weights import load_network, read_checkpoint

QUICK = ["--batch-size", 32, "--disable-validation"]


def test_an_update_leaves_absent_languages_alone(data, checkpoint, tmp_path):
    """The layers of sun, ban and mad have momentum here, and weight decay is on."""
    shutil.copy(checkpoint, tmp_path)
    options = ["--directions", "centred", "--sampling-weights", "ind-jav=1e9", "--reset-dataloader", "--max-update", 83]
    train(data, tmp_path, *QUICK, *options, "--optimizer-overrides", "{'weight_decay': 0.1}").ok()
    before, after = weights_in(checkpoint.parent), weights_in(tmp_path)
    unchanged = {name for name in before if torch.equal(before[name], after[name])} - {"fingerprint"}
    assert unchanged == {name for name in before if ".cll." in name and "to_jav" not in name} != set()


def test_validation_bleu_does_not_disturb_training(data, tmp_path):
    options = ["--directions", "ind-{jav,sun}", "--batch-size", 32, "--max-update", 6]
    result = train(data, tmp_path / "with", *options, "--validate-interval-updates", 2, "--eval-bleu-beam", 5)
    train(data, tmp_path / "without", *options, "--disable-validation").ok()
    assert same_weights(weights_in(tmp_path / "with"), weights_in(tmp_path / "without"))
    *_, last = validations = result.logged("valid")
    for mean, name in (("bleu", "bleu"), ("mean_loss", "loss")):
        each = [float(last[f"valid_{name}_ind-{target}"]) for target in ("jav", "sun")]
        assert float(last[f"valid_{mean}"]) == pytest.approx(np.mean(each), abs=0.002)
    assert len(validations) == 3 and "valid_language_accuracy" in last


def scale_the_loss_on_the_cpu():
    from fairseq_plugins import compat

    torch.cuda.amp.GradScaler = partial(torch.amp.GradScaler, "cpu")
    compat._choose_precision = lambda args: vars(args).update(amp=True, precision="fp16")


def test_fp16_takes_the_steps_of_fp32(data, tmp_path):
    """With so large an eps, Adam's step is in proportion to the gradient, so a wrong loss scale shows."""
    options = [*QUICK, "--max-update", 2, "--adam-eps", 1, "--lr", 0.3, "--dropout", 0]
    train(data, tmp_path / "start", *options, "--lr", 1e-30).ok()
    train(data, tmp_path / "fp32", *options).ok()
    fairseq(
        "train", data, *TINY, *options, "--cpu", "--save-dir", tmp_path / "fp16", before=scale_the_loss_on_the_cpu
    ).ok()
    start, full, half = (weights_in(tmp_path / name)["embed_tokens"] for name in ("start", "fp32", "fp16"))
    assert half.dtype == torch.float32 and 0 < (half - full).norm() < 0.02 * (full - start).norm()


def test_bf16_takes_the_steps_of_fp32(data, tmp_path):
    """On a CPU, its products have rows of padding, which must count for nothing."""
    options = [*QUICK, "--max-update", 2, "--adam-eps", 1, "--lr", 0.3, "--dropout", 0]
    for name, more in (("start", ["--lr", 1e-30]), ("fp32", []), ("bf16", ["--precision", "bf16"])):
        train(data, tmp_path / name, *options, *more).ok()
    start, full, half = (weights_in(tmp_path / name)["embed_tokens"] for name in ("start", "fp32", "bf16"))
    assert 0 < (half - full).norm() < 0.05 * (full - start).norm()


def test_the_loss_is_equation_3(data, tmp_path):
    options = [*QUICK, "--max-update", 1, "--log-interval", 1, "--label-smoothing", 0, "--no-save"]
    (log,) = train(data, tmp_path, *options).logged("train_inner")
    assert float(log["loss"]) == pytest.approx(0.9 * float(log["nll_loss"]) + 0.1 * float(log["tlp_loss"]), abs=0.002)


@pytest.mark.parametrize(
    ("options", "layers", "languages", "has_head"),
    [
        (["--cll-layers", "none", "--tlp-alpha", 0], set(), set(), False),
        (["--cll-layers", 2, "--central-lang", "jv", "--precision", "bf16"], {"1"}, {"to_ind"}, True),
        (
            ["--central-lang", "none", "--criterion", "label_smoothed_cross_entropy"],
            {"0", "1"},
            {"to_ind", "to_jav"},
            False,
        ),
    ],
)
def test_switches(data, tmp_path, options, layers, languages, has_head):
    train(data, tmp_path, *QUICK, "--directions", "id<->jv", "--max-update", 2, *options).ok()
    names = [name.split(".") for name in weights_in(tmp_path)]
    assert [{name[part] for name in names if "cll" in name} for part in (2, 4)] == [layers, languages]
    assert any(name[0] == "tlp" for name in names) == has_head


@pytest.mark.parametrize("augment", ["none", "all"])
def test_a_resumed_run_equals_an_unbroken_one(data, tmp_path, augment):
    """It resumes from the middle of an epoch, and goes on into later ones."""
    serumpun("lexicons", data, "--directions", "id<->jv", "--out", tmp_path / "lexicons.json").ok()
    options = [
        *"--directions id<->jv --augment".split(),
        augment,
        "--lexicons",
        tmp_path / "lexicons.json",
    ]
    options += ["--epoch-size", 150] if augment == "none" else []
    options += ["--max-tokens", 700, "--max-update", 9, "--disable-validation", "--save-interval-updates", 2]
    assert "begin training epoch 2" in train(data, tmp_path / "whole", *options).ok().stdout
    write(tmp_path / "resumed" / "checkpoint_last.pt", (tmp_path / "whole" / "checkpoint_1_2.pt").read_bytes())
    assert "@ 2 updates" in train(data, tmp_path / "resumed", *options).ok().stdout
    assert same_weights(weights_in(tmp_path / "whole"), weights_in(tmp_path / "resumed"))


def test_shares_are_logged_and_long_pairs_counted(data, tmp_path):
    options = "--directions ind-{jav,sun} --sampling-weights id-jv=3 --max-positions 24 --max-update 1".split()
    log = train(data, tmp_path, *options, "--batch-size", 8, "--no-eval-bleu").ok().stdout
    assert float(re.search(r"real pairs: ind-jav ([\d.]+)%", log)[1]) == pytest.approx(75, abs=0.5)
    assert re.search(r"ind-jav: left out \d+ of 120 pairs as too long", log)


def test_a_direction_without_a_lexicon_gets_real_pairs_from_the_start(data, tmp_path):
    serumpun("lexicons", data, "--directions", "ind-jav", "--out", tmp_path / "l").ok()
    options = ["--directions", "ind-{jav,sun}", "--lexicons", tmp_path / "l", "--augment", "all", "--no-eval-bleu"]
    log = train(data, tmp_path, *options, "--max-tokens", 500, "--max-update", 200, "--max-epoch", 1).ok().stdout
    assert re.search(r"\d{2,} real pairs: ind-sun [\d.]+%\n", log) and "synthetic pairs: ind-jav" in log


def test_a_batch_holds_few_of_many_targets():
    text, frame = Sentences.of([[5] * (1 + row % 7) for row in range(100)]), Frame([], [2], [2], 0)
    parts = [Pairs(Direction("a", f"t{n}"), text, text, np.arange(100)) for n in range(20)]
    batches = PairDataset(parts, {part.direction: frame for part in parts}).batches(None, 20, np.random.default_rng(0))
    assert sorted(np.concatenate(batches)) == list(range(2000)) and {len(set(batch // 100)) for batch in batches} <= {
        4,
        5,
    }


def test_temperature():
    sizes = {Direction("a", "b"): 800, Direction("a", "c"): 100}
    assert list(direction_shares(sizes, 3, {}).values()) == pytest.approx([2 / 3, 1 / 3])


@given(st.integers(1, 40), st.integers(1, 60), st.integers(1, 5))
def test_no_pair_repeats_before_all_were_seen(rows, epoch_size, epochs):
    part = Pairs(Direction("a", "b"), None, None, np.arange(rows))
    drawn = [draw([part], {part.direction: 1}, epoch * epoch_size, epoch_size, 7)[0].rows for epoch in range(epochs)]
    counts = Counter(np.concatenate(drawn).tolist())
    assert counts.total() == epochs * epoch_size and max(counts.values()) - min(counts[row] for row in range(rows)) <= 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--directions", "ind-fra"], "Choose from: ind, sun, ban, mad, jav"),
        (["--valid-subset", "other"], "no other pairs"),
        (["--bf16"], "--precision bf16"),
        (["--restore-file", "typo.pt"], "typo.pt does not exist"),
        (["--augment", "all"], "--lexicons"),
        (["--cll-layers", 7], "from 1 to 2"),
        (["--write-checkpoints-asynchronously"], "stale"),
    ],
)
def test_mistakes_get_one_message(data, tmp_path, options, message):
    train(data, tmp_path, "--batch-size", 8, "--max-update", 1, *options).refused(message)
    assert not list(tmp_path.glob("*.pt"))


def test_a_direction_without_data_and_another_vocabulary_are_refused(corpus, checkpoint, tmp_path):
    extra = write(tmp_path / "more.csv", "ind,min\nsatu,ciek\n")
    serumpun("prepare", "--train", corpus / "train.csv", extra, "--out", tmp_path / "data").ok()
    train(tmp_path / "data", tmp_path, *QUICK, "--directions", "jav-min").refused("no train pairs for jav-min")
    sizes = "vocabulary (506 symbols", f"the data's ({len(vocabulary_of(tmp_path / 'data')):,} symbols"
    fairseq("generate", tmp_path / "data", "--path", checkpoint).refused(*sizes)
    train(tmp_path / "data", tmp_path, *QUICK, "--finetune-from-model", checkpoint).refused(*sizes)


class Payload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_bad_checkpoints_are_refused(data, checkpoint, tmp_path):
    write(tmp_path / "checkpoint_last.pt", checkpoint.read_bytes()[:5000])
    train(data, tmp_path, *QUICK).refused("checkpoint_last.pt is damaged")
    torch.save({"model": Payload(tmp_path / "ran")}, tmp_path / "code.pt")
    write(tmp_path / "old.pt", pickle.dumps(Payload(tmp_path / "ran"), 2))
    for name in ("code.pt", "old.pt"):
        fairseq("generate", data, "--path", tmp_path / name).refused("could run code")
    state = read_checkpoint(checkpoint)
    state["cfg"]["criterion"] = {"_name": "ctc", "wer_args": f"__import__('os').mkdir({str(tmp_path / 'ran')!r})"}
    torch.save(state, tmp_path / "settings.pt")
    fairseq("validate", data, "--path", tmp_path / "settings.pt", "--batch-size", 9).refused("criterion ctc")
    assert not (tmp_path / "ran").exists()


def test_the_model_folder_has_no_head_and_no_optimiser(data, checkpoint, tmp_path):
    serumpun("pack", checkpoint, "--data", data, "--out", tmp_path / "model").ok()
    state = torch.load(tmp_path / "model" / "model.pt")
    assert "last_optimizer_state" not in state and not any(name.startswith("tlp") for name in state["model"])
    assert set(json.loads((tmp_path / "model" / "model.json").read_text())["directions"].values()) == {"supervised"}


@pytest.mark.parametrize("name", ["cll_mbart", "cll_mbart_base"])
def test_the_large_architectures_come_back_from_their_checkpoints(data, tmp_path, name):
    options = "--encoder-embed-dim 48 --encoder-layers 1 --max-update 1".split()
    train(data, tmp_path, *QUICK, "--arch", name, *options).ok()
    serumpun("pack", tmp_path / "checkpoint_last.pt", "--data", data, "--out", tmp_path / "model").ok()
    expected = replace(ARCHITECTURES[name], embed_dim=48, ffn_dim=48, encoder_layers=1, positions=128)
    assert load_network(tmp_path / "model").spec.shape == expected


@pytest.mark.slow
def test_a_copy_of_the_plugin_is_the_one_that_trains(data, tmp_path):
    """It lies beside the installed one, and has neither of the other packages to import."""
    copy = shutil.copytree(ROOT / "fairseq_plugins", tmp_path / "cluster" / "fairseq_plugins")
    write(copy / "__init__.py", "import sys; sys.modules.update(preprocess=None, serumpun=None); print('the copy')")
    options = ["--user-dir", copy, "--task", "direction_translation", *TINY, *QUICK, "--max-update", 1]
    assert "the copy" in execute(BIN / "fairseq-train", data, *options, cwd=tmp_path).ok().stdout
    assert (tmp_path / "checkpoints" / "checkpoint_last.pt").exists()


def test_a_changed_batch_size_is_noticed(data, checkpoint, tmp_path):
    shutil.copy(checkpoint, tmp_path)
    log = train(data, tmp_path, *QUICK, "--directions", "centred", "--batch-size", 16, "--max-update", 81).ok().stdout
    assert "repeats or skips some pairs" in log


def load_in_processes_as_on_a_gpu():
    from fairseq.data import iterators

    iterators.EpochBatchIterator.__init__ = partialmethod(with_a_worker, iterators.EpochBatchIterator.__init__)


def with_a_worker(iterator, initialise, *arguments, **options):
    initialise(iterator, *arguments, **{**options, "num_workers": 1})


def test_loader_processes_get_each_epochs_own_pairs(data, tmp_path):
    options = [*QUICK, "--epoch-size", 64, "--max-epoch", 2]
    train(data, tmp_path / "plain", *options).ok()
    arguments = [*TINY, *options, "--cpu", "--save-dir", tmp_path / "loaded"]
    epochs = fairseq("train", data, *arguments, before=load_in_processes_as_on_a_gpu).logged("train")
    assert len({epoch["train_wpb"] for epoch in epochs}) == 2
    assert same_weights(weights_in(tmp_path / "plain"), weights_in(tmp_path / "loaded"))


@given(st.lists(st.integers(1, 9), min_size=1, max_size=9), st.integers(1, 8))
def test_no_worker_is_idle_while_another_has_pairs_to_spare(sizes, workers):
    batches = fill_last_round(np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1]), workers)
    assert sorted(np.concatenate(batches)) == list(range(sum(sizes)))
    assert all(len(batch) == 1 for batch in batches[len(batches) - len(batches) % workers :])


def test_tensorboard_gets_each_directions_bleu(data, tmp_path):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    options = ["--directions", "ind-jav", "--batch-size", 8, "--max-update", 1, "--valid-size", 2]
    train(data, tmp_path, *options, "--tensorboard-logdir", tmp_path / "board").ok()
    assert "bleu_ind-jav" in events.EventAccumulator(str(tmp_path / "board" / "valid")).Reload().Tags()["scalars"]
