from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from models import LAYOUTS, random_model, vocabulary_of

from fairseq_plugins.decoding.draft import DraftDistance
from fairseq_plugins.decoding.options import Request, SearchOptions
from fairseq_plugins.decoding.search import NetworkSearch, _top
from fairseq_plugins.decoding.splitting import split_long
from fairseq_plugins.vocabulary import EOS


def setting(data, layout=LAYOUTS[0]):
    model = random_model(data, layout)
    model.weights["decoder.layer_norm.bias"] += 1.1 * model.weights["embed_tokens"][EOS]  # so that outputs end
    torch.manual_seed(1)
    requests = [
        Request(torch.randint(4, 400, (length,)).tolist(), layout.frame(model.vocabulary, "ind", target), limit)
        for length, target, limit in [(3, "jav", 14), (9, "ind", 4), (1, "sun", 12), (6, "jav", 9), (2, "mad", 25)]
    ]
    return model.network(), requests


def next_log_probs(network, request, ids):
    inputs = [request.frame.source(request.source)], [request.frame.before_target + ids], [request.frame.language]
    log_probs = network.logits(*map(torch.tensor, inputs))[0, -1].log_softmax(0)
    log_probs[network.vocabulary.never_generated() + ([] if ids else [EOS])] = -torch.inf
    return log_probs


def plain_beam_search(network, request, beam, margin):
    alive, finished = [(0.0, [])], []
    for length in range(request.max_length + 1):
        scored = [(total + next_log_probs(network, request, ids), ids) for total, ids in alive]
        moves = [
            (float(row[t]), [*ids, t]) for row, ids in scored for t in row.topk(beam + 1).indices.tolist() if t != EOS
        ]
        alive = sorted(moves, reverse=True)[:beam]
        least = max(alive[-1][0], alive[0][0] - margin)
        alive = [move for move in alive if move[0] > alive[0][0] - margin]
        ends = [(float(row[EOS]), ids) for row, ids in scored if row[EOS] > least or length == request.max_length]
        finished += [(total / (length + 1), ids) for total, ids in ends]
        if finished and max(finished)[0] >= alive[0][0] / (length + 1):
            break
    return max(finished)


@pytest.mark.parametrize("layout", [LAYOUTS[0], LAYOUTS[4]])
@pytest.mark.parametrize(("beam", "margin"), [(1, 2.5), (5, np.inf), (5, 0.7)])
def test_a_mixed_batch_gives_what_plain_search_gives_each_row(data, layout, beam, margin):
    network, requests = setting(data, layout)
    found = [best for (best,) in NetworkSearch([network])(requests, SearchOptions(beam=beam, margin=margin))]
    assert len({len(best.ids) for best in found}) > 1
    for request, best in zip(requests, found, strict=True):
        score, ids = plain_beam_search(network, request, beam, margin)
        assert best.ids == ids and best.score == pytest.approx(score, abs=1e-4)
        assert sum(best.log_probs) == pytest.approx(score * (len(ids) + 1), abs=1e-3)
        assert best.cut_off <= (len(ids) == request.max_length)


def test_nbest_and_ensembles(data):
    network, requests = setting(data)
    options = SearchOptions(beam=4, nbest=3)
    single, double = (NetworkSearch([network] * count)(requests, options) for count in (1, 2))
    for found, again in zip(single, double, strict=True):
        assert len({tuple(h.ids) for h in found}) == 3 and found[0].score >= found[1].score >= found[2].score
        assert [h.ids for h in found] == [h.ids for h in again]


@pytest.mark.parametrize("limit", [{"top_k": 3}, {"top_p": 0.3}])
def test_sampling_stays_within_its_limit(data, limit):
    network, (request, *_) = setting(data)
    search, options = NetworkSearch([network]), SearchOptions(sampling=True, **limit)
    probs, ids = next_log_probs(network, request, []).softmax(0).sort(descending=True)
    allowed = ids[: limit.get("top_k") or int((probs.cumsum(0) < 0.3).sum()) + 1]
    search.seed(0)
    assert {best.ids[0] for (best,) in search([request._replace(max_length=1)] * 600, options)} == set(allowed.tolist())


def test_a_heavy_draft_is_followed_and_leaves_its_neighbours_alone(data):
    network, requests = setting(data)
    search, options = NetworkSearch([network]), SearchOptions(draft_weight=100.0)
    drafted = search([requests[0]._replace(draft=[7, 7, 300, 7, 9], verbatim=[False] * 5), *requests[1:]], options)
    assert drafted[0][0].ids == [7, 7, 300, 7, 9]
    assert [h.ids for (h,) in drafted[1:]] == [h.ids for (h,) in search(requests[1:], replace(options, draft_weight=0))]


@pytest.mark.parametrize("layout", [LAYOUTS[0], LAYOUTS[4]])
def test_checking_drafts_in_one_pass_gives_what_searching_gives(data, layout):
    network, requests = setting(data, layout)
    drafts = torch.randint(260, 400, (40, 3)).tolist()
    requests = [
        r._replace(draft=d, verbatim=[False, d[0] % 2 == 0, False]) for r, d in zip(requests * 8, drafts, strict=True)
    ]
    search, options = NetworkSearch([network]), SearchOptions(draft_weight=9.0)
    with torch.inference_mode():
        assert 5 < len(search._accepted_drafts(requests, options)) < 35
        searched = search._search(requests, options)
    for (found,), (expected,) in zip(search(requests, options), searched, strict=True):
        assert found.ids == expected.ids and found.log_probs == pytest.approx(expected.log_probs, abs=1e-4)
        assert found.score == pytest.approx(expected.score, abs=1e-4)


def edit_distance(first, second):
    if not (first and second):
        return len(first) + len(second)
    return min(
        edit_distance(first[1:], second[1:]) + (first[0] != second[0]),
        *(1 + edit_distance(*rest) for rest in ((first[1:], second), (first, second[1:]))),
    )


@given(st.lists(st.integers(4, 6), min_size=1, max_size=5), st.lists(st.integers(4, 7), max_size=5))
def test_the_drafts_charges_add_up_to_the_edit_distance(draft, output):
    distance, charged = DraftDistance([Request([], None, 0, draft), Request([], None, 0, [4] * 7)], 2.0), 0.0
    for token in [*output, EOS]:
        charged -= distance.charge(torch.zeros(2, 8))[0, token]
        distance.follow(np.arange(2), np.array([token, 5]))
    assert charged == 2 * edit_distance(output, draft)


def test_blocked_topk_is_topk():
    values = torch.randn(20, 4, 3001, generator=torch.Generator().manual_seed(0))
    values[0, 0, -1] = 9
    assert all(map(torch.equal, _top(values, 4), values.topk(4)))


@given(text=st.text("abk .!漢。😀", max_size=200), longest=st.integers(8, 40))
def test_splitting_loses_nothing_and_breaks_no_character(data, text, longest):
    vocabulary = vocabulary_of(data)
    (ids,) = vocabulary.encode([text])
    parts = split_long(ids, longest, vocabulary)
    assert sum(parts, []) == ids and all(0 < len(part) <= longest for part in parts)
    assert not any("\ufffd" in vocabulary.decode(part) for part in parts)
