"""The GRU and the LSTM, run forward through time and then back. Gates are in torch's order.

`gates` comes in as x W + b for every step, (time, batch, gates, width), and is overwritten by the
gates' values. `matrix` is U, which carries h to the next step's gates. Where `starts` is true an
episode begins, so no memory passes forward and no gradient passes back. `by_x` is the gradient of x.
"""

import numpy as np

from seqrl_cli.numerics.arrays import Floats, Mask
from seqrl_cli.numerics.compiled import kernel

# Plain Python numbers would turn a kernel's float32 arithmetic into float64.
ZERO = np.float32(0)
HALF = np.float32(0.5)
ONE = np.float32(1)
RESET, KEEP, NEW = range(3)  # A GRU's gates.
INPUT, FORGET, CONTENT, OUTPUT = range(4)  # An LSTM's.
HIDDEN, CELL = range(2)  # The parts of a memory. A GRU has only the first.
TINY = np.float32(1e-20)  # A gradient that faded on into denormal numbers would be very slow.


@kernel
def gru_forward(
    gates: Floats, matrix: Floats, memory: Floats, starts: Mask, before: Floats, after: Floats
) -> Floats:
    """h ← z h + (1 - z) tanh(x Wₙ + bₙ + r (h Uₙ)) (Cho et al. 2014). It returns every h U.

    `before` and `after` receive each step's memory, as (parts, time, batch, width).
    """
    steps, batch, _, width = gates.shape
    recalled = np.empty_like(gates)
    for t in range(steps):
        _recall(matrix, memory, starts, before, after, t, recalled[t])
        g = gates[t]  # (batch, gates, width)
        u = recalled[t]  # (batch, gates, width)
        h, h_new = before[HIDDEN, t], after[HIDDEN, t]  # (batch, width)
        for i in range(batch):
            for gate in range(NEW):
                for j in range(width):
                    g[i, gate, j] = _logistic(g[i, gate, j] + u[i, gate, j])
            for j in range(width):
                g[i, NEW, j] = _tanh(g[i, NEW, j] + g[i, RESET, j] * u[i, NEW, j])
            for j in range(width):
                h_new[i, j] = g[i, KEEP, j] * h[i, j] + (ONE - g[i, KEEP, j]) * g[i, NEW, j]
    return recalled


@kernel
def gru_backward(
    gates: Floats, matrix: Floats, starts: Mask, before: Floats, recalled: Floats, errors: Floats
) -> tuple[Floats, Floats]:
    """The gradients of x W + b and of h U, given `errors`, which is that of each step's h."""
    steps, batch, _, width = gates.shape
    by_gates = np.empty_like(gates)
    by_recalled = np.empty_like(gates)
    transposed = np.ascontiguousarray(matrix.T)
    later = np.zeros((batch, width), np.float32)  # What the following steps add to the gradient of h.
    for t in range(steps - 1, -1, -1):
        g, by_g = gates[t], by_gates[t]  # (batch, gates, width)
        u, by_u = recalled[t], by_recalled[t]  # (batch, gates, width)
        h = before[HIDDEN, t]  # (batch, width)
        for i in range(batch):
            for j in range(width):
                r = g[i, RESET, j]
                z = g[i, KEEP, j]
                n = g[i, NEW, j]
                by_h = errors[t, i, j] + later[i, j]
                by_g[i, NEW, j] = by_h * (ONE - z) * (ONE - n * n)
                by_g[i, KEEP, j] = by_h * (h[i, j] - n) * z * (ONE - z)
                by_g[i, RESET, j] = by_g[i, NEW, j] * u[i, NEW, j] * r * (ONE - r)
                later[i, j] = by_h * z
            for j in range(width):
                by_u[i, RESET, j] = by_g[i, RESET, j]
                by_u[i, KEEP, j] = by_g[i, KEEP, j]
                by_u[i, NEW, j] = by_g[i, NEW, j] * g[i, RESET, j]
        later += np.dot(by_u.reshape(batch, -1), transposed)
        _stop_at_starts(later, starts[t])
    return by_gates, by_recalled


