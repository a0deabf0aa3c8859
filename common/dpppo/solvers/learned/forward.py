"""A policy's actor, run to allocate. The stock network is compiled, so that it needs no PyTorch."""

from __future__ import annotations

import numpy as np

from dpppo.core.arrays import Floats32, Ints
from dpppo.core.jit import entry, inline, kernel
from dpppo.ppo.policy import Policy


def actor_outputs(policy: Policy, rows: Floats32) -> Floats32:
    """[rows, actions], from features that are not yet normalised."""
    spec = policy.spec
    if spec.network:
        return policy.agent.outputs(policy.agent.actor_inputs(rows))
    layers, active = scratch(policy, len(rows))
    _forward_from_python(policy.actor_on_raw_features, np.array(spec.actor_widths), rows.ravel(), layers, active)
    return layers[(len(spec.actor_widths) - 1) % 2, :, : spec.actions]


def scratch(policy: Policy, rows: int) -> tuple[Floats32, Ints]:
    """The `layers` and `active` that `forward` works in."""
    widest = max(policy.spec.actor_widths)
    return np.zeros((2, rows, widest), np.float32), np.zeros(widest, np.int64)


@entry
def _forward_from_python(weights: Floats32, widths: Ints, features: Floats32, layers: Floats32, active: Ints) -> None:
    forward(weights, widths, features, layers, active)


@kernel
def forward(weights: Floats32, widths: Ints, features: Floats32, layers: Floats32, active: Ints) -> None:
    """The actor on a few rows, where BLAS would spend its time packing. Layer i is left in `layers[i % 2]`."""
    rows = layers.shape[1]
    for row in range(rows):
        for i in range(widths[0]):
            layers[0, row, i] = features[row * (len(features) // rows) + i]
    start = 0
    for depth in range(1, len(widths)):
        inputs, outputs = widths[depth - 1], widths[depth]
        for row in range(rows):
            x, y = layers[(depth - 1) % 2, row], layers[depth % 2, row]
            count = 0
            for i in range(inputs):  # ReLU: units at or under zero are skipped
                active[count] = i
                count += depth == 1 or x[i] > 0
            _affine(weights[start:], inputs, x, active[:count], y[:outputs])
        start += (inputs + 1) * outputs


@inline
def _affine(weights: Floats32, inputs: int, x: Floats32, active: Ints, y: Floats32) -> None:
    width, whole = len(y), len(active) // 4 * 4
    bias = weights[inputs * width :]
    for j in range(width):
        y[j] = bias[j]
    for k in range(0, whole, 4):  # four inputs at a time, to store y less often
        i0, i1, i2, i3 = active[k], active[k + 1], active[k + 2], active[k + 3]
        w0, w1, w2, w3 = weights[i0 * width :], weights[i1 * width :], weights[i2 * width :], weights[i3 * width :]
        x0, x1, x2, x3 = x[i0], x[i1], x[i2], x[i3]
        for j in range(width):
            y[j] += x0 * w0[j] + x1 * w1[j] + x2 * w2[j] + x3 * w3[j]
    for i in active[whole:]:
        w0, x0 = weights[i * width :], x[i]
        for j in range(width):
            y[j] += x0 * w0[j]
