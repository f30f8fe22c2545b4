"""The network as an engine: what it is shown, and what becomes of its output, however bad."""

import csv
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from models import random_model, vocabulary_of

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.vocabulary import EOS
from fairseq_plugins.decoding.alignment import align
from fairseq_plugins.decoding.engine import NetworkEngine
from fairseq_plugins.decoding.masking import Masker
from fairseq_plugins.decoding.options import Hypothesis, SearchOptions
from fairseq_plugins.decoding.search import NetworkSearch
from fairseq_plugins.decoding.splitting import split_long
from fairseq_plugins.engine import Word
from fairseq_plugins.lexicon.lexicons import Choice
from fairseq_plugins.text.orthography import Orthography
from fairseq_plugins.text.sentence import Sentence

IND_JAV = Direction("ind", "jav")


class Scripted:
    """A search that writes `rewrite(source)`, and finds a piece unlikely only if it is one of `disliked`'s."""

    batch_tokens = 10_000

    def __init__(self, vocabulary, rewrite=str, disliked="", log_prob=-0.01):
        self.vocabulary, self.rewrite, self.log_prob = vocabulary, rewrite, log_prob
        self.disliked = {index for ids in vocabulary.encode(disliked.split()) for index in ids[-1:]}
        self.shown = []

    def __call__(self, requests, options):
        self.shown += [self.vocabulary.decode(request.source) for request in requests]
        outputs = self.vocabulary.encode([self.rewrite(text) for text in self.shown[-len(requests) :]])
        return [[Hypothesis(ids, self.log_prob, [self.log_prob] * (len(ids) + 1), False)] for ids in outputs]

    def score(self, requests, trees, options):
        def log_probs(ids):
            return [-5.0 if index in self.disliked else -0.01 for index in ids]

        return [list(map(log_probs, tree.sequences)) for tree in trees]

    def seed(self, seed):
        pass


class Offering:
    """Lexicons that copy each word, and offer the alternatives that they are given."""

    def __init__(self, behind):
        self.behind = behind

    def covers(self, direction):
        return True

    def orthography(self, language):
        return Orthography()

    def choices(self, sentences, direction):
        return [[self.choice(word, place) for place, word in enumerate(sentence.words)] for sentence in sentences]

    def choice(self, word, place):
        behind = self.behind.get(word, {})
        return Choice(Word(word, place, place + 1, 0.6, list(behind)), behind)


def engine_of(data, behind=None, **script):
    model = random_model(data)
    model.spec.directions, model.spec.draft_weight = {"ind-jav": "supervised"}, 8.0
    lexicons = None if behind is None else Offering(behind)
    return NetworkEngine(model.spec, model.vocabulary, Scripted(model.vocabulary, **script), lexicons)


def nbest(engine, line, direction=IND_JAV, **options):
    (sentence,) = engine.read([line], [direction])
    (found,) = engine.nbest([sentence], [direction], SearchOptions(**options))
    return [engine.text(sentence, translation, direction) for translation in found]


def words_of(engine, line):
    return engine.translate(engine.read([line], [IND_JAV]), IND_JAV, SearchOptions())[0]


def test_it_is_shown_small_numbers_and_nothing_that_it_cannot_read(data):
    engine = engine_of(data)
    line = "  di <b>“tala”</b>? 東京 www.a.example 10.000\t{hari}.{bulan} – 'na' 😀"
    assert nbest(engine, line) == [line]
    (shown,) = engine.search.shown
    assert re.fullmatch(r"di tala\? \d\d? \d\d? \d\d?\. na", shown) and len(set(re.findall(r"\d+", shown))) == 3


@pytest.mark.parametrize(
    ("rewrite", "expected"),
    [
        (lambda text: " ".join(text.split()[::-1]), "a.com tala 1994 di"),
        (lambda text: f"{text} {text}", "di 1994 tala a.com di tala"),
        (lambda text: re.sub(r"\d+", "", text), "di 1994 tala a.com"),
        (lambda text: re.sub(r"\d+", "1111111194", text), "di 1994 tala a.com"),
        (lambda text: re.sub(r"(\d+)", r"\1.5", text), "di 1994 tala a.com"),
        (lambda text: re.sub(r"di (\d+)", r"ke-\1", text), "ke-1994 tala a.com"),
        (lambda text: text.replace("tala", "tala,, na--na"), "di 1994 tala, na-na a.com"),
        (lambda text: "", "di 1994 tala a.com"),
    ],
)
def test_spans_follow_their_stand_ins_and_slips_are_mended(data, rewrite, expected):
    assert nbest(engine_of(data, rewrite=rewrite), "di 1994 tala a.com") == [expected]


@pytest.mark.parametrize(("log_prob", "expected"), [(-0.01, "5 tala..."), (-3.0, "tala...")])
def test_a_word_becomes_a_number_only_if_the_network_is_sure(data, log_prob, expected):
    assert nbest(engine_of(data, rewrite=lambda text: "5 tala...", log_prob=log_prob), "lima tala...") == [expected]


SPANS = ["1994", "1.5", "www.bca.co.id", "%(nama)s", "{harga:.2f}", '<a href="/di/tala">', "東京", "“", "\t", "\u00a0"]


@pytest.fixture(scope="module")
def untrained(data):
    model = random_model(data)
    model.weights["decoder.layer_norm.bias"] += model.weights["embed_tokens"][EOS]  # so that outputs end
    return NetworkEngine(model.spec, model.vocabulary, NetworkSearch([model.network()]), None)


