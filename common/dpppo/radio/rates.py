"""Validity, rates and the score of an allocation: the one judge of every method."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from dpppo.core.arrays import Bools, Floats, Ints
from dpppo.core.errors import InputError
from dpppo.core.jit import exact
from dpppo.radio.link import NATS_PER_BIT, nats_at
from dpppo.radio.result import Allocation
from dpppo.radio.snapshot import SLACK, Snapshot


def score(snapshot: Snapshot, channel: ArrayLike, power_w: ArrayLike) -> Allocation:
    """Rate and score an allocation. Raises `InputError`, with the cause, if it isn't valid."""
    channel, power_w = check_assignment(snapshot, channel, power_w)
    _require(power_w <= snapshot.user_power_w * (1 + SLACK), "user {}'s power is above user_power_w")
    sent_w = np.bincount(snapshot.serving_ap, power_w, snapshot.aps)
    _require(sent_w <= snapshot.ap_power_w * (1 + SLACK), "AP {} sends more than ap_power_w")
    quality = channel_quality(
        snapshot.gain, snapshot.serving_ap, snapshot.external_w, snapshot.effective_noise_w, channel, power_w
    )
    sinr = _sinr_after_sic(snapshot.serving_ap * snapshot.channels + channel, quality, power_w)
    rate_bps = snapshot.channel_bandwidth_hz / NATS_PER_BIT * nats_at(sinr)
    served = (sinr >= 10 ** (snapshot.min_sinr_db / 10) * (1 - SLACK)) & (
        rate_bps >= snapshot.min_rate_bps * (1 - SLACK)
    )
    return Allocation.from_rates(snapshot, channel, power_w, rate_bps * served)


@exact
def channel_quality(
    gain: Floats, serving_ap: Ints, external_w: Floats, noise_w: float, channel: Ints, power_w: Floats
) -> Floats:
    """G[u] = own gain / (other APs' interference + the HPN's + noise), per watt. It is 0 off a channel."""
    users, aps, channels = gain.shape
    sent_w = np.zeros((channels, aps))
    for u in range(users):
        if channel[u] >= 0:
            sent_w[channel[u], serving_ap[u]] += power_w[u]
    quality = np.zeros(users)
    for u in range(users):
        h = channel[u]
        if h >= 0:
            co_tier_w = 0.0
            for a in range(aps):
                if a != serving_ap[u]:
                    co_tier_w += sent_w[h, a] * gain[u, a, h]
            quality[u] = gain[u, serving_ap[u], h] / (co_tier_w + external_w[u, h] + noise_w)
    return quality


def _sinr_after_sic(group: Ints, quality: Floats, power_w: Floats) -> Floats:
    """Equation 1: SINR[u] = power·G / (1 + G·Σ power of the stronger users on u's AP and channel)."""
    strongest_first = np.lexsort((-quality, group))  # stable, so the lower index wins a tie
    return power_w * quality / (1 + quality * _power_ahead(strongest_first, group, power_w))


@exact
def _power_ahead(order: Ints, group: Ints, power_w: Floats) -> Floats:
    ahead_w = np.zeros(len(order))
    for i in range(1, len(order)):
        u, previous = order[i], order[i - 1]
        if group[u] == group[previous]:
            ahead_w[u] = ahead_w[previous] + power_w[previous]
    return ahead_w


def check_assignment(snapshot: Snapshot, channel: ArrayLike, power_w: ArrayLike) -> tuple[Ints, Floats]:
    """All of validity but the caps on power. Returns the two as arrays."""
    chosen, power = _as_arrays(snapshot, channel, power_w)
    count, too_few = _occupancy(snapshot, chosen)
    _require(count <= snapshot.max_users_per_channel, "AP {} has more than max_users_per_channel on channel {}")
    _require(~too_few, "AP {} has fewer than min_users_per_channel on channel {}")
    return chosen, power


def carry_over(snapshot: Snapshot, channel: ArrayLike, power_w: ArrayLike) -> tuple[Ints, Floats]:
    """An earlier slot's allocation, less the channels that handovers have left with too few users or too many."""
    chosen, power = _as_arrays(snapshot, channel, power_w)
    count, too_few = _occupancy(snapshot, chosen)
    cleared = (too_few | (count > snapshot.max_users_per_channel))[snapshot.serving_ap, chosen]
    return np.where(cleared, -1, chosen), np.where(cleared, 0.0, power)


def _as_arrays(snapshot: Snapshot, channel: ArrayLike, power_w: ArrayLike) -> tuple[Ints, Floats]:
    given, power = np.asarray(channel), np.asarray(power_w)
    for name, array in (("channel", given), ("power_w", power)):
        if array.shape != (snapshot.users,) or array.dtype.kind not in "iuf":
            raise InputError(f"Invalid allocation: {name} must hold {snapshot.users} numbers, one for each user.")
    power = power.astype(np.float64)
    known = (given >= -1) & (given < snapshot.channels) & (given == np.floor(given))
    _require(known, "user {}'s channel is neither −1 nor one of the snapshot's")
    chosen = given.astype(np.int64)
    _require(np.isfinite(power) & (power >= 0), "user {}'s power is negative or not finite")
    _require((chosen >= 0) | (power == 0), "user {} has power but no channel")
    return chosen, power


def _occupancy(snapshot: Snapshot, channel: Ints) -> tuple[Ints, Bools]:
    """[APs, channels]: the number of users, and whether it is under the least for a channel in use."""
    ap, aps, channels = snapshot.serving_ap, snapshot.aps, snapshot.channels
    count = np.bincount((ap * channels + channel)[channel >= 0], minlength=aps * channels).reshape(aps, channels)
    least = np.minimum(np.bincount(ap, minlength=aps), snapshot.min_users_per_channel)[:, None]
    return count, (count > 0) & (count < least)


def _require(holds: Bools, fault: str) -> None:
    if not holds.all():
        raise InputError(f"Invalid allocation: {fault.format(*np.argwhere(~holds)[0])}.")