@kernel
def lstm_forward(
    gates: Floats, matrix: Floats, memory: Floats, starts: Mask, before: Floats, after: Floats
) -> Floats:
    """c ← f c + i g, and h ← o tanh c (Hochreiter and Schmidhuber 1997). It returns every tanh c."""
    steps, batch, _, width = gates.shape
    u = np.empty_like(gates[0])  # h U, for one step.
    squashed = np.empty_like(after[CELL])
    for t in range(steps):
        _recall(matrix, memory, starts, before, after, t, u)
        g = gates[t]  # (batch, gates, width)
        c, c_new = before[CELL, t], after[CELL, t]  # (batch, width)
        h_new = after[HIDDEN, t]
        for i in range(batch):
            for gate in (INPUT, FORGET, OUTPUT):
                for j in range(width):
                    g[i, gate, j] = _logistic(g[i, gate, j] + u[i, gate, j])
            for j in range(width):
                g[i, CONTENT, j] = _tanh(g[i, CONTENT, j] + u[i, CONTENT, j])
            for j in range(width):
                c_new[i, j] = g[i, FORGET, j] * c[i, j] + g[i, INPUT, j] * g[i, CONTENT, j]
                squashed[t, i, j] = _tanh(c_new[i, j])
                h_new[i, j] = g[i, OUTPUT, j] * squashed[t, i, j]
    return squashed


@kernel
def lstm_backward(
    gates: Floats, matrix: Floats, starts: Mask, before: Floats, squashed: Floats, errors: Floats
) -> tuple[Floats, Floats]:
    """As `gru_backward`. Here the two gradients are equal, since the gates take x W + b + h U."""
    steps, batch, _, width = gates.shape
    by_gates = np.empty_like(gates)
    transposed = np.ascontiguousarray(matrix.T)
    later_h = np.zeros((batch, width), np.float32)
    later_c = np.zeros((batch, width), np.float32)
    for t in range(steps - 1, -1, -1):
        g, by_g = gates[t], by_gates[t]  # (batch, gates, width)
        c, tanh_c = before[CELL, t], squashed[t]  # Before the step, and after it: (batch, width)
        for i in range(batch):
            for j in range(width):
                write = g[i, INPUT, j]
                forget = g[i, FORGET, j]
                content = g[i, CONTENT, j]
                read = g[i, OUTPUT, j]
                by_h = errors[t, i, j] + later_h[i, j]
                by_c = by_h * read * (ONE - tanh_c[i, j] * tanh_c[i, j]) + later_c[i, j]
                by_g[i, INPUT, j] = by_c * content * write * (ONE - write)
                by_g[i, FORGET, j] = by_c * c[i, j] * forget * (ONE - forget)
                by_g[i, CONTENT, j] = by_c * write * (ONE - content * content)
                by_g[i, OUTPUT, j] = by_h * tanh_c[i, j] * read * (ONE - read)
                later_c[i, j] = by_c * forget
        np.dot(by_g.reshape(batch, -1), transposed, later_h)
        _stop_at_starts(later_h, starts[t])
        _stop_at_starts(later_c, starts[t])
    return by_gates, by_gates


@kernel
def _recall(
    matrix: Floats, memory: Floats, starts: Mask, before: Floats, after: Floats, t: int, recalled: Floats
) -> None:
    """Note the memory that step t begins with, and put its h U in `recalled`."""
    parts, _, batch, width = before.shape
    for part in range(parts):
        previous = after[part, t - 1] if t else memory[part]
        for i in range(batch):
            is_start = starts[t, i]
            for j in range(width):
                before[part, t, i, j] = ZERO if is_start else previous[i, j]
    np.dot(before[HIDDEN, t], matrix, recalled.reshape(batch, -1))


@kernel
def _stop_at_starts(gradient: Floats, starts: Mask) -> None:
    for i in range(len(gradient)):
        is_start = starts[i]
        for j in range(gradient.shape[1]):
            value = gradient[i, j]
            gradient[i, j] = ZERO if is_start or abs(value) < TINY else value


@kernel
def _logistic(z: np.float32) -> np.float32:
    return HALF + HALF * _tanh(HALF * z)


@kernel
def _tanh(z: np.float32) -> np.float32:
    """The approximation that dense.py explains. A kernel may not call another file's."""
    f = np.float32
    limit = f(9)
    capped = limit if z > limit else z
    clipped = -limit if capped < -limit else capped
    quarter = clipped * f(0.25)
    s = quarter * quarter
    p = quarter * (f(945) + s * (f(105) + s))
    q = f(945) + s * (f(420) + f(15) * s)
    p, q = f(2) * p * q, p * p + q * q
    return f(2) * p * q / (p * p + q * q)
