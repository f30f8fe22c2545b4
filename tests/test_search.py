import copy
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from models import LAYOUTS, random_model, randomise

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.vocabulary import EOS
from fairseq_plugins.decoding.devices import batch_tokens_for
from fairseq_plugins.decoding.options import Branch, Request, SearchOptions, Tree
from fairseq_plugins.decoding.search import NetworkSearch, _top
from fairseq_plugins.nn.precision import has_fast_bf16


def setting(data, layout=LAYOUTS[0]):
    model = random_model(data, layout)
    model.weights["decoder.layer_norm.bias"] += 2 * model.weights["embed_tokens"][EOS]  # so that outputs end
    torch.manual_seed(1)
    requests = [
        Request(torch.randint(4, 400, (length,)).tolist(), layout.frame(model.vocabulary, "ind", target), limit)
        for length, target, limit in [(3, "jav", 14), (9, "ind", 4), (1, "sun", 12), (6, "jav", 9), (2, "mad", 25)]
    ]
    return model.network(), requests


def next_log_probs(networks, request, ids):
    inputs = [request.frame.source(request.source)], [request.frame.before_target + ids], [request.frame.language]
    each = [network.logits(*map(torch.tensor, inputs))[0, -1].softmax(0) for network in networks]
    log_probs = torch.stack(each).mean(0).log().detach()
    log_probs[networks[0].vocabulary.never_generated() + ([] if ids else [EOS])] = -torch.inf
    return log_probs


def plain_beam_search(networks, request, beam, margin):
    alive, finished = [(0.0, [])], []
    for length in range(request.max_length + 1):
        scored = [(total + next_log_probs(networks, request, ids), ids) for total, ids in alive]
        moves = [
            (float(row[t]), [*ids, t]) for row, ids in scored for t in row.topk(beam + 1).indices.tolist() if t != EOS
        ]
        alive = sorted(moves, reverse=True)[:beam]
        least = max(alive[-1][0], alive[0][0] - margin)
        alive = [move for move in alive if move[0] > alive[0][0] - margin]
        if margin < np.inf:
            alive = [(t, ids) for n, (t, ids) in enumerate(alive) if all(ids[-3:] != o[-3:] for _, o in alive[:n])]
        ends = [(float(row[EOS]), ids) for row, ids in scored if row[EOS] > least or length == request.max_length]
        finished += [(total / (length + 1), ids, total <= least) for total, ids in ends]
        if finished and max(finished)[0] >= alive[0][0] / (length + 1 + 4 * (beam > 1)):
            break
    return max(finished)


@pytest.mark.parametrize("layout", [LAYOUTS[0], LAYOUTS[4]])
@pytest.mark.parametrize(("beam", "margin"), [(1, 2.5), (5, np.inf), (5, 0.7)])
def test_a_mixed_batch_gives_what_plain_search_gives_each_row(data, layout, beam, margin):
    network, requests = setting(data, layout)
    found = [best for (best,) in NetworkSearch([network])(requests, SearchOptions(beam=beam, margin=margin))]
    assert len({len(best.ids) for best in found}) > 1 and {best.cut_off for best in found} == {True, False}
    for request, best in zip(requests, found, strict=True):
        score, ids, cut_off = plain_beam_search([network], request, beam, margin)
        assert best.ids == ids and best.score == pytest.approx(score, abs=1e-4)
        assert sum(best.log_probs) == pytest.approx(score * (len(ids) + 1), abs=1e-3)
        assert best.cut_off == cut_off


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


def test_an_nbest_list_is_distinct_and_in_order(data):
    network, requests = setting(data)
    for found in NetworkSearch([network])(requests, SearchOptions(beam=4, nbest=3)):
        assert len({tuple(h.ids) for h in found}) == 3 and found[0].score >= found[1].score >= found[2].score


def test_rivals_are_other_translations(data):
    network, requests = setting(data)
    found = [best for (best,) in NetworkSearch([network])(requests, SearchOptions(margin=5.0))]
    assert any(best.rivals for best in found) and not any(best.ids in best.rivals for best in found)


