import csv
import fcntl
import io
import random
import zipfile
from itertools import combinations

import numpy as np
import pytest
import sentencepiece
from commands import SHARED, lines_of, needs_shared, serumpun, write
from fairseq.data import Dictionary
from fairseq.data.indexed_dataset import MMapIndexedDataset
from hypothesis import given
from hypothesis import strategies as st
from models import vocabulary_of
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from fairseq_plugins.core.binary import flatten
from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.manifest import Manifest
from fairseq_plugins.core.vocabulary import Vocabulary
from fairseq_plugins.text.words import normalise
from preprocess.block_encoder import BlockEncoder
from preprocess.cleaning import Cleaner, Filters
from preprocess.readers.base import ReadOptions, Source
from preprocess.readers.sources import find_sources
from preprocess.shifts import misplaced_cells, shifted_cells
from preprocess.subwords import in_fairseq_order

IND_JAV = Direction("ind", "jav")
OUR_SUBWORDS = {"model_type": "bpe", "byte_fallback": True, "normalization_rule_name": "identity", "vocab_size": 400}


def prepare(out, *arguments):
    serumpun("prepare", *arguments, "--out", out).ok()
    return Manifest.load(out)


def test_fairseq_reads_the_result(data):
    dictionary, dataset = Dictionary.load(str(data / "dict.txt")), MMapIndexedDataset(str(data / "test.1.jav"))
    expected = vocabulary_of(data).processor.encode(lines_of(data / "test.1.jav.txt"), out_type=str)
    assert [dictionary.string(dataset[row]).split() for row in range(len(dataset))] == expected


@pytest.fixture(scope="module", params=[{}, {"model_type": "bpe"}, {"split_by_whitespace": False}, OUR_SUBWORDS])
def encoder(request, corpus):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        input=corpus / "train.csv", model_writer=model, minloglevel=2, **{"vocab_size": 150} | request.param
    )
    encoder = BlockEncoder(Vocabulary(in_fairseq_order(model.getvalue()), [], lowercase=True))
    encoder.least_block = 0
    return encoder


@given(lines=st.lists(st.text("taliDI .漢▁\u200b´", max_size=15).map(lambda s: normalise(s, True)), min_size=1))
@pytest.mark.parametrize("unspaced", [[], ["talisurdan漢" * 50]])
def test_encoding_word_by_word_changes_nothing(encoder, lines, unspaced):
    lines = [line.replace("▁", "a") for line in lines] + unspaced if unspaced else lines
    found = encoder("".join(f"{line}\n" for line in lines).encode())
    assert all(map(np.array_equal, found, flatten(encoder.vocabulary.encode(lines))))


def test_every_drop_is_counted(tmp_path):
    rows = ["a,b,c", "A,B,C", "d,,e", "f,,", f"g,h,{'x' * 60}", f"i,j,{'x' * 3000}", "dev,DEV,z", "k,l,m"]
    train = write(tmp_path / "train.csv", "\n".join(["ind,jav,sun", *rows]))
    held = write(tmp_path / "held.csv", "ind,jav\ndev,dev\n")
    manifest = prepare(tmp_path / "data", "--train", train, "--valid", held, "--test", held)
    counts = manifest.report["splits"]["train"]
    assert counts["ind"]["dropped"] == {"duplicate": 1, "no translation": 1, "in validation or test": 1}
    assert {"empty": 1, "length ratio": 1, "too long": 1}.items() <= counts["sun"]["dropped"].items()
    assert all(found["kept"] + sum(found["dropped"].values()) == len(rows) for found in counts.values())
    assert list(manifest.pairs("train", Direction("ind", "sun"))) == [("a", "c"), ("d", "e"), ("k", "m")]


def test_pasted_layout_hints_stay_in_references_alone(tmp_path):
    rows = "ind\u200b,jav\nma\u00adkan,\u200emangan\nmakan,mangan\nuji,coba\nya,ꦲꦶꦪ\u200bꦠ\n"
    held = write(tmp_path / "held.csv", "ind,jav\nuji,co\u00adba\nkosong,\u200b\n")
    manifest = prepare(tmp_path / "data", "--train", write(tmp_path / "a.csv", rows), "--valid", held, "--test", held)
    assert list(manifest.pairs("train", IND_JAV)) == [("makan", "mangan"), ("ya", "ꦲꦶꦪ\u200bꦠ")]
    assert list(manifest.pairs("test", IND_JAV)) == [("uji", "co\u00adba")]


