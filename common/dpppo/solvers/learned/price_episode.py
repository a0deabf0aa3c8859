"""The price policy's episode. In each step one AP is told its prices and rematches, and its neighbours water-fill."""

from __future__ import annotations

import math

import numpy as np

from dpppo.core.arrays import Floats, Floats32, Ints, Records
from dpppo.core.jit import entry, inline, macro
from dpppo.solvers.cell.matching import match
from dpppo.solvers.cell.network import NEIGHBOURHOOD, Network, pick
from dpppo.solvers.cell.power import fill
from dpppo.solvers.coordination.rounds import keep_if_better, open_network
from dpppo.solvers.learned.forward import forward
from dpppo.solvers.learned.price_observation import observe

ACTION_LIMIT = 8.0
SCORINGS_PER_LAP = 12  # scoring touches every cell, so a large network isn't scored after every step


@inline
def _set_prices(net: Network, a: int, action: Floats32) -> None:
    scale = net.cells[a].value_scale
    for h, channel in enumerate(net.channels[a]):
        factor = math.exp(min(max(action[h, 0], -ACTION_LIMIT), ACTION_LIMIT))
        channel.charge = scale * min(max(action[h, 1], -ACTION_LIMIT), ACTION_LIMIT)
        if net.rules.price_unit > 0:
            channel.price = net.rules.price_unit * scale * factor
        else:  # with no one to harm and only the score to raise, prices steer the matching alone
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
    for j in net.neighbours[a, : 1 if step < 0 else NEIGHBOURHOOD]:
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
            forward(weights, widths, seen.view(np.float32), layers, active)
            for h in range(len(seen)):
                for i in range(2):
                    action[h, i] += math.exp(seen[h].log_std) * noise[step, h, i]
        _step(net, best, step, action)
