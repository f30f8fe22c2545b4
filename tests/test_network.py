import pytest
import torch
import torch.nn.functional as F
from fairseq.criterions.label_smoothed_cross_entropy import label_smoothed_nll_loss
from models import LAYOUTS, random_model, randomise

from fairseq_plugins.criterions import chunked_loss
from fairseq_plugins.models.config import ARCHITECTURES
from fairseq_plugins.models.language_head import LanguageHead
from fairseq_plugins.models.layers import DecoderLayer, Dropout
from fairseq_plugins.models.network import Network
from fairseq_plugins.models.packing import Packing, padded
from fairseq_plugins.spec import ModelSpec, Shape
from fairseq_plugins.vocabulary import PAD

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
        return states, {name: weight.grad for name, weight in network.named_parameters() if weight.grad is not None}

    states, gradients = run([0, 1, 2, 3])
    alone = [run([row]) for row in range(4)]
    assert torch.allclose(states, torch.cat([found for found, _ in alone]))
    assert all(torch.allclose(total, sum(g.get(name, 0) for _, g in alone)) for name, total in gradients.items())
    assert {name.split(".")[4] for name in gradients if ".cll." in name} == {"to_sun", "to_mad"}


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
