"""The rates of an allocation: the one judge of every method."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dpppo.core.arrays import Floats, Ints
from dpppo.core.errors import InputError
from dpppo.core.jit import exact
from dpppo.radio import link
from dpppo.radio.decision import FORMS, Decision, read_answer, require_valid
from dpppo.radio.result import Allocation
from dpppo.radio.snapshot import SLACK, Snapshot


class Layers(NamedTuple):
    """An entry for each user and channel with power, in the order of the users."""

    user: Ints
    channel: Ints
    power_w: Floats
    sinr: Floats
    rate_bps: Floats


def score(
    snapshot: Snapshot,
    channel: ArrayLike | None = None,
    power_w: ArrayLike | None = None,
    *,
    channel_power_w: ArrayLike | None = None,
    serving_ap: ArrayLike | None = None,
) -> Allocation:
    """Rate and score an allocation. Raises `InputError`, with the cause, if it isn't valid.

    Give `channel` and `power_w`, or `channel_power_w` and perhaps `serving_ap`. Either pair may be given by position.
    """
    if channel is not None and channel_power_w is None and serving_ap is None:
        decision = read_answer(snapshot, (channel, power_w))
    elif channel_power_w is not None and channel is None and power_w is None:
        decision = read_answer(snapshot, (channel_power_w, serving_ap))
    else:
        raise InputError(f"An allocation is {FORMS}.")
    require_valid(snapshot, decision)
    return rated(snapshot, decision)


def rated(snapshot: Snapshot, decision: Decision) -> Allocation:
    """`score`, for a decision that is known to be valid."""
    layers = layers_of(snapshot, decision.channel_power_w, decision.serving_ap)
    rate_bps = np.bincount(layers.user, layers.rate_bps, snapshot.users).astype(np.float64)
    if not snapshot.proportional_fair:
        rate_bps *= snapshot.guarantee_met(rate_bps)
    return Allocation.from_rates(snapshot, decision, rate_bps)


def layers_of(s: Snapshot, channel_power_w: Floats, serving_ap: Ints) -> Layers:
    """Equation 1: SINR = power / (1/G + the stronger users' power + sic_residual × the weaker users')."""
    user, channel = np.nonzero(channel_power_w)
    power_w, ap = channel_power_w[user, channel], serving_ap[user]
    quality = channel_quality(s, user, ap, channel, power_w)
    group = ap * s.channels + channel
    strongest_first = np.lexsort((-quality, group))  # stable, so the lower index wins a tie
    stronger_w, weaker_w = _power_around(strongest_first, group, power_w)
    sinr = power_w * quality / link.disturbance(np.ones(1), quality * stronger_w, quality * weaker_w, s.sic_residual)
    nats = link.layer_nats(sinr, s.min_sinr * (1 - SLACK), s.max_sinr)
    return Layers(user, channel, power_w, sinr, s.bps_per_nat * nats)


def channel_quality(s: Snapshot, user: Ints, ap: Ints, channel: Ints, power_w: Floats) -> Floats:
    """Each layer's G = own gain / (other APs' interference + the HPN's + noise), per watt, less the margin."""
    return _quality(s.gain, s.external_w, s.effective_noise_w, user, ap, channel, power_w) / s.margin


@exact
def _quality(
    gain: Floats, external_w: Floats, noise_w: float, user: Ints, ap: Ints, channel: Ints, power_w: Floats
) -> Floats:
    _, aps, channels = gain.shape
    sent_w = np.zeros((channels, aps))
    for i in range(len(user)):
        sent_w[channel[i], ap[i]] += power_w[i]
    quality = np.zeros(len(user))
    for i in range(len(user)):
        u, h, co_tier_w = user[i], channel[i], 0.0
        for a in range(aps):
            if a != ap[i]:
                co_tier_w += sent_w[h, a] * gain[u, a, h]
        quality[i] = gain[u, ap[i], h] / (co_tier_w + external_w[u, h] + noise_w)
    return quality


@exact
def _power_around(order: Ints, group: Ints, power_w: Floats) -> tuple[Floats, Floats]:
    """For each layer, the power of those in its group that come before it, and of those that come after."""
    before_w, after_w = np.zeros(len(order)), np.zeros(len(order))
    for i in range(1, len(order)):
        layer, previous = order[i], order[i - 1]
        if group[layer] == group[previous]:
            before_w[layer] = before_w[previous] + power_w[previous]
        layer, following = order[-1 - i], order[-i]
        if group[layer] == group[following]:
            after_w[layer] = after_w[following] + power_w[following]
    return before_w, after_w
