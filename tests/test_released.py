"""What release 0.1.0 stored must open whole, and its documented commands must still run.

The files are made by that release's own code, taken from this repository's history.
"""

import csv
import json
import shutil
import subprocess
import sys

import pytest
import sacrebleu
from commands import ROOT, SHARED, execute, fairseq, lines_of, serumpun

pytestmark = pytest.mark.slow
COMMIT = "e8f8953"
RELEASED_MODEL = SHARED.parent / "released" / "0.1.0" / "model"
TRAINING = (
    "--arch cll_mbart_small --encoder-embed-dim 32 --encoder-ffn-embed-dim 48 --max-positions 128 --cpu "
    "--criterion tlp_cross_entropy --directions centred --central-lang ind --optimizer adam --lr 2e-3 "
    "--max-tokens 600 --no-epoch-checkpoints --no-eval-bleu --log-format json --num-workers 0"
)
OLD_COMMANDS = f"""
serumpun demo-corpus --out corpus --sentences 120
serumpun prepare --train corpus/train.csv --valid corpus/valid.csv --test corpus/test.csv --languages ind,sun,jav \
    --vocab-size 500 --lowercase --out run/data
serumpun lexicons run/data --directions centred --out lexicons.json
fairseq-train run/data {TRAINING} --max-update 8 --save-dir run/checkpoints
serumpun pack run/checkpoints/checkpoint_last.pt --data run/data --lexicons lexicons.json --draft-weight 8 \
    --out run/model
fairseq-generate run/data --path run/model/model.pt --lexicons lexicons.json --directions ind-jav,ind-sun \
    --hyp-dir run/hyp --cpu --beam 1
serumpun score --hyp run/hyp --data run/data --model run/model --lowercase --out run
serumpun analyse run
serumpun export run/model --format ctranslate2 --to jav --out export
"""
# In one process, since importing torch takes longer than any of them.
RUN_OLD_COMMANDS = """
import logging, os, sys
from importlib import import_module
logging.basicConfig(format="| %(name)s | %(message)s", level=logging.INFO, stream=sys.stdout)
old = os.path.abspath("code")
sys.path.insert(0, old)
import fairseq_plugins.tasks.direction_translation, fairseq_plugins.cores
assert fairseq_plugins.__file__.startswith(old)
fairseq_plugins.cores.available_cores = lambda: 1
for line in sys.stdin.read().strip().splitlines():
    sys.argv = line.split()
    if sys.argv[0] == "serumpun":
        import_module("serumpun.cli").main()
    else:
        sys.argv += ["--task", "direction_translation"]
        import_module(sys.argv[0].replace("-", "_cli.")).cli_main()
"""


@pytest.fixture(scope="session")
def old(built_once):
    if not shutil.which("git") or execute("git", "-C", ROOT, "cat-file", "-e", f"{COMMIT}^{{commit}}").returncode:
        pytest.skip(f"commit {COMMIT}, which is release 0.1.0, is not in this checkout")

    def build(folder):
        subprocess.run(["git", "-C", ROOT, "archive", "--output", folder / "code.zip", COMMIT], check=True)
        shutil.unpack_archive(folder / "code.zip", folder / "code")
        done = execute(sys.executable, "-c", RUN_OLD_COMMANDS, input=OLD_COMMANDS, cwd=folder).ok()
        (folder / "run/checkpoints/train.log").write_text(done.stdout)
        (folder / "validation.json").write_text(json.dumps(done.logged("valid")[-1]))

    return built_once("0.1.0", build)


@pytest.fixture
def run(old, tmp_path):
    return shutil.copytree(old / "run", tmp_path / "run")


def likeness(lines, expected):
    assert len(lines) == len(expected)
    return sacrebleu.corpus_chrf(lines, [expected]).score


def translated(old, model, *options):
    return serumpun("translate", model, "--from", "ind", "--to", "jav", old / "run/data/test.1.ind.txt", *options).lines


def test_a_checkpoint_has_the_loss_that_it_had(old):
    path = old / "run/checkpoints/checkpoint_last.pt"
    options = ["--path", path, "--max-tokens", 4000, "--cpu", "--log-format", "json"]
    (now,) = fairseq("validate", old / "run/data", *options).logged("valid")
    then = json.loads((old / "validation.json").read_text())
    assert float(now["valid_nll_loss"]) == pytest.approx(float(then["valid_nll_loss"]), abs=0.002)


