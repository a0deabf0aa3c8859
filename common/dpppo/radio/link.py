"""The link model: a layer's SINR, and what it carries. The score and the solvers' kernels both call it.

A *layer* is one user's signal on one channel.
"""

import math
from typing import TypeVar

import numpy as np

from dpppo.core.arrays import Floats

Values = TypeVar("Values", float, Floats)

NATS_PER_BIT = math.log(2)


def disturbance(noise: Values, stronger: Values, weaker: Values, sic_residual: float) -> Values:
    """Equation 1's denominator. A user hears the stronger users' power whole, and cancels most of the weaker users'."""
    return noise + stronger + sic_residual * weaker


def nats_at(sinr: Values) -> Values:
    """Shannon's rate, in nats a second for each hertz."""
    return np.log1p(sinr)  # type: ignore[no-any-return]


def sinr_for(nats: Values) -> Values:
    return np.expm1(nats)  # type: ignore[no-any-return]


def layer_nats(sinr: Values, min_sinr: float, max_sinr: float) -> Values:
    """A modem decodes nothing under `min_sinr`, and has no better scheme than that for `max_sinr`."""
    return np.log1p(np.minimum(sinr, max_sinr)) * (sinr >= min_sinr)  # type: ignore[no-any-return]
