import csv
import json

import pytest
from commands import fairseq, lines_of, serumpun, train, write

from serumpun import Translator


def printed(result, prefix):
    lines = (line.split("\t") for line in result.lines if line.startswith(prefix))
    return {int(label[2:]): text for label, *_, text in lines}


@pytest.fixture(scope="module")
def model(built_once, data, checkpoint):
    def build(folder):
        serumpun("pack", checkpoint, "--data", data, "--out", folder / "model").ok()

    return built_once("model", build) / "model"


def numbered(corpus, count):
    with (corpus / "train.csv").open() as file:
        rows = list(csv.DictReader(file))
    return [
        f"di {number} {' '.join(rows[number % len(rows)]['ind'].split()[: number % 4])}".strip()
        for number in range(count)
    ]


@pytest.mark.parametrize("count", [1, 7, 9, 401, 1159])
def test_as_many_lines_come_out_in_order(corpus, checkpoint, model, tmp_path, count):
    lines, data = numbered(corpus, count), tmp_path / "data"
    test = write(tmp_path / "test.tsv", "ind\tjav\n" + "".join(f"{line}\tx\n" for line in lines))
    serumpun("prepare", "--train", corpus / "train.csv", "--test", test, "--vocabulary", model, "--out", data).ok()
    result = fairseq(
        "generate", data, "--path", checkpoint, "--beam", 1, "--hyp-dir", tmp_path / "hyp", "--directions", "ind-jav"
    )
    output = lines_of(tmp_path / "hyp" / "ind-jav.txt")
    assert printed(result, "S-") == dict(enumerate(lines)) and printed(result, "D-") == dict(enumerate(output))
    translator = Translator.load(model)
    assert translator.translate(lines, "jav", beam=1) == output and len(set(output)) >= min(count, 2)
    assert [translator.translate([line], "jav", beam=1)[0] for line in lines[-7:]] == output[-7:]
    options = ["--path", checkpoint, "--valid-subset", "test", "--valid-directions", "id-jv", "--batch-size", 2000]
    assert (
        float(
            fairseq("validate", data, *options, "--no-eval-bleu", "--log-format", "json").logged("test")[0]["test_bsz"]
        )
        == count
    )


def test_all_commands_agree(data, checkpoint, model, tmp_path):
    """sun-jav was never trained."""
    options = ["--path", checkpoint, "--beam", 3]
    fairseq("generate", data, *options, "--directions", "sun-{jav,ind}", "--hyp-dir", tmp_path).ok()
    expected, text = lines_of(tmp_path / "sun-jav.txt"), (data / "test.1.sun.txt").read_text()
    assert expected != lines_of(tmp_path / "sun-ind.txt")
    interactive = ["--source-lang", "su", "--target-lang", "jv", "--buffer-size", 50, "--batch-size", 9]
    assert printed(fairseq("interactive", data, *options, *interactive, input=text + " \n"), "D-") == dict(
        enumerate([*expected, ""])
    )
    assert serumpun("translate", model, "--to", "Javanese", "--beam", 3, input=text).lines == expected


def test_a_shard_is_not_taken_for_the_whole(data, checkpoint, tmp_path):
    options = ["--path", checkpoint, "--distributed-world-size", 2, "--hyp-dir", tmp_path]
    fairseq("generate", data, *options).refused("--distributed-world-size 1")


def test_validation_bleu_is_sacrebleu_on_the_written_lines(demo, tmp_path):
    options = ["--path", demo / "checkpoints" / "checkpoint_best.pt", "--max-tokens", 300, "--draft-weight", 0]
    (log,) = fairseq(
        "validate", demo / "data", *options, "--valid-directions", "ind-ban", "--log-format", "json"
    ).logged("valid")
    options += "--directions ind-ban --gen-subset valid --beam 1".split()
    fairseq("generate", demo / "data", *options, "--hyp-dir", tmp_path).ok()
    scored = serumpun(
        "score", "--hyp", tmp_path / "ind-ban.txt", "--ref", demo / "data" / "valid.1.ban.txt", "--lowercase", "--json"
    )
    assert 20 < float(log["valid_bleu"]) == round(json.loads(scored.ok().stdout)["bleu"], 2)


def test_each_tag_gives_its_own_target(tmp_path):
    table = write(tmp_path / "a.csv", "ind,jav,sun\nsaya makan,aku mangan,abdi tuang\n")
    other = write(tmp_path / "b.csv", "ind,jav,sun\nsaya makan,x,y\n")
    serumpun("prepare", "--train", table, "--valid", other, "--test", other, "--out", tmp_path / "data").ok()
    options = "--directions ind-{jav,sun} --epoch-size 400 --batch-size 4 --max-update 100 --dropout 0".split()
    train(tmp_path / "data", tmp_path, *options, "--cll-layers", "none", "--disable-validation").ok()
    for beam, directions in ((1, "ind-{jav,sun}"), (5, "ind-{jav,sun}"), (5, "ind-jav")):
        options = ["--path", tmp_path / "checkpoint_last.pt", "--beam", beam, "--directions", directions]
        found = printed(fairseq("generate", tmp_path / "data", *options), "D-")
        assert found == dict(enumerate(["aku mangan", "abdi tuang"][: 1 + ("sun" in directions)]))


def test_unsupported_options_are_refused(data, checkpoint):
    fairseq("generate", data, "--path", checkpoint, "--no-repeat-ngram-size", 3).refused("--no-repeat-ngram-size")
    fairseq("interactive", data, "--path", checkpoint, input="a\n").refused("one direction")


def test_a_test_line_longer_than_the_model_and_the_batch_is_translated_whole(corpus, checkpoint, model, tmp_path):
    lines = ["di 1", " ".join(numbered(corpus, 150)), "di 2"]
    test = write(tmp_path / "test.tsv", "ind\tjav\n" + "".join(f"{line}\tx\n" for line in lines))
    serumpun(
        "prepare", "--train", corpus / "train.csv", "--test", test, "--vocabulary", model, "--out", tmp_path / "d"
    ).ok()
    fairseq(
        "generate", tmp_path / "d", "--path", checkpoint, "--max-tokens", 50, "--beam", 4, "--hyp-dir", tmp_path
    ).ok()
    output = lines_of(tmp_path / "ind-jav.txt")
    assert output == Translator.load(model).translate(lines, "jav") and len(output[1].split()) > 128
