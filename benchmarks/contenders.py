"""The three shapes, and the same weights as a model of this project, of stock fairseq and of transformers."""

import logging
import multiprocessing
import resource
import shlex
import warnings
from argparse import Namespace
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import torch
from measure import measure
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from fairseq_plugins.core.layout import Layout
from fairseq_plugins.core.manifest import Manifest
from fairseq_plugins.core.spec import ModelSpec, Shape
from fairseq_plugins.core.vocabulary import Vocabulary
from fairseq_plugins.nn.network import Network
from serumpun.export.folding import fold
from serumpun.pretrained.model import Model
from serumpun.pretrained.weight_names import to_bart

# With their symbols as released, and as trimmed to two of NusaX's languages (see full_size.py).
SHAPES = {
    "small": (Shape(256, 1024, 4, 3, 3), 4000, 4000),
    "indobart": (Shape(768, 3072, 12, 6, 6, scale_embedding=False), 40_004, 6852),
    "mbart50": (Shape(1024, 4096, 16, 12, 12), 250_054, 18_088),
}


def alone(function: Callable, *arguments: Any) -> tuple[Any, float]:
    """Call `function` in a process of its own. Returns its result, and the process's peak gigabytes."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, function, *arguments).result()


def _with_peak(function: Callable, *arguments: Any) -> tuple[Any, float]:
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    return function(*arguments), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def starting_point(text: list[Path], folder: Path, shape: Shape, symbols: int) -> tuple[Path, Path]:
    """Prepared data and a random model. The text has 4,000 symbols of its own, and the rest are unused pieces."""
    command = f"serumpun prepare --train {shlex.join(map(str, text))} --languages ind,jav --lowercase"
    measure(f"{command} --vocab-size 3997 --out own", folder)
    proto = ModelProto.FromString((folder / "own" / "sentencepiece.model").read_bytes())
    for number in range(symbols - 4 - (folder / "own" / "dict.txt").read_bytes().count(b"\n")):
        proto.pieces.add(piece=f"unused{number}", score=-1e9)
    (folder / "padded.model").write_bytes(proto.SerializeToString())
    measure(f"{command} --vocabulary padded.model --out data{symbols}", folder)
    data, start = folder / f"data{symbols}", folder / "start"
    start.mkdir(exist_ok=True)
    random_model(shape, Vocabulary.load(data, True, Manifest.load(data).fingerprint)).save(start)
    return data, start


def random_model(shape: Shape, vocabulary: Vocabulary) -> Model:
    spec = ModelSpec(shape, Layout(), vocabulary.fingerprint, vocabulary.lowercase, languages=vocabulary.languages)
    with torch.device("meta"):
        sizes = {name: weight.shape for name, weight in Network(spec, vocabulary).state_dict().items()}
    weights = {}
    for name, size in sizes.items():
        torch.manual_seed(len(weights))
        is_gain = "norm" in name and name.endswith("weight")
        weights[name] = torch.ones(size) if is_gain else torch.empty(size).uniform_(-0.035, 0.035)
    return Model(spec, vocabulary, weights)


def stock_options(shape: Shape, ffn_dim: int) -> dict[str, Any]:
    options: dict[str, Any] = {"activation_fn": shape.activation, "no_scale_embedding": not shape.scale_embedding}
    options |= {"max_source_positions": shape.positions, "max_target_positions": shape.positions}
    for side, layers, width in (
        ("encoder", shape.encoder_layers, shape.ffn_dim),
        ("decoder", shape.decoder_layers, ffn_dim),
    ):
        sizes = {"embed_dim": shape.embed_dim, "ffn_embed_dim": width, "attention_heads": shape.heads, "layers": layers}
        options |= {f"{side}_{name}": value for name, value in (sizes | {"normalize_before": True}).items()}
    return options


def stock_fairseq(model: Model, target: str, dropout: float = 0.0) -> Any:
    """fairseq's own mBART, with the language's layers folded in."""
    from fairseq.data import Dictionary
    from fairseq.models.bart.model import BARTModel, mbart_large_architecture

    dictionary = Dictionary()
    for symbol in model.vocabulary.symbols[len(dictionary) :]:
        dictionary.add_symbol(symbol, overwrite=True)
    state = to_bart(fold(model, target, same_width=True), model.spec.shape)
    state = {name.removeprefix("model."): weight for name, weight in state.items()}
    args = Namespace(dropout=dropout, **stock_options(model.spec.shape, len(state["decoder.layers.0.fc1.bias"])))
    mbart_large_architecture(args)
    stock = BARTModel.build_model(args, Namespace(source_dictionary=dictionary, target_dictionary=dictionary))
    with torch.no_grad():
        for name, weight in stock.named_parameters():
            weight.copy_(state["shared.weight" if "embed_tokens" in name else name])
    return stock
