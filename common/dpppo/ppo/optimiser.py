"""The server's updates: Adam on a flat vector, and the rule for the KL coefficient ξ."""

import numpy as np

from dpppo.core.arrays import Floats32
from dpppo.core.jit import entry

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8
KL_COEF_BOUNDS = (1e-3, 1e3)


@entry
def add_scaled(total: Floats32, values: Floats32, weight: float) -> None:
    for i in range(len(total)):
        total[i] += np.float32(weight) * values[i]


@entry
def adam_step(
    parameters: Floats32, first: Floats32, second: Floats32, gradient: Floats32, step: int, rate: float, max_norm: float
) -> None:
    """Clip `gradient` and take Adam's `step`-th step, in place and in one pass."""
    squared_norm = np.float32(0)
    for i in range(len(gradient)):
        squared_norm += gradient[i] * gradient[i]
    scale, spread_bias = np.float32(min(1.0, max_norm / (np.sqrt(squared_norm) + 1e-12))), (1 - BETA2**step) ** 0.5
    stride, epsilon = np.float32(rate * spread_bias / (1 - BETA1**step)), np.float32(EPSILON * spread_bias)
    for i in range(len(gradient)):
        slope = gradient[i] * scale + np.float32(1e-16)  # a dead unit's moments would decay into slow, denormal numbers
        first[i] += np.float32(1 - BETA1) * (slope - first[i])
        second[i] += np.float32(1 - BETA2) * (slope * slope - second[i])
        parameters[i] -= stride * first[i] / (np.sqrt(second[i]) + epsilon)


def adapt_kl_coef(kl_coef: float, kl: float, target: float, band: float, factor: float) -> float:
    """ξ is multiplied by `factor` when KL is above band·target, and divided by it when KL is under target/band."""
    if kl > target * band:
        kl_coef *= factor
    elif kl < target / band:
        kl_coef /= factor
    return min(max(kl_coef, KL_COEF_BOUNDS[0]), KL_COEF_BOUNDS[1])
