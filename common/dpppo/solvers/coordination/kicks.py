"""Escapes from a local optimum: disturb the cells around one AP, let them recover, and undo unless it paid.

The distortions of prices were fitted by the cross-entropy method, on simulated `hetnet` and `uneven` snapshots. The
script that fitted them is not in this repository.
"""

from __future__ import annotations

import math

from dpppo.core.arrays import Floats32, Record, Records
from dpppo.core.jit import entry, inline
from dpppo.solvers.cell.accounts import set_floors
from dpppo.solvers.cell.network import NEIGHBOURHOOD, REGION, Network, channel_count, copy_state, pick, power_budget
from dpppo.solvers.cell.power import publish_as_is, send
from dpppo.solvers.coordination.handover import hand_over
from dpppo.solvers.coordination.plans import CLAIM, HAND_OVER, NUDGE, RESTART, SILENCE, SQUEEZE
from dpppo.solvers.coordination.rounds import keep_if_better, take_turn
from dpppo.solvers.coordination.squeezing import nudge, squeeze_in

# (log markup, charge) for the kicked channel, the same AP's other channels, and that channel at the neighbours.
_CLAIM = ((-0.7, -1.1), (0.4, -1.6), (0.15, 0.6))
_YIELD = ((0.05, 1.9), (0.35, -1.9), (0.25, 0.4))
# The spread of the noise on both, at the kicked AP and at its neighbours.
_OWN_SPREAD, _NEIGHBOUR_SPREAD = (0.55, 1.0), (0.2, 0.75)
_BARRED = 1e6  # a charge that empties a channel
NEWCOMER = -1.4  # a silent AP starts to send if its noise is under this, which is one in twelve


@entry
def play_kicks(
    networks: Network, currents: Network, bests: Network, kicks: Records, noise: Floats32, price_harm: bool
) -> None:
    net, current, best = pick(networks, 0), pick(currents, 0), pick(bests, 0)
    for i, kick in enumerate(kicks):
        if net.watch.stopped:
            break
        if kick.kind == HAND_OVER and current.users[kick.other].present:
            continue
        copy_state(current, net)
        rematches, refills, reach = 2, 1, NEIGHBOURHOOD  # the first rematch is at any distorted prices
        if kick.kind == SILENCE:
            _silence(net, kick, noise[i])
            refills, reach = 3, REGION
        elif kick.kind == HAND_OVER:
            take_turn(net, hand_over(net, kick.cell, kick.other), price_harm, True)
        elif kick.kind == SQUEEZE:
            if not squeeze_in(net, kick, noise[i]):
                continue
            _keep(net, current, best, kick.tolerance)
            for a in net.neighbours[kick.cell]:
                publish_as_is(net, a)
            rematches, refills = 0, 3
        elif kick.kind == RESTART:
            _restart(net, kick, noise[i])
            _keep(net, current, best, kick.tolerance)
            rematches, refills = kick.other % 2, 2
        elif kick.kind == NUDGE:
            nudge(net, kick, noise[i])
            rematches = refills = 0
        else:
            _distort(net, kick, noise[i])
        for lap in range(rematches + refills):
            for a in net.neighbours[kick.cell, :reach]:
                take_turn(net, a, price_harm, lap < rematches)
                for channel in net.channels[a]:
                    channel.markup, channel.charge = 1.0, 0.0
        _keep(net, current, best, kick.tolerance)


@inline
def _keep(net: Network, current: Network, best: Network, tolerance: float) -> None:
    keep_if_better(net, best)
    if net.outcome.score > current.outcome.score - tolerance:
        copy_state(net, current)


@inline
def _distort(net: Network, kick: Record, noise: Floats32) -> None:
    kicked, beside, across = _CLAIM if kick.kind == CLAIM else _YIELD
    # A cell settles deeper if it has more channels, or no neighbours to stir it.
    boldness = min(max(channel_count(net) / 5, 1.0), 1.5) if len(net.cells) > 1 else 2.5
    for rank, a in enumerate(net.neighbours[kick.cell, :NEIGHBOURHOOD]):
        spread = _NEIGHBOUR_SPREAD if rank else _OWN_SPREAD
        for h, channel in enumerate(net.channels[a]):
            here, elsewhere = (across, (0.0, 0.0)) if rank else (kicked, beside)
            log_markup, charge = here if h == kick.channel else elsewhere
            channel.markup = math.exp(log_markup + boldness * spread[0] * noise[rank, h, 0])
            channel.charge = charge + boldness * spread[1] * noise[rank, h, 1]


@inline
def is_spared(kick: Record, rank: int, power: float, noise: float) -> bool:
    """Whether an AP sends after a kick that silences. The kicked AP, of rank 0, always does."""
    return rank == 0 or noise < (kick.spared if power > 0 else NEWCOMER)


@inline
def _silence(net: Network, kick: Record, noise: Floats32) -> None:
    """Bar most of a region's APs from one channel. The others start there afresh, whatever harm they do."""
    h, region = kick.channel, net.neighbours[kick.cell]
    for rank, a in enumerate(region):
        channel, log_power = net.channels[a, h], min(1.5 * noise[rank, h, 1] + 1, 0.0)
        spared = is_spared(kick, rank, channel.power, noise[rank, h, 0])
        channel.price, channel.charge = net.cells[a].value_scale * math.expm1(-log_power), 0.0 if spared else _BARRED
        send(net, a, h, math.exp(log_power) if spared else 0.0)
    for a in region:
        take_turn(net, a, False, True)


@inline
def _restart(net: Network, kick: Record, noise: Floats32) -> None:
    """For a small network: random powers, and perhaps handovers, and the best users for those whatever the prices."""
    if len(net.users) > net.rules.users:
        draw = kick.other
        for a, cell in enumerate(net.cells):
            for u in range(cell.first, cell.end):
                draw = draw * 48271 % 2147483647  # a kick has one random integer, and Lehmer's rule makes more
                if draw % len(net.users) < 2:
                    hand_over(net, a, u)
    if net.rules.multi_channel:
        for account in net.accounts:
            account.waived, account.boost = not account.servable, 0.0
    set_floors(net, 0.0)
    region = net.neighbours[kick.cell]
    for rank, a in enumerate(region):
        total = 1e-9
        for h, channel in enumerate(net.channels[a]):
            channel.given_power = math.exp(noise[rank, h, 1]) * (noise[rank, h, 0] < 0.4 + kick.spared / 2)
            total += channel.given_power
        spent = min(math.exp(2 + 2 * noise[rank, 0, 0] * noise[rank, 0, 1]), 1.0)
        for h, channel in enumerate(net.channels[a]):
            channel.given_power *= spent * power_budget(net) / total
            send(net, a, h, channel.given_power)
    for a in region:
        take_turn(net, a, False, True)
        for channel in net.channels[a]:
            channel.given_power = math.inf
