"""The parts of an agent's ONNX graph that all agents share: from observations, and to actions."""

from typing import Any

import numpy as np

from seqrl_cli.control.task import Task
from seqrl_cli.networks.onnx import Graph
from seqrl_cli.numerics.standardiser import COUNT, LIMIT, MEAN, SCALE
from seqrl_cli.rl.actions import ActionRange
from seqrl_cli.rl.encoder import Encoder


def encoded(graph: Graph, task: Task, encoder: Encoder) -> str:
    """The input `obs`, as the encoder gives it to a network."""
    raw = scaled = graph.input("obs", task.observation_size)
    if encoder.standardises:
        moments = encoder.moments
        centred = graph.op("Sub", graph.cast(raw, "float64"), moments[MEAN])
        limit = np.where(moments[COUNT] > 0, LIMIT, np.inf)
        z = graph.op("Mul", centred, moments[SCALE])
        scaled = graph.cast(graph.op("Min", graph.op("Max", z, -limit), limit), "float32")
    if not encoder.has_categories:
        return scaled
    # For each of the network's inputs: the observation's column, and the level that it marks.
    counts = np.maximum(encoder.categories, 1)
    columns = np.repeat(np.arange(len(counts)), counts)
    levels = encoder.low[columns] + np.concatenate([np.arange(count) for count in counts])
    is_level = graph.op("Equal", graph.op("Gather", raw, columns, axis=1), levels.astype(np.float32))
    heights = np.sqrt(encoder.categories[columns]).astype(np.float32)
    one_hot = graph.op("Mul", graph.cast(is_level, "float32"), heights)
    return graph.op("Where", heights > 0, one_hot, graph.op("Gather", scaled, columns, axis=1))


def allowed_only(graph: Graph, scores: str, task: Task, has_mask: bool) -> str:
    if not has_mask:
        return scores
    return graph.op("Where", graph.input("mask", task.action_size, "bool"), scores, np.float32(-np.inf))


def best_action(graph: Graph, scores: str, task: Task) -> None:
    choices = np.array(task.choices, np.int64)
    best = graph.op("ArgMax", scores, axis=1, keepdims=0)
    graph.output("action", graph.op("Gather", choices, best, axis=0), choices.shape[1:], "int64")


def continuous_action(graph: Graph, within_one: str, bounds: ActionRange) -> None:
    action = graph.rescaled(within_one, bounds.half_width, bounds.middle)
    action = graph.op("Min", graph.op("Max", action, bounds.low), bounds.high)
    graph.output("action", graph.op("Round", action) if bounds.is_whole else action, [len(bounds.low)])


def value(graph: Graph, column: str, scale: Any) -> None:
    """From (batch, 1) on the network's scale."""
    graph.output("value", graph.op("Squeeze", graph.rescaled(column, scale.unit, scale.centre), [1]), [])


def metadata(task: Task) -> dict[str, Any]:
    spaces = {"observation_space": str(task.observation_space), "action_space": str(task.action_space)}
    return spaces | {"frames": task.frames}
