"""Draws snapshots from a scenario. Positions are complex numbers, x + iy in metres."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dpppo.core.arrays import Bools, Floats, Ints
from dpppo.radio.fading import later_powers
from dpppo.radio.path_loss import LIGHT_M_S, URBAN_MODELS
from dpppo.radio.scenario import Scenario
from dpppo.radio.snapshot import SCALAR_KEYS, Snapshot

Positions = NDArray[np.complex128]

POWER_LAW_SHADOW_CORRELATION_M = 37.0


@dataclass(frozen=True, eq=False)
class Slot:
    """A simulated snapshot, with where its APs and users stand."""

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
    aps_m = _ap_positions(scenario, rng)
    dropped_around = np.repeat(np.arange(scenario.aps), _loads(scenario, rng))
    users = len(dropped_around)
    users_m = aps_m[dropped_around] + _uniform_in_ring(scenario.min_distance_m, scenario.max_distance_m, users, rng)
    cache_weight = _cache_weight(users, scenario, rng)
    senders_m = np.append(aps_m, scenario.hpn_distance_m)
    links = (users, len(senders_m))
    obstruction = rng.random(links) if scenario.path_loss != "exponent" else np.zeros(links)
    shadow = (
        rng.standard_normal(links) if scenario.shadowing_db or scenario.path_loss != "exponent" else np.zeros(links)
    )
    stride_m = scenario.speed_m_s * scenario.slot_s
    step_m = stride_m * np.exp(2j * np.pi * rng.random(users))
    shape = (*links, scenario.channels)
    fading = np.ones(shape) if scenario.fading == "off" else rng.standard_exponential(shape)
    rules: dict[str, Any] = scenario.model_dump(include=set(SCALAR_KEYS)) | {"noise_w": scenario.channel_noise_w}
    home_ap, distance_m = dropped_around, np.abs(users_m[:, None] - senders_m)
    for slot in range(1, scenario.slots + 1):
        line_of_sight = _line_of_sight(scenario, distance_m, obstruction)
        mean_gain = _mean_gain(scenario, distance_m, line_of_sight, shadow)
        serving_ap = mean_gain[:, :-1].argmax(axis=1) if scenario.association == "strongest" else home_ap
        gain = fading * mean_gain[..., None]
        external_w = gain[:, -1] * scenario.hpn_power_w / scenario.channels
        snapshot = Snapshot(
            gain[:, :-1], serving_ap=serving_ap, external_w=external_w, cache_weight=cache_weight, **rules
        )
        yield Slot(snapshot, aps_m, users_m)
        if slot == scenario.slots:
            return
        if slot == 1:  # from a stream of its own, so that the later drops are the same at any speed
            rng = np.random.default_rng(rng.integers(2**63))
            doppler_cycles = stride_m * scenario.carrier_ghz * 1e9 / LIGHT_M_S
            fadings = later_powers(fading, scenario.slots, doppler_cycles, rng)
        nearest_before = distance_m[:, :-1].argmin(axis=1)
        users_m, step_m = _walk(scenario, aps_m, users_m, step_m, rng)
        distance_m = np.abs(users_m[:, None] - senders_m)
        nearest = distance_m[:, :-1].argmin(axis=1)
        home_ap = np.where(nearest == nearest_before, home_ap, nearest)
        kept = np.exp(-stride_m / _shadow_correlation_m(scenario, line_of_sight))
        shadow = kept * shadow + np.sqrt(1 - kept**2) * rng.standard_normal(links)
        if scenario.fading != "off":
            fading = next(fadings)


def _walk(
    scenario: Scenario, aps_m: Positions, users_m: Positions, step_m: Positions, rng: np.random.Generator
) -> tuple[Positions, Positions]:
    """Users' next positions and steps. One who would be past `max_distance_m` from every AP turns back."""

    def outside(positions_m: Positions) -> Bools:
        return np.asarray(np.abs(positions_m[:, None] - aps_m).min(axis=1) > scenario.max_distance_m)

    step_m = np.where(outside(users_m + step_m), -step_m, step_m)
    users_m = users_m + step_m
    lost = np.flatnonzero(outside(users_m))  # no room for a step in either direction
    around_m = _uniform_in_ring(scenario.min_distance_m, scenario.max_distance_m, len(lost), rng)
    nearest = np.abs(users_m[lost, None] - step_m[lost, None] - aps_m).argmin(axis=1)
    users_m[lost] = aps_m[nearest] + around_m
    return users_m, step_m


