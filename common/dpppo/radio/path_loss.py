"""Path loss of 3GPP TR 38.901 (tables 7.4.1-1, 7.4.2-1 and 7.5-6), for an outdoor user at 1.5 m."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from dpppo.core.arrays import Bools, Floats

LIGHT_M_S = 3e8
USER_HEIGHT_M = 1.5


@dataclass(frozen=True)
class UrbanModel:
    mast_m: float
    los_intercept_db: float
    los_slope_db: float  # a decade of distance, up to the breakpoint
    nlos_db: tuple[float, float, float]  # intercept, and slopes for a decade of distance and of frequency
    los_decay_m: float
    shadowing_db: tuple[float, float]  # with line of sight, and without
    shadow_correlation_m: tuple[float, float]  # likewise: the movement over which it decorrelates

    def loss_db(self, distance_m: Floats, carrier_ghz: float, line_of_sight: Bools) -> Floats:
        """`distance_m` is along the ground. The model starts at 10 m."""
        rise_m = self.mast_m - USER_HEIGHT_M
        breakpoint_m = 4 * (self.mast_m - 1) * (USER_HEIGHT_M - 1) * carrier_ghz * 1e9 / LIGHT_M_S
        decades, carrier_decades = np.log10(np.hypot(np.maximum(distance_m, 10), rise_m)), np.log10(carrier_ghz)
        beyond = np.maximum(decades - np.log10(np.hypot(breakpoint_m, rise_m)), 0)  # where the slope is 40 dB
        los_db = self.los_intercept_db + self.los_slope_db * (decades - beyond) + 40 * beyond + 20 * carrier_decades
        nlos_db = self.nlos_db[0] + self.nlos_db[1] * decades + self.nlos_db[2] * carrier_decades
        return np.asarray(np.where(line_of_sight, los_db, np.maximum(los_db, nlos_db)))

    def los_probability(self, distance_m: Floats) -> Floats:
        near: Floats = 18 / np.maximum(distance_m, 18)
        return near + np.exp(-distance_m / self.los_decay_m) * (1 - near)


URBAN_MODELS = {
    "uma": UrbanModel(25, 28.0, 22, (13.54, 39.08, 20), 63, (4, 6), (37, 50)),
    "umi": UrbanModel(10, 32.4, 21, (22.4, 35.3, 21.3), 36, (4, 7.82), (10, 13)),
}
