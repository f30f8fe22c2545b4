import csv
import io
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import tarfile
import zipfile

import pytest
from commands import BIN, ROOT, execute, lines_of, recipe, serumpun, write
from models import same_weights, weights_in
from released import subword_model, transformers_model
from server import serve

from fairseq_plugins.core.manifest import Manifest
from serumpun import Translator
from serumpun.evaluation.scoring import Scorer

TINY = ["--", "--encoder-embed-dim", 32, "--encoder-ffn-embed-dim", 32]


def results(run):
    return json.loads((run / "results.json").read_text())


def test_the_demo_learns_the_built_in_corpus(demo):
    found = results(demo)
    assert [(kind, mean["directions"]) for kind, mean in found["means"].items()] == [
        ("supervised", 10),
        ("zero-resource", 10),
    ]
    for mean in found["means"].values():
        assert mean["bleu"] > 80 and mean["off_target"] < 3 and mean["baselines"]["copy"]["bleu"] < 5
        assert 0 < mean["baselines"]["word_for_word"]["p_value"] < 0.05
    assert (found["seed"], found["settings"]["method"]) == (1, "cll+tlp") and found["timings"]["train"] > 0
    output, reference = (demo.parent / "output.txt").read_text(), lines_of(demo / "data" / "test.1.jav.txt")[0]
    assert f"{lines_of(demo / 'hyp' / 'ind-jav.txt')[0]}  (by the network)" in output
    assert f"{reference}  (by the lexicons)" in output


@pytest.mark.parametrize(("source", "target"), [("ind", "jav"), ("sun", "mad")])
def test_the_network_learns_it_without_the_lexicons_help(demo, source, target):
    lines, references = (lines_of(demo / "data" / f"test.1.{language}.txt") for language in (source, target))
    output = Translator.load(demo / "model").translate(lines, target, draft_weight=0)
    assert Scorer(references, target, False)(output)["bleu"] > 75


def test_the_demo_shows_its_device_and_its_commands(demo):
    output = (demo.parent / "output.txt").read_text()
    commands = [shlex.split(line) for line in output.splitlines() if line.startswith("  $ fairseq-")]
    assert [words[1:3] for words in commands] == [
        [f"fairseq-{name}", str(demo / "data")] for name in ("train", "generate")
    ]
    assert "\n  device: " in output


def test_a_rerun_skips_everything_even_in_another_place(demo, tmp_path):
    output = serumpun("recipe", "demo", "--work", shutil.copytree(demo, tmp_path / "moved")).lines
    stages = [line for line in output if line.startswith("[")]
    assert len(stages) == 10 and all(line.endswith("up to date") for line in stages)


@pytest.mark.slow
def test_a_killed_run_resumes_and_changed_input_is_redone(corpus, tmp_path):
    table = write(tmp_path / "my corpus.csv", (corpus / "train.csv").read_text())
    options = ["--train", table, "--languages", "id,jv,su", "--directions", "centred", "--augment", "supervised"]
    options += ["--max-update", 60, "--beam", 1, *TINY, "--max-tokens", 300, "--validate-interval", 100]
    recipe("corpus", "--work", tmp_path / "whole", *options).ok()
    assert results(tmp_path / "whole")["directions"]["jav-sun"]["kind"] == "zero-shot"

    work = tmp_path / "killed"
    command = list(map(str, [BIN / "serumpun", "recipe", "corpus", "--work", work, *options]))
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as process:
        next(line for line in process.stdout if "update 20 of" in line)
        os.killpg(process.pid, signal.SIGSTOP)
        execute(*command).refused("another run is using")
        os.killpg(process.pid, signal.SIGKILL)
    assert not (work / "model").exists()
    assert "[prepare] up to date" in execute(*command).lines
    assert "Loaded checkpoint" in (work / "checkpoints" / "train.log").read_text()
    assert same_weights(weights_in(work / "checkpoints"), weights_in(tmp_path / "whole" / "checkpoints"))

    finished, text = (work / "results.json").read_text(), table.read_text()
    execute(*(word.replace("my corpus", "my copus") for word in command)).refused("my copus.csv does not exist")
    table.write_text("")
    execute(*command).refused("is empty")
    assert (work / "results.json").read_text() == finished and (work / "report.html").exists()

    (work / "hyp" / "ind-jav.txt").unlink()
    write(work / "hyp" / "jav-ind.txt", "corrected\n")
    write(work / "hyp" / "jav-ind copy.txt", "mine\n")
    table.write_text(text.replace(",", ";"))
    again = execute(*command).refused("jav-ind copy.txt", "Move")
    stages = [line for line in again.stdout.splitlines() if line.startswith("[") and "up to date" not in line]
    assert stages[:2] == ["[prepare]", "[generate]"]
    assert {path.name: path.read_text() for path in (tmp_path / "whole" / "hyp").iterdir()} == {
        path.name: path.read_text() for path in (work / "hyp").glob("???-???.txt")
    }
    assert [path.read_text() for path in (work / "hyp").glob("jav-ind.txt.edited.*")] == ["corrected\n"]
    assert (work / "hyp" / "jav-ind copy.txt").read_text() == "mine\n"


