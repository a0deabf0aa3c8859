"""Computes the features that `price_features.py` names, for the channels of the AP whose turn it is."""

from __future__ import annotations

import math

import numpy as np

from dpppo.core.arrays import Record, Records, record_type
from dpppo.core.jit import inline, kernel, never_inline
from dpppo.solvers.cell.accounts import is_waiting, rate_value
from dpppo.solvers.cell.channel import load_cell, stack
from dpppo.solvers.cell.network import NEIGHBOURHOOD, Network, nats_at
from dpppo.solvers.cell.power import harm
from dpppo.solvers.learned.price_features import FEATURES

ROW = record_type(**dict.fromkeys(FEATURES, np.float32))
FIRST_STD, LAST_STD = 0.33, 0.06  # the action's noise cools over the episode, as in annealing


@inline
def _log(value: float | np.float32) -> float:
    return 0.5 * math.log(np.float32(min(max(float(value), 1e-4), 1e4)))


@kernel
def observe(net: Network, best: Network, step: int, steps: int, rows: Records) -> None:
    never_inline()
    a, channels = step % len(net.cells), len(rows)
    load_cell(net, a, 1.0)
    mean_noise = mean_harm = 0.0
    for h, row in enumerate(rows):
        _own_channel(net, a, h, row)
        _effect_on_others(net, a, h, row)
        _neighbours_on_channel(net, a, h, row)
        mean_noise, mean_harm = mean_noise + row.best_noise / channels, mean_harm + row.harm / channels
    for row in rows:
        row.relative_noise, row.relative_harm = row.best_noise - mean_noise, row.harm - mean_harm
    _own_cell(net, a, rows)
    time_left, seats = 1 - step / steps, len(net.cells) * channels
    cells, log_channels = _log(len(net.cells)), _log(channels)
    log_std = math.log(LAST_STD + (FIRST_STD - LAST_STD) * time_left)
    for row in rows:
        row.time_left, row.step_in_lap, row.log_std = 2 * time_left - 1, a / len(net.cells), log_std
        row.cells, row.channels = cells, log_channels
        row.unserved = 5 * (1 - net.outcome.served / net.rules.users)
        row.behind_best = min((best.outcome.score - net.outcome.score) / channels, 5.0)
        row.score = min(max(net.outcome.score / seats / 2, -5.0), 5.0)


@inline
def _own_channel(net: Network, a: int, h: int, row: Record) -> None:
    channel, group, cell = net.channels[a, h], net.groups[h], net.cells[a]
    best = second = waiting = math.inf
    best_user = cell.first
    for u in range(cell.first, cell.end):
        noise = net.noise[h, u] if net.users[u].present else math.inf
        best_user = u if noise < best else best_user
        best, second = min(best, noise), min(second, max(best, noise))
        waiting = min(waiting, noise if is_waiting(net, u) else math.inf)
    floor_power, value = min(stack(net, h), channel.power), 0.0
    if group.count:
        head = net.seats[h, 0]
        nats = nats_at((channel.power - floor_power) / head.depth)
        fair_weight = 0.0 if net.rules.closed_form else head.fair_weight
        value = rate_value(net.users[head.user].weight, fair_weight, head.base_nats + nats_at(head.floor_sinr), nats)
    for k in range(group.count):
        value += net.users[net.seats[h, k].user].floor_value
    row.empty, row.users = group.count == 0, min(group.count, 6) / 2
    row.power, row.floor_share = _log(channel.power + 1e-3), floor_power / (channel.power + 1e-30)
    row.value, row.price, row.charge = min(value / 8, 5.0), _log(channel.price), channel.charge / 3
    row.best_noise, row.second_noise = _log(best), _log(second)
    row.waiting_noise = _log(min(waiting, 100.0))
    row.weakest_noise = _log(net.seats[h, group.count - 1].noise) if group.count else row.second_noise
    row.interference_share = 1 - min(net.base_noise[h, best_user] / max(best, 1e-30), 1.0)


