"""OpenVINO, the runtime of both networks. Import this only when a network is needed: it takes 0.2 s and 60 MB."""

import os
import sys
import threading
from functools import cache

import numpy as np

from markovface.core.arrays import Array
from markovface.core.errors import SetupError

# Importing openvino reports to Intel, unless this package cannot be imported. It then keeps a stub for good.
_TELEMETRY = "openvino_telemetry"
_blocked = sys.modules.setdefault(_TELEMETRY, None) is None  # type: ignore[arg-type]
try:
    import openvino as ov
    import openvino.opset13 as ops
finally:
    if _blocked:
        del sys.modules[_TELEMETRY]

__all__ = ["Network", "biased", "constant", "convolution", "image_input", "ops", "ov", "read_weights"]


class Network:
    """A compiled graph. Each call keeps one core busy, and up to `threads` calls run side by side.

    They share one copy of the weights.
    """

    def __init__(self, image: ov.op.Parameter, outputs: list[ov.Node], threads: int, *, exact: bool) -> None:
        """Unless it is `exact`, a processor may use its 16-bit floats."""
        options: dict[str, object] = {"NUM_STREAMS": threads, "INFERENCE_NUM_THREADS": threads}
        options |= {"ENABLE_CPU_PINNING": False} | ({"INFERENCE_PRECISION_HINT": "f32"} if exact else {})
        self._compiled = _core().compile_model(ov.Model(outputs, [image]), "CPU", options)
        self._local = threading.local()

    def __call__(self, image: Array) -> list[Array]:
        """(height, width, 3) bytes -> a copy of each output."""
        _core()
        if not hasattr(self._local, "request"):
            self._local.request = self._compiled.create_infer_request()
        request = self._local.request
        request.infer(image[None], share_inputs=False, share_outputs=True)
        return [tensor.data[0].copy() for tensor in request.output_tensors]


def read_weights(file: bytes) -> dict[str, Array]:
    """The constants of an ONNX file by name, in the order in which its graph uses them."""
    nodes = {node.get_friendly_name(): node for node in _core().read_model(file).get_ordered_ops()}
    own = {name: node for name, node in nodes.items() if not name.startswith("Constant_")}  # those are OpenVINO's
    return {name: node.data.copy() for name, node in own.items() if isinstance(node, ov.op.Constant)}


def image_input(side: int = -1) -> tuple[ov.op.Parameter, ov.Node]:
    """A (1, height, width, 3) image of bytes, by default of any size; and the same as (1, 3, height, width) floats."""
    image = ops.parameter([1, side, side, 3], np.uint8)
    return image, ops.transpose(ops.convert(image, "f32"), np.array([0, 3, 1, 2]))


def constant(values: Array | float) -> ov.Node:
    return ops.constant(np.array(values, np.float32, order="C"))


def convolution(inputs: ov.Node, weights: ov.Node, stride: int = 1) -> ov.Node:
    """Weights are (outputs, inputs, k, k), or (channels, 1, 1, k, k) for a depthwise one. Only 3x3 is padded."""
    shape = weights.get_output_shape(0)
    operation, padding = ops.group_convolution if len(shape) == 5 else ops.convolution, [int(shape[-1] == 3)] * 2
    return operation(inputs, weights, [stride] * 2, padding, padding, [1, 1])


def biased(inputs: ov.Node, bias: Array) -> ov.Node:
    return ops.add(inputs, constant(bias.reshape(1, -1, 1, 1)))


def _core() -> ov.Core:
    """A forked process has none of OpenVINO's threads, and would wait for them for ever."""
    core, process = _first_core()
    if process != os.getpid():
        detail = "The neural networks cannot be used after a fork. Start processes with `spawn` or `forkserver`."
        raise SetupError("forked", detail)
    return core


@cache
def _first_core() -> tuple[ov.Core, int]:
    return ov.Core(), os.getpid()
