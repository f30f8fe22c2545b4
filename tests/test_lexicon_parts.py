"""The arrays, the models of spelling, the aligner and the ranker, each by itself."""

import itertools
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairseq_plugins.lexicon.affixes import Affixes
from fairseq_plugins.lexicon.letters import CharacterModel, Letters
from fairseq_plugins.lexicon.look_alikes import LookAlikes
from fairseq_plugins.lexicon.ranker import sigmoid
from fairseq_plugins.lexicon.sparse import Sparse
from fairseq_plugins.lexicon.spelling import Speller
from fairseq_plugins.lexicon.word_list import Text, WordList
from preprocess.lexicon import hmm
from preprocess.lexicon.alignment import NOTHING_KNOWN, align
from preprocess.lexicon.perceptron import Examples, fit

ENTRIES = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5), st.integers(1, 9)), max_size=20)


def sparse(entries):
    return Sparse.of(*np.array(entries, int).reshape(-1, 3).T)


def dense(matrix):
    array = np.zeros((6, 6))
    array[matrix.rows, matrix.columns] = matrix.values
    return array


@given(ENTRIES, ENTRIES)
def test_sparse_arithmetic_is_that_of_matrices(first, second):
    a, b = sparse(first), sparse(second)
    assert dense(a).sum() == sum(value for *_, value in first)
    assert (dense(a + b) == dense(a) + dense(b)).all() and (dense(a @ b) == dense(a) @ dense(b)).all()
    assert (dense(a.take(np.array([3, 3, 0])))[:3] == dense(a)[[3, 3, 0]]).all()
    assert (a.get(b.keys) == dense(a)[b.rows, b.columns]).all()
    assert (dense(a.best(2)).sum(1) == np.sort(dense(a))[:, -2:].sum(1)).all()


def likeliest(guesses):
    found = Sparse.of(guesses.owners, np.arange(len(guesses.owners)), guesses.weights).best(1)
    return [guesses.texts[index] for index in found.columns]


def test_sound_changes_are_learnt_in_their_context():
    pairs = [(f"{a}u{b}ik", f"{a}o{b}i'") for a in "ptkl" for b in "dmns"]
    speller = Speller(*zip(*pairs, strict=True), np.ones(len(pairs)))
    assert likeliest(speller(["kuwik", "xyz", "k"]))[:2] == ["kowi'", "xyz"]


def test_one_form_teaches_the_others_of_its_stem():
    stems = {"rumah": "omah", "buku": "kitab", "kaki": "sikil", "mata": "mripat", "air": "banyu", "gigi": "untu"}
    known = {word: {stem: 1.0} for word, stem in stems.items()}
    known |= {f"{word}nya": {f"{stem}e": 1.0} for word, stem in stems.items()}
    known |= {f"di{word}": {f"ka{stem}": 1.0} for word, stem in stems.items()}
    known |= {"hidung": {"irung": 1.0}, "perutnya": {"wetenge": 1.0}}
    guesses = Affixes(known)(["hidungnya", "dihidungnya", "perut", "diperut"])
    assert likeliest(guesses) == ["irunge", "kairunge", "weteng", "kaweteng"]


def test_look_alikes_are_found_whichever_end_differs():
    rng, words = random.Random(0), WordList()
    texts = ["".join(rng.choices("abcdeghiklmnoprstu", k=8)) for _ in range(5000)]
    index = LookAlikes(words, words.ids(texts))
    queries = [change(text) for text in texts[:50] for change in (lambda t: f"me{t[1:]}", lambda t: f"{t[:-1]}an")]
    found = index(words.ids(queries), 1)
    assert words.spell(found.columns) == [text for text in texts[:50] for _ in range(2)]


def test_the_character_model_prefers_its_own_language_whatever_stands_beside():
    model = CharacterModel(["".join(parts) for parts in itertools.product(["ka", "ma", "ta", "na"], repeat=3)])
    own, foreign, empty = model.log_probabilities(Letters(["kamakata", "akmtkaaa", ""]))
    assert foreign + 5 < own < 0 and empty < 0
    assert model.log_probabilities(Letters(["zz", "kamakata"]))[1] == pytest.approx(own)


def alignments(ratios, last=-1):
    """Each way to link the steps that are left, with its weight."""
    if not len(ratios):
        yield (), 1.0
        return
    moves = [((None,), last, hmm.UNLINKED)]
    for state, ratio in enumerate(ratios[0]):
        moves.append(
            ((state,), state, (1 - hmm.UNLINKED) * hmm.USUAL_JUMPS[list(hmm.JUMPS).index(state - last)] * ratio)
        )
    if len(ratios) > 1 and last + 2 < ratios.shape[1]:
        moves.append(((last + 2, last + 1), last + 2, hmm.SWAP * ratios[0, last + 2] * ratios[1, last + 1]))
    for states, reached, weight in moves:
        for rest, onward in alignments(ratios[len(states) :], reached):
            yield states + rest, weight * onward


def test_forward_backward_agrees_with_listing_every_alignment():
    ratios = 5 * np.random.default_rng(0).random((4, 1, 3), np.float32)
    expected = sum(weight * np.equal.outer(states, range(3)) for states, weight in alignments(ratios[:, 0]))
    found, _ = hmm.posteriors(ratios, hmm.USUAL_JUMPS)
    assert found[:, 0] == pytest.approx(expected / sum(weight for _, weight in alignments(ratios[:, 0])), rel=1e-4)


def text_of(sentences, words):
    tokens = [token for sentence in sentences for token in ("</s>", *sentence)] + ["</s>"]
    return Text(words.ids(tokens), np.zeros(len(tokens), np.int8))


@pytest.mark.parametrize("length", [8, 450])
def test_the_aligner_finds_swapped_words_and_skips_added_ones(length):
    rng, words = random.Random(0), WordList()
    meanings = {"".join(rng.choices("abcdefgh", k=5)): "".join(rng.choices("mnopqrst", k=5)) for _ in range(40)}
    meanings |= {word: word for word in list(meanings)[:10]}
    sources = [rng.choices(list(meanings), k=length) for _ in range(max(1200 // length, 4))]
    targets = [[meanings[word] for word in sentence] for sentence in sources]
    for sentence in targets:
        sentence[2], sentence[3] = sentence[3], sentence[2]
        sentence.insert(rng.randrange(5, length), "zzz")
    source, target = text_of(sources, words), text_of(targets, words)
    aligned, _ = align(source, target, words, NOTHING_KNOWN)
    linked = aligned.is_linked()
    pairs = list(
        zip(words.spell(source.ids[linked]), words.spell(target.ids[aligned.forward.places[linked]]), strict=True)
    )
    assert sum(meanings[word] == found for word, found in pairs) > max(0.9 * source.lengths.sum(), 0.98 * len(pairs))


def test_a_ranker_learns_what_its_prior_misses_and_reads_features_by_name():
    features = np.random.default_rng(0).normal(5, 3, (20_000, 2)).astype(np.float32)
    is_right = ((features[:, :1] > 5) != (features[:, 1:] > 7)).astype(np.float32)
    examples = Examples(features, np.full_like(is_right, -1), is_right, np.ones(len(features), np.float32))
    ranker = fit(examples, ["a", "b"], ["exact"], (16, 8), 8)
    chances = sigmoid(ranker({"unused": features[:, 0], "b": features[:, 1], "a": features[:, 0]})["exact"] - 1)
    assert np.mean((chances > 0.5) == is_right[:, 0]) > 0.95
