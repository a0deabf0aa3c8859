"""Other scenarios made from one, for workers to train on."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from dpppo.radio.scenario import Scenario
from dpppo.settings.models import overlaid
from dpppo.settings.presets import PRESETS

PATCH_APS = 19  # the policy sees one neighbourhood at a time, so a larger network teaches it nothing more


def vary(scenario: Scenario, rng: np.random.Generator) -> Scenario:
    """The same kind of network with another load, power, spacing and path-loss exponent."""
    load, power = rng.uniform(0.8, 1.25), _log_uniform(0.5, 1.25, rng)
    return scenario.model_copy(
        update={
            "users_per_ap": max(1, round(scenario.users_per_ap * load)),
            "ap_power_w": scenario.ap_power_w * power,
            "small_cell_power_w": tuple(power_w * power for power_w in scenario.small_cell_power_w),
            "ap_spacing_m": scenario.ap_spacing_m * rng.uniform(0.85, 1.15),
            "path_loss_exponent": scenario.path_loss_exponent + rng.uniform(-0.1, 0.4),
        }
    )


def patch(scenario: Scenario, rng: np.random.Generator) -> Scenario:
    """A part of a large network: on real sites, those around one of them. An AP keeps all its small cells."""
    aps = max(1, PATCH_APS // (1 + scenario.small_cells))
    if scenario.aps <= aps:
        return scenario
    if scenario.sites_m is None:
        return scenario.model_copy(update={"aps": aps})
    sites_m = np.array(scenario.sites_m)
    nearest = np.argsort(np.linalg.norm(sites_m - rng.choice(sites_m), axis=1))[:aps]
    return scenario.model_copy(update={"aps": aps, "sites_m": sites_m[nearest].tolist()})


def wide(rng: np.random.Generator) -> Scenario:
    """Half the time a variant of `hetnet` or `uneven`, and otherwise almost any network. 15% are practical."""
    if (kind := rng.random()) < 0.5:
        return vary(Scenario(**PRESETS["uneven"]) if kind < 0.14 else Scenario(aps=37 if kind < 0.16 else 7), rng)
    if kind < 0.73:
        return Scenario(**_any_network(rng))
    if kind < 0.85:
        return Scenario(**_any_network(rng) | _one_practical_key(rng))
    network = _any_network(rng) if kind < 0.925 else _tiered_network(rng)
    return _with_priorities(Scenario(**overlaid(network, {"model": "practical"})), rng)


def _any_network(rng: np.random.Generator) -> dict[str, Any]:
    one_of = partial(_one_of, rng)
    channels, depth = one_of(1, 2, 3, 4, 5, 6, 8, 10, 16), one_of(1, 2, 2, 3, 3, 4, 4, 4)
    power_w, exponent = rng.uniform(2, 12), rng.uniform(2, 4)
    edge_snr = _log_uniform(3, 1e5, rng)
    return {
        "aps": one_of(1, 2, 3, 4, 7, 7, 9, 12, 12, 19),
        "layout": one_of("hexagonal", "random"),
        "ap_spacing_m": _log_uniform(250, 1300, rng),
        "users_per_ap": max(2, round(channels * _log_uniform(0.6, 4, rng))),
        "load_spread": one_of(0, 0.3, 0.7),
        "association": one_of("dropped", "strongest"),
        "channels": channels,
        "path_loss_exponent": exponent,
        "shadowing_db": one_of(0, 4, 8),
        "fading": one_of("rayleigh", "rayleigh", "off"),
        "hpn_power_w": one_of(0, 40),
        "noise_w": power_w / channels * 400**-exponent / edge_snr,
        "ap_power_w": power_w,
        "user_power_w": power_w / channels * rng.uniform(0.3, 1.5) if rng.random() < 0.08 else None,
        "min_sinr_db": one_of(-3, 0, 0, 0, 3, 5, 8),
        "min_users_per_channel": min(one_of(1, 1, 2), depth),
        "max_users_per_channel": depth,
        "fairness_weight": one_of(0, 1, 1),
        "outage_penalty": one_of(0, 1, 3, 3, 3, 3, 6, 20),
    }


def _one_practical_key(rng: np.random.Generator) -> dict[str, Any]:
    values = {
        "multi_channel": True,
        "choose_ap": True,
        "proportional_fair": True,
        "link_efficiency": rng.uniform(0.4, 0.9),
        "max_sinr_db": rng.uniform(12, 30),
        "sic_residual": _log_uniform(1e-3, 0.1, rng),
        "margin_db": rng.uniform(1, 8),
    }
    key = _one_of(rng, *values)
    return {key: values[key]}


def _tiered_network(rng: np.random.Generator) -> dict[str, Any]:
    """Like `campus`, with its band cut into fewer channels."""
    one_of = partial(_one_of, rng)
    campus = {key: value for key, value in PRESETS["campus"].items() if key in Scenario.model_fields}
    aps, channels = one_of(1, 1, 1, 2, 3), one_of(4, 6, 8, 12, 16)
    small_cells = int(rng.integers(1, min(8, PATCH_APS // aps - 1) + 1))
    return campus | {
        "aps": aps,
        "ap_power_w": _log_uniform(10, 60, rng),
        "small_cells": small_cells,
        "small_cell_power_w": [_log_uniform(0.1, 6, rng) for _ in range(small_cells)],
        "users_per_ap": round((1 + small_cells) * rng.uniform(3, 9)),
        "hot_spots": int(rng.integers(small_cells + 2)),
        "channels": channels,
        "channel_bandwidth_hz": campus["channels"] * campus["channel_bandwidth_hz"] / channels,
        "fading": one_of("off", "off", "rayleigh"),
    }


def _with_priorities(scenario: Scenario, rng: np.random.Generator) -> Scenario:
    """At times, a guarantee of up to 1 bit/s/Hz on an even share of an AP's band, and a higher weight."""
    if rng.random() < 0.6:
        return scenario
    share_hz = scenario.channels * scenario.channel_bandwidth_hz * scenario.all_aps / scenario.users
    priorities = {"priority_rate_bps": share_hz * _log_uniform(0.1, 1, rng), "priority_weight": _one_of(rng, 1.0, 3.0)}
    return scenario.model_copy(update=priorities)


def _one_of(rng: np.random.Generator, *choices: Any) -> Any:
    return choices[rng.integers(len(choices))]


def _log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
