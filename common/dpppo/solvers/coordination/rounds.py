"""Cells take turns at the cell solver. The methods differ only in where the prices come from."""

from __future__ import annotations

import math

from dpppo.core.arrays import Floats, Ints
from dpppo.core.jit import entry, inline, kernel, macro, never_inline
from dpppo.solvers.cell.channel import load_cell, marginal_value, stack
from dpppo.solvers.cell.matching import match
from dpppo.solvers.cell.network import (
    Network,
    channel_count,
    copy_state,
    least_noise,
    nats_at,
    pick,
    power_budget,
    set_floors,
)
from dpppo.solvers.cell.power import add_interference, fill, harm, publish_as_is, send, settle, share_out

OPENING_POWER = 0.5  # what a cell expects of neighbours that haven't had a turn yet
TRIES_TO_SERVE_ALL = 4


@kernel
def open_network(net: Network) -> None:
    for a in range(len(net.cells)):
        for h in range(channel_count(net)):
            send(net, a, h, OPENING_POWER)


@inline
def charge_for_harm(net: Network, a: int) -> None:
    for h, channel in enumerate(net.channels[a]):
        channel.price = harm(net, a, h)


@macro
def take_turn(net: Network, a: int, price_harm: bool, rematch: bool) -> None:
    """Solve cell `a`, at its marginal harm to the other cells or else at the prices it has."""
    if price_harm:
        charge_for_harm(net, a)
    if rematch:
        match(net, a)
    fill(net, a)


@macro
def sweep(net: Network, price_harm: bool, rematch: bool) -> None:
    for a in range(len(net.cells)):
        take_turn(net, a, price_harm, rematch)


@kernel
def keep_if_better(net: Network, best: Network) -> bool:
    """Settle and score `net`, and copy it to `best` if it wins."""
    settle(net)
    better: bool = net.outcome.score > best.outcome.score
    if better:
        copy_state(net, best)
    return better


@entry
def resume(networks: Network, bests: Network, channel: Ints, power_w: Floats, price_harm: bool) -> None:
    """Start from a valid allocation, perhaps of an earlier slot, and bring its powers up to date."""
    net, best = pick(networks, 0), pick(bests, 0)
    for a, cell in enumerate(net.cells):
        for group in net.groups:
            group.count, group.power = 0, 0.0
        for user in net.users[cell.first : cell.end]:
            h = channel[user.index]
            if h >= 0 and power_w[user.index] > 0 and net.groups[h].count < net.seats.shape[1]:
                user.channel = h
                net.groups[h].count += 1
                net.groups[h].power += power_w[user.index] / cell.watts_per_unit
        for h in range(channel_count(net)):
            send(net, a, h, net.groups[h].power)
    for a in range(len(net.cells)):
        publish_as_is(net, a)
    for _ in range(2):
        for a in range(len(net.cells)):
            if price_harm:
                charge_for_harm(net, a)
            fill(net, a)
        keep_if_better(net, best)


@entry
def play_rounds(networks: Network, bests: Network, rounds: int, price_harm: bool) -> None:
    """Every cell rematches `rounds` times. The best round is left in `bests`."""
    net, best = pick(networks, 0), pick(bests, 0)
    if best.outcome.score == -math.inf:
        open_network(net)
    for _ in range(rounds):
        if net.watch.stopped:
            break
        sweep(net, price_harm, True)
        sweep(net, price_harm, False)
        keep_if_better(net, best)


@kernel
def fairness_slope(net: Network) -> float:
    """d(score)/d(the minimum utility) if every user at the minimum were lifted, at the present prices."""
    slope: float = net.rules.fairness_weight
    for a in range(len(net.cells)):
        load_cell(net, a, 1.0)
        for h, channel in enumerate(net.channels[a]):
            extra_power = channel.power - stack(net, h)
            price = marginal_value(net, h, channel.power)
            for k in range(net.groups[h].count):
                seat, user = net.seats[h, k], net.users[net.seats[h, k].user]
                if user.floor_utility <= net.outcome.min_utility * (1 + 1e-9):
                    slope -= max(price * (seat.depth + extra_power) - user.weight, 0.0) / user.cache_weight
    return slope


