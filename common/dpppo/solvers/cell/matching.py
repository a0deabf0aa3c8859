"""Which user goes on which channel of one cell: a local search on the priced value."""

from __future__ import annotations

import math

import numpy as np

from dpppo.core.jit import inline, kernel, never_inline
from dpppo.solvers.cell.accounts import adjust_prices, hold_to_guarantee
from dpppo.solvers.cell.channel import leave_seat, offer_terms, planned_noise, take_seat
from dpppo.solvers.cell.network import Network, channel_count
from dpppo.solvers.cell.offers import mark_stale, update_offers, value_on
from dpppo.solvers.cell.picking import pick_users
from dpppo.solvers.cell.power import load_within_budget

LEAST_GAIN = 1e-9
MAX_PASSES = 12


@kernel
def match(net: Network, a: int) -> None:
    """Choose the users of each of cell `a`'s channels, at the channels' prices."""
    never_inline()
    net.watch.turns += 1
    if net.rules.multi_channel:
        for h in range(channel_count(net)):
            pick_users(net, a, h)
        adjust_prices(net, a)
        return
    users, may_waive = net.users[net.cells[a].first : net.cells[a].end], net.rules.total_fair_weight > 0
    if may_waive:
        for user in users:
            hold_to_guarantee(net, user, net.accounts[user.index].servable)
    _search(net, a)
    if may_waive and _waive_guarantees(net, a):
        _search(net, a)


@inline
def _waive_guarantees(net: Network, a: int) -> bool:
    """Those of the users who found no seat, so that they may be served at less."""
    waived = False
    for user in net.users[net.cells[a].first : net.cells[a].end]:
        if user.present and user.channel < 0 and user.admission_value > 0:
            hold_to_guarantee(net, user, False)
            waived = True
    return waived


@kernel
def _search(net: Network, a: int) -> None:
    """Move, swap and displace users, and trade, close and open channels, until nothing gains."""
    never_inline()
    load_within_budget(net, a)
    _close_short_channels(net, a)
    for h in range(channel_count(net)):
        offer_terms(net, a, h)
        mark_stale(net, h)
    update_offers(net, a)
    for _ in range(MAX_PASSES):
        if net.watch.stopped or not (_move_users(net, a) or _move_groups(net, a)):
            break


@inline
def _close_short_channels(net: Network, a: int) -> None:
    """After a handover, too few users may be left to make up every channel's least number."""
    if len(net.users) == net.rules.users:
        return
    for h in range(channel_count(net)):
        if net.groups[h].count < net.rules.min_users and spare_users(net, a) < 0:
            while net.groups[h].count:
                leave_seat(net, h, net.seats[h, 0].user)


@inline
def _places(net: Network, a: int, count: int) -> int:
    """Users that a group of `count` ties up: under min_users, unserved users fill it, with no power."""
    return max(count, min(net.rules.min_users, net.cells[a].present)) if count else 0


@inline
def _led_by(net: Network, u: int) -> int:
    """The channel on which user `u` is the strongest, or −1. Going by users passes over the empty channels."""
    h: int = net.users[u].channel
    return h if h >= 0 and net.seats[h, 0].user == u else -1


@inline
def spare_users(net: Network, a: int) -> int:
    """Of the loaded cell: those who are neither seated, nor needed to make up a channel's least number."""
    spare: int = net.cells[a].present
    for u in range(net.cells[a].first, net.cells[a].end):
        h = _led_by(net, u)
        if h >= 0:
            spare -= _places(net, a, net.groups[h].count)
    return spare


@inline
def _places_added(net: Network, a: int, h: int, users: int) -> int:
    count = net.groups[h].count
    return _places(net, a, count + users) - _places(net, a, count)


@inline
def _join_gain(net: Network, h: int, i: int) -> float:
    return net.offers[h, net.groups[h].count, i]  # type: ignore[no-any-return]


@kernel
def _move(net: Network, u: int, h: int) -> None:
    never_inline()
    if net.users[u].channel >= 0:
        mark_stale(net, net.users[u].channel)
        leave_seat(net, net.users[u].channel, u)
    if h >= 0:
        take_seat(net, h, u, planned_noise(net, h, u, net.rules.headroom))
        net.users[u].channel = h
        mark_stale(net, h)


