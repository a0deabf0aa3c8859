"""The two baselines that don't optimise power: it is spread evenly over an AP's channels in use."""

from __future__ import annotations

import numpy as np

from dpppo.core.arrays import Floats, Ints
from dpppo.core.jit import exact
from dpppo.radio.decision import Decision, on_one_channel, seated
from dpppo.radio.rates import channel_quality
from dpppo.radio.snapshot import Snapshot


def greedy(snapshot: Snapshot) -> Decision:
    """Each user in turn takes its best channel with room, against every other AP at full, even power."""
    s, users = snapshot, np.arange(snapshot.users)
    sent_w = np.tile(s.ap_power_w / s.channels, (s.users, 1))
    own_w = s.own_gain * sent_w[users, s.serving_ap, None]
    sent_w[users, s.serving_ap] = 0
    others_w = np.einsum("uah,ua->uh", s.gain, sent_w)
    return _by_preference(s, own_w / (others_w + s.external_w + s.effective_noise_w), users)


def random(snapshot: Snapshot, rng: np.random.Generator) -> Decision:
    return _by_preference(snapshot, rng.random((snapshot.users, snapshot.channels)), rng.permutation(snapshot.users))


def _by_preference(s: Snapshot, preference: Floats, order: Ints) -> Decision:
    if s.multi_channel:
        return _in_turns(s, preference, order)
    loads = np.bincount(s.serving_ap, minlength=s.aps)
    channel = _assign(preference, order, s.serving_ap, loads, s.min_users_per_channel, s.max_users_per_channel)
    group = np.where(channel >= 0, s.serving_ap * s.channels + channel, -1)
    groups, group_of, sizes = np.unique(group, return_inverse=True, return_counts=True)
    in_use = np.bincount(groups[groups >= 0] // s.channels, minlength=s.aps)
    channel_w = (s.ap_power_w / np.maximum(in_use, 1))[s.serving_ap] * (channel >= 0)
    quality = channel_quality(s, np.arange(s.users), s.serving_ap, channel, channel_w / sizes[group_of])
    strongest_first = np.lexsort((-quality, group))
    power_w = _split(strongest_first, group, channel_w, quality, s.floor_sinr, s.user_power_w, s.sic_residual)
    return on_one_channel(s, channel, power_w)


def _in_turns(s: Snapshot, preference: Floats, order: Ints) -> Decision:
    """Users go on taking a channel each, until their AP has none free."""
    held = _deal(np.argsort(-preference, axis=1, kind="stable"), order, s.serving_ap, s.aps)
    power_w = held * (s.ap_power_w / s.channels)[s.serving_ap, None]
    total_w = power_w.sum(axis=1, keepdims=True)
    return seated(s, power_w * np.minimum(total_w, s.user_power_w) / np.maximum(total_w, 1e-300), s.serving_ap)


@exact
def _deal(best_first: Ints, order: Ints, serving_ap: Ints, aps: int) -> Floats:
    users, channels = best_first.shape
    held, taken, passed = np.zeros((users, channels)), np.zeros((aps, channels), np.bool_), np.zeros(users, np.int64)
    for _ in range(channels):
        for u in order:
            while passed[u] < channels and taken[serving_ap[u], best_first[u, passed[u]]]:
                passed[u] += 1
            if passed[u] < channels:
                held[u, best_first[u, passed[u]]] = taken[serving_ap[u], best_first[u, passed[u]]] = True
    return held


@exact
def _assign(preference: Floats, order: Ints, serving_ap: Ints, loads: Ints, least: int, most: int) -> Ints:
    """A user passes over a channel if the users still to come couldn't then bring all open channels up to `least`."""
    channel, count = np.full(len(order), -1), np.zeros((len(loads), preference.shape[1]), np.int64)
    spare = loads.copy()  # users to come, less those that open channels still need
    for u in order:
        a, best = serving_ap[u], -1.0
        needed = min(least, loads[a])
        for h in range(preference.shape[1]):
            cost = needed if count[a, h] == 0 else int(count[a, h] >= needed)
            if count[a, h] < most and cost <= spare[a] and preference[u, h] > best:
                channel[u], best = h, preference[u, h]
        h = channel[u]
        spare[a] -= 1 if h < 0 else needed if count[a, h] == 0 else int(count[a, h] >= needed)
        count[a, h] += h >= 0
    return channel


@exact
def _split(
    order: Ints, group: Ints, channel_w: Floats, quality: Floats, floor_sinr: Floats, cap_w: float, residual: float
) -> Floats:
    """Serve as many of a channel's strongest users as its power allows: the others at their floors, the first above."""
    power_w, first = np.zeros(len(order)), 0
    while first < len(order):
        end, needed_w, served = first, 0.0, first
        while end < len(order) and group[order[end]] == group[order[first]]:
            u = order[end]
            weaker_w = channel_w[u] - needed_w  # and its own, which the divisor takes out
            needed_w += (
                floor_sinr[u] * (needed_w + 1 / quality[u] + residual * weaker_w) / (1 + residual * floor_sinr[u])
            )
            end += 1
            served = end if needed_w <= channel_w[u] else served
        left_w = channel_w[order[first]]
        for i in range(max(served - 1, first), first - 1, -1):
            u = order[i]
            noise_w = 1 / quality[u] + residual * (channel_w[u] - left_w)
            share_w = (left_w + noise_w) / (1 + 1 / floor_sinr[u]) * (1 + 1e-9) if i > first else left_w
            power_w[u] = min(share_w, cap_w, left_w)
            left_w -= power_w[u]
        first = end
    return power_w