@entry
def raise_minimum(networks: Network, bests: Network, b: int, price_harm: bool, rematch: bool) -> None:
    """Honour the minimum-rate term: lift all floors to a common utility for as long as that raises the score."""
    net, best = pick(networks, b), pick(bests, b)
    fairness, users = net.rules.fairness_weight, len(net.users)
    if fairness == 0 or best.outcome.served == 0:
        return
    # In a crowd, the minimum is a small part of the score, and only a small step can pay.
    most = _most_utility(best)
    weighty = fairness * most > 0.25 * users
    cap = net.rules.outage_penalty / fairness  # a minimum above this counts only if no servable user is left out
    capped = best.outcome.served < net.rules.servable and best.outcome.min_utility > cap
    if not (weighty or capped or fairness_slope(best) > 0):
        return
    resolution = 2e-3 if len(net.cells) > 1 else 1e-9
    # The score has a peak for each number served. Look along them all, then climb one.
    copy_state(best, net)
    unit, failures = min(most, 1.0), 0
    target = cap if capped else best.outcome.min_utility
    while (weighty or capped) and target < most and failures < TRIES_TO_SERVE_ALL:
        target = (1.15 if len(net.cells) > 1 else 1.04) * target + 0.02 * unit
        _solve_for_minimum(net, best, target, price_harm, rematch)
        failed = net.outcome.served < net.rules.servable and target > cap
        failures = failures + 1 if failed else 0
        if net.outcome.score + fairness * (most - target) <= best.outcome.score:
            break
    step = 0.1 * max(best.outcome.min_utility, unit)
    for _ in range(100):
        before = best.outcome.score
        for trial in range(3):  # up with a new matching, up with this one, or back down after passing the peak
            if best.outcome.score == before:
                copy_state(best, net)
                target = max(best.outcome.min_utility + (step if trial < 2 else -step), 0.0)
                _solve_for_minimum(net, best, target, price_harm, rematch and trial == 0)
        step *= 1.2 if best.outcome.score > before else 0.4
        if step < resolution * best.outcome.min_utility:
            break


@inline
def _most_utility(net: Network) -> float:
    """What the best-placed user would get with its AP's whole budget, as the other APs send now."""
    most = 0.0
    for u, user in enumerate(net.users):
        best_sinr = min(user.power_cap, power_budget(net)) / least_noise(net.noise, u)
        most = max(most, user.cache_weight * nats_at(best_sinr))
    return most


@kernel
def _solve_for_minimum(net: Network, best: Network, min_utility: float, price_harm: bool, rematch: bool) -> None:
    never_inline()
    if net.watch.stopped:
        return
    set_floors(net, min_utility)
    for lap in range(3 if rematch or len(net.cells) > 1 else 1):
        rematch_now = rematch and lap < 2
        sweep(net, price_harm, rematch_now)
    keep_if_better(net, best)


@entry
def finish(networks: Network, b: int, channel: Ints, power_w: Floats) -> None:
    """Write the allocation in the snapshot's order and units."""
    net = pick(networks, b)
    for h in range(channel_count(net)):  # afresh, without the rounding of thousands of updates
        for u in range(len(net.users)):
            net.noise[h, u] = net.base_noise[h, u]
        for a in range(len(net.cells)):
            add_interference(net, a, h, net.channels[a, h].power)
    for _ in range(20):
        if not share_out(net):
            break
    for a, cell in enumerate(net.cells):
        load_cell(net, a, 1.0)
        least, h = min(net.rules.min_users, cell.end - cell.first), 0
        for user in net.users[cell.first : cell.end]:
            if user.channel >= 0:
                channel[user.index], power_w[user.index] = user.channel, user.power * cell.watts_per_unit
                continue
            while h < channel_count(net) and not 0 < net.groups[h].count < least:
                h += 1
            if h < channel_count(net):  # an unserved user makes up the channel's least number
                channel[user.index] = h
                net.groups[h].count += 1
