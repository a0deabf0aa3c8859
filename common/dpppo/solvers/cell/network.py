"""The solvers' working form of a snapshot.

Each AP that has users and power is a *cell*, and users are sorted by cell. Rates are in nats, and an AP's power is in
units of its budget per channel, so every budget equals the number of channels. A user's *noise* on a channel is 1/G
in those units: the power that would give it an SINR of 1. Nothing here depends on the scale of the gains.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dpppo.core.arrays import Floats, Floats32, Ints, Record, Records, record_type
from dpppo.core.jit import entry, inline, kernel, macro, never_inline
from dpppo.core.watch import Watch
from dpppo.radio import link
from dpppo.radio.snapshot import Snapshot
from dpppo.solvers.cell.reference import by_reference

DEAF = 1e30  # the noise of a user who can't hear its AP
LEAST_NOISE = 1e-290
FAINT = 1e-7  # a noise this far under a user's loudest interference is lost in the rounding of running sums
SIC_DEPTH_LIMIT = 32  # users served on one channel; at 0 dB that many would need an SNR of 96 dB
LEAST_PRICE = 1e-4  # power is never quite free, so a cell prefers the assignment that needs less
NEIGHBOURHOOD = 7  # cells that respond at once to a change in one of them
MIXED_WEIGHTS = 1.25  # past this ratio of weights, the strongest user may not be the one to give spare power to


nats_at, sinr_for = inline(link.nats_at), inline(link.sinr_for)

RULES = record_type(
    min_users=np.int64,
    servable=np.int64,  # users
    nats_per_value=float,  # values are scores divided by this, so that a nat of rate is worth about 1 to a cell
    fairness_weight=float,
    outage_penalty=float,
    admission_value=float,  # the penalty, or more where only the minimum rate makes anyone worth serving
    headroom=float,  # cells plan for this multiple of their noise, as their neighbours are about to move too
    rounding_margin=float,  # floors are this multiple of the true ones
    orthogonal=np.bool_,  # OMA in place of NOMA
    mixed_weights=np.bool_,
    plain=np.bool_,  # NOMA, no user cap and no mixed weights: one user takes all of a channel's spare power
    has_faint_noise=np.bool_,
    price_unit=float,  # the price that a policy's action multiplies, or 0 if sending less than the budget can't pay
)
OUTCOME = record_type(score=float, served=np.int64, min_utility=float)
USER = record_type(
    index=np.int64,  # in the snapshot
    channel=np.int64,  # −1 unless served
    cache_weight=float,
    weight=float,  # value of a nat
    power_cap=float,
    qos_sinr=float,
    floor_sinr=float,  # qos_sinr, or more while the minimum rate is being raised
    floor_value=float,  # of being served at floor_sinr, with the penalty avoided
    floor_utility=float,  # cache_weight × the rate at floor_sinr
    floor_cost=float,  # the channel's floor power rises by this for each unit of the user's noise
    power=float,
    share=float,  # of the channel, under OMA
)
CELL = record_type(
    first=np.int64,
    end=np.int64,
    budget_price=float,
    watts_per_unit=float,
    value_scale=float,  # about what a unit of power is worth: 1, or less where every signal is under the noise
)
CHANNEL = record_type(
    power=float,
    price=float,  # of a unit of power, for its harm to other cells
    markup=float,  # multiplies the whole price, the budget's included
    charge=float,  # for using the channel at all
)
SEAT = record_type(
    user=np.int64,
    noise=float,
    growth=float,  # a unit of power for this user takes this much, as weaker users must rise over it
    depth=float,  # its noise as water-filling sees it, once all floors are met
    floor_power=float,
    level=float,  # it takes the layers of extra power up to here
    power=float,
    # Under OMA.
    floor_nats=float,
    floor_share=float,
    share=float,
    log_saving=float,  # of power, from a little more share
    share_slope=float,  # −d(floor_share)/d(log_saving)
)
GROUP = record_type(
    count=np.int64,
    floor_power=float,
    power=float,
    price=float,
    value=float,
    next_in_use=np.int64,  # the first channel from this one on that has users
    stale=np.bool_,  # its value and offers are out of date
    next_stale=np.int64,  # stale groups form a list, which starts at the trial group and ends with −1
)
MOVER = record_type(seat=np.int64, leave_gain=float, refuge=np.int64, home=np.int64)


class Network(NamedTuple):
    """One network, or with a leading axis on all but the scratch arrays, several of equal size."""

    rules: Record
    cross_gain: Floats32  # [cells, channels, users]: noise added to a user by a unit of another cell's power
    base_noise: Floats  # [channels, users]: with all other cells silent
    faint_noise: Floats32  # [channels, users]: under this, a noise has to be summed afresh
    coupling: Floats32  # [cells, cells]: how much two cells disturb each other's users
    neighbours: Ints  # [cells, NEIGHBOURHOOD]: each cell itself, then those it is most coupled to
    # The state.
    outcome: Record
    users: Records
    cells: Records
    channels: Records  # [cells, channels]
    noise: Floats  # [channels, users]
    sensitivity: Floats32  # [channels, users]: value that a user's cell loses for a unit of that noise
    # Scratch, for the cell being solved. The extra last channel holds a group on trial.
    seats: Records  # [channels + 1, SIC depth]: each channel's users, strongest first
    groups: Records  # [channels + 1]
    movers: Records  # [users of the largest cell]
    offers: Floats  # [channels, SIC depth + 1, users of the largest cell]
    watch: Record


@inline
def channel_count(net: Network) -> int:
    return len(net.noise)


@inline
def power_budget(net: Network) -> float:
    """Of every cell, since its unit of power is its budget per channel."""
    return float(channel_count(net))


@inline
def trial_group(net: Network) -> int:
    """The index of the scratch group that stands on no channel."""
    return channel_count(net)


def build(snapshots: Sequence[Snapshot], orthogonal: bool = False, watch: Watch | None = None) -> Network:
    """Silent networks, with no one served. The snapshots must agree in `working_shape`."""
    members = [reachable_users(snapshot) for snapshot in snapshots]
    layouts = [np.unique(s.serving_ap[index], return_counts=True) for s, index in zip(snapshots, members, strict=True)]
    batch, users, cells, channels = len(snapshots), len(members[0]), len(layouts[0][0]), snapshots[0].channels
    largest = max(int(sizes.max()) for _, sizes in layouts)
    depth = min(snapshots[0].max_users_per_channel, largest, SIC_DEPTH_LIMIT)
    networks = Network(
        rules=np.zeros(batch, RULES),
        cross_gain=np.empty((batch, cells, channels, users), np.float32),
        base_noise=np.empty((batch, channels, users)),
        faint_noise=np.zeros((batch, channels, users), np.float32),
        coupling=np.zeros((batch, cells, cells), np.float32),
        neighbours=np.empty((batch, cells, min(cells, NEIGHBOURHOOD)), np.int64),
        outcome=np.zeros(batch, OUTCOME),
        users=np.zeros((batch, users), USER),
        cells=np.zeros((batch, cells), CELL),
        channels=np.zeros((batch, cells, channels), CHANNEL),
        noise=np.empty((batch, channels, users)),
        sensitivity=np.zeros((batch, channels, users), np.float32),
        seats=np.zeros((channels + 1, depth), SEAT),
        groups=np.zeros(channels + 1, GROUP),
        movers=np.zeros(largest, MOVER),
        offers=np.empty((channels, depth + 1, largest)),
        watch=(watch or Watch()).signals,
    )
    networks.groups["next_stale"] = -1
    for b, (s, index, (aps, sizes)) in enumerate(zip(snapshots, members, layouts, strict=True)):
        # A nat for one user is worth sum_weight, and also fairness_weight if that user is the one at the minimum.
        nats_per_value = (s.sum_weight + s.fairness_weight / users) * s.cache_weight.mean()
        coupled, penalty = cells > 1, s.outage_penalty * link.NATS_PER_BIT / nats_per_value
        mixed_weights = s.cache_weight.max() > MIXED_WEIGHTS * s.cache_weight.min()
        rules = networks.rules[b]
        rules["min_users"], rules["servable"] = s.min_users_per_channel, np.count_nonzero(s.servable)
        rules["nats_per_value"], rules["fairness_weight"] = nats_per_value, s.fairness_weight / nats_per_value
        rules["outage_penalty"] = penalty
        rules["admission_value"] = max(penalty, 1 - s.sum_weight / (s.sum_weight + s.fairness_weight / users))
        rules["price_unit"] = 1.0 if coupled else 0.0
        rules["headroom"] = 1.002 if coupled else 1.0
        rules["rounding_margin"] = 1 + (5e-7 if coupled else 1e-11)  # cross gains are single precision
        rules["orthogonal"], rules["mixed_weights"] = orthogonal, mixed_weights
        rules["plain"] = s.user_power_w >= s.ap_power_w.max() and not (mixed_weights or orthogonal)
        weight = max(s.sum_weight / nats_per_value, 1e-12)
        _load_users(networks, b, index, sizes, s.ap_power_w[aps], s.cache_weight, s.floor_sinr, weight, s.user_power_w)
        _load_gains(networks, b, aps, s.gain, s.external_w, s.effective_noise_w)
    return networks


def reachable_users(snapshot: Snapshot) -> Ints:
    """The users whose AP has power, sorted by AP."""
    order = np.argsort(snapshot.serving_ap, kind="stable")
    return order[snapshot.ap_power_w[snapshot.serving_ap[order]] > 0]


def working_shape(snapshot: Snapshot) -> tuple[int, ...]:
    loads = np.bincount(snapshot.serving_ap, minlength=snapshot.aps) * (snapshot.ap_power_w > 0)
    return int(loads.sum()), int(np.count_nonzero(loads)), snapshot.channels, snapshot.max_users_per_channel


def fork(networks: Network) -> Network:
    """The same networks with a state of their own."""
    state = ("outcome", "users", "cells", "channels", "noise", "sensitivity")
    return networks._replace(**{name: _copy_bytes(getattr(networks, name)) for name in state})


def _copy_bytes(array: Records) -> Records:
    return array.view(np.uint8).copy().view(array.dtype)  # NumPy would copy records field by field


@macro
def pick(networks: Network, b: int) -> Network:
    net = Network(
        networks.rules[b],
        networks.cross_gain[b],
        networks.base_noise[b],
        networks.faint_noise[b],
        networks.coupling[b],
        networks.neighbours[b],
        networks.outcome[b],
        networks.users[b],
        networks.cells[b],
        networks.channels[b],
        networks.noise[b],
        networks.sensitivity[b],
        networks.seats,
        networks.groups,
        networks.movers,
        networks.offers,
        networks.watch[0],
    )
    return by_reference(net)


@kernel
def copy_state(source: Network, target: Network) -> None:
    never_inline()
    target.outcome.score = source.outcome.score
    target.outcome.served = source.outcome.served
    target.outcome.min_utility = source.outcome.min_utility
    _copy(source.users, target.users)
    _copy(source.cells, target.cells)
    _copy(source.channels, target.channels)
    _copy(source.noise, target.noise)
    _copy(source.sensitivity, target.sensitivity)


@inline
def _copy(source: Records, target: Records) -> None:
    for i in range(source.size):
        target.flat[i] = source.flat[i]


@kernel
def set_floors(net: Network, min_utility: float) -> None:
    """From now on, serving a user means meeting its QoS and cache_weight × rate ≥ `min_utility`."""
    sinr = nats = -1.0
    # Leaving a user out also forfeits whatever the minimum is worth beyond one penalty.
    admission_value = max(net.rules.admission_value, net.rules.fairness_weight * min_utility)
    for user in net.users:
        fair_sinr = sinr_for(min(min_utility / user.cache_weight, 300.0)) if min_utility else 0.0
        user.floor_sinr = max(user.qos_sinr, fair_sinr)
        if user.floor_sinr != sinr:
            sinr, nats = user.floor_sinr, nats_at(user.floor_sinr)
        user.floor_utility = user.cache_weight * nats
        user.floor_value = user.weight * nats + admission_value


@entry
def _load_users(
    networks: Network,
    b: int,
    index: Ints,
    cell_sizes: Ints,
    budget_w: Floats,
    cache_weight: Floats,
    floor_sinr: Floats,
    weight: float,
    user_power_w: float,
) -> None:
    net, first = pick(networks, b), 0
    for a, cell in enumerate(net.cells):
        cell.first, cell.end = first, first + cell_sizes[a]
        cell.watts_per_unit = budget_w[a] / power_budget(net)
        for channel in net.channels[a]:
            channel.markup = 1.0
        for u in range(cell.first, cell.end):
            user = net.users[u]
            user.index, user.channel = index[u], -1
            user.cache_weight = cache_weight[index[u]]
            user.weight = weight * user.cache_weight
            user.power_cap = user_power_w / cell.watts_per_unit
            user.qos_sinr = floor_sinr[index[u]] * net.rules.rounding_margin
        first = cell.end
    set_floors(net, 0.0)
    net.outcome.score = -math.inf


@entry
def _load_gains(networks: Network, b: int, aps: Ints, gain: Floats, external_w: Floats, noise_w: float) -> None:
    net = pick(networks, b)
    for a, cell in enumerate(net.cells):
        for u in range(cell.first, cell.end):
            index = net.users[u].index
            for h in range(channel_count(net)):
                own_w = gain[index, aps[a], h] * cell.watts_per_unit
                noise = min((external_w[index, h] + noise_w) / own_w, DEAF)
                net.noise[h, u] = net.base_noise[h, u] = max(noise, LEAST_NOISE)
                per_own_w = 1 / own_w if noise < DEAF else 0.0
                for j, other in enumerate(net.cells):
                    net.cross_gain[j, h, u] = min(gain[index, aps[j], h] * other.watts_per_unit * per_own_w, DEAF)
                net.cross_gain[a, h, u] = 0.0
    _find_scales(net)
    _find_neighbours(net)


@inline
def _find_scales(net: Network) -> None:
    """What counts as a small noise for each user, and as a small price for each cell."""
    for cell in net.cells:
        best_noise = math.inf
        for u in range(cell.first, cell.end):
            best_noise = min(best_noise, least_noise(net.base_noise, u))
        cell.budget_price = cell.value_scale = 1 / max(best_noise, 1.0)
    for h, faint_noise in enumerate(net.faint_noise):
        for j in range(len(net.cells)):
            for u in range(len(faint_noise)):
                faint_noise[u] = max(faint_noise[u], np.float32(FAINT) * net.cross_gain[j, h, u])
        for u in range(len(faint_noise)):
            net.rules.has_faint_noise |= net.base_noise[h, u] < faint_noise[u]


@inline
def least_noise(noise: Floats, u: int) -> float:
    """User `u`'s on its best channel."""
    least = math.inf
    for h in range(len(noise)):
        least = min(least, noise[h, u])
    return least


@inline
def _find_neighbours(net: Network) -> None:
    for a in range(len(net.cells)):
        for j, cell in enumerate(net.cells):
            share = 0.0
            for h in range(channel_count(net)):
                for u in range(cell.first, cell.end):
                    share += net.cross_gain[a, h, u] / (1 + net.base_noise[h, u] + net.cross_gain[a, h, u])
            net.coupling[a, j] += share / channel_count(net)
            net.coupling[j, a] += share / channel_count(net)
    for a, nearest in enumerate(net.neighbours):
        nearest[0], found = a, 1
        for j in range(len(net.cells)):
            if j != a:
                k, found = found, min(found + 1, len(nearest))
                while k > 1 and net.coupling[a, nearest[k - 1]] < net.coupling[a, j]:
                    if k < len(nearest):
                        nearest[k] = nearest[k - 1]
                    k -= 1
                if k < len(nearest):
                    nearest[k] = j
