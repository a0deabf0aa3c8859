"""The link model: what a channel carries at a given SINR. The score and the solvers' kernels both call it."""

import math
from typing import TypeVar

import numpy as np

from dpppo.core.arrays import Floats

Values = TypeVar("Values", float, Floats)

NATS_PER_BIT = math.log(2)


def nats_at(sinr: Values) -> Values:
    """Shannon's rate, in nats a second for each hertz."""
    return np.log1p(sinr)  # type: ignore[no-any-return]


def sinr_for(nats: Values) -> Values:
    return np.expm1(nats)  # type: ignore[no-any-return]
