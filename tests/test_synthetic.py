"""Pairs that no person made: the lexicons' inventions, and those given to `prepare --synthetic`."""

import re
from collections import Counter
from random import Random

import numpy as np
import pytest
from commands import lines_of, serumpun, train, write
from hypothesis import given
from hypothesis import strategies as st

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.layout import Layout
from fairseq_plugins.core.manifest import SYNTHETIC, Manifest
from fairseq_plugins.core.spec import ModelSpec, Shape
from fairseq_plugins.core.vocabulary import MASK
from fairseq_plugins.data import synthetic
from fairseq_plugins.data.curriculum import Curriculum
from fairseq_plugins.data.inventor import Inventor
from fairseq_plugins.data.pairs import Pairs
from fairseq_plugins.data.sampling import even_sample
from fairseq_plugins.tasks.config import DirectionTranslationConfig
from fairseq_plugins.tasks.plan import Plan
from fairseq_plugins.tasks.validation import Validation

IND_JAV = Direction("ind", "jav")
TEXT = ["saya makan nasi goreng di rumah.", "dia minum teh (manis) setiap pagi, lalu pergi.", "kami tidur."]


def invented(count, longest=50, seed=1):
    inventor, rng = Inventor(TEXT, ["kamus"]), Random(seed)
    return [[word for _, word in inventor.sentence(rng, longest)] for _ in range(count)]


def test_invented_sentences_are_new_and_mostly_of_known_words():
    sentences = invented(2000)
    words = Counter(word for sentence in sentences for word in sentence)
    known = set(re.findall(r"\w+|\S", " ".join(TEXT)))
    unknown = sum(count for word, count in words.items() if word not in known) / words.total()
    assert 0.03 < unknown < 0.09 and known <= set(words)
    assert words["kamus"] > 20 and any(word.isdigit() for word in words)
    long_ones = [tuple(sentence) for sentence in sentences if len(sentence) > 6]
    assert len(set(long_ones)) > 0.9 * len(long_ones)


@given(st.integers(2, 12), st.integers())
def test_invented_sentences_follow_from_the_seed_and_keep_to_their_length(longest, seed):
    sentences = invented(20, longest, seed)
    assert sentences == invented(20, longest, seed) and all(1 <= len(words) <= longest for words in sentences)


def test_the_curriculum_grows_its_sentences_and_then_adds_real_pairs():
    curriculum = Curriculum(run_tokens=4_000_000)
    assert [curriculum.longest_sentence(epoch) for epoch in (1, 7, 13, 20)] == [6, 24, 96, 96]
    assert (curriculum.epoch_tokens, curriculum.first_real_epoch) == (200_000, 10)
    assert [curriculum.real_tokens(corpus, 200_000) for corpus in (100_000, 10**7)] == [40_000, 140_000]


def test_a_large_corpus_is_sampled_to_its_end(data, monkeypatch, caplog):
    monkeypatch.setattr(synthetic, "_MOST_SENTENCES", 12)
    manifest = Manifest.load(data)
    assert synthetic._sample_sentences(manifest, "ind") == list(manifest.sentences("train", "ind"))[::10]
    assert "12 of 120 sentences" in caplog.text


@given(st.lists(st.integers(1, 30), min_size=1, max_size=4), st.integers(1, 40))
def test_an_even_sample_spans_all_parts(sizes, most):
    rows = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
    sample = even_sample([Pairs(IND_JAV, None, None, part) for part in rows], most)
    gaps = np.diff([*np.concatenate([part.rows for part in sample]), sum(sizes)])
    assert len(gaps) == min(most, sum(sizes)) and gaps.max() - gaps.min() <= 1


def plan(data, **options):
    return Plan(DirectionTranslationConfig(data=str(data), seed=1, train_subset="train", **options))


def test_a_validation_sample_is_scored_against_its_own_references(data):
    sampled = plan(data, directions="ind-jav", valid_size=7)
    (part,) = sampled.evaluation_pairs("valid", True, 128)
    references = [target for _, target in Validation(sampled.manifest, "valid", {IND_JAV: len(part)}).texts]
    assert [sampled.vocabulary.decode(part.targets[row]) for row in part.rows] == references
    assert len(part) == 7 and part.rows[-1] > 30


@pytest.fixture(scope="module")
def mixed(corpus, data, tmp_path_factory):
    """`data`, with 60 machine-made pairs from ind to jav, 30 of ban with mad, and one that holds a test sentence."""
    folder = tmp_path_factory.mktemp("synthetic")
    tested = lines_of(data / "test.1.jav.txt")[0]
    write(folder / "id-to-jv" / "text.ind", "".join(f"mesin {n}\n" for n in range(60)) + f"{tested} x\n")
    write(folder / "id-to-jv" / "text.jav", "".join(f"qzqzq {n}\n" for n in range(60)) + f"{tested}\n")
    write(folder / "more.csv", "ban,mad\n" + "".join(f"qzqzq {n},xqxqx {n}\n" for n in range(30)))
    splits = [word for split in ("train", "valid", "test") for word in (f"--{split}", corpus / f"{split}.csv")]
    machine_made = ["--synthetic", folder / "id-to-jv", folder / "more.csv"]
    serumpun("prepare", *splits, *machine_made, "--vocab-size", 500, "--out", folder / "data").ok()
    return folder / "data"


def test_machine_made_pairs_change_nothing_that_people_made(data, mixed):
    """The subwords, the lexicons and the identifier are learnt from these files."""
    for path in (*data.glob("*.txt"), data / "sentencepiece.model"):
        assert (mixed / path.name).read_bytes() == path.read_bytes()
    manifest = Manifest.load(mixed)
    assert not any("qzqzq" in sentence for sentence in manifest.sentences("train", "jav"))
    assert list(map(str, manifest.directions(SYNTHETIC))) == ["ind-jav", "ban-mad", "mad-ban"]
    assert manifest.report["splits"][SYNTHETIC]["jav"]["dropped"] == {"in validation or test": 1}


@pytest.mark.parametrize(("weight", "drawn"), [(1, 60), (0.5, 30), (2, 120), (0, 0)])
def test_machine_made_pairs_are_tagged_and_weighted(mixed, weight, drawn):
    weighted = plan(mixed, directions="ind-jav", synthetic_weight=weight)
    vocabulary = weighted.vocabulary
    epoch = weighted.epochs(ModelSpec(Shape(8, 8, 1, 1, 1), Layout(), "", False), workers=1).dataset(1)
    kinds = Counter(
        (pair.source[0] == vocabulary.control_id(MASK), vocabulary.decode(pair.target).startswith("qzqzq"))
        for pair in (epoch[index] for index in range(len(epoch)))
    )
    assert kinds == Counter({(False, False): 120, (True, True): drawn})


@pytest.mark.slow
def test_epoch_size_is_refused_with_the_curriculum(data, tmp_path):
    serumpun("lexicons", data, "--directions", "ind-jav", "--out", tmp_path / "l").ok()
    options = ["--directions", "ind-jav", "--lexicons", tmp_path / "l", "--augment", "all", "--max-tokens", 500]
    train(data, tmp_path, *options, "--max-update", 2, "--epoch-size", 50).refused("Remove --epoch-size")