def test_a_checkpoint_resumes_and_packs(old, run):
    import torch

    fairseq("train", run / "data", *TRAINING.split(), "--max-update", 10, "--save-dir", run / "checkpoints").ok()
    state = torch.load(run / "checkpoints/checkpoint_last.pt", weights_only=False)
    assert len(state["optimizer_history"]) == 2  # the old run's, and this one's
    assert max(int(moments["step"]) for moments in state["last_optimizer_state"]["state"].values()) == 10
    files = [old / "run/checkpoints/checkpoint_last.pt", "--data", run / "data", "--lexicons", old / "lexicons.json"]
    serumpun("pack", *files, "--out", run / "model").ok()  # over the folder that 0.1.0 wrote
    assert likeness(translated(old, run / "model"), lines_of(run / "hyp/ind-jav.txt")) > 85


def test_a_model_and_its_lexicons_translate_as_they_did(old, tmp_path):
    expected = lines_of(old / "run/hyp/ind-jav.txt")
    assert likeness(translated(old, old / "run/model", "--engine", "lexicon"), expected) > 85
    options = ["--path", old / "run/model/model.pt", "--lexicons", old / "lexicons.json", "--directions", "ind-jav"]
    fairseq("generate", old / "run/data", *options, "--hyp-dir", tmp_path, "--cpu").ok()
    assert likeness(lines_of(tmp_path / "ind-jav.txt"), expected) > 85


def test_an_export_translates_as_its_network_does(old):
    network = translated(old, old / "run/model", "--draft-weight", 0, "--beam", 1)
    assert likeness(translated(old, old / "export", "--beam", 1), network) > 70  # it has a shortlist


def test_results_and_an_analysis_are_reported_beside_new_ones(run, tmp_path):
    again = tmp_path / "again"
    files = ["--hyp", run / "hyp", "--data", run / "data", "--model", run / "model"]
    serumpun("score", *files, "--lowercase", "--out", again).ok()
    then, now = (json.loads((folder / "results.json").read_text())["directions"]["ind-jav"] for folder in (run, again))
    for name in ("bleu", "chrf", "off_target", "kind", "test_set"):
        assert now[name] == then[name]
    serumpun("analyse", again).ok()
    then_gates, now_gates = (json.loads((folder / "analysis.json").read_text())["gates"] for folder in (run, again))
    assert now_gates == then_gates
    serumpun("report", run, again, "--out", tmp_path / "both.html", "--tables", tmp_path / "tables").ok()
    assert f"{then['bleu']:.2f}" in (tmp_path / "tables/run/directions.md").read_text()
    assert {"tsne.svg", "svcca.svg", "gates.csv", "loss.svg"} <= {p.name for p in (tmp_path / "tables/run").iterdir()}


def test_the_same_files_are_prepared_as_they_were(old, run):
    splits = [word for split in ("train", "valid", "test") for word in (f"--{split}", old / f"corpus/{split}.csv")]
    options = ["--languages", "ind,sun,jav", "--vocab-size", 500, "--lowercase"]
    serumpun("prepare", *splits, *options, "--out", run / "data").ok()  # over the folder that 0.1.0 wrote
    for path in (old / "run/data").iterdir():
        assert path.name == "manifest.json" or path.read_bytes() == (run / "data" / path.name).read_bytes(), path


@pytest.mark.skipif(not RELEASED_MODEL.is_dir(), reason="../shared/released is absent")
def test_the_released_model_scores_as_it_did():
    from serumpun import Translator

    with (SHARED / "nusax/test.csv").open(encoding="utf-8") as file:
        rows = [{name: " ".join(cell.split()) for name, cell in row.items()} for row in csv.DictReader(file)]
    translator = Translator.load(RELEASED_MODEL)
    # What 0.1.0 itself scores, in a direction with real pairs and in one without.
    for source, target, bleu in (("indonesian", "javanese", 43.10), ("sundanese", "madurese", 28.13)):
        output = translator.translate([row[source] for row in rows], to=target, source=source)
        assert sacrebleu.corpus_bleu(output, [[row[target] for row in rows]], lowercase=True).score > bleu - 0.3
