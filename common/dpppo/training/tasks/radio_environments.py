"""The radio task's training environments: groups of networks, each group stepped by one kernel call."""

from __future__ import annotations

import numpy as np

from dpppo.core.arrays import Floats32
from dpppo.solvers.cell.network import working_shape
from dpppo.solvers.learned.pricing import Episodes
from dpppo.training.tasks import Observations, Transition
from dpppo.training.tasks.radio_sources import Draw


class RadioEnvironments:
    def __init__(self, draw: Draw, count: int, group_size: int, laps: int) -> None:
        """`draw(n)` gives n snapshots, best all of one size."""
        self._draw, self._count, self._laps = draw, count, laps
        self._groups = [self._start(min(group_size, count - first)) for first in range(0, count, group_size)]

    def observe(self) -> Observations:
        row_counts = np.repeat([group.channels for group in self._groups], [group.count for group in self._groups])
        return Observations(np.concatenate([group.rows for group in self._groups]), row_counts)

    def step(self, actions: Floats32) -> Transition:
        rewards, terminated = np.empty(self._count, np.float32), np.zeros(self._count, bool)
        first = first_row = 0
        for i, group in enumerate(self._groups):
            rewards[first : first + group.count] = group.step(actions[first_row : first_row + len(group.rows)])
            if group.done:
                terminated[first : first + group.count] = True
                self._groups[i] = self._start(group.count)
            first, first_row = first + group.count, first_row + len(group.rows)
        return Transition(rewards, terminated, np.zeros(self._count, bool), None)

    def _start(self, count: int) -> Episodes:
        """Snapshots of another size than the first are passed over. If few match, some are played twice."""
        drawn = self._draw(count)
        shape = working_shape(drawn[0])
        alike = [snapshot for snapshot in drawn if working_shape(snapshot) == shape]
        return Episodes((alike * count)[:count], self._laps)
