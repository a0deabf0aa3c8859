"""A radio task's training environments: groups of networks, each group stepped by one kernel call."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from dpppo.core.arrays import Floats32, Ints
from dpppo.ppo.moments import Reals
from dpppo.radio.snapshot import Snapshot
from dpppo.solvers.cell.building import working_shape
from dpppo.training.tasks import Observations, Transition
from dpppo.training.tasks.radio_sources import Draw


class Episodes(Protocol):
    """One on each of several networks of one size. They all end at the same step."""

    count: int
    rows: Floats32
    row_counts: Ints
    log_std: Floats32 | None

    @property
    def done(self) -> bool: ...

    def step(self, actions: Floats32) -> Reals: ...


class RadioEnvironments:
    def __init__(
        self, start: Callable[[Sequence[Snapshot]], Episodes], count: int, draw: Draw, group_size: int
    ) -> None:
        """`draw(n)` gives n snapshots, best all of one size."""
        self._start, self._draw = start, draw
        self._groups = [self._new_group(min(group_size, count - first)) for first in range(0, count, group_size)]

    def observe(self) -> Observations:
        log_stds = [group.log_std for group in self._groups if group.log_std is not None]
        return Observations(
            np.concatenate([group.rows for group in self._groups]),
            np.concatenate([group.row_counts for group in self._groups]),
            np.concatenate(log_stds) if log_stds else None,
        )

    def step(self, actions: Floats32) -> Transition:
        rewards, ended, first_row = [], [], 0
        for i, group in enumerate(self._groups):
            own_actions, first_row = actions[first_row : first_row + len(group.rows)], first_row + len(group.rows)
            rewards.append(group.step(own_actions))
            ended.append(np.full(group.count, group.done))
            if group.done:
                self._groups[i] = self._new_group(group.count)
        terminated = np.concatenate(ended)
        return Transition(np.concatenate(rewards), terminated, np.zeros_like(terminated), None)

    def _new_group(self, count: int) -> Episodes:
        """Snapshots of another size than the first are passed over. If few match, some are played twice."""
        drawn = self._draw(count)
        shape = working_shape(drawn[0])
        alike = [snapshot for snapshot in drawn if working_shape(snapshot) == shape]
        return self._start((alike * count)[:count])
