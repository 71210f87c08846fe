"""A perceptron as an ONNX graph, from one number for each of the user's columns."""

import numpy as np

from seqrl_cli.contract import InputError
from seqrl_cli.networks import onnx
from seqrl_cli.networks.perceptron import Perceptron
from seqrl_cli.tables.encoding import Column


def perceptron_file(perceptron: Perceptron, columns: list[Column], outputs: list[str]) -> bytes:
    if perceptron.basis:
        raise InputError(
            "a perceptron on model.features cannot be exported; train one without, or use predict"
        )
    graph = onnx.Graph()
    scales = perceptron.scales
    x = graph.input("x", len(columns))
    terms = [_terms(graph, graph.columns(x, k, 1), column) for k, column in enumerate(columns)]
    centred = graph.rescaled(graph.op("Concat", *terms, axis=1), 1, -scales["x_mean"])
    inputs = graph.cast(graph.op("Div", centred, scales["x_std"]), "float32")
    y = onnx.dense(graph, perceptron.network, inputs)
    if perceptron.loss == "cross-entropy":
        y = graph.op("Softmax", y)
    else:
        y = graph.rescaled(y, scales["y_std"], scales["y_mean"])
    graph.output("y", y, [len(outputs)])
    described = [{"name": each.name, "levels": each.levels, "first_day": each.first_day} for each in columns]
    return graph.to_bytes({"x": described, "y": outputs})


def _terms(graph: onnx.Graph, value: str, column: Column) -> str:
    """A category comes as its place among the levels."""
    if column.kind != "category":
        return value
    places = np.arange(1, len(column.levels), dtype=np.float32)
    return graph.cast(graph.op("Equal", value, places), "float32")
