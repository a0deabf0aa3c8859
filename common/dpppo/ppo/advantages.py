"""Generalised advantage estimation."""

import numpy as np

from dpppo.arrays import Bools, Floats32


def estimate_advantages(
    rewards: Floats32, values: Floats32, ended: Bools, final_values: Floats32, discount: float, gae_lambda: float
) -> Floats32:
    """Advantages [steps, environments].

    `values` has one more step, for the observations at which the rollout stopped. Where an episode `ended`,
    `final_values` is V(its true last observation) if a time limit cut it, and 0 if it terminated.
    """
    surprise = rewards + discount * np.where(ended, final_values, values[1:]) - values[:-1]
    carry = np.where(ended, 0, discount * gae_lambda).astype(np.float32)
    advantages = surprise.astype(np.float32)
    for step in range(len(rewards) - 2, -1, -1):
        advantages[step] += carry[step] * advantages[step + 1]
    return advantages