@pytest.mark.parametrize(
    "name", sorted({path.stem for path in (ROOT / "recipes").glob("*.sh")} - {"common", "plumbing"})
)
def test_help_and_unknown_options(name, tmp_path):
    assert serumpun("recipe", name, "--help").ok().stdout.startswith(f"Usage: {name}.sh")
    recipe(name, "--work", tmp_path / "w", "--method", "best").refused("base tlp cll cll+tlp")
    recipe(name, "--wrok", tmp_path).refused("unknown option '--wrok'")
    assert not list(tmp_path.iterdir())


def test_a_folder_of_the_users_is_not_taken_over(corpus, tmp_path):
    write(tmp_path / "results.json", "mine")
    recipe("nusax", "--work", tmp_path, "--data", corpus).refused("not made by a recipe")


@pytest.mark.slow
def test_our_own_pretraining_is_a_valid_start(corpus, tmp_path):
    options = ["--text", corpus / "train.csv", "--languages", "ind,jav", "--weights", "ind=9", "--max-update", 4]
    recipe("pretrain", "--work", tmp_path / "pre", *options, *TINY).ok()
    assert "ind-ind 90" in (tmp_path / "pre" / "checkpoints" / "train.log").read_text()
    options = ["--train", corpus / "train.csv", "--languages", "ind,mad", "--adapt", tmp_path / "pre" / "model"]
    serumpun("prepare", *options, "--adapted-out", tmp_path / "start", "--out", tmp_path / "data").ok()
    assert json.loads((tmp_path / "start" / "model.json").read_text())["unseen"] == ["mad"]


def opus_archives(corpus):
    """The built-in corpus under the names of the second paper's files."""

    def column(split, language, count):
        with (corpus / f"{split}.csv").open() as file:
            return "".join(f"{row[language]}\n" for row in list(csv.DictReader(file))[:count])

    files, plays = {}, {"ja": "mad", "id": "ind", "ms": "sun"}
    for name, split, count in (("CCMatrix", "train", 100), ("TED2020", "valid", 4)):
        for pair in ("id-ja", "ja-ms", "id-ms"):
            with zipfile.ZipFile(archive := io.BytesIO(), "w") as file:
                for code in pair.split("-"):
                    file.writestr(f"{name}.{pair}.{code}", column(split, plays[code], count))
            files[f"/OPUS-{name}/v1/moses/{pair}.txt.zip"] = archive.getvalue()
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w:gz") as file:
        for code, language in zip(("jpn", "ind", "msa"), plays.values(), strict=True):
            member, text = (
                tarfile.TarInfo(f"./flores101_dataset/devtest/{code}.devtest"),
                column("test", language, 5).encode(),
            )
            member.size = len(text)
            file.addfile(member, io.BytesIO(text))
    return files | {"/flores.tar.gz": archive.getvalue()}


@pytest.mark.slow
def test_ccmatrix_from_download_to_second_stage(corpus, tmp_path):
    transformers_model(tmp_path / "mbart", subword_model(corpus / "train.csv", indobart=False), "mbart50")
    options = [
        *"--strategy multfull-id-ms --finetune each --pretrained".split(),
        tmp_path / "mbart",
        "--max-update",
        "1",
    ]
    with serve(opus_archives(corpus)) as (url, requests):
        environment = {"OPUS_URL": url, "FLORES_URL": f"{url}/flores.tar.gz"}
        recipe("ccmatrix", "--work", tmp_path / "run", *options, "--beam", 1, env=environment).ok()
    first = json.loads((tmp_path / "run" / "runs" / "multfull-id-ms" / "model" / "model.json").read_text())
    assert (set(first["directions"]), first["unseen"], first["cll_languages"]) == (
        {"jpn-ind", "jpn-msa", "ind-msa"},
        ["msa"],
        [],
    )
    assert (first["layout"]["source_tag"], first["layout"]["target_tag"], len(requests)) == (True, "decoder", 6)
    assert {path.name: len(lines_of(path)) for path in (tmp_path / "run" / "hyp").iterdir()} == {
        "jpn-ind.txt": 5,
        "jpn-msa.txt": 5,
    }
    assert "leak" in results(tmp_path / "run")["directions"]["jpn-msa"] and (tmp_path / "run" / "report.html").exists()


