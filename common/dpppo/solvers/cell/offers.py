"""What each change to a channel's group would gain, at the channel's price.

`offers[h, k, i]` is the gain if the cell's i-th user took seat k of channel h. Seat `count` is a new one. Any move,
swap or chain is then a sum of table entries, and only the channels that it touches need working out again.
"""

from __future__ import annotations

import math

from dpppo.core.jit import inline, kernel, never_inline
from dpppo.solvers.cell.channel import best_value, planned_noise, stack, surplus, take_seat
from dpppo.solvers.cell.network import Network, power_budget, trial_group


@inline
def _is_plain(net: Network, h: int) -> bool:
    return net.rules.plain and net.groups[h].given_power == math.inf  # type: ignore[no-any-return]


@inline
def _line_up(net: Network, h: int, without_seat: int, on_channel: int) -> None:
    """Make the trial group: the users of `h`, less one seat, as they would stand on another channel."""
    trial = trial_group(net)
    net.groups[trial].count, net.groups[trial].given_power = 0, net.groups[on_channel].given_power
    for k in range(net.groups[h].count):
        if k != without_seat:
            u = net.seats[h, k].user
            take_seat(net, trial, u, planned_noise(net, on_channel, u, net.rules.headroom))


@inline
def _floor_value(net: Network, price: float) -> float:
    """The trial group's value with everyone on their floor. It is kept, for `_plain_offers`."""
    trial = trial_group(net)
    value = -price * stack(net, trial)
    for k in range(net.groups[trial].count):
        value += net.users[net.seats[trial, k].user].floor_value
    net.groups[trial].value = value
    return value


@inline
def _trial_value(net: Network, price: float, charge: float) -> float:
    trial = trial_group(net)
    if net.groups[trial].count == 0:
        net.groups[trial].value = net.groups[trial].floor_power = 0.0
        return 0.0
    if not _is_plain(net, trial):
        return best_value(net, trial, price) - charge
    value, head = _floor_value(net, price), net.seats[trial, 0]
    if net.groups[trial].floor_power > power_budget(net):
        return -math.inf
    return value + surplus(net.users[head.user].weight, price * head.depth) - charge


@kernel
def value_on(net: Network, a: int, h: int, on_channel: int) -> float:
    """The value of channel `h`'s group if all of it stood on `on_channel`."""
    never_inline()
    _line_up(net, h, -1, on_channel)
    return _trial_value(net, net.groups[on_channel].price, net.channels[a, on_channel].charge)


@inline
def mark_stale(net: Network, h: int) -> None:
    group, head = net.groups[h], net.groups[trial_group(net)]
    if not group.stale:
        group.stale, group.next_stale, head.next_stale = True, head.next_stale, h


@kernel
def update_offers(net: Network, a: int) -> None:
    """Work out again the value and the offers of every stale channel. Once stopped, it offers nothing."""
    never_inline()
    first, head = net.cells[a].first, net.groups[trial_group(net)]
    while head.next_stale >= 0:
        h = head.next_stale
        group, charge = net.groups[h], net.channels[a, h].charge
        group.stale, head.next_stale = False, group.next_stale
        for k in range(group.count, -1, -1):
            _line_up(net, h, k, h)
            value = _trial_value(net, group.price, charge)
            if k == group.count:
                group.value = value
            else:
                mover = net.movers[net.seats[h, k].user - first]
                mover.seat, mover.leave_gain = k, value - group.value
            if k == net.rules.depth or net.watch.stopped:
                net.offers[h, k, : net.cells[a].end - first] = -math.inf
            elif _is_plain(net, h):
                _plain_offers(net, a, h, k, group.value + charge)
            else:
                _general_offers(net, a, h, k, group.value + charge)


@kernel
def _general_offers(net: Network, a: int, h: int, k: int, to_beat: float) -> None:
    trial, first = trial_group(net), net.cells[a].first
    for u in range(first, net.cells[a].end):
        if net.watch.stopped or not net.users[u].present:
            net.offers[h, k, u - first] = -math.inf
        elif net.users[u].channel != h:
            _line_up(net, h, k, h)
            take_seat(net, trial, u, planned_noise(net, h, u, net.rules.headroom))
            net.offers[h, k, u - first] = best_value(net, trial, net.groups[h].price) - to_beat


@inline
def _plain_offers(net: Network, a: int, h: int, k: int, to_beat: float) -> None:
    """The same without seating anyone, for the usual case in which the strongest user takes all spare power.

    A newcomer adds floor_sinr × growth × (power below + its noise) to the floors. Of all places in the order, the
    SIC place makes that the least, so it is a minimum over lines, one for each place.
    """
    trial, first, price = trial_group(net), net.cells[a].first, net.groups[h].price
    seats, count = net.seats[trial], net.groups[trial].count
    base_value = net.groups[trial].value - to_beat
    room = power_budget(net) - net.groups[trial].floor_power
    head_weight, head_depth, front_growth = 0.0, math.inf, 1.0
    if count:
        head = net.users[seats[0].user]
        head_weight, head_depth, front_growth = head.weight, seats[0].depth, seats[0].growth * (1 + head.floor_sinr)
    known_sinr, head_surplus = -1.0, 0.0  # the head's, over a newcomer with that floor
    end, headroom = net.cells[a].end, net.rules.headroom
    users, noises, offers = net.users[first:end], net.noise[h, first:end], net.offers[h, k]
    for i in range(len(users)):
        user, noise = users[i], noises[i] * headroom
        footing = front_growth * noise
        for j in range(count):
            footing = min(footing, seats[j].depth + seats[j].growth * (noise - seats[j].noise))
        added_power = user.floor_sinr * footing
        if user.floor_sinr != known_sinr:
            known_sinr, head_surplus = user.floor_sinr, surplus(head_weight, price * (1 + user.floor_sinr) * head_depth)
        gain = base_value + user.floor_value - price * added_power
        if not (added_power <= room and user.present) or user.channel == h:
            gain = -math.inf
        elif footing < head_depth:
            gain += surplus(user.weight, price * (1 + user.floor_sinr) * footing)
        else:
            gain += head_surplus
        offers[i] = gain
