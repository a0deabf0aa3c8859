"""Makes the solvers' working form from snapshots."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dpppo.core.arrays import Floats, Ints, Record, Records
from dpppo.core.jit import entry, inline
from dpppo.core.watch import Watch
from dpppo.radio import link
from dpppo.radio.snapshot import Snapshot
from dpppo.solvers.cell.accounts import set_floors
from dpppo.solvers.cell.network import (
    ACCOUNT,
    CELL,
    CHANNEL,
    DEAF,
    GROUP,
    LAYER,
    MOVER,
    OUTCOME,
    REGION,
    RULES,
    SCRATCH_GROUPS,
    SEAT,
    USER,
    Network,
    channel_count,
    least_noise,
    pick,
    power_budget,
)

LEAST_NOISE = 1e-290
FAINT = 1e-7  # a noise this far under a user's loudest interference is lost in the rounding of running sums
SIC_DEPTH_LIMIT = 32  # users served on one channel; at 0 dB that many would need an SNR of 96 dB
MIXED_WEIGHTS = 1.25  # past this ratio of weights, the strongest user may not be the one to give spare power to
CANDIDATE_APS = 3  # under choose_ap, besides the one that a user starts with
TYPICAL_LAYER_NATS = 2.0


class Listing(NamedTuple):
    """Which users each cell lists."""

    users: Ints  # sorted by cell
    aps: Ints  # of the cells
    sizes: Ints


def start_ap(s: Snapshot) -> Ints:
    """A user who may choose doesn't start with an AP that has no power."""
    if s.choose_ap:
        return np.where(s.ap_power_w[s.serving_ap] > 0, s.serving_ap, _loudest_aps(s)[:, 0])
    return s.serving_ap.copy()


def _loudest_aps(s: Snapshot) -> Ints:
    """[users, APs]: in order, with those that have no power last."""
    return np.argsort(np.where(s.ap_power_w > 0, -s.gain.mean(axis=2) * s.ap_power_w, 1), axis=1, kind="stable")


def listing(s: Snapshot) -> Listing:
    listed = np.zeros((s.aps, s.users), bool)
    listed[s.serving_ap, np.arange(s.users)] = True
    if s.choose_ap:
        listed[_loudest_aps(s)[:, :CANDIDATE_APS].T, np.arange(s.users)] = True
    listed[s.ap_power_w == 0] = False
    sizes = listed.sum(axis=1)
    return Listing(np.nonzero(listed)[1].copy(), np.flatnonzero(sizes), sizes[sizes > 0])


def working_shape(snapshot: Snapshot) -> tuple[int, ...]:
    users, aps, _ = listing(snapshot)
    return (
        len(users),
        len(aps),
        snapshot.channels,
        snapshot.max_users_per_channel,
        snapshot.users,
        snapshot.multi_channel,
    )


def build(snapshots: Sequence[Snapshot], orthogonal: bool = False, watch: Watch | None = None) -> Network:
    """Silent networks, with no one served. The snapshots must agree in `working_shape`."""
    listings, first = [listing(snapshot) for snapshot in snapshots], snapshots[0]
    batch, users, cells, channels = len(snapshots), len(listings[0].users), len(listings[0].aps), first.channels
    largest = max(int(one.sizes.max()) for one in listings)
    depth = min(first.max_users_per_channel, largest, SIC_DEPTH_LIMIT)
    networks = Network(
        rules=np.zeros(batch, RULES),
        cross_gain=np.empty((batch, cells, channels, users), np.float32),
        base_noise=np.empty((batch, channels, users)),
        faint_noise=np.zeros((batch, channels, users), np.float32),
        coupling=np.zeros((batch, cells, cells), np.float32),
        neighbours=np.empty((batch, cells, min(cells, REGION)), np.int64),
        outcome=np.zeros(batch, OUTCOME),
        users=np.zeros((batch, users), USER),
        accounts=np.zeros((batch, first.users), ACCOUNT),
        layers=np.zeros((batch, channels if first.multi_channel else 0, users), LAYER),
        cells=np.zeros((batch, cells), CELL),
        channels=np.zeros((batch, cells, channels), CHANNEL),
        noise=np.empty((batch, channels, users)),
        sensitivity=np.zeros((batch, channels, users), np.float32),
        seats=np.zeros((channels + SCRATCH_GROUPS, depth), SEAT),
        groups=np.zeros(channels + SCRATCH_GROUPS, GROUP),
        movers=np.zeros(largest, MOVER),
        offers=np.empty((0 if first.multi_channel else channels, depth + 1, largest)),
        watch=(watch or Watch()).signals,
    )
    networks.groups["next_stale"] = -1
    for b, (s, (index, aps, sizes)) in enumerate(zip(snapshots, listings, strict=True)):
        rules = networks.rules[b]
        _set_link_rules(rules, s, depth, cells > 1, orthogonal)
        _set_values(rules, networks.accounts[b], s, cells)
        floor_sinr = np.full(s.users, s.min_sinr) if s.multi_channel else s.floor_sinr
        _load_users(networks, b, index, aps, sizes, start_ap(s), s.ap_power_w[aps], floor_sinr, s.user_power_w)
        _load_gains(networks, b, s.gain, s.external_w, s.effective_noise_w, s.margin)
    return networks


