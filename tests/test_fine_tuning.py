"""The parts that make fine-tuning cheap compute what the plain network does."""

from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F
from models import LAYOUTS, random_model, randomise, vocabulary_of

from fairseq_plugins.core.spec import ModelSpec, Shape
from fairseq_plugins.core.vocabulary import PAD
from fairseq_plugins.models import fine_tuning
from fairseq_plugins.nn import initialise
from fairseq_plugins.nn.attention import _unfused_attention
from fairseq_plugins.nn.dropout import Dropout
from fairseq_plugins.nn.frozen_layers import FrozenLayers
from fairseq_plugins.nn.network import Network
from fairseq_plugins.nn.packing import Packing, padded
from fairseq_plugins.nn.trained_rows import TargetRows, TrainedRows
from fairseq_plugins.nn.weights import build_network, network_weights
from fairseq_plugins.optim.muon import orthogonalised

BATCH = padded([[9, 8, 7, 2], [5, 2], [6, 6, 2]]), padded([[2, 5], [2, 6, 7, 8], [2]]), torch.tensor([3, 0, 1])


def test_merged_adapters_give_the_same_logits(data):
    model = random_model(data)
    network = model.network()
    plain = network.logits(*BATCH)
    fine_tuning.freeze_inherited(network, model.weights, model.spec)
    fine_tuning.add_adapters(network, rank=2)
    assert torch.equal(network.logits(*BATCH), plain)
    trained = {name: weight for name, weight in network.named_parameters() if weight.requires_grad}
    assert all((".cll." in name) != (".lora." in name) for name in trained)
    for name, weight in trained.items():
        if name.endswith(".lora.up"):
            weight.data.normal_(std=0.2)
    merged = build_network(model.spec, model.vocabulary, network_weights(network.state_dict()))
    assert torch.allclose(merged.logits(*BATCH), network.logits(*BATCH), atol=1e-4)
    assert not torch.allclose(merged.logits(*BATCH), plain, atol=0.1)


def test_checkpointed_activations_give_the_same_gradients_with_less_kept(data):
    model = random_model(data)
    network = randomise(Network(model.spec, model.vocabulary, Dropout(0.2, 0.1, 0.1))).train()

    def run(checkpointed):
        network.encoder.checkpoint_activations = network.decoder.checkpoint_activations = checkpointed
        network.zero_grad()
        torch.manual_seed(0)
        kept = []
        with torch.autograd.graph.saved_tensors_hooks(lambda tensor: kept.append(tensor) or tensor, lambda t: t):
            states, _ = network.features(*BATCH)
        states.sin().sum().backward()
        return len(kept), [weight.grad.to_dense() for weight in network.parameters() if weight.grad is not None]

    (many, expected), (few, found) = run(False), run(True)
    assert few < many / 4 and len(found) == len(expected) and all(map(torch.allclose, found, expected))


@pytest.mark.parametrize(("kind", "smoothing"), [(TrainedRows, 0.1), (TargetRows, 0.0)])
def test_some_rows_get_the_gradient_that_the_whole_table_would(kind, smoothing):
    torch.manual_seed(0)
    ids, table = torch.tensor([0, 1, 2, 3, 7, 11, 19]), torch.randn(20, 8, dtype=torch.double)
    if kind is TargetRows:
        table[~torch.isin(torch.arange(20), ids)] = 0
    tokens, target = torch.tensor([7, 5, 19, 2, 11]), torch.tensor([11, PAD, 3, 7, 2])
    rows = kind(table, ids)
    loss, _ = rows.loss(rows.embed(tokens, table).sin() + 1, table, target, smoothing)
    whole = table.clone().requires_grad_()
    logits = F.linear(whole[tokens].sin() + 1, whole)
    # torch spreads its smoothing over all symbols, and fairseq over all but the target.
    expected = F.cross_entropy(logits, target, ignore_index=PAD, reduction="sum", label_smoothing=smoothing * 20 / 19)
    assert torch.allclose(loss, expected)
    assert torch.allclose(torch.autograd.grad(loss, rows.weight)[0], torch.autograd.grad(expected, whole)[0][ids])


def test_remembered_states_are_the_frozen_layers_own(data):
    model = random_model(data)
    spec = replace(model.spec, shape=replace(model.spec.shape, source_embeddings=True))
    network = randomise(Network(spec, model.vocabulary, Dropout(0.5)))
    network.embed_source.normal_()
    frozen = FrozenLayers(depth=1)
    for sentences in ([[9, 8, 2], [5, 2], [9, 8, 2]], [[6, 6, 6, 6, 2], [5, 2]], [[5, 2]]):
        tokens = padded(sentences)
        packing = Packing(tokens != PAD)
        expected = next(network.eval().encoder_states(tokens, packing))
        assert torch.allclose(frozen(network.train(), tokens, packing), expected, atol=1e-5)
    assert len(frozen.known) == 3 and network.encoder.training


@pytest.mark.parametrize("causal", [False, True])
def test_unfused_attention_is_torchs(causal):
    query, key, value = torch.randn(3, 2, 4, 5, 8, generator=torch.Generator().manual_seed(0))
    mask = None if causal else (torch.arange(5) < torch.tensor([[5], [2]]))[:, None, None]
    expected = F.scaled_dot_product_attention(query, key, value, mask, is_causal=causal)
    assert torch.allclose(_unfused_attention(query, key, value, mask, 0.0, causal), expected, atol=1e-6)


@pytest.mark.parametrize("size", [(16, 48), (48, 16)])
def test_muon_keeps_the_directions_and_evens_out_their_sizes(size):
    matrix = torch.randn(size, generator=torch.Generator().manual_seed(0)) * torch.logspace(-1, 0.5, size[1])
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    in_own_basis = left.T @ orthogonalised(matrix) @ right.T
    assert torch.allclose(in_own_basis, in_own_basis.diag().diag(), atol=1e-3)
    assert 0.6 < in_own_basis.diag().min() < in_own_basis.diag().max() < 1.25


def started_from_scratch(data, layout, word_pairs=()):
    vocabulary = vocabulary_of(data)
    torch.manual_seed(0)
    network = Network(ModelSpec(Shape(192, 384, 4, 2, 2, 64, "relu"), layout, "", False), vocabulary).eval()
    initialise.from_scratch(network, word_pairs)
    return network


@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: f"{layout.style}-{layout.target_tag}")
def test_a_network_from_scratch_starts_as_a_copier(data, layout):
    network = started_from_scratch(data, layout)
    frame, texts = layout.frame(network.vocabulary, "ind", "jav"), torch.randint(4, 500, (16, 12))
    sources = padded([frame.source(text) for text in texts.tolist()])
    previous = padded([frame.before_target + text[:-1] for text in texts.tolist()])
    logits = network.logits(sources, previous, torch.full((16,), frame.language))[:, -12:]
    in_best_two = (logits.topk(2).indices == texts[:, :, None]).any(2)  # tied embeddings favour the last output too
    assert in_best_two.float().mean() > 0.8


def test_translations_start_with_like_embeddings(data):
    vocabulary = vocabulary_of(data)
    words = [piece[1:] for piece in vocabulary.pieces if piece[0] == "▁" and len(piece) > 4]
    first, second, other = [word for word in words if len(vocabulary.encode([word])[0]) == 1][:3]
    table = started_from_scratch(data, LAYOUTS[0], [(first, second, 5.0), (second, first, 5.0)]).embed_tokens
    rows = F.normalize(table[[ids[0] for ids in vocabulary.encode([first, second, other])]])
    assert rows[0] @ rows[1] > 0.7 > 0.3 > abs(rows[0] @ rows[2])
