"""The recipes' plumbing, with small shell commands in place of the real stages."""

import errno
import json
import os
import subprocess
from itertools import pairwise

import pytest
from commands import ROOT, execute, lines_of, write

from fairseq_plugins.core.directions import parse_directions
from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.layout import Layout
from fairseq_plugins.core.manifest import Manifest
from fairseq_plugins.core.spec import ModelSpec, Shape
from serumpun.experiment import workspace
from serumpun.experiment.fairseq_stages import Training
from serumpun.experiment.grid import run_grid
from serumpun.experiment.options import parse_options
from serumpun.experiment.profiles import CorpusSize, Profile, choose_profile, corpus_size, training_options
from serumpun.experiment.stages import Stage

CONF = ROOT / "recipes" / "conf"
NUSAX = CorpusSize(pairs=66_000, pieces=280_000)  # all twelve languages


@pytest.fixture
def work(tmp_path):
    return workspace.make_work_folder(tmp_path / "work")


def copy_stage(work, source, editable=False, typed="serumpun recipe mine --work here"):
    """Copies `source` to out.txt, and returns whether it ran."""
    script = 'touch "$3" && cp "$1" "$2"'
    ran = work / "ran"
    ran.unlink(missing_ok=True)
    command = ["sh", "-c", script, "sh", *map(str, (source, work / "out.txt", ran))]
    Stage("copy", command, [source], work / "out.txt", work, work, typed, editable).bring_up_to_date()
    return ran.exists()


def test_a_stage_runs_again_only_when_something_changed(work, tmp_path):
    source = write(tmp_path / "in.txt", "one")
    assert copy_stage(work, source) and not copy_stage(work, source)
    assert not copy_stage(work, write(source, "one"))
    assert copy_stage(work, write(source, "two"))
    (work / "out.txt").unlink()
    assert copy_stage(work, source)
    assert not copy_stage(work.rename(tmp_path / "moved"), source)


def test_results_survive_a_failure_and_are_archived_after_a_change(work, tmp_path):
    source = write(tmp_path / "in.txt", "one")
    copy_stage(work, source)
    results = write(work / "results.json", "scores")
    with pytest.raises(UserError, match="the copy stage failed"):
        copy_stage(work, tmp_path / "typo.txt")
    assert results.exists() and not copy_stage(work, source)
    copy_stage(work, write(source, "two"))
    assert not results.exists() and (work / "previous" / "results.json").read_text() == "scores"


def test_an_edited_output_is_used_and_never_overwritten(work, tmp_path):
    source = write(tmp_path / "in.txt", "one")
    copy_stage(work, source, editable=True)
    out = write(work / "out.txt", "mine")
    assert not copy_stage(work, source, editable=True) and out.read_text() == "mine"
    with pytest.raises(UserError):
        copy_stage(work, tmp_path / "typo.txt", editable=True)
    assert out.read_text() == "mine"
    copy_stage(work, write(source, "two"), editable=True)
    assert (out.read_text(), (work / "out.txt.edited.1").read_text()) == ("two", "mine")


@pytest.mark.parametrize(
    ("options", "saved_later", "output", "runs"),
    [("--seed 1", False, "one", False), ("--seed 2", False, "one", True)]
    + [("--seed 1", True, "one", True), ("--seed 1", False, "edited", True)],
)
def test_the_stages_of_the_first_release_are_taken_over(work, tmp_path, options, saved_later, output, runs):
    source = write(tmp_path / "in.txt", "one")
    checksum = subprocess.check_output("printf one | cksum | cksum", shell=True, text=True)
    stamp = write(work / ".stages" / "copy.done", f"123 45 {checksum}")
    write(work / "out.txt", output)
    write(work / "results.json", json.dumps({"command": "serumpun recipe mine --work /elsewhere --seed 1"}))
    os.utime(source, (0, stamp.stat().st_mtime + (1 if saved_later else -1)))
    assert copy_stage(work, source, True, f"serumpun recipe mine --work=here {options}") == runs
    assert [path.read_text() for path in work.glob("out.txt.edited.*")] == ([] if output == "one" else [output])


def fake_training(work, setting, *more):
    script = """[ "$2" != typo ] || { echo "error: no such option"; exit 2; }
    echo "$2" >"$1/checkpoint_last.pt"; [ "$2" != interrupted ] && echo "$2 $$" >"$1/checkpoint_best.pt" """
    best = work / "checkpoints" / "checkpoint_best.pt"
    command = ["sh", "-c", script, "sh", str(best.parent), setting, *more]
    Training("train", command, [], best, work, work, "").bring_up_to_date()
    return best.read_text()


@pytest.mark.parametrize("mistake", ["typo", "interrupted"])
def test_a_mistaken_training_costs_no_checkpoint(work, mistake):
    trained = fake_training(work, "right")
    with pytest.raises(UserError, match="That stage failed"):
        fake_training(work, mistake)
    assert fake_training(work, "right") == trained


def test_new_settings_keep_the_old_checkpoints_and_a_new_log_folder_is_no_new_setting(work):
    trained = fake_training(work, "first")
    assert fake_training(work, "first", "--tensorboard-logdir", "logs") == trained
    assert fake_training(work, "second").startswith("second")
    assert (work / "checkpoints.previous" / "checkpoint_best.pt").read_text() == trained


