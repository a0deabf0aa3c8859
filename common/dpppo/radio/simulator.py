"""Draws snapshots from a scenario."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from dpppo.core.arrays import Floats, Ints
from dpppo.radio.fading import later_powers
from dpppo.radio.layout import Positions, lay_out, walk
from dpppo.radio.path_loss import LIGHT_M_S
from dpppo.radio.propagation import Propagation
from dpppo.radio.scenario import Scenario
from dpppo.radio.snapshot import SCALAR_KEYS, Snapshot


@dataclass(frozen=True, eq=False)
class Slot:
    """A simulated snapshot, with where its APs and users stand. Small cells come after the other APs."""

    snapshot: Snapshot
    ap_position_m: Positions
    user_position_m: Positions


def draw(scenario: Scenario, rng: np.random.Generator) -> Snapshot:
    """The first slot of a new drop of users."""
    return next(_drop(scenario, rng)).snapshot


def time_slots(scenario: Scenario, rng: np.random.Generator) -> Iterator[Slot]:
    """`scenario.slots` slots of one drop, then of the next, without end."""
    while True:
        yield from _drop(scenario, rng)


def _drop(scenario: Scenario, rng: np.random.Generator) -> Iterator[Slot]:
    aps_m, small_cells_m, users_m, home_ap = lay_out(scenario, rng)
    users, rules = len(users_m), _rules(scenario, rng)
    senders_m = np.concatenate([aps_m, small_cells_m, [scenario.hpn_distance_m]])
    propagation = Propagation(scenario, (users, len(senders_m)), rng)
    stride_m = scenario.speed_m_s * scenario.slot_s
    step_m = stride_m * np.exp(2j * np.pi * rng.random(users))
    shape = (users, len(senders_m), scenario.channels)
    fading = np.ones(shape) if scenario.fading == "off" else rng.standard_exponential(shape)
    distance_m = np.abs(users_m[:, None] - senders_m)
    for slot in range(1, scenario.slots + 1):
        mean_gain = propagation.mean_gain(distance_m)
        serving_ap = _associate(scenario, mean_gain[:, :-1], rules["ap_power_w"], home_ap)
        gain = fading * mean_gain[..., None]
        external_w = gain[:, -1] * scenario.hpn_power_w / scenario.channels
        snapshot = Snapshot(gain[:, :-1], serving_ap=serving_ap, external_w=external_w, **rules)
        yield Slot(snapshot, senders_m[:-1], users_m)
        if slot == scenario.slots:
            return
        if slot == 1:  # from a stream of its own, so that the later drops are the same at any speed
            rng = np.random.default_rng(rng.integers(2**63))
            doppler_cycles = stride_m * scenario.carrier_ghz * 1e9 / LIGHT_M_S
            fadings = later_powers(fading, scenario.slots, doppler_cycles, rng)
        nearest_before = distance_m[:, : scenario.aps].argmin(axis=1)
        users_m, step_m = walk(scenario, aps_m, users_m, step_m, rng)
        propagation.move(distance_m, stride_m, rng)
        distance_m = np.abs(users_m[:, None] - senders_m)
        nearest = distance_m[:, : scenario.aps].argmin(axis=1)
        home_ap = np.where(nearest == nearest_before, home_ap, nearest)
        if scenario.fading != "off":
            fading = next(fadings)


def _rules(scenario: Scenario, rng: np.random.Generator) -> dict[str, Any]:
    """The snapshot keys that last for a whole drop."""
    s = scenario
    # The same users in every drop, since the snapshots of a file share their min_rate_bps.
    has_priority = np.diff(np.floor(np.arange(s.users + 1) * s.priority_share + 0.5)) > 0
    small_cells_w = np.resize(s.small_cell_power_w, s.small_cells)
    return {key: getattr(s, key) for key in SCALAR_KEYS} | {
        "noise_w": s.channel_noise_w,
        "ap_power_w": np.concatenate([np.full(s.aps, s.ap_power_w), np.tile(small_cells_w, s.aps)]),
        "cache_weight": _cache_weight(s.users, s, rng) * np.where(has_priority, s.priority_weight, 1),
        "min_rate_bps": np.maximum(s.min_rate_bps, has_priority * s.priority_rate_bps),
        "min_users_per_channel": min(s.min_users_per_channel, s.max_users_per_channel),  # multi_channel ignores it
    }


def _associate(scenario: Scenario, mean_gain: Floats, ap_power_w: Floats, home_ap: Ints) -> Ints:
    """Each user's AP: the one that it receives best, of all or of its home AP and that one's small cells."""
    if scenario.association == "dropped" and not scenario.small_cells:
        return home_ap
    received = mean_gain * (ap_power_w / ap_power_w.max())
    if scenario.association == "dropped":
        aps = np.arange(scenario.aps)
        belongs_to = np.concatenate([aps, np.repeat(aps, scenario.small_cells)])
        received = np.where(belongs_to == home_ap[:, None], received, -1)
    return np.asarray(received.argmax(axis=1))


def _cache_weight(users: int, scenario: Scenario, rng: np.random.Generator) -> Floats:
    """Equation 2: 1 + ν·q·m, where q is the popularity of the user's page and m is 1 if it is cached."""
    popularity, cumulative = _zipf(scenario.pages, scenario.zipf_exponent)
    page = np.searchsorted(cumulative[:-1], rng.random(users))
    return 1 + scenario.cache_gain * popularity[page] * (page < scenario.cached_pages)


@lru_cache(maxsize=4)
def _zipf(pages: int, exponent: float) -> tuple[Floats, Floats]:
    popularity = np.arange(1.0, pages + 1) ** -exponent
    popularity /= popularity.sum()
    return popularity, np.cumsum(popularity)
