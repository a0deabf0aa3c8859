"""Kicks where users hold many channels: new powers for the APs on one channel, kept only if that channel gains.

Nothing else in the network changes meanwhile, so a kick takes no longer however many channels there are.
"""

from __future__ import annotations

import math

from dpppo.core.arrays import Floats32, Record, Records
from dpppo.core.jit import entry, inline, kernel, never_inline
from dpppo.solvers.cell.accounts import clear_layers, priced_worth, set_layer
from dpppo.solvers.cell.network import Network, pick, power_budget
from dpppo.solvers.cell.picking import pick_users
from dpppo.solvers.cell.power import harm, publish, rate_channel, send
from dpppo.solvers.cell.reference import copy_items
from dpppo.solvers.coordination.kicks import is_spared
from dpppo.solvers.coordination.plans import CLAIM, IMITATE, SILENCE

LAPS = 2  # at the true prices


@entry
def play_channel_kicks(networks: Network, befores: Network, kicks: Records, noise: Floats32) -> None:
    """`befores` is scratch, to undo a kick from."""
    net, before = pick(networks, 0), pick(befores, 0)
    for i, kick in enumerate(kicks):
        if net.watch.stopped:
            break
        h, region = kick.channel, net.neighbours[kick.cell]
        value_before = _channel_value(net, h)
        _save(net, before, h)
        for rank, a in enumerate(region):
            send(net, a, h, _new_power(net, kick, rank, a, noise[i, rank]))
            clear_layers(net, a, h)
        for a in region:
            _answer(net, a, h, net.channels[a, h].power)
        for _ in range(LAPS):
            for a in region:
                if net.channels[a, h].power > 0:
                    _answer(net, a, h, math.inf)
        if not _channel_value(net, h) > value_before:
            _restore(net, before, h)


@inline
def _new_power(net: Network, kick: Record, rank: int, a: int, noise: Floats32) -> float:
    power: float = net.channels[a, kick.channel].power
    fresh = min(math.exp(1.5 * noise[1]), power_budget(net))
    if kick.kind == IMITATE:
        return net.channels[a, kick.other].power  # type: ignore[no-any-return]
    if kick.kind == SILENCE:
        return (fresh if rank == 0 or power == 0 else power) * is_spared(kick, rank, power, noise[0])
    return power if rank else fresh * (kick.kind == CLAIM)


@kernel
def _answer(net: Network, a: int, h: int, given_power: float) -> None:
    """Cell `a` takes a turn on one channel, with that much power or at its price."""
    never_inline()
    channel, group = net.channels[a, h], net.groups[h]
    group.count, group.power = 0, 0.0
    if given_power > 0:
        channel.price, channel.given_power = harm(net, a, h), given_power
        pick_users(net, a, h)
        channel.given_power = math.inf
    send(net, a, h, group.power)
    publish(net, a, h, group.price)


@inline
def _channel_value(net: Network, h: int) -> float:
    rate_channel(net, h)
    value = priced_worth(net)
    for a, cell in enumerate(net.cells):
        value -= cell.budget_price * net.channels[a, h].power
    return value


@inline
def _save(net: Network, before: Network, h: int) -> None:
    copy_items(net.layers[h], before.layers[h])
    _copy_powers(net, before, h)


@inline
def _restore(net: Network, before: Network, h: int) -> None:
    for u, layer in enumerate(before.layers[h]):
        if layer.power > 0 or net.layers[h, u].power > 0:
            set_layer(net, h, u, layer.power, layer.nats)
    _copy_powers(before, net, h)


@inline
def _copy_powers(source: Network, target: Network, h: int) -> None:
    copy_items(source.noise[h], target.noise[h])
    copy_items(source.sensitivity[h], target.sensitivity[h])
    for a in range(len(source.cells)):
        target.channels[a, h] = source.channels[a, h]
