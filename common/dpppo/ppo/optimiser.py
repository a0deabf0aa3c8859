"""The server's updates: Adam on a flat vector, and the rule for the KL coefficient ξ."""

import numpy as np

from dpppo.arrays import Floats32

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8
KL_COEF_BOUNDS = (1e-3, 1e3)


def adam_step(
    parameters: Floats32, moments: Floats32, gradient: Floats32, step: int, learning_rate: float, max_norm: float
) -> None:
    """Clip `gradient`, which is used up, and take Adam's `step`-th step in place. `moments` is [2, size]."""
    first, second = moments
    gradient *= (1 - BETA1) * min(1.0, max_norm / (float(np.sqrt(gradient @ gradient)) + 1e-12))
    gradient += 1e-17  # a dead unit's moments would decay into denormal numbers, which are slow
    first *= BETA1
    first += gradient
    gradient *= gradient
    gradient *= (1 - BETA2) / (1 - BETA1) ** 2
    second *= BETA2
    second += gradient
    spread_bias = (1 - BETA2**step) ** 0.5
    update = np.sqrt(second, out=gradient)
    update += EPSILON * spread_bias
    np.divide(first, update, out=update)
    update *= learning_rate * spread_bias / (1 - BETA1**step)
    parameters -= update


def adapt_kl_coef(kl_coef: float, kl: float, target: float, band: float, factor: float) -> float:
    """ξ is multiplied by `factor` when KL is above band·target, and divided by it when KL is under target/band."""
    if kl > target * band:
        kl_coef *= factor
    elif kl < target / band:
        kl_coef /= factor
    return min(max(kl_coef, KL_COEF_BOUNDS[0]), KL_COEF_BOUNDS[1])