def test_a_file_system_without_locks_is_not_taken_for_another_run(work, monkeypatch, caplog):
    def refuse(*_):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

    monkeypatch.setattr("fcntl.flock", refuse)
    with (work / "lock").open("w") as file:
        workspace.lock_work_folder(work, file.fileno())
    assert "cannot be locked" in caplog.text


def test_a_free_job_takes_the_next_cell(tmp_path, capsys):
    """The first cell ends only after the last has run, which it never would if each job had a fixed share."""
    script = 'cd "$0"; [ $1 != slow ] || timeout 9 sh -c "until [ -e c ]; do sleep 0.01; done" && touch $1 && echo ok'
    run_grid(["sh", "-c", script, str(tmp_path)], ["slow", "a", "b", "c"], jobs=2)
    assert sorted(capsys.readouterr().out.splitlines()) == ["a: ok", "b: ok", "c: ok", "slow: ok"]


def test_the_cells_of_a_recipes_grid_have_its_variables_and_stop_at_a_failure(tmp_path):
    script = f"""source "{ROOT}/recipes/common.sh"
    words=("it's" 'a "test"')
    cell() {{ [[ $1 != bad ]]; printf '%s\\n' "$1 ${{words[1]}} $seed" >>"{tmp_path}/log"; seed=2; }}
    run_grid cell "one cell" two bad never"""
    execute("bash", write(tmp_path / "mine.sh", script)).refused("the grid stopped at bad")
    assert lines_of(tmp_path / "log") == ['one cell a "test" 1', 'two a "test" 1']


HELP = "Usage: x.sh\n  --text FILE...  a\n  --max-update N  b\n  --seed N,N,...  c\n  --dry      d\n  -- OPTION...  e"


def test_options_are_those_of_the_help(tmp_path):
    words = [
        "--text",
        __file__,
        "--max-update=5",
        "--dry",
        "--seed",
        "1,02,2",
        "--text",
        str(tmp_path),
        "--",
        "--",
        "x",
    ]
    assert parse_options(HELP, words) == {
        "text": [__file__, str(tmp_path)],
        "max_update": "5",
        "dry": "yes",
        "seed": "1,2",
        "user_options": ["--", "x"],
    }


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--max-update 0", "above 0"),
        ("--max-update", "needs a value"),
        ("--max-update 1 2", "unknown option '2'"),
        ("--max 1", "unknown option '--max'"),
        ("--seed 1,,2", "1,2,3"),
        ("--text no-such-file", "no-such-file does not exist"),
    ],
)
def test_bad_options(words, message):
    with pytest.raises(UserError, match=message):
        parse_options(HELP, words.split())


def settings(name, size=NUSAX, conditions=(), max_update=None):
    words = training_options(CONF, Profile.load(CONF / f"{name}.yaml"), conditions, size, max_update)
    return dict(pairwise(words))


def test_training_is_as_long_as_the_corpus_needs():
    assert (settings("synthetic")["--max-update"], settings("synthetic")["--warmup-updates"]) == ("5000", "201")
    large = CorpusSize(pairs=100_000, pieces=3_000_000)
    assert settings("synthetic", large)["--max-update"] == "43200"
    assert settings("synthetic", large, max_update=7)["--max-update"] == "7"
    assert settings("real", CorpusSize(10**7, 10**9))["--max-update"] == "100000"
    assert settings("hudi", CorpusSize(4000, 10**5))["--max-update"] == "4000"


def test_a_profile_suits_the_model_and_the_run():
    def parent(width):
        return ModelSpec(Shape(width, 8, 1, 1, 1), Layout(), "", False)

    assert [choose_profile(None, lexicons, "hudi") for lexicons in (True, False)] == ["synthetic", "real"]
    assert [choose_profile(parent(width), False, "hudi") for width in (192, 768)] == ["real", "hudi"]
    encoder = ModelSpec(Shape(768, 8, 1, 1, 1, source_embeddings=True), Layout(), "", False)
    assert choose_profile(encoder, False, "hudi") == "encoder"
    assert [settings("hudi", conditions=held)["--patience"] for held in ([], ["centred"])] == ["15", "12"]
    second = settings("real", conditions=["second-stage"], max_update=1600)
    assert [second[name] for name in ("--max-update", "--warmup-updates", "--lr")] == ["267", "27", "8e-4"]


@pytest.mark.parametrize("text", ["update: 5", "updates: many", "options: [", "- a list", "updates: 5", ""])
def test_a_bad_profile_is_refused(tmp_path, text):
    with pytest.raises(UserError, match="profile"):
        Profile.load(write(tmp_path / "mine.yaml", text)).length(NUSAX)


def test_a_sentence_counts_once_however_many_sources_it_has(data):
    manifest = Manifest.load(data)
    one, two = (corpus_size(manifest, parse_directions(d, manifest.languages)) for d in ("ind-jav", "{ind,sun}-jav"))
    assert (one.pairs, two.pairs) == (120, 240) and one.pieces == two.pieces > 1000
