"""The parameters that a run begins with."""

import numpy as np

from dpppo.core.arrays import Floats32
from dpppo.ppo.spec import ModelSpec, layers


def initial_parameters(spec: ModelSpec, seed: int) -> Floats32:
    """A user's network has its own. Ours are orthogonal, and so small at the actor's end that it ignores its inputs."""
    if spec.network:
        from dpppo.ppo.networks import Networks

        return Networks(spec, seed).flat.numpy()
    rng, flat = np.random.default_rng(seed), np.zeros(spec.size, np.float32)
    for part, widths, last_gain in (
        (flat, spec.actor_widths, 0.01),
        (flat[spec.actor_size :], spec.critic_widths, 0.3),
    ):
        for depth, (weights, _) in enumerate(layers(part, widths), start=2):
            tall, _ = np.linalg.qr(rng.normal(size=(max(weights.shape), min(weights.shape))))
            weights[:] = (tall if tall.shape == weights.shape else tall.T) * (
                last_gain if depth == len(widths) else 2**0.5
            )
    return flat
