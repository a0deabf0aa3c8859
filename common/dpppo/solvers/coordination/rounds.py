"""Cells take turns at the cell solver. The methods differ only in where the prices come from."""

from __future__ import annotations

import math

from dpppo.core.arrays import Floats, Ints
from dpppo.core.jit import entry, inline, kernel, macro, never_inline
from dpppo.solvers.cell.accounts import set_floors, set_layer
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
)
from dpppo.solvers.cell.power import (
    add_interference,
    fill,
    harm,
    is_given,
    publish_as_is,
    rate_channel,
    send,
    settle,
    share_out,
)

OPENING_POWER = 0.5  # what a cell expects of neighbours that haven't had a turn yet
TRIES_TO_SERVE_ALL = 4
LEAST_STEP_TO_REMATCH = 1e-3  # of the minimum


@kernel
def open_network(net: Network) -> None:
    for a in range(len(net.cells)):
        for h, channel in enumerate(net.channels[a]):
            expected = channel.given_power if is_given(net, a) else OPENING_POWER
            send(net, a, h, expected * (net.cells[a].present > 0))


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
def resume(networks: Network, bests: Network, channel_power_w: Floats, price_harm: bool) -> None:
    """Start from a valid allocation, perhaps of an earlier slot, and bring its powers up to date."""
    net, best = pick(networks, 0), pick(bests, 0)
    for a, cell in enumerate(net.cells):
        for h in range(channel_count(net)):
            count, sent = 0, 0.0
            for u in range(cell.first, cell.end):
                power = channel_power_w[net.users[u].index, h] / cell.watts_per_unit
                if power > 0 and net.users[u].present and count < net.rules.depth:
                    count, sent, net.users[u].channel = count + 1, sent + power, h
                    if net.rules.multi_channel:
                        set_layer(net, h, u, power, 0.0)
            send(net, a, h, sent)
    if net.rules.multi_channel:
        for h in range(channel_count(net)):
            rate_channel(net, h)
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
        score, budget_price = net.outcome.score, net.cells[0].budget_price
        sweep(net, price_harm, True)
        sweep(net, price_harm, False)
        keep_if_better(net, best)
        same_price = abs(net.cells[0].budget_price - budget_price) <= 0.02 * budget_price or is_given(net, 0)
        if len(net.cells) == 1 and net.rules.closed_form and same_price and abs(net.outcome.score - score) < 1e-9:
            break  # a lone cell has nothing else to react to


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
    fairness, users = net.rules.fairness_weight, net.rules.users
    if fairness == 0 or best.outcome.served == 0:
        return
    # In a crowd, the minimum is a small part of the score, and only a small step can pay.
    most = _most_utility(best)
    weighty = fairness * most > 0.25 * users
    cap = net.rules.outage_penalty / fairness  # a minimum above this counts only if no servable user is left out
    capped = best.outcome.served < net.rules.servable and best.outcome.min_utility > cap
    if not (weighty or capped or not net.rules.closed_form or fairness_slope(best) > 0):
        return
    resolution = 2e-3 if len(net.cells) > 1 else 1e-9 if net.rules.closed_form else 1e-4
    if is_given(net, 0):
        resolution = 0.05  # only a new matching can change a rate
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
        # Up with a new matching, up with this one, or back down after passing the peak.
        for trial in range(0 if step > LEAST_STEP_TO_REMATCH * best.outcome.min_utility else 1, 3):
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
    most, channels = 0.0, channel_count(net) if net.rules.multi_channel else 1
    for u, user in enumerate(net.users):
        best_sinr = min(user.power_cap, power_budget(net)) / least_noise(net.noise, u) / channels
        most = max(most, user.cache_weight * channels * nats_at(min(best_sinr, net.rules.max_sinr)))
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
def finish(networks: Network, b: int, channel_power_w: Floats, serving_ap: Ints) -> None:
    """Write the allocation in the snapshot's order and units."""
    net = pick(networks, b)
    for a in range(len(net.cells)):  # a search that was stopped may have left a cell over its budget
        sent = 0.0
        for channel in net.channels[a]:
            sent += channel.power
        if sent > power_budget(net) * (1 + 1e-9):
            for channel in net.channels[a]:
                channel.power *= power_budget(net) / sent
    for h in range(channel_count(net)):  # afresh, without the rounding of thousands of updates
        for u in range(len(net.users)):
            net.noise[h, u] = net.base_noise[h, u]
        for a in range(len(net.cells)):
            add_interference(net, a, h, net.channels[a, h].power)
    for _ in range(20):
        withdrawn = share_out(net)
        if not (_drop_wasted_layers(net) or withdrawn):
            break
    for cell in net.cells:
        for u in range(cell.first, cell.end):
            user = net.users[u]
            if user.present:
                serving_ap[user.index] = cell.ap
            if net.rules.multi_channel and user.present:
                for h in range(channel_count(net)):
                    channel_power_w[user.index, h] = net.layers[h, u].power * cell.watts_per_unit
            elif user.present and user.channel >= 0:
                channel_power_w[user.index, user.channel] = user.power * cell.watts_per_unit


@inline
def _drop_wasted_layers(net: Network) -> bool:
    """Without proportional fairness, a user who is under its guarantee earns nothing."""
    dropped = False
    if net.rules.multi_channel and net.rules.total_fair_weight == 0:
        for u, user in enumerate(net.users):
            account = net.accounts[user.index]
            if user.present and account.layers and account.nats < account.guarantee_nats:
                dropped = True
                for h in range(channel_count(net)):
                    set_layer(net, h, u, 0.0, 0.0)
    return dropped
