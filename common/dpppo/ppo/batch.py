"""Samples to learn from."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from dpppo.core.arrays import Floats32, Ints
from dpppo.ppo.moments import Reals


@dataclass(eq=False)
class Batch:
    """Sample i owns the next `row_counts[i]` entries of the arrays that are by row."""

    row_counts: Ints
    actor_inputs: Floats32  # by row
    old_policy: Floats32  # by row: the parameters of the distribution that drew the action
    actions: Any  # by row
    critic_inputs: Floats32
    advantages: Reals
    returns: Reals

    def __len__(self) -> int:
        return len(self.row_counts)

    def select(self, samples: Ints) -> Batch:
        counts = self.row_counts[samples]
        shift = first_rows(self.row_counts)[samples] - first_rows(counts)
        rows = np.repeat(shift, counts) + np.arange(counts.sum())
        by_row = (array.take(rows, axis=0) for array in (self.actor_inputs, self.old_policy, self.actions))
        by_sample = (array.take(samples, axis=0) for array in (self.critic_inputs, self.advantages, self.returns))
        return Batch(counts, *by_row, *by_sample)


def first_rows(row_counts: Ints) -> Ints:
    return np.cumsum(row_counts) - row_counts
