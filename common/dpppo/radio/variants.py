"""Other scenarios made from one, for workers to train on."""

from __future__ import annotations

from typing import Any

import numpy as np

from dpppo.radio.scenario import Scenario
from dpppo.settings.presets import PRESETS

PATCH_APS = 19  # the policy sees one neighbourhood at a time, so a larger network teaches it nothing more


def vary(scenario: Scenario, rng: np.random.Generator) -> Scenario:
    """The same kind of network with another load, power, spacing and path-loss exponent."""
    return scenario.model_copy(
        update={
            "users_per_ap": max(1, round(scenario.users_per_ap * rng.uniform(0.8, 1.25))),
            "ap_power_w": scenario.ap_power_w * _log_uniform(0.5, 1.25, rng),
            "ap_spacing_m": scenario.ap_spacing_m * rng.uniform(0.85, 1.15),
            "path_loss_exponent": scenario.path_loss_exponent + rng.uniform(-0.1, 0.4),
        }
    )


def patch(scenario: Scenario, rng: np.random.Generator) -> Scenario:
    """A part of a large network: on real sites, those around one of them."""
    if scenario.aps <= PATCH_APS:
        return scenario
    if scenario.sites_m is None:
        return scenario.model_copy(update={"aps": PATCH_APS})
    sites_m = np.array(scenario.sites_m)
    nearest = np.argsort(np.linalg.norm(sites_m - rng.choice(sites_m), axis=1))[:PATCH_APS]
    return scenario.model_copy(update={"aps": PATCH_APS, "sites_m": sites_m[nearest].tolist()})


def wide(rng: np.random.Generator) -> Scenario:
    """About half the time a variant of `hetnet` or `uneven`, and otherwise almost any network of the model."""
    if (kind := rng.random()) < 0.55:
        return vary(Scenario(**PRESETS["uneven"]) if kind < 0.15 else Scenario(aps=37 if kind < 0.17 else 7), rng)

    def one_of(*choices: Any) -> Any:
        return choices[rng.integers(len(choices))]

    channels, depth = one_of(1, 2, 3, 4, 5, 6, 8, 10, 16), one_of(1, 2, 2, 3, 3, 4, 4, 4)
    power_w, exponent = rng.uniform(2, 12), rng.uniform(2, 4)
    edge_snr = _log_uniform(3, 1e5, rng)
    return Scenario(
        aps=one_of(1, 2, 3, 4, 7, 7, 9, 12, 12, 19),
        layout=one_of("hexagonal", "random"),
        ap_spacing_m=_log_uniform(250, 1300, rng),
        users_per_ap=max(2, round(channels * _log_uniform(0.6, 4, rng))),
        load_spread=one_of(0, 0.3, 0.7),
        association=one_of("dropped", "strongest"),
        channels=channels,
        path_loss_exponent=exponent,
        shadowing_db=one_of(0, 4, 8),
        fading=one_of("rayleigh", "rayleigh", "off"),
        hpn_power_w=one_of(0, 40),
        noise_w=power_w / channels * 400**-exponent / edge_snr,
        ap_power_w=power_w,
        user_power_w=power_w / channels * rng.uniform(0.3, 1.5) if rng.random() < 0.08 else None,
        min_sinr_db=one_of(-3, 0, 0, 0, 3, 5, 8),
        min_users_per_channel=min(one_of(1, 1, 2), depth),
        max_users_per_channel=depth,
        fairness_weight=one_of(0, 1, 1),
        outage_penalty=one_of(0, 1, 3, 3, 3, 3, 6, 20),
    )


def _log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