@settings(max_examples=25)
@given(spans=st.lists(st.sampled_from(SPANS), max_size=5, unique=True), seed=st.integers(0, 9))
def test_an_untrained_network_returns_each_span_once(untrained, spans, seed):
    line = "".join(f"di {span} " for span in spans) + "tala"
    (output,) = nbest(untrained, line, sampling=True, seed=seed, max_len_a=1, max_len_b=2)
    assert [output.count(span) for span in spans] == [1] * len(spans) and "\ufffd" not in output


def test_words_know_their_source_and_their_chance(data):
    words = words_of(engine_of(data, rewrite=lambda text: "nabanyo di. gemuk", log_prob=-0.1), "di nabanya. tala")
    assert [(word.text, word.start) for word in words] == [("nabanyo", 1), ("di", 0), (".", 2), ("gemuk", 3)]
    pieces = [len(ids) for ids in vocabulary_of(data).encode(["nabanyo", "di", "gemuk"])]
    assert [words[row].confidence for row in (0, 1, 3)] == pytest.approx(np.exp(-0.1 * np.array(pieces)))


def test_an_added_word_is_not_taken_for_a_name():
    assert align("aku lunga menyang ing bali".split(), "saya ke bali".split(), names={2}) == [0, 0, 1, 1, 2]
    assert align("dina redite .".split(), "hari minggu .".split(), names={1}) == [0, 1, 2]


@pytest.fixture(scope="module")
def common(corpus, data):
    """Words that are one piece each."""
    with (corpus / "train.csv").open() as file:
        words = sorted({word for row in csv.DictReader(file) for word in row["ind"].split() if word.islower()})
    return [word for word, ids in zip(words, vocabulary_of(data).encode(words), strict=True) if len(ids) == 1]


def test_the_network_picks_each_word_of_a_draft(data, common):
    a, b, c, d, e, f, g = common[:7]
    behind = {a: {d: 0.2, e: 0.05}, b: {f: 0.05}, c: {g: 0.25, "": 0.3}}
    engine = engine_of(data, behind, disliked=f"{a} {e} {c} {g}")
    line = f"Tala {a} {b} 12 {c}."
    assert nbest(engine, line) == [f"Tala {d} {b} 12."] and not engine.search.shown
    assert nbest(engine, line, draft_weight=1000) == [line]
    assert nbest(engine, line, nbest=2)[1] == f"Tala {d} {f} 12."
    first = words_of(engine, line)[1]
    assert first.alternatives == [a, e] and first.confidence < 0.6
    samples = [nbest(engine, line, sampling=True, top_k=2, seed=seed)[0] for seed in (*range(12), 0)]
    assert samples[0] == samples[-1] and {sample.split()[2] for sample in samples} == {b, f}
    assert not any(e in sample.lower().split() for sample in samples)


def test_free_output_wins_at_a_low_weight_and_keeps_names(data, common):
    a, b, c = common[:3]
    engine = engine_of(data, {}, disliked=a, rewrite=lambda text: f"{c} {b} Kota Bar")
    line = f"{a} {b} Kota Baru"
    assert nbest(engine, line, draft_weight=0.5) == [f"{c} {b} Kota Baru"]
    assert nbest(engine, line, draft_weight=6) == nbest(engine, line) == [line]
    assert nbest(engine, line, nbest=2) == [line, f"{c} {b} Kota Baru"]


def test_a_word_that_was_given_after_the_training_stays(data, common):
    a, b, c = common[:3]
    engine = engine_of(data, {a: {c: 0.1}}, disliked=a, rewrite=lambda text: f"{c} {b}")
    taught = NetworkEngine(engine.spec, engine.vocabulary, engine.search, engine.lexicons, lambda direction: {a})
    for weight in (0.1, 8):
        assert nbest(engine, f"{a} {b}", draft_weight=weight) == [f"{c} {b}"]
        assert nbest(taught, f"{a} {b}", draft_weight=weight) == [f"{a} {b}"]


def test_what_is_copied_from_a_script_without_spaces_gets_them(data):
    assert nbest(engine_of(data, rewrite=lambda text: "di tala"), "di東京2020年tala") == ["di 東京2020年 tala"]


def test_a_rivals_word_is_an_alternative(data):
    engine = engine_of(data)
    best, rival = engine.vocabulary.encode(["di tala na", "di gemuk na"])
    engine.search = lambda requests, options: [[Hypothesis(best, 0.0, [0.0] * (len(best) + 1), False, [rival])]]
    engine.search.batch_tokens, engine.search.score = 100, lambda *_: []
    assert [list(word.alternatives) for word in words_of(engine, "di tala na")] == [[], ["gemuk"], []]


def test_zero_shot_directions_and_a_parents_own_get_no_draft(data):
    engine = engine_of(data, {}, rewrite=lambda text: "gemuk")
    assert nbest(engine, "tala") == ["tala"] and nbest(engine, "tala", Direction("sun", "jav")) == ["gemuk"]
    engine.spec.parent_languages = ["ind", "jav"]
    assert nbest(engine, "tala") == ["gemuk"]


@given(text=st.text("abk .!漢。😀1,", max_size=200), longest=st.integers(8, 40))
def test_splitting_loses_nothing(data, text, longest):
    sentence = Sentence.read(text, Orthography())
    parts = list(split_long(sentence, Masker(vocabulary_of(data), longest)))
    assert [token for part in parts for token in part.sentence.written] == list(sentence.written)
    assert all(len(part.ids) <= longest for part in parts)
