"""The rule for ξ, the weight of the KL penalty."""

KL_COEF_BOUNDS = (1e-3, 1e3)


def adapt_kl_coef(kl_coef: float, kl: float, target: float, band: float, factor: float) -> float:
    """ξ is multiplied by `factor` when KL is above band·target, and divided by it when KL is under target/band."""
    if kl > target * band:
        kl_coef *= factor
    elif kl < target / band:
        kl_coef /= factor
    return min(max(kl_coef, KL_COEF_BOUNDS[0]), KL_COEF_BOUNDS[1])
