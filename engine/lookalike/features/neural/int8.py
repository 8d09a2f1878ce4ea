"""Linear layers that export to ONNX Runtime's 8-bit matrix product."""

import copy

import torch
from torch import Tensor

# The largest sum of two products that the operator can meet: see `encoder.overflows`.
OVERFLOW_MODEL = """
<ir_version: 10, opset_import: ["": 23, "com.microsoft": 1]>
overflow (float[1, 2] ones) => (float[1, 1] total) <int8[2, 1] codes = {127, 127}, float[1] scales = {1}> {
    total = com.microsoft.DynamicQuantizeMatMul(ones, codes, scales)
}
"""


class Int8Linear(torch.nn.Module):  # type: ignore[misc]
    """Weights have a scale for each output. Inputs are quantised as they come, so nothing is calibrated."""

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = linear.weight, linear.bias  # some models ask their layers for these
        scales = linear.weight.abs().amax(1).clamp(min=1e-12) / 127
        self.register_buffer("scales", scales)
        self.register_buffer("codes", (linear.weight.T / scales).round().to(torch.int8).contiguous())

    def forward(self, inputs: Tensor) -> Tensor:
        # The operator has one scale for all tokens. A transformer has a few huge ones, so level them first.
        peaks = inputs.abs().amax(-1, keepdim=True) + 1e-12
        outputs = peaks * torch.onnx.ops.symbolic(
            "com.microsoft::DynamicQuantizeMatMul",
            (inputs / peaks, self.codes, self.scales),
            dtype=torch.float32,
            shape=(*inputs.shape[:-1], len(self.scales)),
            version=1,
        )
        return outputs if self.bias is None else outputs + self.bias


def quantized(module: torch.nn.Module) -> torch.nn.Module:
    """A copy with 8-bit linear layers. It can be exported, but not run."""
    if type(module) is torch.nn.Linear:
        return Int8Linear(module)
    twin = copy.copy(module)  # shallow, to share the weights
    twin._modules = {
        name: None if child is None else quantized(child) for name, child in module._modules.items()
    }
    return twin