@pytest.mark.parametrize("slip", [1, 3, -2])
def test_a_column_that_slipped_is_found(tmp_path, corpus, slip):
    header, *rows = (line.strip().split(",") for line in lines_of(corpus / "train.csv"))
    last = [row[-1] for row in rows]
    last[60:] = last[60 + slip :] + [""] * slip if slip > 0 else [""] * -slip + last[60:slip]
    lines = [header, *([*row[:-1], cell] for row, cell in zip(rows, last, strict=True))]
    table = write(tmp_path / "slipped.csv", "\n\n".join(map(",".join, lines)))
    held = ["--valid", corpus / "valid.csv", "--test"]
    report = prepare(tmp_path / "data", "--train", table, *held, corpus / "test.csv").report
    dropped = {name: found["dropped"].get("out of step", 0) for name, found in report["splits"]["train"].items()}
    assert 55 <= dropped.pop("jav") <= 60 and not any(dropped.values())
    assert any(
        f"jav is out of step with its translations at {cell[:60]!r}" in report["notes"][-1] for cell in last[60:90]
    )
    refused = serumpun("prepare", "--train", corpus / "train.csv", *held, table, "--out", tmp_path / "other")
    refused.refused("slipped.csv", "out of step")


@needs_shared
@pytest.mark.parametrize("name", ["nusax/train.csv", "massive/train.tsv", "flores200/dev", "ntrex", "talpco", "tico19"])
def test_real_corpora_are_in_step(name):
    for source in find_sources([SHARED / name], ReadOptions()):
        lengths = np.array([list(map(len, row)) for row in source.rows()])
        assert not any(shifted_cells(lengths[:, pair]).any() for pair in combinations(range(lengths.shape[1]), 2))
        lengths[:, 0] = np.roll(lengths[:, 0], 1)
        assert shifted_cells(lengths)[:, 0].mean() > 0.6


def test_held_out_rows_stay_out_of_training(tmp_path, corpus):
    manifest = prepare(tmp_path / "data", "--train", corpus / "train.csv", "--languages", "jv,id")
    train, valid, test = (set(manifest.pairs(split, IND_JAV)) for split in ("train", "valid", "test"))
    assert (len(valid), len(test), len(train | valid | test), len(train)) == (12, 12, 120, 96)
    assert manifest.languages == ["jav", "ind"] and "held out 12 rows for test" in str(manifest.report["notes"])


def test_a_test_sentence_is_not_trained_on_beside_another_language(tmp_path, corpus):
    rows = [line.strip().split(",") for line in lines_of(corpus / "train.csv")]
    jav, sun = (write(tmp_path / f"{n}.csv", "".join(f"{row[0]},{row[n]}\n" for row in rows)) for n in (4, 1))
    manifest = prepare(tmp_path / "held", "--train", jav, sun)
    train, valid, test = (set(manifest.sentences(split, "ind")) for split in ("train", "valid", "test"))
    assert len(valid) == len(test) == 12 and not train & (valid | test) and len(train) > 90

    long = next(row[0] for row in rows if len(row[0]) >= 30)
    given = write(tmp_path / "test.csv", f"ind,jav\n{long},liyane\nYa.,Iya.\n")
    short = write(tmp_path / "short.csv", "ind,jav\nYa.,Nggih.\n")
    manifest = prepare(tmp_path / "given", "--train", jav, sun, short, "--valid", given, "--test", given)
    assert long not in (train := set(manifest.sentences("train", "ind"))) and "Ya." in train
    assert manifest.report["splits"]["train"]["ind"]["dropped"]["in validation or test"] == 2


def test_test_text_feeds_no_subwords(tmp_path, corpus):
    test = write(tmp_path / "test.csv", "ind,jav\n" + "ZZZZ 漢字,ZZZZ\n" * 50)
    manifest = prepare(tmp_path / "data", "--train", corpus / "train.csv", test, "--test", test)
    vocabulary = vocabulary_of(manifest.folder)
    assert not any("Z" in symbol for symbol in vocabulary.symbols)
    assert manifest.report["splits"]["test"]["ind"]["unknown_percent"] > 50
    assert vocabulary.decode(vocabulary.encode(["ZZZZ 漢字"])[0]) == "ZZZZ 漢字"