@inline
def _best_refuge(net: Network, u: int, i: int) -> int:
    """The channel in use that user `u` would best join, or −1."""
    refuge, best = -1, 0.0
    for h in range(channel_count(net)):
        if h != net.users[u].channel and net.groups[h].count and _join_gain(net, h, i) > best:
            refuge, best = h, _join_gain(net, h, i)
    return refuge


@inline
def _list_seated(net: Network, a: int) -> int:
    """Fill the movers' `holder` fields with the seated users, and return how many there are."""
    first, count = net.cells[a].first, 0
    for u in range(first, net.cells[a].end):
        net.movers[count].holder = u - first
        count += net.users[u].channel >= 0
    return count


@kernel
def _move_users(net: Network, a: int) -> bool:
    """Give each user its best move: off the air, to a new seat, or to the seat of someone who then moves on."""
    first, end = net.cells[a].first, net.cells[a].end
    users, movers, offers = net.users[first:end], net.movers, net.offers
    for u in range(first, end):
        movers[u - first].refuge = _best_refuge(net, u, u - first)
    spare, seated, moved = spare_users(net, a), _list_seated(net, a), False
    for u in range(first, end):
        if net.watch.stopped:
            break
        i = np.uint64(u - first)  # unsigned, or numba would check each use for counting from the end
        home, mover = users[i].channel, movers[i]
        leave_gain, free = 0.0, spare
        if home >= 0:
            leave_gain, free = mover.leave_gain, spare - _places_added(net, a, home, -1)
        best, target, displaced, displaced_to = max(leave_gain, LEAST_GAIN), -1, -1, -1
        for h in range(channel_count(net)):
            gain = leave_gain + offers[h, np.uint64(net.groups[h].count), i]
            if gain > best and h != home and _places_added(net, a, h, 1) <= free:
                best, target, displaced = gain, h, -1
        for place in range(seated):
            j = np.uint64(movers[place].holder)
            h, refuge = users[j].channel, movers[j].refuge
            seat_gain = offers[np.uint64(h), np.uint64(movers[j].seat), i]
            swap_gain = offers[np.uint64(home), np.uint64(mover.seat), j] if home >= 0 else -math.inf
            refuge_gain = offers[refuge, np.uint64(net.groups[refuge].count), j] if refuge >= 0 else 0.0
            if not seat_gain + max(swap_gain, leave_gain + max(refuge_gain, 0.0)) > best or h == home:
                continue
            v = first + movers[place].holder
            if seat_gain + swap_gain > best:
                best, target, displaced, displaced_to = seat_gain + swap_gain, h, v, home
            if seat_gain + leave_gain > best:
                best, target, displaced, displaced_to = seat_gain + leave_gain, h, v, -1
            gain = seat_gain + leave_gain + refuge_gain
            if gain > best and refuge not in (-1, home, h) and _places_added(net, a, refuge, 1) <= free:
                best, target, displaced, displaced_to = gain, h, v, refuge
        if best > LEAST_GAIN:
            if displaced >= 0:
                _move(net, displaced, -1)
            _move(net, u, target)
            if displaced >= 0:
                _move(net, displaced, displaced_to)
            update_offers(net, a)
            spare, seated, moved = spare_users(net, a), _list_seated(net, a), True
    return moved


@kernel
def _move_groups(net: Network, a: int) -> bool:
    """Changes that pay only as a whole, since a channel has a charge and a least number of users."""
    moved, channels = False, channel_count(net)
    _link_channels_in_use(net)
    for g in range(channels):
        if net.watch.stopped:
            break
        h = _next_partner(net, g, 0)
        while h < g:
            now = net.groups[g].value + net.groups[h].value
            if value_on(net, a, g, h) + value_on(net, a, h, g) > now + LEAST_GAIN:
                _trade(net, a, g, h)
                _link_channels_in_use(net)
                moved = True
            h = _next_partner(net, g, h + 1)
        if _try_closing(net, a, g) if net.groups[g].count else _try_opening(net, a, g):
            _link_channels_in_use(net)
            moved = True
    return moved


