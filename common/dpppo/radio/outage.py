"""Why a user is unserved, or under its guarantee. Each cause is found by asking what it would take to mend it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dpppo.core.arrays import Bools, Floats, Ints
from dpppo.radio import link
from dpppo.radio.alone import rate_alone_bps
from dpppo.radio.rates import channel_quality, layers_of
from dpppo.radio.result import Allocation
from dpppo.radio.snapshot import SLACK, Snapshot
from dpppo.radio.usage import rate_text, sent_w

_GIVEN_UP = "given up for others"
_LARGEST_SINR = 1e90  # a snapshot takes no more as a gain


class Reason(NamedTuple):
    cause: str  # the same for all users with this trouble
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.cause}: {self.detail}" if self.detail else self.cause


def why_short(s: Snapshot, allocation: Allocation, ap_names: Sequence[str]) -> dict[int, Reason]:
    """For each user that is unserved or misses its guarantee, in order."""
    short = ~(allocation.served & s.guarantee_met(allocation.rate_bps))
    if not short.any():
        return {}
    heard = s.heard
    reasons = dict.fromkeys(np.flatnonzero(~heard).tolist(), Reason("no AP hears it"))
    if len(users := np.flatnonzero(short & heard & ~s.servable)):
        reasons.update(zip(users.tolist(), _even_alone(s, users), strict=True))
    if len(users := np.flatnonzero(short & s.servable)):
        reasons.update(zip(users.tolist(), _among_others(s, allocation, users, ap_names), strict=True))
    return dict(sorted(reasons.items()))


def _even_alone(s: Snapshot, users: Ints) -> list[Reason]:
    """Lifts one rule after another, to see which stands in the way."""
    by_user = ("gain", "serving_ap", "external_w", "cache_weight", "min_rate_bps")
    on_many = s.replace(**{key: getattr(s, key)[users] for key in by_user}, multi_channel=True)
    from_any_ap = on_many if s.choose_ap else on_many.replace(choose_ap=True)
    in_quiet = from_any_ap.replace(external_w=0.0) if s.external_w.any() else from_any_ap
    top_bps = s.bps_per_nat * link.nats_at(s.max_sinr) * (s.channels if s.multi_channel else 1)
    reasons = []
    for i, (u, most_bps) in enumerate(zip(users, rate_alone_bps(s, users), strict=True)):
        at_most = f"at most {rate_text(most_bps)}" if most_bps else ""
        at_top = most_bps >= top_bps * (1 - SLACK) and s.min_rate_bps[u] > top_bps
        if not (s.ap_power_w[s.gain[u].any(axis=1)] if s.choose_ap else s.ap_power_w[s.serving_ap[u]]).any():
            reasons.append(Reason("its AP has no power"))
        elif on_many.servable[i]:
            cause = "past the modem's top rate on one channel" if at_top else "needs more than one channel"
            reasons.append(Reason(cause, f"{at_most}; see multi_channel"))
        elif at_top:
            reasons.append(Reason("past the modem's top rate", at_most))
        elif from_any_ap.servable[i]:
            reasons.append(Reason("out of its own AP's reach", f"{at_most}; see choose_ap".removeprefix("; ")))
        elif in_quiet.servable[i]:
            reasons.append(Reason("drowned by outside interference", at_most))
        else:
            reasons.append(Reason("out of reach even alone" if most_bps else "too weak even at full power", at_most))
    return reasons


def _among_others(s: Snapshot, allocation: Allocation, users: Ints, ap_names: Sequence[str]) -> list[Reason]:
    """Offers each user less and less of one AP, while the other APs send as they do."""
    most_w, ap = np.minimum(s.ap_power_w, s.user_power_w), allocation.serving_ap[users]
    quality, shared_quality = _qualities(s, allocation, users, ap)
    with_all = _is_enough(s, users, quality * most_w[ap, None])
    if s.choose_ap and not with_all.all():  # its best AP may do
        ap = np.where(with_all, ap, (s.gain[users].max(axis=2) * most_w).argmax(axis=1))
        quality, shared_quality = _qualities(s, allocation, users, ap)
        with_all = _is_enough(s, users, quality * most_w[ap, None])

    ap_sends_w = sent_w(s, allocation)
    own_w = allocation.channel_power_w[users] * (ap == allocation.serving_ap[users])[:, None]
    is_open = (own_w > 0) | (ap_sends_w[ap] == 0)
    left_w = np.clip(own_w.sum(axis=1) + (s.ap_power_w - ap_sends_w.sum(axis=1))[ap], 0, s.user_power_w)[:, None]
    offers = (is_open * quality * most_w[ap, None], quality * left_w, is_open * shared_quality * left_w)
    with_all_power, with_all_spectrum, with_what_is_left = (_is_enough(s, users, sinr) for sinr in offers)

    heard_w = np.einsum("uah,ah->ua", s.gain[users], ap_sends_w)
    heard_w[np.arange(len(users)), ap] = 0
    others_served = np.bincount(allocation.serving_ap, allocation.served, s.aps)[ap] - allocation.served[users]
    reasons = []
    for i, name in enumerate(f"AP {ap_names[a]}" for a in ap):
        if not s.multi_channel and others_served[i] >= s.channels * s.max_users_per_channel:
            reasons.append(Reason("its AP's channels are full"))
        elif not with_all[i] and heard_w[i].any():
            reasons.append(Reason("drowned by other APs", f"most of all by AP {ap_names[heard_w[i].argmax()]}"))
        elif not with_all[i]:
            reasons.append(Reason(_GIVEN_UP))
        elif with_what_is_left[i]:
            reasons.append(Reason(_GIVEN_UP, f"{name} holds back channels or power"))
        elif with_all_power[i] == with_all_spectrum[i]:
            reasons.append(Reason(_GIVEN_UP, f"the spectrum and power of {name} are spent"))
        else:
            reasons.append(Reason(_GIVEN_UP, f"the {'power' if with_all_power[i] else 'spectrum'} of {name} is spent"))
    return reasons


def _qualities(s: Snapshot, allocation: Allocation, users: Ints, ap: Ints) -> tuple[Floats, Floats]:
    """[users, channels]: the SINR for each watt from `ap`, without and with the users that share its channels."""
    layers = layers_of(s, allocation.channel_power_w, allocation.serving_ap)
    row, channel = np.divmod(np.arange(len(users) * s.channels), s.channels)
    quality = channel_quality(  # of the real layers, then of a silent one for each of these users and channels
        s,
        np.append(layers.user, users[row]),
        np.append(allocation.serving_ap[layers.user], ap[row]),
        np.append(layers.channel, channel),
        np.append(layers.power_w, np.zeros(len(row))),
    )[len(layers.user) :].reshape(len(users), s.channels)
    held = np.zeros((s.users, s.channels))
    held[layers.user, layers.channel] = layers.sinr / layers.power_w
    is_held = (held[users] > 0) & (ap == allocation.serving_ap[users])[:, None]
    return quality, np.where(is_held, held[users], quality)


def _is_enough(s: Snapshot, users: Ints, sinr: Floats) -> Bools:
    """Whether each would meet its floors, given its SINR on each channel if all the power on offer went there."""
    rules = ("channel_bandwidth_hz", "link_efficiency", "min_sinr_db", "max_sinr_db", "multi_channel")
    return Snapshot(
        np.minimum(sinr, _LARGEST_SINR)[:, None],
        noise_w=1.0,
        ap_power_w=1.0,
        min_rate_bps=s.min_rate_bps[users],
        **{key: getattr(s, key) for key in rules},
    ).servable
