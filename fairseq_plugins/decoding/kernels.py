"""A CPU's fastest matrix products, for weights that will not change."""

from collections.abc import Callable
from functools import cached_property, partial

import torch
import torch.nn.functional as F
from torch import Tensor

from ..core.errors import UserError
from ..core.spec import Shape
from ..nn.linear import Linear, project
from ..nn.network import Network
from ..nn.precision import has_fast_bf16

Product = Callable[[Tensor], Tensor]  # (rows, inputs) to (rows, outputs)
_LEAST_WIDTH_FOR_BF16 = 512  # a narrower network's search spends most of its time outside the products
_SMALL_WEIGHT, _FEW_ROWS = 200_000, 16  # below both, calling oneDNN costs more than it saves


def cpu_precision(asked: str, shape: Shape) -> str:
    if asked != "auto":
        return asked
    is_faster = shape.embed_dim >= _LEAST_WIDTH_FOR_BF16 and has_fast_bf16(torch.device("cpu"))
    return "bf16" if is_faster else "fp32"


def freeze(network: Network, precision: str) -> Product:
    """Speed up the network's linear layers, which must not be trained again, and return its output layer."""
    if not network.embed_tokens.is_cpu:
        if precision not in ("auto", "fp32"):
            raise UserError(f"Decoding in {precision} is for a CPU. Leave out --precision, or add --device cpu.")
        return output_layer(network)
    precision = cpu_precision(precision, network.spec.shape)
    for module in network.modules():
        if isinstance(module, Linear) and not any(module.children()):  # such as an adapter
            module.forward = _product(module.weight, module.bias, precision)  # type: ignore[method-assign,assignment]
    return _product(network.output_embeddings(), None, precision)


def output_layer(network: Network) -> Product:
    return partial(project, weight=network.output_embeddings())


def _product(weight: Tensor, bias: Tensor | None, precision: str) -> Product:
    if precision == "bf16" and not has_fast_bf16(weight.device):
        raise UserError("This processor has no instructions for bf16. Leave out --precision.")
    if not torch.backends.mkldnn.is_available():  # as in the build for macOS, whose own library is fast
        return partial(project, weight=weight, bias=bias)
    return _PackedProduct(weight, bias, torch.bfloat16 if precision == "bf16" else torch.float32)


class _PackedProduct:
    """oneDNN's, with the weight in its own order. torch's usual library leaves half of an AMD processor unused."""

    def __init__(self, weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> None:
        self.weight, self.dtype = weight.detach(), dtype
        self.bias = weight.new_zeros(len(weight), dtype=dtype) if bias is None else bias.detach().to(dtype)
        is_small = weight.numel() < _SMALL_WEIGHT and dtype == weight.dtype
        self.transposed = self.weight.T.contiguous() if is_small else None

    @cached_property
    def packed(self) -> Tensor:
        """On first use, since most languages' own layers are never needed."""
        return torch.ops.mkldnn._reorder_linear_weight(self.weight.to(self.dtype), _FEW_ROWS)

    def __call__(self, states: Tensor) -> Tensor:
        rows = states.shape[0]
        if self.transposed is not None and rows < _FEW_ROWS:
            return torch.addmm(self.bias, states, self.transposed)
        spare = -rows % _row_step(rows)
        inputs = F.pad(states, (0, 0, 0, spare)) if spare else states
        output = torch.ops.mkldnn._linear_pointwise.default(
            inputs.to(self.dtype), self.packed, self.bias, "none", [], ""
        )
        return (output[:rows] if spare else output).to(states.dtype)


def _row_step(rows: int) -> int:
    """oneDNN compiles code for each number of rows, so that is rounded up: by no more than an eighth."""
    return 1 << max(rows.bit_length() - 4, 0)