@pytest.mark.slow
def test_oneconcat_with_back_translation_and_two_seeds(corpus, tmp_path):
    rows = lines_of(corpus / "train.csv")
    for split, chosen in (("train", rows[1:61]), ("valid", rows[61:64]), ("test", rows[64:67])):
        write(tmp_path / "tables" / f"{split}.csv", "\n".join([rows[0], *chosen]))
    sundanese = [row.split(",")[1] for row in rows[64:80]]  # the first three are tested
    options = ["--data", tmp_path / "tables", "--mono", write(tmp_path / "more.sun", "\n".join(sundanese))]
    options += (
        "--strategy oneconcat --languages mad,ind,sun --back-translate --seed 1,2 --max-update 2 --beam 1".split()
    )
    work = tmp_path / "work"
    recipe("ccmatrix", "--work", work, *options, *TINY).ok()

    assert list(json.loads((work / "back-translation" / "model" / "model.json").read_text())["directions"]) == [
        "sun-mad"
    ]
    manifest = Manifest.load(work / "data")
    assert list(map(str, manifest.directions("synthetic"))) == ["mad-sun"]
    assert set() < set(manifest.sentences("synthetic", "sun")) <= set(sundanese[3:])
    for seed in (1, 2):
        run = work / "runs" / f"oneconcat-seed{seed}"
        assert "tagged synthetic pairs: mad-sun" in (run / "checkpoints" / "train.log").read_text()
        assert lines_of(run / "hyp" / "mad-ind.txt") == lines_of(run / "hyp" / "mad-sun.txt")
        assert results(run)["seed"] == seed
    assert re.search(r"\| oneconcat +\| +2 \|", (work / "tables" / "comparison.md").read_text())


@pytest.mark.slow
def test_a_missing_test_set_stops_the_run_before_training(corpus, tmp_path):
    for split in ("train", "valid"):
        write(tmp_path / "mine" / f"{split}.csv", (corpus / f"{split}.csv").read_text().encode("utf-16"))
    write(tmp_path / "mine" / "test.csv", "mad,target\na,b\n".encode("utf-16"))
    options = "--strategy multdirect --languages mad,ind,sun --encoding utf-16 --columns target=ind".split()
    recipe("ccmatrix", "--work", tmp_path / "run", "--data", tmp_path / "mine", *options).refused(
        "no pairs for mad-sun"
    )
    assert not (tmp_path / "run" / "checkpoints").exists()


def planned_runs(name, tmp_path, *options):
    """The folders that a grid would score and those that it would report, with stages that only note their words."""
    script = f"""#!/bin/sh
    case "$1 $2" in
      "recipe-tool stage") printf '%s\\n' "$*" >>"{tmp_path}/stages" ;;
      "recipe-tool settings" | "recipe-tool require-pairs" | "recipe-tool gather-hypotheses") ;;
      *) exec "{BIN}/serumpun" "$@" ;;
    esac"""
    write(tmp_path / "bin" / "serumpun", script).chmod(0o755)
    for table in ("comparison.md", "comparison-by-direction.md"):
        write(tmp_path / "work" / "tables" / table, "| System |\n")
    (tmp_path / "work" / ".stages").mkdir()
    recipe(name, "--work", tmp_path / "work", *options, env={"SERUMPUN_BIN": str(tmp_path / "bin")}).ok()
    stages = "\n".join(lines_of(tmp_path / "stages"))
    scored = re.findall(r"serumpun score --hyp \S+/runs/(\S+)/hyp", stages)
    return scored, re.findall(r"/runs/(\S+)", stages.partition("serumpun report")[2])


@pytest.mark.slow
def test_the_second_papers_grid_has_the_rows_of_its_tables(corpus, tmp_path):
    options = ["--data", corpus, *"--languages mad,ind,sun,jav --strategy all --jobs 2".split()]
    scored, reported = planned_runs("ccmatrix", tmp_path, *options)
    assert sorted(scored) == sorted(reported)
    assert reported == [
        *"onedirect oneconcat multdirect multdirect+each multpart multpart+joint multpart+each".split(),
        *"multfull-id-ms multfull-id-ms+joint multfull-ms-id multfull-ms-id+joint".split(),
        *"multfull multfull+joint multfull+each".split(),
    ]


@pytest.mark.slow
def test_the_ablation_has_each_method_in_each_setup(corpus, tmp_path):
    scored, _ = planned_runs("ablation", tmp_path, "--data", corpus, "--pretrained", "some/model")
    methods, setups = ("base", "tlp", "cll", "cll+tlp"), ("centred", "perimeter")
    assert {f"{setup}-{method}-seed1" for setup in setups for method in methods} < set(scored)
    assert len(set(scored)) == 16 and {"perimeter-cll-seed3", "centred-base-plain-seed1"} < set(scored)