def test_languages_that_share_no_row_have_no_direction(tmp_path):
    table = write(tmp_path / "a.csv", "ind,jav,sun\n" + "".join(f"a {n},b {n},\nc {n},,d {n}\n" for n in range(9)))
    manifest = prepare(tmp_path / "data", "--train", table)
    assert set(map(str, manifest.directions("train"))) == {"ind-jav", "jav-ind", "ind-sun", "sun-ind"}


def test_monolingual_columns_make_no_pairs(tmp_path, corpus):
    manifest = prepare(tmp_path / "data", "--mono", corpus / "train.csv")
    assert manifest.directions("train") == [] and len(list(manifest.sentences("train", "jav"))) > 90


@pytest.mark.slow
def test_an_opus_zip_gives_the_same_bytes_with_any_workers(tmp_path):
    rng, count = random.Random(0), 62_000
    numbers = [rng.randrange(50_000) for _ in range(count)]
    with zipfile.ZipFile(tmp_path / "id-ja.txt.zip", "w") as archive:
        archive.writestr("CCMatrix.id-ja.id", "".join(f"ini kalimat yang nomornya {n}\n" for n in numbers))
        archive.writestr("CCMatrix.id-ja.ja", "".join(f"第{n}文です\n" for n in numbers))
        archive.writestr("CCMatrix.id-ja.scores", "1.2\n" * (count - 1000) + "1.0\n" * 1000)
        archive.writestr("README", "")
    held = write(tmp_path / "held.tsv", "id\tja\nya\tはい\n")
    options = ["--train", tmp_path / "id-ja.txt.zip", "--valid", held, "--test", held, "--min-score", 1.1]
    one, two = (prepare(tmp_path / str(workers), *options, "--workers", workers) for workers in (1, 2))
    assert all(path.read_bytes() == (two.folder / path.name).read_bytes() for path in one.folder.iterdir())
    distinct = len(set(numbers[:-1000]))
    assert one.report["splits"]["train"]["jpn"]["dropped"] == {"low score": 1000, "duplicate": count - 1000 - distinct}


def test_unequal_sides_leave_nothing(tmp_path):
    sides = write(tmp_path / "a.ind", "a\n" * 10), write(tmp_path / "a.jav", "b\n" * 11)
    serumpun("prepare", "--train", *sides, "--out", tmp_path / "data").refused("a.ind has 10", "a.jav has 11")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.ind", "a.jav"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--languages", "ind,jav,fra"], "no fra"),
        (["--vocab-size", 20], "too small"),
        (["--valid", "none.csv"], "none.csv"),
    ],
)
def test_bad_options(tmp_path, corpus, options, message):
    serumpun("prepare", "--train", corpus / "train.csv", "--out", tmp_path / "data", *options).refused(message)
    assert not list(tmp_path.iterdir())


def test_only_its_own_files_are_replaced(tmp_path, corpus):
    for _ in range(2):
        prepare(tmp_path / "data", "--train", corpus / "train.csv")
    notes = write(tmp_path / "data" / "notes.txt", "mine")
    serumpun("prepare", "--train", corpus / "train.csv", "--out", tmp_path / "data").refused("notes.txt")
    assert notes.read_text() == "mine"