@inline
def _link_channels_in_use(net: Network) -> None:
    following = channel_count(net)
    for h in range(channel_count(net) - 1, -1, -1):
        following = h if net.groups[h].count else following
        net.groups[h].next_in_use = following


@inline
def _next_partner(net: Network, g: int, h: int) -> int:
    """The first channel from `h` on that `g` could trade with. Two empty ones have nothing to trade."""
    return h if net.groups[g].count else net.groups[h].next_in_use


@inline
def _trade(net: Network, a: int, g: int, h: int) -> None:
    net.groups[g].count = net.groups[h].count = 0
    mark_stale(net, g)
    mark_stale(net, h)
    for u in range(net.cells[a].first, net.cells[a].end):
        home = net.users[u].channel
        if home == g or home == h:  # noqa: SIM109
            net.users[u].channel = -1
            _move(net, u, g + h - home)
    update_offers(net, a)


@kernel
def _try_closing(net: Network, a: int, g: int) -> bool:
    first, hoped = net.cells[a].first, -net.groups[g].value
    for k in range(net.groups[g].count):
        u = net.seats[g, k].user
        refuge = _best_refuge(net, u, u - first)
        hoped += _join_gain(net, refuge, u - first) if refuge >= 0 else 0.0
    if hoped <= LEAST_GAIN:
        return False
    before = _begin_trial(net, a)
    while net.groups[g].count:
        u = net.seats[g, 0].user
        _move(net, u, _best_refuge(net, u, u - first))
        update_offers(net, a)
    return _end_trial(net, a, before)


@kernel
def _try_opening(net: Network, a: int, g: int) -> bool:
    founders = min(max(_places(net, a, 1), 2), net.rules.depth)
    spare = spare_users(net, a) - _places(net, a, founders)
    leader, gain = _best_founder(net, a, g, -1, spare + founders <= 0)
    _, second_gain = _best_founder(net, a, g, leader, spare + 1 < 0)
    if gain + second_gain + net.channels[a, g].charge <= LEAST_GAIN or net.cells[a].present < 2:
        return False
    before = _begin_trial(net, a)
    for left in range(founders, 0, -1):
        spare = spare_users(net, a) + _places(net, a, net.groups[g].count) - _places(net, a, founders)
        u, _ = _best_founder(net, a, g, -1, spare + left <= 0)
        if u >= 0:
            _move(net, u, g)
            update_offers(net, a)
    return _end_trial(net, a, before)


@kernel
def _best_founder(net: Network, a: int, g: int, other_than: int, must_free_a_place: bool) -> tuple[int, float]:
    never_inline()
    founder, best, first = -1, -math.inf, net.cells[a].first
    for u in range(first, net.cells[a].end):
        home = net.users[u].channel
        frees_a_place = home >= 0 and _places_added(net, a, home, -1) < 0
        if u != other_than and home != g and (frees_a_place or not must_free_a_place):
            gain = _join_gain(net, g, u - first) + (net.movers[u - first].leave_gain if home >= 0 else 0.0)
            if gain > best:
                founder, best = u, gain
    return founder, best


@inline
def _cell_value(net: Network, a: int) -> float:
    value = 0.0
    for u in range(net.cells[a].first, net.cells[a].end):
        h = _led_by(net, u)
        if h >= 0:
            value += net.groups[h].value
    return value


@inline
def _begin_trial(net: Network, a: int) -> float:
    first = net.cells[a].first
    for u in range(first, net.cells[a].end):
        net.movers[u - first].home = net.users[u].channel
    return _cell_value(net, a)


@kernel
def _end_trial(net: Network, a: int, value_before: float) -> bool:
    """Keep the moves since `_begin_trial` if they gained and are valid. If not, undo them."""
    never_inline()
    if _cell_value(net, a) > value_before + LEAST_GAIN and spare_users(net, a) >= 0:
        return True
    first, end = net.cells[a].first, net.cells[a].end
    for u in range(first, end):
        if net.users[u].channel != net.movers[u - first].home:
            _move(net, u, -1)
    for u in range(first, end):
        if net.users[u].channel != net.movers[u - first].home:
            _move(net, u, net.movers[u - first].home)
    update_offers(net, a)
    return False
