from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from models import LAYOUTS, random_model, vocabulary_of

from fairseq_plugins.core.vocabulary import EOS
from fairseq_plugins.decoding.draft import DraftDistance
from fairseq_plugins.decoding.options import Choice, Request, SearchOptions
from fairseq_plugins.decoding.search import NetworkSearch, _top
from fairseq_plugins.decoding.splitting import split_long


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
        if margin < np.inf:
            alive = [(t, ids) for n, (t, ids) in enumerate(alive) if all(ids[-3:] != o[-3:] for _, o in alive[:n])]
        ends = [(float(row[EOS]), ids) for row, ids in scored if row[EOS] > least or length == request.max_length]
        finished += [(total / (length + 1), ids) for total, ids in ends]
        if finished and max(finished)[0] >= alive[0][0] / (length + 1 + 4 * (beam > 1)):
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


def test_a_large_batch_on_several_threads_gives_the_same(data):
    network, requests = setting(data)
    search, before = NetworkSearch([network]), torch.get_num_threads()
    alone = [search([request], SearchOptions())[0][0] for request in requests]
    torch.set_num_threads(2)
    together = search(requests * 12, SearchOptions())
    assert torch.get_num_threads() == 2
    torch.set_num_threads(before)
    assert [best.ids for (best,) in together] == [best.ids for best in alone] * 12
    assert [best.score for (best,) in together] == pytest.approx([best.score for best in alone] * 12, abs=1e-4)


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
    drafted = search(
        [requests[0]._replace(draft=[[Choice([7, 7])], [Choice([8], 0.5), Choice([300, 7, 9])]]), *requests[1:]],
        options,
    )
    assert drafted[0][0].ids == [7, 7, 300, 7, 9]
    assert [h.ids for (h,) in drafted[1:]] == [h.ids for (h,) in search(requests[1:], replace(options, draft_weight=0))]


def test_the_network_picks_among_the_drafts_choices(data):
    network, (request, *_) = setting(data)
    draft = [[Choice([index]) for index in range(300, 310)]]
    ((found,),) = NetworkSearch([network])([request._replace(draft=draft)], SearchOptions(beam=1, draft_weight=100.0))
    assert found.ids == [300 + int(next_log_probs(network, request, [])[300:310].argmax())] != [300]


def least_cost(draft, output, rest=()):
    """Of editing the `rest` of a choice, then the draft, into the output."""
    costs = [1 + least_cost(draft, output[1:], rest)] if output else []
    if rest:
        costs += [(rest[0] != output[0]) + least_cost(draft, output[1:], rest[1:])] if output else [np.inf]
    elif draft:
        costs += [1 + least_cost(draft[1:], output)]
        costs += [choice.cost + least_cost(draft[1:], output, choice.ids) for choice in draft[0]]
    return min(costs, default=0)


choices = st.builds(Choice, st.lists(st.integers(4, 6), max_size=2), st.sampled_from([0, 0.25, 0.5]), st.just(False))


@given(
    st.lists(st.lists(choices, min_size=1, max_size=2), min_size=1, max_size=3), st.lists(st.integers(4, 7), max_size=4)
)
def test_the_drafts_charges_add_up_to_the_least_cost_of_editing_it(draft, output):
    distance, charged = DraftDistance([draft, [[Choice([4, 5])]] * 4], [2.0, 3.0], torch.ones(8)), 0.0
    for token in [*output, EOS]:
        charged -= distance.charge(torch.zeros(2, 8))[0, token]
        distance.follow(np.arange(2), np.array([token, 5]))
    assert charged == 2 * least_cost(draft, output)


def test_raw_bytes_come_from_the_draft_alone(data):
    network, (*_, request) = setting(data)
    search, raw = NetworkSearch([network]), set(network.vocabulary.byte_ids)
    search.seed(1)
    options = SearchOptions(sampling=True, temperature=9.0, draft_weight=0.1)
    free, led = search([request, request._replace(draft=[[Choice([300])]])], options)
    assert raw & set(free[0].ids) and len(led[0].ids) > 10 and not raw & set(led[0].ids)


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
