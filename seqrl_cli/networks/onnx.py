"""Networks as ONNX graphs, written out one operator at a time. A value is known by its name."""

import json
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from seqrl_cli.contract import InputError
from seqrl_cli.networks import cells
from seqrl_cli.networks.dense import ACTIVATIONS, NORM_FLOOR, Dense
from seqrl_cli.networks.recurrent import Recurrent

try:
    import onnx
    from onnx import TensorProto, helper, numpy_helper
except ImportError:
    raise InputError("export needs ONNX; run `pip install onnx`") from None

OPSET, IR_VERSION = 17, 8  # Old enough for most runtimes.
UNITS = {"relu": "Relu", "tanh": "Tanh", "logistic": "Sigmoid"}
TYPES = {"float32": TensorProto.FLOAT, "float64": TensorProto.DOUBLE, "int64": TensorProto.INT64}
TYPES["bool"] = TensorProto.BOOL


class Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self.inputs: list[onnx.ValueInfoProto] = []
        self.outputs: list[onnx.ValueInfoProto] = []

    def input(self, name: str, width: int, dtype: str = "float32") -> str:
        self.inputs.append(helper.make_tensor_value_info(name, TYPES[dtype], ["batch", width]))
        return name

    def output(self, name: str, value: str, shape: Sequence[int], dtype: str = "float32") -> None:
        """`shape` is that of one row."""
        self.nodes.append(helper.make_node("Cast", [value], [name], to=TYPES[dtype]))
        self.outputs.append(helper.make_tensor_value_info(name, TYPES[dtype], ["batch", *shape]))

    def op(self, kind: str, *operands: Any, **attributes: Any) -> str:
        """An operand that is not a name becomes a constant of its own type."""
        names = []
        for operand in operands:
            is_name = isinstance(operand, str)
            names.append(operand if is_name else self._constant(operand))
        result = f"{kind}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [result], **attributes))
        return result

    def _constant(self, value: Any) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.array(value, order="C"), name))
        return name

    def cast(self, x: str, dtype: str) -> str:
        return self.op("Cast", x, to=TYPES[dtype])

    def columns(self, x: str, first: int, count: int) -> str:
        return self.op("Slice", x, [first], [first + count], [1])

    def rescaled(self, x: str, factor: Any, shift: Any) -> str:
        """factor × x + shift, in float64."""
        product = self.op("Mul", self.cast(x, "float64"), np.asarray(factor, float))
        return self.op("Add", product, np.asarray(shift, float))

    def linear(self, x: str, matrix: np.ndarray, bias: np.ndarray) -> str:
        return self.op("Add", self.op("MatMul", x, matrix), bias)

    def to_bytes(self, metadata: dict[str, Any]) -> bytes:
        graph = helper.make_graph(self.nodes, "seqrl", self.inputs, self.outputs, self.constants)
        about = {"producer_name": "seqrl", "ir_version": IR_VERSION}
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], **about)
        helper.set_model_props(model, {key: json.dumps(value) for key, value in metadata.items()})
        onnx.checker.check_model(model)
        return model.SerializeToString()


def network(graph: Graph, net: Any, x: str) -> str:
    """Any network that has no memory."""
    return dense(graph, net, x) if isinstance(net, Dense) else _convolutional(graph, net.module, x)


def dense(graph: Graph, net: Dense, x: str) -> str:
    layers = list(pairwise(net.sizes.tolist()))
    start = 0
    for layer, (inputs, outputs) in enumerate(layers):
        end = start + (inputs + 1) * outputs
        rows = net.weights[start:end].reshape(inputs + 1, outputs)  # The matrix, and then the bias.
        x = graph.linear(x, rows[:-1], rows[-1])
        start = end
        if layer == len(layers) - 1:
            break
        if net.layer_norm:
            mean_square = graph.op("ReduceMean", graph.op("Mul", x, x), axes=[1])
            x = graph.op("Div", x, graph.op("Sqrt", graph.op("Add", mean_square, NORM_FLOOR)))
        x = graph.op(UNITS[ACTIVATIONS[net.activation]], x)
    return x


def recurrent(graph: Graph, net: Recurrent, x: str, memory: str) -> tuple[str, str]:
    """One step: the outputs, and the next memory."""
    op = graph.op
    width = net.width
    h = graph.columns(memory, 0, width)
    by_input = graph.linear(x, net.input_matrix, net.bias)  # (batch, gates × width)
    by_memory = op("MatMul", h, net.memory_matrix)
    both = op("Add", by_input, by_memory)

    def part(of: str, gate: int) -> str:
        return graph.columns(of, gate * width, width)

    def gate(which: int) -> str:
        return op("Sigmoid", part(both, which))

    if net.is_lstm:
        kept = op("Mul", gate(cells.FORGET), graph.columns(memory, width, width))
        added = op("Mul", gate(cells.INPUT), op("Tanh", part(both, cells.CONTENT)))
        c = op("Add", kept, added)
        h = op("Mul", gate(cells.OUTPUT), op("Tanh", c))
        return dense(graph, net.top, h), op("Concat", h, c, axis=1)
    recalled = op("Mul", gate(cells.RESET), part(by_memory, cells.NEW))
    new = op("Tanh", op("Add", part(by_input, cells.NEW), recalled))
    h = op("Add", new, op("Mul", gate(cells.KEEP), op("Sub", h, new)))
    return dense(graph, net.top, h), h


def _convolutional(graph: Graph, module: Any, x: str) -> str:
    frames, *frame = module.shape
    sides = frame[1:] if module.channels_first else frame[:2]
    x = graph.op("Reshape", x, [-1, *module.shape])
    if not module.channels_first:
        x = graph.op("Transpose", x, perm=[0, 1, 4, 2, 3])  # (batch, frames, channels, height, width)
    channels = frames * int(np.prod(frame) // np.prod(sides))
    x = graph.op("Mul", graph.op("Reshape", x, [-1, channels, *sides]), np.float32(module.scale))
    for layer in module.convolutions:
        x = _torch_layer(graph, layer, x)
    x = graph.op("Flatten", graph.op("Transpose", x, perm=[0, 2, 3, 1]))
    for layer in *module.dense, module.head:
        x = _torch_layer(graph, layer, x)
    return x


def _torch_layer(graph: Graph, layer: Any, x: str) -> str:
    kind = type(layer).__name__
    weights = [weight.detach().cpu().numpy() for weight in layer.parameters()]
    if kind == "Conv2d":
        return graph.op("Conv", x, *weights, strides=list(layer.stride))
    if kind == "Linear":
        return graph.linear(x, weights[0].T, weights[1])
    return graph.op(kind.replace("ReLU", "Relu"), x)
