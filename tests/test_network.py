import pytest
import torch
import torch.nn.functional as F
from fairseq.criterions.label_smoothed_cross_entropy import label_smoothed_nll_loss
from models import LAYOUTS, random_model, randomise

from fairseq_plugins.core.spec import ModelSpec, Shape
from fairseq_plugins.core.vocabulary import PAD
from fairseq_plugins.models.config import ARCHITECTURES
from fairseq_plugins.nn import chunked_loss
from fairseq_plugins.nn.dropout import Dropout, dropped
from fairseq_plugins.nn.language_head import LanguageHead
from fairseq_plugins.nn.layers import DecoderLayer
from fairseq_plugins.nn.linear import project
from fairseq_plugins.nn.network import Network
from fairseq_plugins.nn.packing import Packing, padded
from serumpun.export.huggingface import transformers_model
from serumpun.pretrained.weight_names import to_bart

SHAPE = Shape(16, 24, 2, 1, 1)


def test_cll_is_equation_7():
    layer = randomise(DecoderLayer(SHAPE, Dropout(), ["jav", "sun"], 12))
    runs, states = [("jav", 2), ("ind", 3), ("sun", 1), ("jav", 2)], torch.randn(8, 16)

    def ffn(block, state):
        return block.fc2.weight @ F.gelu(block.fc1.weight @ state + block.fc1.bias) + block.fc2.bias

    found = layer.central_language_aware(states, runs)
    for state, output, language in zip(states, found, [name for name, n in runs for _ in range(n)], strict=True):
        own = 0 if language == "ind" else layer.cll[f"to_{language}"].gate * ffn(layer.cll[f"to_{language}"], state)
        assert torch.allclose(output, ffn(layer.ffn, state) + own, atol=1e-5)


def test_a_mixed_batch_equals_its_rows_alone(data):
    network = random_model(data).network().double().requires_grad_()
    sources, targets, languages = (
        [[9, 8, 7, 2], [5, 2], [6] * 7, [7, 2]],
        [[2, 5], [2, 6, 7, 8], [2], [2, 9]],
        [3, 0, 1, 3],
    )

    def run(rows):
        network.zero_grad()
        tensors = padded([sources[r] for r in rows]), padded([targets[r] for r in rows]), torch.tensor(languages)[rows]
        states, _ = network.features(*tensors)
        states.sin().sum().backward()
        return states, {name: w.grad.to_dense() for name, w in network.named_parameters() if w.grad is not None}

    states, gradients = run([0, 1, 2, 3])
    alone = [run([row]) for row in range(4)]
    assert torch.allclose(states, torch.cat([found for found, _ in alone]))
    assert all(torch.allclose(total, sum(g.get(name, 0) for _, g in alone)) for name, total in gradients.items())
    assert {name.split(".")[4] for name in gradients if ".cll." in name} == {"to_sun", "to_mad"}


def test_dropout_is_unbiased_and_follows_the_seed():
    states = torch.ones(301, 333, requires_grad=True)
    first, again, other = (torch.manual_seed(seed) and dropped(states, 0.3, True) for seed in (1, 1, 2))
    assert torch.equal(first, again) and not torch.equal(first, other) and dropped(states, 0.3, False) is states
    assert first.unique().tolist() == pytest.approx([0, 1 / 0.7]) and first.mean().item() == pytest.approx(1, abs=0.01)
    assert torch.equal(torch.autograd.grad(first.sum(), states)[0], first)


def test_a_few_rows_are_projected_like_many():
    inputs = [torch.randn(size, dtype=torch.double, requires_grad=True) for size in ((3, 500), (1000, 500), (1000,))]
    found, expected = project(*inputs), F.linear(*inputs)
    assert torch.allclose(found, expected) and torch.allclose(project(*inputs[:2]), F.linear(*inputs[:2]))
    assert all(map(torch.allclose, *(torch.autograd.grad(each.sin().sum(), inputs) for each in (found, expected))))


def test_gradients_are_those_of_transformers(data):
    model = random_model(data, cll_layers=())
    network, plain = model.network().requires_grad_(), transformers_model(model, "jav", "ind").eval()
    source, previous, target = padded([[9, 8, 9, 2], [5, 2]]), padded([[2, 9], [2, 6, 7]]), padded([[9, 2], [6, 7, 2]])
    states, packing = network.features(source, previous, torch.tensor([0, 0]))
    chunked_loss.smoothed_cross_entropy(states, network.embed_tokens, packing.pack(target), 0, PAD)[0].backward()
    F.cross_entropy(
        plain(source, source != PAD, previous).logits.mT, target, ignore_index=PAD, reduction="sum"
    ).backward()
    found = to_bart({name: weight.grad for name, weight in network.named_parameters()}, model.spec.shape)
    assert all(torch.allclose(found[name], weight.grad, atol=1e-4) for name, weight in plain.named_parameters())


def test_tlp_ignores_padding():
    head, states = randomise(LanguageHead(SHAPE, Dropout(), 5)), torch.randn(9, 16)
    together = head(states, Packing(torch.arange(7) < torch.tensor([[2], [7]])))
    assert torch.allclose(together[:1], head(states[:2], Packing(torch.ones(1, 2, dtype=torch.bool))), atol=1e-5)


@pytest.mark.parametrize("smoothing", [0.0, 0.2])
def test_the_chunked_loss_is_fairseqs(monkeypatch, smoothing):
    monkeypatch.setitem(chunked_loss._LOGITS_PER_BLOCK, "cpu", 1)
    torch.manual_seed(0)
    inputs = [torch.randn(size, 8, dtype=torch.double, requires_grad=True) for size in (600, 30)]
    target = torch.randint(30, (600,))
    loss, nll = chunked_loss.smoothed_cross_entropy(*inputs, target, smoothing, PAD)
    expected, expected_nll = label_smoothed_nll_loss(F.linear(*inputs).log_softmax(1), target, smoothing, PAD)
    assert torch.allclose(loss, expected) and torch.allclose(nll.sum(), expected_nll)
    assert all(map(torch.allclose, torch.autograd.grad(3 * loss, inputs), torch.autograd.grad(3 * expected, inputs)))


@pytest.mark.parametrize(
    ("name", "symbols", "published"), [("cll_mbart", 250_054, 610_879_488), ("cll_mbart_base", 40_004, 131_543_040)]
)
def test_architectures_have_the_released_models_sizes(name, symbols, published):
    with torch.device("meta"):
        network = Network(ModelSpec(ARCHITECTURES[name], LAYOUTS[0], "", False), range(symbols))
    unused_positions = 2 * 2 * ARCHITECTURES[name].embed_dim
    assert sum(weight.numel() for weight in network.parameters()) + unused_positions == published
