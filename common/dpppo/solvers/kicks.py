"""Escapes from a local optimum: distort the prices around one AP and channel, recover, and undo unless it paid."""

from __future__ import annotations

import numpy as np

from dpppo.arrays import Floats, Ints, Records
from dpppo.jit import entry, inline
from dpppo.solvers.matching import match
from dpppo.solvers.network import Network, copy_state, pick
from dpppo.solvers.power import fill
from dpppo.solvers.rounds import charge_for_harm, keep_if_better

# A markup and a charge for: the kicked channel; the same AP's other channels; that channel at the neighbours.
DISTORTIONS = np.array(
    [
        [1, 35, 1, 0, 1, 0],
        [0.37, -1.4, 1, 0, 1, 1.7],
        [0.37, -2, 1.6, 1.4, 1, 0],
        [0.37, -2, 1, 2, 0.75, 2],
        [0.22, 0, 1.6, 0, 1.6, 0],
    ]
)
KICK = np.dtype([("cell", np.int64), ("channel", np.int64), ("kind", np.int64), ("tolerance", float)])
TEMPERATURE = 0.5


def plan_kicks(networks: Network, count: int, rng: np.random.Generator) -> Records:
    """Every kind at every place, in random order, before any is repeated. The loss that is tolerated falls to 0."""
    shape = (*networks.channels.shape[1:], len(DISTORTIONS))
    kicks = np.empty(count, KICK)
    kicks["cell"], kicks["channel"], kicks["kind"] = np.unravel_index(
        np.resize(rng.permutation(np.prod(shape)), count), shape
    )
    kicks["tolerance"] = TEMPERATURE * np.arange(count, 0, -1) / max(count, 1) * rng.standard_exponential(count)
    return kicks


@entry
def play_kicks(
    networks: Network, currents: Network, bests: Network, kicks: Records, distortions: Floats, laps: Ints
) -> None:
    net, current, best = pick(networks, 0), pick(currents, 0), pick(bests, 0)
    for kick in kicks:
        copy_state(current, net)
        _distort(net, kick.cell, kick.channel, distortions[kick.kind])
        for lap in range(len(laps)):
            for a in net.neighbours[kick.cell]:
                charge_for_harm(net, a)
                if laps[lap]:
                    match(net, a, laps[lap] == 2 or (laps[lap] == 1 and a == kick.cell))
                fill(net, a)
                if lap == 0:
                    for channel in net.channels[a]:
                        channel.markup, channel.charge = 1.0, 0.0
        keep_if_better(net, best)
        if net.outcome.score > current.outcome.score - kick.tolerance:
            copy_state(net, current)


@inline
def _distort(net: Network, a: int, h: int, distortion: Floats) -> None:
    for j in net.neighbours[a]:
        for channel in net.channels[j]:
            channel.markup, channel.charge = 1.0, 0.0
        net.channels[j, h].markup, net.channels[j, h].charge = distortion[4], distortion[5]
    for channel in net.channels[a]:
        channel.markup, channel.charge = distortion[2], distortion[3]
    net.channels[a, h].markup, net.channels[a, h].charge = distortion[0], distortion[1]
