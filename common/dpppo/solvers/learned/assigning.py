"""The paper's episode: played whole to allocate, or stepped from outside to train."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from dpppo.core.arrays import Bools, Floats, Floats32, Ints
from dpppo.core.watch import Watch
from dpppo.ppo.policy import Policy
from dpppo.radio.decision import Decision
from dpppo.radio.link import NATS_PER_BIT
from dpppo.radio.rates import rated
from dpppo.radio.result import Allocation
from dpppo.radio.reward import Reward
from dpppo.radio.snapshot import Snapshot
from dpppo.solvers.cell.building import build, start_ap
from dpppo.solvers.cell.network import fork
from dpppo.solvers.coordination.rounds import raise_minimum
from dpppo.solvers.coordination.solution import extract
from dpppo.solvers.learned.assign_episode import RIVALS, ROW, TURN, advance
from dpppo.solvers.learned.forward import actor_outputs


def assign(snapshot: Snapshot, policy: Policy, watch: Watch) -> Decision:
    """Each user gets the channel that the actor likes best. Once `watch` is stopped, the result is of no use."""
    episode = AssignEpisodes([snapshot], watch=watch)
    watch.planned_turns = snapshot.users + 1
    while not (episode.done or watch.stopped):
        logits = actor_outputs(policy, episode.rows)[:, 0]
        episode.step(np.arange(len(logits)) == logits.argmax())
    return extract(episode.bests, snapshot)


def compile_assigning() -> None:
    """Plays the shortest episode, since its end needs kernels that its first step doesn't."""
    episode = AssignEpisodes([Snapshot([[[1e-6]]])])
    episode.place(np.zeros(1, np.int64))
    episode.allocations()


def _as_in_the_paper(snapshot: Snapshot) -> Snapshot:
    """This agent gives a user one channel of the AP that it starts with, which is valid under any keys."""
    if not (snapshot.multi_channel or snapshot.choose_ap):
        return snapshot
    start = {"serving_ap": start_ap(snapshot), "min_users_per_channel": snapshot.least_users}
    return snapshot.replace(multi_channel=False, choose_ap=False, **start)


class AssignEpisodes:
    """An episode on each of several networks of one size, in step with each other.

    Only the channels with room have `rows`, which masks the others. A user with none to choose from gets one row.
    """

    log_std: Floats32 | None = None
    rows: Floats32
    row_counts: Ints

    def __init__(self, snapshots: Sequence[Snapshot], reward: Reward | None = None, watch: Watch | None = None) -> None:
        self._snapshots, self._reward = snapshots, reward
        self._networks = build(list(map(_as_in_the_paper, snapshots)), watch=watch)
        self.bests = fork(self._networks)
        self.count, self._cells, self._channels = self._networks.channels.shape
        self._step, self._steps = -1, self._networks.users.shape[1]
        self._turns, self._waiting = np.zeros(self.count, TURN), np.ones((self.count, self._steps), bool)
        self._rivals, self._seen = np.zeros(self._channels, RIVALS), np.zeros((self.count, self._channels), ROW)
        self.all_rows: Floats32 = self._seen.view(np.float32).reshape(self.count, self._channels, -1)
        self.place(np.full(self.count, -1))

    @property
    def done(self) -> bool:
        return bool(self._step == self._steps)

    @property
    def has_room(self) -> Bools:
        """[networks, channels], for the next user."""
        return np.asarray(self._seen["has_room"] > 0)

    def step(self, actions: Floats32 | Bools) -> Floats:
        """Takes 1 for the chosen row of each network, and 0 for the others."""
        chosen = np.zeros(self._offered.shape, bool)
        chosen[self._offered] = actions
        return self.place(np.where(self.has_room.any(axis=1), chosen.argmax(axis=1), -1))

    def place(self, channels: Ints) -> Floats:
        """Each network's next user goes on its channel, which must have room, or on −1. Returns the rewards."""
        advance(self._networks, self.bests, self._step, channels, self._turns, self._waiting, self._rivals, self._seen)
        self._step += 1
        self._offered: Bools = self.has_room
        self._offered[:, 0] |= ~self._offered.any(axis=1)
        self.rows, self.row_counts = self.all_rows[self._offered], self._offered.sum(axis=1)
        return self._conclude() if self.done else np.zeros(self.count)

    def allocations(self) -> list[Allocation]:
        return [rated(one, extract(self.bests, one, b)) for b, one in enumerate(self._snapshots)]

    def _conclude(self) -> Floats:
        """The one reward: the user's, or else the score in bit/s/Hz over the number of APs and channels."""
        for b in range(self.count):
            raise_minimum(self._networks, self.bests, b, True, False)  # by power alone: the channels are the agent's
        if self._reward:
            return np.array(list(map(self._reward, self._snapshots, self.allocations())))
        bits: Floats = self.bests.outcome["score"] * self.bests.rules["nats_per_value"] / NATS_PER_BIT
        return bits / int(self._cells * self._channels)
