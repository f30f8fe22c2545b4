import pytest
import torch
from commands import TINY, fairseq, lines_of
from models import same_weights, weights_in

from serumpun import Translator

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
OPTIONS = [*TINY, *"--directions centred --batch-size 16 --dropout 0 --adam-eps 1e-3 --log-interval 10".split()]


@pytest.mark.parametrize("precision", [["--precision", "bf16"], ["--fp16"]])
def test_half_precision_follows_fp32_and_keeps_fp32_weights(data, tmp_path, precision):
    options = [*OPTIONS, "--max-update", 30, "--update-freq", 2, "--distributed-world-size", 1]
    half = fairseq("train", data, *options, *precision, "--save-dir", tmp_path / "half").logged("valid")[-1]
    full = fairseq("train", data, *options, "--precision", "fp32", "--save-dir", tmp_path / "full").logged("valid")[-1]
    assert float(half["valid_nll_loss"]) == pytest.approx(float(full["valid_nll_loss"]), rel=0.03)
    assert weights_in(tmp_path / "half")["embed_tokens"].dtype == torch.float32


def test_a_gpu_translates_like_a_cpu(demo):
    lines = lines_of(demo / "data" / "test.1.ind.txt")
    on_gpu, on_cpu = (Translator.load(demo / "model", device).translate(lines, "ban") for device in ("cuda", "cpu"))
    assert on_gpu == on_cpu


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="there is only one GPU")
def test_two_gpus_train_like_one(data, tmp_path):
    options = [*OPTIONS, "--batch-size", 2, "--max-update", 6, "--weight-decay", 0.1, "--precision", "fp32"]
    for gpus in (1, 2):
        launch = ["--distributed-world-size", gpus, "--update-freq", 4 // gpus, "--save-dir", tmp_path / str(gpus)]
        fairseq("train", data, *options, *launch, "--disable-validation").ok()
    assert same_weights(weights_in(tmp_path / "1"), weights_in(tmp_path / "2"), atol=1e-4)