def _ap_positions(scenario: Scenario, rng: np.random.Generator) -> Positions:
    if scenario.sites_m is not None:
        sites_m: Positions = np.array(scenario.sites_m) @ np.array([1, 1j])
        sites_m -= sites_m.mean()
        return sites_m[np.sort(np.argsort(np.abs(sites_m), kind="stable")[: scenario.aps])]
    if scenario.layout == "hexagonal":
        return _hexagonal_grid(scenario.aps) * scenario.ap_spacing_m
    area_m2 = scenario.aps * scenario.ap_spacing_m**2 * np.sqrt(3) / 2
    return _uniform_in_ring(0.0, np.sqrt(area_m2 / np.pi), scenario.aps, rng)


@cache
def _hexagonal_grid(count: int) -> Positions:
    """The `count` points of a unit triangular lattice that are nearest its centre."""
    reach = int(np.sqrt(count)) + 1
    steps = np.arange(-reach, reach + 1)
    lattice: Positions = (steps[:, None] + steps * np.exp(1j * np.pi / 3)).ravel()
    return lattice[np.lexsort((np.angle(lattice).round(6), np.abs(lattice).round(6)))[:count]]


def _uniform_in_ring(inner_m: float, outer_m: float, count: int, rng: np.random.Generator) -> Positions:
    direction: Positions = np.exp(2j * np.pi * rng.random(count))
    return direction * np.sqrt(rng.uniform(inner_m**2, outer_m**2, count))


def _loads(scenario: Scenario, rng: np.random.Generator) -> Ints:
    """Users of each AP: at least one, and always the same total."""
    if scenario.load_spread == 0:
        return np.full(scenario.aps, scenario.users_per_ap)
    share = rng.lognormal(0, scenario.load_spread, scenario.aps)
    return 1 + rng.multinomial(scenario.aps * (scenario.users_per_ap - 1), share / share.sum())


def _line_of_sight(scenario: Scenario, distance_m: Floats, obstruction: Floats) -> Bools:
    """A link has it while its probability is above the link's `obstruction`."""
    if scenario.path_loss != "exponent" and scenario.line_of_sight == "random":
        return obstruction < URBAN_MODELS[scenario.path_loss].los_probability(distance_m)
    return np.full(distance_m.shape, scenario.line_of_sight == "always")


def _mean_gain(scenario: Scenario, distance_m: Floats, line_of_sight: Bools, shadow: Floats) -> Floats:
    """Path loss and shadowing."""
    if scenario.path_loss == "exponent":
        gain: Floats = np.maximum(distance_m, scenario.min_distance_m) ** -scenario.path_loss_exponent
        return gain * 10 ** (shadow * scenario.shadowing_db / 10) if scenario.shadowing_db else gain
    model = URBAN_MODELS[scenario.path_loss]
    sigma_db = np.where(line_of_sight, *model.shadowing_db) if scenario.shadowing_db is None else scenario.shadowing_db
    return 10 ** ((shadow * sigma_db - model.loss_db(distance_m, scenario.carrier_ghz, line_of_sight)) / 10)


def _shadow_correlation_m(scenario: Scenario, line_of_sight: Bools) -> Floats | float:
    if scenario.path_loss == "exponent":
        return POWER_LAW_SHADOW_CORRELATION_M
    return np.where(line_of_sight, *URBAN_MODELS[scenario.path_loss].shadow_correlation_m)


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
