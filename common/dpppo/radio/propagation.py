"""Path loss, line of sight and shadowing on a drop's links. Each tier of senders has its own model."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from dpppo.core.arrays import Bools, Floats
from dpppo.radio.path_loss import URBAN_MODELS, UrbanModel
from dpppo.radio.scenario import Scenario

POWER_LAW_SHADOW_CORRELATION_M = 37.0


class Propagation:
    """Links are [users, senders]: the APs, then the small cells, then the HPN, which is of the APs' tier."""

    def __init__(self, scenario: Scenario, links: tuple[int, int], rng: np.random.Generator) -> None:
        self._scenario = s = scenario
        self._tiers = [(slice(None), _urban_model(s.path_loss, s.ap_height_m))]
        if s.small_cells:  # their columns are written over the first tier's
            path_loss = s.small_cell_path_loss or ("exponent" if s.path_loss == "exponent" else "umi")
            self._tiers.append((slice(s.aps, -1), _urban_model(path_loss, s.small_cell_height_m)))
        urban = any(model for _, model in self._tiers)
        self._obstruction = rng.random(links) if urban else np.zeros(links)
        self._shadow = rng.standard_normal(links) if s.shadowing_db or urban else np.zeros(links)

    def mean_gain(self, distance_m: Floats) -> Floats:
        """Path loss and shadowing."""
        s, gain = self._scenario, np.empty_like(distance_m)
        for senders, model in self._tiers:
            own_m, shadow = distance_m[:, senders], self._shadow[:, senders]
            if model is None:
                gain[:, senders] = np.maximum(own_m, s.min_distance_m) ** -s.path_loss_exponent
                if s.shadowing_db:
                    gain[:, senders] *= 10 ** (shadow * s.shadowing_db / 10)
            else:
                in_sight = self._line_of_sight(model, senders, own_m)
                sigma_db = np.where(in_sight, *model.shadowing_db) if s.shadowing_db is None else s.shadowing_db
                gain[:, senders] = 10 ** ((shadow * sigma_db - model.loss_db(own_m, s.carrier_ghz, in_sight)) / 10)
        return gain

    def move(self, distance_m: Floats, stride_m: float, rng: np.random.Generator) -> None:
        """Shadowing changes as users take a step from where they are at `distance_m`."""
        correlation_m = np.empty_like(distance_m)
        for senders, model in self._tiers:
            if model is None:
                correlation_m[:, senders] = POWER_LAW_SHADOW_CORRELATION_M
            else:
                in_sight = self._line_of_sight(model, senders, distance_m[:, senders])
                correlation_m[:, senders] = np.where(in_sight, *model.shadow_correlation_m)
        kept = np.exp(-stride_m / correlation_m)
        self._shadow = kept * self._shadow + np.sqrt(1 - kept**2) * rng.standard_normal(distance_m.shape)

    def _line_of_sight(self, model: UrbanModel, senders: slice, distance_m: Floats) -> Bools:
        """A link has it while its probability is above the link's obstruction."""
        if self._scenario.line_of_sight == "random":
            return self._obstruction[:, senders] < model.los_probability(distance_m)
        return np.full(distance_m.shape, self._scenario.line_of_sight == "always")


def _urban_model(path_loss: str, height_m: float | None) -> UrbanModel | None:
    """None stands for the power law."""
    model = URBAN_MODELS.get(path_loss)
    return replace(model, mast_m=height_m) if model and height_m else model
