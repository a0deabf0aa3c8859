"""Escapes from a local optimum: distort the prices around one AP and channel, recover, and undo unless it paid.

The numbers here were fitted by the cross-entropy method, on simulated `hetnet` and `uneven` snapshots. The script that
fitted them is not in this repository.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from dpppo.core.arrays import Floats32, Record, Records, record_type
from dpppo.core.jit import entry, inline
from dpppo.solvers.cell.network import Network, copy_state, pick
from dpppo.solvers.coordination.rounds import keep_if_better, take_turn

# (log markup, charge) for the kicked channel, the same AP's other channels, and that channel at the neighbours.
_CLAIM = ((-0.7, -1.1), (0.4, -1.6), (0.15, 0.6))
_YIELD = ((0.05, 1.9), (0.35, -1.9), (0.25, 0.4))
# The spread of the noise on both, at the kicked AP and at its neighbours.
_OWN_SPREAD, _NEIGHBOUR_SPREAD = (0.55, 1.0), (0.2, 0.75)
TEMPERATURE = 1.0  # a loss of about this much is accepted at first, and none at the end
_BATCH = 32

KICK = record_type(cell=np.int64, channel=np.int64, claim=np.int64, tolerance=float)


def plan_kicks(networks: Network, count: int, rng: np.random.Generator) -> Iterator[tuple[Records, Floats32]]:
    """Batches of kicks with their noise. Both kinds come at every place, in random order, before any is repeated."""
    _, cells, channels = networks.channels.shape
    order, neighbourhood = rng.permutation(cells * channels * 2), networks.neighbours.shape[2]
    temperature = TEMPERATURE * (neighbourhood / cells) ** 0.5  # a large network has many places to cool
    for first in range(0, count, _BATCH):
        number = np.arange(first, min(first + _BATCH, count))
        kicks = np.empty(len(number), KICK)
        kicks["cell"], kicks["channel"], kicks["claim"] = np.unravel_index(
            order[number % len(order)], (cells, channels, 2)
        )
        kicks["tolerance"] = temperature * (1 - number / count) * np.abs(rng.standard_normal(len(number)))
        yield kicks, rng.standard_normal((len(number), neighbourhood, channels, 2), np.float32)


@entry
def play_kicks(networks: Network, currents: Network, bests: Network, kicks: Records, noise: Floats32) -> None:
    net, current, best = pick(networks, 0), pick(currents, 0), pick(bests, 0)
    for i, kick in enumerate(kicks):
        if net.watch.stopped:
            break
        copy_state(current, net)
        _distort(net, kick, noise[i])
        for lap in range(3):  # rematch at the distorted prices, again at the true ones, then only refill
            for a in net.neighbours[kick.cell]:
                rematch = lap < 2
                take_turn(net, a, True, rematch)
                for channel in net.channels[a]:
                    channel.markup, channel.charge = 1.0, 0.0
        keep_if_better(net, best)
        if net.outcome.score > current.outcome.score - kick.tolerance:
            copy_state(net, current)


@inline
def _distort(net: Network, kick: Record, noise: Floats32) -> None:
    kicked, beside, across = _CLAIM if kick.claim else _YIELD
    for rank, a in enumerate(net.neighbours[kick.cell]):
        spread = _NEIGHBOUR_SPREAD if rank else _OWN_SPREAD
        for h, channel in enumerate(net.channels[a]):
            here, elsewhere = (across, (0.0, 0.0)) if rank else (kicked, beside)
            log_markup, charge = here if h == kick.channel else elsewhere
            channel.markup = math.exp(log_markup + spread[0] * noise[rank, h, 0])
            channel.charge = charge + spread[1] * noise[rank, h, 1]