@inline
def _own_cell(net: Network, a: int, rows: Records) -> None:
    cell, channels = net.cells[a], len(rows)
    waiting = power = opened = floor_sinr = heard = 0.0
    for h in range(channels):
        power += net.channels[a, h].power
        opened += net.groups[h].count > 0
    size = max(cell.present, 1)
    for u in range(cell.first, cell.end):
        floor_sinr += net.users[u].floor_sinr * net.users[u].present / size
        waiting += is_waiting(net, u)
    for j in net.neighbours[a, :NEIGHBOURHOOD]:
        for u in range(cell.first, cell.end):
            heard += min(net.cross_gain[j, 0, u], 1.0) * net.users[u].present / size
    budget_price, load, floor_sinr = _log(cell.budget_price + 1e-2), _log(size / channels), _log(floor_sinr)
    penalty, heard = _log(net.rules.admission_value + 0.2), _log(heard + 1e-2)
    for row in rows:
        row.budget_price, row.load, row.floor_sinr, row.outage_penalty = budget_price, load, floor_sinr, penalty
        row.waiting_share, row.budget_spent, row.open_share = (
            3 * waiting / size,
            power / channels,
            opened / channels,
        )
        row.heard, row.min_users, row.max_users = heard, min(net.rules.min_users, 3), min(net.rules.depth, 6) / 2


@inline
def _effect_on_others(net: Network, a: int, h: int, row: Record) -> None:
    one, tiny, huge = np.float32(1), np.float32(1e-12), np.float32(1e12)
    marginal = harm(net, a, h)
    price = marginal + net.cells[a].budget_price
    power, reach = np.float32(net.channels[a, h].power), np.float32(1 / price)  # the power this price would buy
    noises, gains, sensitivity = net.noise[h], net.cross_gain[a, h], net.sensitivity[h]
    done = ahead = relief = exposure = blocking = np.float32(0)
    for u in range(len(noises)):
        noise, gain = min(max(np.float32(noises[u]), tiny), huge), min(gains[u], huge)
        mine = min(gain * power, noise)
        # A rate falls with the logarithm of noise, so a large change does more, or less, than the margin says.
        done += sensitivity[u] * (mine / (one - np.float32(0.7) * mine / noise))
        ahead += sensitivity[u] * (gain / (one + gain * reach / noise))
        fitness = reach / (reach + noise)
        relief += fitness * mine / (reach + (noise - mine))
        exposure += fitness * fitness * gain / (one + gain * fitness)
    for u in range(len(noises)):
        if is_waiting(net, u):
            fitness = reach / (reach + max(noises[u], 0.0))
            blocking += fitness * fitness * gains[u] / (1 + gains[u] * fitness)
    row.harm, row.harm_share = _log(marginal + 1e-3), marginal / price
    row.harm_done, row.harm_ahead = _log(done + 1e-2), _log(ahead + 1e-3)
    row.net_value = max(row.value - done / 8, -5.0)
    row.best_cost = row.best_noise + _log(price)
    row.relief, row.exposure, row.blocking = _log(relief + 1e-2), _log(exposure + 1e-2), _log(blocking + 1e-2)


@inline
def _neighbours_on_channel(net: Network, a: int, h: int, row: Record) -> None:
    total, power, empty, price, charge = 1e-30, 0.0, 0.0, 0.0, 0.0
    for j in net.neighbours[a, 1:NEIGHBOURHOOD]:
        weight, channel = net.coupling[a, j], net.channels[j, h]
        total, power, empty = total + weight, power + weight * channel.power, empty + weight * (channel.power == 0)
        price, charge = price + weight / (channel.price + net.cells[j].budget_price), charge + weight * channel.charge
    row.neighbour_power, row.neighbour_empty = _log(power / total + 1e-3), 2 * empty / total
    row.neighbour_price, row.neighbour_charge = -_log(price / total + 1e-3), charge / total / 3
