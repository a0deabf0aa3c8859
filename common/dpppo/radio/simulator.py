"""Draws snapshots from a scenario. Positions are complex numbers, x + iy in metres."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dpppo.arrays import Floats, Ints
from dpppo.radio.path_loss import LIGHT_M_S, URBAN_MODELS
from dpppo.radio.scenario import Scenario
from dpppo.radio.snapshot import SCALAR_KEYS, Snapshot

Positions = NDArray[np.complex128]

SHADOW_CORRELATION_M = 37.0  # shadowing decorrelates over this much movement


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
        yield from islice(_drop(scenario, rng), scenario.slots)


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
    fading = _fading(scenario, (*links, scenario.channels), rng)
    rules: dict[str, Any] = {key: getattr(scenario, key) for key in SCALAR_KEYS} | {"noise_w": scenario.channel_noise_w}
    step_m = scenario.speed_m_s * scenario.slot_s
    heading = np.exp(2j * np.pi * rng.random(users))
    while True:
        mean_gain = _mean_gain(scenario, np.abs(users_m[:, None] - senders_m), obstruction, shadow)
        serving_ap = mean_gain[:, :-1].argmax(axis=1) if scenario.association == "strongest" else dropped_around
        gain = next(fading) * mean_gain[..., None]
        external_w = gain[:, -1] * scenario.hpn_power_w / scenario.channels
        snapshot = Snapshot(
            gain[:, :-1], serving_ap=serving_ap, external_w=external_w, cache_weight=cache_weight, **rules
        )
        yield Slot(snapshot, aps_m, users_m)
        users_m = users_m + step_m * heading
        shadow = _drift(shadow, np.exp(-step_m / SHADOW_CORRELATION_M), rng)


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


def _mean_gain(scenario: Scenario, distance_m: Floats, obstruction: Floats, shadow: Floats) -> Floats:
    """Path loss and shadowing. A link has line of sight while its probability is above its `obstruction`."""
    if scenario.path_loss == "exponent":
        gain: Floats = np.maximum(distance_m, scenario.min_distance_m) ** -scenario.path_loss_exponent
        return gain * 10 ** (shadow * scenario.shadowing_db / 10) if scenario.shadowing_db else gain
    model = URBAN_MODELS[scenario.path_loss]
    by_chance = scenario.line_of_sight == "random"
    chance = model.los_probability(distance_m) if by_chance else float(scenario.line_of_sight == "always")
    line_of_sight = obstruction < chance
    sigma_db = np.where(line_of_sight, *model.shadowing_db) if scenario.shadowing_db is None else scenario.shadowing_db
    return 10 ** ((shadow * sigma_db - model.loss_db(distance_m, scenario.carrier_ghz, line_of_sight)) / 10)


def _fading(scenario: Scenario, shape: tuple[int, ...], rng: np.random.Generator) -> Iterator[Floats]:
    """Unit-mean power gains. From slot to slot the coefficients have Jakes' correlation, J₀(2π·Doppler·slot)."""
    while scenario.fading == "off":
        yield np.ones(shape)
    power = rng.standard_exponential(shape)
    yield power
    from scipy.special import j0  # only for moving users, and slow to import

    correlation = j0(2 * np.pi * scenario.speed_m_s * scenario.carrier_ghz * 1e9 / LIGHT_M_S * scenario.slot_s)
    parts = np.array([np.sqrt(2 * power), np.zeros(shape)])  # the first phase makes no difference
    while True:
        parts = _drift(parts, correlation, rng)
        yield (parts**2).mean(axis=0)


def _drift(normal: Floats, correlation: float, rng: np.random.Generator) -> Floats:
    return correlation * normal + (1 - correlation**2) ** 0.5 * rng.standard_normal(normal.shape)  # type: ignore[no-any-return]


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
