"""The price policy's episode: played whole to allocate, or stepped from outside to train."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from dpppo.core.arrays import Floats32
from dpppo.core.errors import InputError
from dpppo.ppo.policy import Policy
from dpppo.radio.snapshot import Snapshot
from dpppo.solvers.cell.network import build, fork
from dpppo.solvers.coordination.solution import Solution
from dpppo.solvers.learned.features import ACTIONS, FEATURES
from dpppo.solvers.learned.price_episode import advance, play
from dpppo.solvers.learned.price_observation import ROW


def play_episode(solution: Solution, policy: Policy, laps: int | None = None) -> None:
    spec = policy.spec
    steps = (laps or policy.config["scenario"]["allocation_laps"]) * solution.cells
    play(
        solution.working,
        solution.best,
        policy.actor_on_raw_features,
        np.array(spec.actor_widths),
        solution.rng.standard_normal((steps, solution.channels, len(ACTIONS)), np.float32),
        np.zeros(solution.channels, ROW),
        np.zeros((2, solution.channels, max(spec.actor_widths)), np.float32),
        np.zeros(max(spec.actor_widths), np.int64),
    )
    # What follows starts from the best state, and the actor's charges would distort its matching.
    solution.best.channels["charge"] = 0.0
    solution.working = fork(solution.best)


def require_allocator(policy: Policy) -> None:
    if policy.config["env"] or (policy.spec.features, policy.spec.actions) != (len(FEATURES), len(ACTIONS)):
        raise InputError(f"This policy was trained on {policy.config['env'] or 'other features'}, not to allocate.")


class Episodes:
    """An episode on each of several networks of one size, in step with each other."""

    def __init__(self, snapshots: Sequence[Snapshot], laps: int) -> None:
        self._networks = build(snapshots)
        self.bests = fork(self._networks)
        self.count, cells, self.channels = self._networks.channels.shape
        self._step, self._steps = -cells, laps * cells
        self._seen, self._scores = np.zeros((self.count, self.channels), ROW), np.zeros(self.count)
        # Rewards are of about the same size whatever the network and the penalty.
        self._reward_unit = self.channels**0.5 * np.maximum(self._networks.rules["admission_value"], 2.0)
        self.rows: Floats32 = self._seen.view(np.float32).reshape(
            self.count * self.channels, -1
        )  # rewritten by each step
        while self._step < 0:
            self.step(np.zeros((len(self.rows), len(ACTIONS)), np.float32))

    @property
    def done(self) -> bool:
        return bool(self._step == self._steps)

    def step(self, actions: Floats32) -> Floats32:
        """Takes an action for each of `rows`, and returns each network's change in score."""
        before, by_network = self._scores.copy(), actions.reshape(self.count, self.channels, len(ACTIONS))
        advance(self._networks, self.bests, self._step, self._steps, by_network, self._seen, self._scores)
        self._step += 1
        return np.asarray((self._scores - before) / self._reward_unit, np.float32)
