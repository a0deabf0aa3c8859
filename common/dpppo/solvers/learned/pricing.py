"""The price policy's episode: played whole to allocate, or stepped from outside to train."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from dpppo.core.arrays import Floats, Floats32, Ints
from dpppo.ppo.moments import Reals
from dpppo.ppo.policy import Policy
from dpppo.radio.rates import rated
from dpppo.radio.result import Allocation
from dpppo.radio.reward import Reward
from dpppo.radio.snapshot import Snapshot
from dpppo.solvers.cell.building import build
from dpppo.solvers.cell.network import fork
from dpppo.solvers.coordination.solution import Solution, extract
from dpppo.solvers.learned.forward import actor_outputs, scratch
from dpppo.solvers.learned.price_episode import advance, play
from dpppo.solvers.learned.price_features import ACTIONS
from dpppo.solvers.learned.price_observation import ROW

# At a price of 1 an AP spends its whole budget, so small changes would never show a policy what saving power earns.
OWN_REWARD_PRICE = 3.0


def play_episode(solution: Solution, policy: Policy, laps: int | None = None) -> None:
    """Leaves the state with the best score. If the policy was trained on another reward, it leaves the last state."""
    steps = (laps or policy.config["scenario"]["allocation_laps"]) * solution.cells
    noise = solution.rng.standard_normal((steps, solution.channels, len(ACTIONS)), np.float32)
    seen, own_reward = np.zeros(solution.channels, ROW), bool(policy.config.get("reward"))
    if own_reward:
        solution.working.rules["price_unit"] = OWN_REWARD_PRICE
    if policy.spec.network:
        _play_from_python(solution, policy, noise)
    else:
        weights, widths = policy.actor_on_raw_features, np.array(policy.spec.actor_widths)
        play(solution.working, solution.best, weights, widths, noise, seen, *scratch(policy, solution.channels))
    if own_reward:
        solution.best = solution.working
    # What follows starts from there, and the actor's charges would distort its matching.
    solution.best.channels["charge"] = 0.0
    solution.working = fork(solution.best)


def _play_from_python(solution: Solution, policy: Policy, noise: Floats32) -> None:
    """As `play`, for a network that only PyTorch can run."""
    seen, actions = np.zeros((1, solution.channels), ROW), np.zeros((1, *noise.shape[1:]), np.float32)
    rows = seen.view(np.float32).reshape(solution.channels, -1)
    for step in range(-solution.cells, len(noise)):
        if solution.watch.stopped:
            break
        if step >= 0:
            actions[0] = actor_outputs(policy, rows) + np.exp(seen["log_std"].T) * noise[step]
        advance(solution.working, solution.best, step, len(noise), actions, seen, np.zeros(1))


class PriceEpisodes:
    """An episode on each of several networks of one size, in step with each other."""

    def __init__(self, snapshots: Sequence[Snapshot], laps: int, reward: Reward | None = None) -> None:
        self._snapshots, self._reward, self._networks = snapshots, reward, build(snapshots)
        if reward:
            self._networks.rules["price_unit"] = OWN_REWARD_PRICE
        self._bests = fork(self._networks)
        self.count, self._cells, channels = self._networks.channels.shape
        self._step, self._steps = -self._cells, laps * self._cells
        self._seen, self._scores = np.zeros((self.count, channels), ROW), np.zeros(self.count)
        self._rewards = np.zeros(self.count)  # the user's, as of the last lap
        # Changes of score are then of about the same size whatever the network and the penalty.
        self._score_unit = channels**0.5 * np.maximum(self._networks.rules["admission_value"], 2.0)
        # Each step rewrites these two.
        self.rows: Floats32 = self._seen.view(np.float32).reshape(self.count * channels, -1)
        self.log_std: Floats32 | None = self._seen["log_std"].reshape(-1, 1)
        self.row_counts: Ints = np.full(self.count, channels)
        while self._step < 0:
            self.step(np.zeros((len(self.rows), len(ACTIONS)), np.float32))

    @property
    def done(self) -> bool:
        return bool(self._step == self._steps)

    def step(self, actions: Floats32) -> Reals:
        """Takes an action for each of `rows`, and returns each network's change in score, or in the user's reward."""
        before, by_network = self._scores.copy(), actions.reshape(*self._seen.shape, len(ACTIONS))
        advance(self._networks, self._bests, self._step, self._steps, by_network, self._seen, self._scores)
        self._step += 1
        if self._reward:
            return self._change_in(self._reward)
        return np.asarray((self._scores - before) / self._score_unit, np.float32)

    def allocations(self) -> list[Allocation]:
        """What `play_episode` would leave."""
        states = fork(self._networks if self._reward else self._bests)
        return [rated(one, extract(states, one, b)) for b, one in enumerate(self._snapshots)]

    def _change_in(self, reward: Reward) -> Floats:
        """It is measured after each lap, when every AP has answered the others."""
        before = self._rewards
        if self._step % self._cells == 0:
            self._rewards = np.array(list(map(reward, self._snapshots, self.allocations())))
        return self._rewards - before
