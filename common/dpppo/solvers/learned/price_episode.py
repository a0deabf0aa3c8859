"""The policy's episode. In each step one AP is told its prices and rematches, and its neighbours water-fill."""

from __future__ import annotations

import math

import numpy as np

from dpppo.core.arrays import Floats, Floats32, Ints, Records
from dpppo.core.jit import entry, inline, kernel, macro
from dpppo.solvers.cell.matching import match
from dpppo.solvers.cell.network import Network, pick
from dpppo.solvers.cell.power import fill
from dpppo.solvers.coordination.rounds import keep_if_better, open_network
from dpppo.solvers.learned.price_observation import observe

ACTION_LIMIT = 8.0
SCORINGS_PER_LAP = 12  # scoring touches every cell, so a large network isn't scored after every step


@inline
def _set_prices(net: Network, a: int, action: Floats32) -> None:
    scale = net.cells[a].value_scale
    for h, channel in enumerate(net.channels[a]):
        factor = math.exp(min(max(action[h, 0], -ACTION_LIMIT), ACTION_LIMIT))
        channel.charge = scale * min(max(action[h, 1], -ACTION_LIMIT), ACTION_LIMIT)
        if len(net.cells) > 1:
            channel.price = scale * factor
        else:  # with no one to harm, prices steer the matching alone
            channel.markup = factor


@macro
def _step(net: Network, best: Network, step: int, action: Floats32) -> None:
    """Steps −cells to −1 are the opening lap, at a price of 1."""
    cells = len(net.cells)
    a = step % cells
    if step == -cells:
        open_network(net)
    _set_prices(net, a, action)
    match(net, a)
    for channel in net.channels[a]:
        channel.markup = 1.0
    for j in net.neighbours[a, : 1 if step < 0 else cells]:
        fill(net, j)
    if a == cells - 1 or (step >= 0 and a % (1 + (cells - 1) // SCORINGS_PER_LAP) == 0):
        keep_if_better(net, best)


@entry
def advance(
    networks: Network, bests: Network, step: int, steps: int, actions: Floats32, seen: Records, scores: Floats
) -> None:
    """One step in each network. Fills `seen` [networks, channels] for the next step, and `scores`."""
    for b in range(len(scores)):
        net, best = pick(networks, b), pick(bests, b)
        _step(net, best, step, actions[b])
        if step >= -1:
            observe(net, best, step + 1, steps, seen[b])
            scores[b] = net.outcome.score


@entry
def play(
    networks: Network,
    bests: Network,
    weights: Floats32,
    widths: Ints,
    noise: Floats32,
    seen: Records,
    layers: Floats32,
    active: Ints,
) -> None:
    """A whole episode under the actor, with `noise` [steps, channels, 2] on its actions. The best state is kept."""
    net, best = pick(networks, 0), pick(bests, 0)
    action = layers[(len(widths) - 1) % 2]
    for step in range(-len(net.cells), len(noise)):
        if net.watch.stopped:
            break
        if step >= 0:
            observe(net, best, step, len(noise), seen)
            _forward(weights, widths, seen.view(np.float32), layers, active)
            for h in range(len(seen)):
                for i in range(2):
                    action[h, i] += math.exp(seen[h].log_std) * noise[step, h, i]
        _step(net, best, step, action)


@kernel
def _forward(weights: Floats32, widths: Ints, features: Floats32, layers: Floats32, active: Ints) -> None:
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