def test_what_a_killed_command_left_is_cleared_and_a_live_one_respected(tmp_path, corpus):
    write(tmp_path / ".partial-data" / "new" / "train.1.ind.txt", "half")
    with (tmp_path / ".partial-data" / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        serumpun("prepare", "--train", corpus / "train.csv", "--out", tmp_path / "data").refused("Another command")
    serumpun("prepare", "--train", corpus / "train.csv", "--out", tmp_path / "data").ok()
    assert [path.name for path in tmp_path.iterdir()] == ["data"]
    assert "half" not in (tmp_path / "data" / "train.1.ind.txt").read_text()


@pytest.mark.parametrize(("other", "lowercase"), [("jav\nIki", True), ("jpn\nこれは CD です", False)])
def test_case_is_kept_where_it_could_not_be_restored(tmp_path, other, lowercase):
    header, cell = other.split("\n")
    table = write(tmp_path / "a.csv", f"ind,{header}\nIni,{cell}\n")
    serumpun("prepare", "--train", table, "--lowercase", "auto", "--out", tmp_path / "data").ok()
    assert Manifest.load(tmp_path / "data").lowercase == lowercase


def test_line_break_pieces_keep_every_id(tmp_path, corpus):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        input=corpus / "train.csv", model_writer=model, vocab_size=80, minloglevel=2
    )
    proto = ModelProto.FromString(model.getvalue())
    for piece, text in zip(proto.pieces[10:], ("\r", "\x85", "\u2028", "a\nb"), strict=False):
        piece.piece = text
    subwords = write(tmp_path / "given.model", proto.SerializeToString())
    vocabulary = vocabulary_of(
        prepare(tmp_path / "data", "--train", corpus / "train.csv", "--vocabulary", subwords).folder
    )
    assert vocabulary.symbols[15:81] == [piece.piece for piece in proto.pieces[14:]]
    assert Dictionary.load(str(tmp_path / "data" / "dict.txt")).symbols == vocabulary.symbols


def test_a_users_own_preprocess_module_is_harmless(tmp_path, corpus):
    write(tmp_path / "preprocess.py", "raise SystemExit('the wrong preprocess')")
    serumpun("prepare", "--train", corpus / "train.csv", "--out", "data", cwd=tmp_path, env={"PYTHONPATH": "."}).ok()


def test_light_commands_import_neither_torch_nor_fairseq(tmp_path, corpus):
    table, environment = corpus / "train.csv", {"PYTHONPROFILEIMPORTTIME": "1"}
    for command in (
        ["--help"],
        ["prepare", "--train", table, "--out", tmp_path / "d"],
        ["score", "--hyp", tmp_path / "d" / "test.1.ind.txt", "--ref", tmp_path / "d" / "test.1.jav.txt"],
    ):
        imported = {
            line.split("|")[-1].strip() for line in serumpun(*command, env=environment).ok().stderr.splitlines()
        }
        assert "argparse" in imported and not imported & {"torch", "fairseq"}


@pytest.mark.parametrize("columns", [2, 3])
def test_a_short_slip_between_related_languages_is_dropped(tmp_path, corpus, columns):
    with (corpus / "train.csv").open(encoding="utf-8") as file:
        header, *rows = (row[:columns] for row in csv.reader(file))
    rows = rows[:25]
    for row in range(10, 15):  # as if a cell had been deleted, and another added lower down
        rows[row][1] = rows[row + 1][1]
    with (path := tmp_path / "a.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    (source,) = find_sources([path], ReadOptions())
    block = Cleaner(source, Filters())(list(source.rows()))
    assert not {(row[0], row[1]) for row in rows[10:15]} & {(row[0], row[1]) for row in block.cells}
    assert np.count_nonzero(block.hashes[:, 1]) >= 18 and "out of step" in block.shift
    assert columns == 2 or np.count_nonzero(block.hashes[:, 0]) >= 23  # a third column shows which one slipped


@needs_shared
@pytest.mark.parametrize("name", ["nusax/train.csv", "nusax/test.csv", "nusax/lexicon/balinese.csv", "massive/dev.tsv"])
def test_real_corpora_have_no_short_slips(name):
    (source,) = find_sources([SHARED / name], ReadOptions())
    assert not misplaced_cells(np.array(list(source.rows()), object)).any()


@given(st.lists(st.text("aé\u0301 \t\u00a0\u00ad\u200b\x07漢", max_size=6), min_size=1))
def test_clean_cells_are_normalised(cells):
    block = Cleaner(Source("a", ["ind"], list), Filters())([(cell,) for cell in cells])
    assert list(block.cells[:, 0]) == list(filter(None, map(normalise, cells)))


def test_references_with_accents_apart_are_signed(tmp_path):
    train = write(tmp_path / "train.csv", "ind,jav\nbesar,gedhé\n")
    test = write(tmp_path / "test.csv", "ind,jav\ndia,dhe\u0300we\u0300ke\u0301\n")
    prepare(tmp_path / "data", "--train", train, "--test", test)
    write(tmp_path / "hyp" / "ind-jav.txt", "dhèwèké\n")
    assert "norm:NFC" in serumpun("score", "--hyp", tmp_path / "hyp", "--data", tmp_path / "data", "--json").ok().stdout
