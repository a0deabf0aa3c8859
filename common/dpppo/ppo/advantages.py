"""Generalised advantage estimation, and the units in which the critic speaks."""

from typing import NamedTuple

import numpy as np

from dpppo.core.arrays import Bools
from dpppo.ppo.moments import Reals


class ValueUnits(NamedTuple):
    """Rewards are measured from `reward_origin`, and the value of those is mean + std × the critic's output.

    The defaults change nothing. With the run's own mean reward and the moments of its returns, the critic's task is
    the same for r as for a·r + b. Before any return has differed, std is 0, and the critic's errors count for nothing.
    """

    reward_origin: float = 0.0
    mean: float = 0.0
    std: float = 1.0

    def values(self, outputs: Reals) -> Reals:
        return self.mean + self.std * outputs

    def centre(self, rewards: Reals, discount: float, lengths_vary: bool) -> tuple[Reals, float]:
        """The rewards less their origin, and the value of having terminated that keeps the best policy the same.

        An episode that ends gives up the origin for ever after. If all end at the same step, no action changes that.
        """
        if not lengths_vary:
            return rewards - self.reward_origin, 0.0
        if discount == 1:  # "for ever after" has no finite value
            return rewards, 0.0
        return rewards - self.reward_origin, -self.reward_origin / (1 - discount)


def estimate_advantages(
    rewards: Reals, values: Reals, ended: Bools, final_values: Reals, discount: float, gae_lambda: float
) -> Reals:
    """Advantages [steps, environments].

    `values` has one more step, for the observations at which the rollout stopped. Where an episode `ended`,
    `final_values` is V(its true last observation) if a time limit cut it, and the value of an ending if it terminated.
    """
    advantages = rewards + discount * np.where(ended, final_values, values[1:]) - values[:-1]
    carry = np.where(ended, 0, discount * gae_lambda).astype(advantages.dtype)
    for step in range(len(rewards) - 2, -1, -1):
        advantages[step] += carry[step] * advantages[step + 1]
    return advantages