def _set_link_rules(rules: Record, s: Snapshot, depth: int, coupled: bool, orthogonal: bool) -> None:
    rules["min_users"], rules["depth"], rules["multi_channel"] = s.least_users, depth, s.multi_channel
    rules["price_unit"] = 1.0 if coupled else 0.0
    rules["headroom"] = 1.002 if coupled else 1.0
    rules["rounding_margin"] = margin = 1 + (5e-7 if coupled else 1e-11)  # cross gains are single precision
    rules["min_sinr"], rules["max_sinr"] = s.min_sinr * margin, s.max_sinr * margin
    rules["useful_sinr"], rules["max_nats"] = rules["max_sinr"], link.nats_at(rules["max_sinr"])
    rules["sic_residual"] = s.sic_residual if depth > 1 and not orthogonal else 0.0
    mixed_weights = s.cache_weight.max() > MIXED_WEIGHTS * s.cache_weight.min()
    capped = s.user_power_w < s.ap_power_w.max()
    ties_channels = s.multi_channel and (capped or s.fairness_weight > 0 or s.min_rate_bps.any())
    closed_form = not (rules["sic_residual"] or s.max_sinr < math.inf or s.proportional_fair or ties_channels)
    rules["orthogonal"], rules["mixed_weights"], rules["closed_form"] = orthogonal, mixed_weights, closed_form
    rules["plain"] = closed_form and not (capped or mixed_weights or orthogonal)


def _set_values(rules: Record, accounts: Records, s: Snapshot, cells: int) -> None:
    """What the score is worth, in units in which a nat is worth about 1."""
    users = s.users if s.choose_ap else int(np.count_nonzero(s.ap_power_w[s.serving_ap]))
    rules["users"], rules["servable"] = users, np.count_nonzero(s.servable)
    rules["fair_offset"] = s.fair_offset_bps / s.bps_per_nat
    rules["typical_nats"] = TYPICAL_LAYER_NATS * min(cells * s.channels / users, math.inf if s.multi_channel else 1)
    accounts["cache_weight"], accounts["servable"] = s.cache_weight, s.servable
    accounts["guarantee_nats"], accounts["waived"] = s.min_rate_bps / s.bps_per_nat, ~s.servable
    rules["has_targets"] = s.min_rate_bps.any() or (
        not s.proportional_fair and s.outage_penalty + s.fairness_weight > 0
    )
    if s.proportional_fair:
        accounts["fair_weight"] = s.cache_weight / s.cache_weight.mean() * rules["typical_nats"]
        rules["nats_per_value"], rules["total_fair_weight"] = 1.0, s.users * rules["typical_nats"]
        return
    # A nat for one user is worth sum_weight, and also fairness_weight if that user is the one at the minimum.
    per_nat = s.sum_weight + s.fairness_weight / users
    rules["nats_per_value"] = nats_per_value = per_nat * s.cache_weight.mean()
    rules["fairness_weight"] = s.fairness_weight / nats_per_value
    rules["outage_penalty"] = penalty = s.outage_penalty * s.channel_bandwidth_hz / s.bps_per_nat / nats_per_value
    rules["admission_value"] = max(penalty, 1 - s.sum_weight / per_nat)
    accounts["weight"] = max(s.sum_weight / nats_per_value, 1e-12) * s.cache_weight


@entry
def _load_users(
    networks: Network,
    b: int,
    index: Ints,
    aps: Ints,
    cell_sizes: Ints,
    first_ap: Ints,
    budget_w: Floats,
    floor_sinr: Floats,
    user_power_w: float,
) -> None:
    net, first = pick(networks, b), 0
    for a, cell in enumerate(net.cells):
        cell.first, cell.end, cell.ap = first, first + cell_sizes[a], aps[a]
        cell.watts_per_unit = budget_w[a] / power_budget(net)
        for channel in net.channels[a]:
            channel.markup, channel.given_power = 1.0, math.inf
        for u in range(cell.first, cell.end):
            user, account = net.users[u], net.accounts[index[u]]
            user.index, user.channel, user.present = index[u], -1, first_ap[index[u]] == cell.ap
            user.cache_weight, user.weight = account.cache_weight, account.weight
            user.power_cap = user_power_w / cell.watts_per_unit
            user.qos_sinr = floor_sinr[index[u]] * net.rules.rounding_margin
            cell.present += user.present
        first = cell.end
    set_floors(net, 0.0)
    net.outcome.score = -math.inf


@entry
def _load_gains(networks: Network, b: int, gain: Floats, external_w: Floats, noise_w: float, margin: float) -> None:
    net = pick(networks, b)
    for a, cell in enumerate(net.cells):
        for h in range(channel_count(net)):
            for u in range(cell.first, cell.end):
                index = net.users[u].index
                own_w = gain[index, cell.ap, h] * cell.watts_per_unit / margin
                noise = min((external_w[index, h] + noise_w) / own_w, DEAF)
                net.noise[h, u] = net.base_noise[h, u] = max(noise, LEAST_NOISE)
                per_own_w = 1 / own_w if noise < DEAF else 0.0
                for j, other in enumerate(net.cells):
                    net.cross_gain[j, h, u] = min(gain[index, other.ap, h] * other.watts_per_unit * per_own_w, DEAF)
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