def test_an_ensemble_goes_by_the_mean_of_its_probabilities(data):
    network, requests = setting(data)
    pair, options = [network, randomise(copy.deepcopy(network), seed=5)], SearchOptions(beam=2, margin=np.inf)
    search, requests = NetworkSearch(pair), requests[:2]
    found = [best for (best,) in search(requests, options)]
    for request, best in zip(requests, found, strict=True):
        score, ids, _ = plain_beam_search(pair, request, 2, np.inf)
        assert best.ids == ids and best.score == pytest.approx(score, abs=1e-4)
        ((scored,),) = search.score([request], [Tree([*ids, EOS], [])], options)
        assert scored == pytest.approx(best.log_probs, abs=1e-4)
    for member in pair:
        assert [best.ids for (best,) in NetworkSearch([member])(requests, options)] != [best.ids for best in found]


@pytest.mark.parametrize("limit", [{"top_k": 3}, {"top_p": 0.3}])
def test_sampling_stays_within_its_limit(data, limit):
    network, (request, *_) = setting(data)
    search, options = NetworkSearch([network]), SearchOptions(sampling=True, **limit)
    probs, ids = next_log_probs([network], request, []).softmax(0).sort(descending=True)
    allowed = ids[: limit.get("top_k") or int((probs.cumsum(0) < 0.3).sum()) + 1]
    search.seed(0)
    assert {best.ids[0] for (best,) in search([request._replace(max_length=1)] * 600, options)} == set(allowed.tolist())


@pytest.mark.parametrize("layout", [LAYOUTS[0], LAYOUTS[4]])
def test_a_branch_is_scored_as_if_it_followed_the_trunk_alone(data, layout):
    network, requests = setting(data, layout)
    branches = [Branch(1, 3, [9, 301, 310]), Branch(1, 3, [310]), Branch(2, 4, [8, EOS])]
    trees = [Tree([300, 7, 310, EOS], branches[:count]) for count in (3, 0, 1, 3, 2)]
    found = NetworkSearch([network]).score(requests, trees, SearchOptions())
    for request, tree, scores in zip(requests, trees, found, strict=True):
        for (start, _, ids), log_probs in zip([Branch(0, 4, tree.trunk), *tree.branches], scores, strict=True):
            before = [tree.trunk[:start] + ids[:place] for place in range(len(ids))]
            expected = [next_log_probs([network], request, own)[index] for own, index in zip(before, ids, strict=True)]
            assert log_probs == pytest.approx(list(map(float, expected)), abs=1e-4)


@pytest.mark.skipif(not has_fast_bf16(torch.device("cpu")), reason="this processor has no bf16")
def test_bf16_is_close_and_can_be_left_again(data):
    network, requests = setting(data)
    search, trees = NetworkSearch([network]), [Tree([300, 7, 310, 9, 8, EOS], [])] * len(requests)
    exact, lower, again = (
        np.array(search.score(requests, trees, SearchOptions(precision=name))) for name in ("fp32", "bf16", "fp32")
    )
    assert 0 < np.abs(exact - lower).mean() < 0.05 and np.array_equal(exact, again)
    alone = search.score(requests[:1], trees[:1], SearchOptions(precision="bf16"))
    assert np.allclose(alone, lower[:1], atol=0.01)


def test_a_full_gpu_is_explained(data, monkeypatch):
    def run_out(*_):
        raise torch.OutOfMemoryError("CUDA out of memory")

    network, requests = setting(data)
    monkeypatch.setattr(network, "encode", run_out)
    with pytest.raises(UserError, match="up to 700 tokens. Give fewer with --batch-tokens"):
        NetworkSearch([network])(requests, SearchOptions(batch_tokens=700))


def test_batches_follow_a_gpus_free_memory(data, monkeypatch):
    network, _ = setting(data)
    on_gpu = SimpleNamespace(spec=network.spec, vocabulary=network.vocabulary)
    on_gpu.embed_tokens = SimpleNamespace(device=torch.device("cuda"))
    free = iter([10**7, 10**8])
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (next(free), 10**9))
    for name in ("memory_reserved", "memory_allocated"):
        monkeypatch.setattr(torch.cuda, name, lambda device: 0)
    assert 10 * batch_tokens_for([on_gpu]) == pytest.approx(batch_tokens_for([on_gpu]), rel=0.01)


def test_blocked_topk_is_topk():
    values = torch.randn(20, 4, 3001, generator=torch.Generator().manual_seed(0))
    values[0, 0, -1] = 9
    assert all(map(torch.equal, _top(values, 4), values.topk(4)))
