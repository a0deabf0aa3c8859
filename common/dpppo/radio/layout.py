"""Where a drop's APs, small cells and users stand. Positions are complex numbers, x + iy in metres."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dpppo.core.arrays import Bools, Ints
from dpppo.radio.scenario import Scenario

Positions = NDArray[np.complex128]

_TRIES = 16  # for a spot that is clear of the others


class Layout(NamedTuple):
    aps_m: Positions
    small_cells_m: Positions  # each AP's in turn
    users_m: Positions
    dropped_around: Ints  # each user's AP


def lay_out(scenario: Scenario, rng: np.random.Generator) -> Layout:
    aps_m = _ap_positions(scenario, rng)
    home = np.repeat(np.arange(scenario.aps), _loads(scenario, rng))
    users_m = aps_m[home] + _uniform_in_ring(scenario.min_distance_m, scenario.max_distance_m, len(home), rng)
    if not (scenario.hot_spots or scenario.small_cells):
        return Layout(aps_m, aps_m[:0], users_m, home)
    # A stream of their own, so that more small cells leave the users where they were.
    spots_m = aps_m[:, None] + _spots(scenario, np.random.default_rng(rng.integers(2**63)))
    if scenario.hot_spots:
        centre_m = spots_m[home, rng.integers(scenario.hot_spots, size=len(home))]
        crowded_m = centre_m + _uniform_in_ring(0.0, scenario.hot_spot_radius_m, len(home), rng)
        users_m = np.where(rng.random(len(home)) < scenario.hot_spot_share, crowded_m, users_m)
    return Layout(aps_m, spots_m[:, : scenario.small_cells].ravel(), users_m, home)


def walk(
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


def _spots(scenario: Scenario, rng: np.random.Generator) -> Positions:
    """[APs, spots], from the AP. Hot spots take the first ones, and so do small cells. Given room, none overlap."""
    apart_m, aps = 2 * scenario.hot_spot_radius_m, scenario.aps
    edge_m = min(apart_m, scenario.max_distance_m - scenario.min_distance_m) / 2
    spots_m = np.zeros((aps, max(scenario.hot_spots, scenario.small_cells)), np.complex128)
    for spot in range(spots_m.shape[1]):
        tries_m = _uniform_in_ring(
            scenario.min_distance_m + edge_m, scenario.max_distance_m - edge_m, aps * _TRIES, rng
        ).reshape(aps, _TRIES)
        room_m = np.abs(tries_m[:, :, None] - spots_m[:, None, :spot]).min(axis=2, initial=apart_m)
        spots_m[:, spot] = tries_m[np.arange(aps), room_m.argmax(axis=1)]
    return spots_m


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
