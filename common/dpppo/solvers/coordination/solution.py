"""The steps that `jra`, `search` and `policy` are made of, on one snapshot."""

from __future__ import annotations

import time

import numpy as np

from dpppo.core.arrays import Floats, Ints
from dpppo.core.watch import Watch
from dpppo.radio.snapshot import Snapshot
from dpppo.solvers.cell.network import Network, build, fork
from dpppo.solvers.coordination.kicks import plan_kicks, play_kicks
from dpppo.solvers.coordination.rounds import finish, play_rounds, raise_minimum, resume


class Solution:
    """The best allocation so far. Each method may improve it, and none makes it worse."""

    def __init__(
        self, snapshot: Snapshot, rng: np.random.Generator, orthogonal: bool = False, watch: Watch | None = None
    ) -> None:
        self._snapshot, self.rng, self.watch = snapshot, rng, watch or Watch()
        self.working = build([snapshot], orthogonal, self.watch)
        self.best = fork(self.working)
        _, self.cells, self.channels = self.working.channels.shape

    def start_from(self, channel: Ints, power_w: Floats, price_harm: bool) -> None:
        resume(self.working, self.best, channel, power_w, price_harm)

    def rounds(self, count: int, price_harm: bool) -> None:
        play_rounds(self.working, self.best, count, price_harm)

    def raise_minimum(self, price_harm: bool) -> None:
        raise_minimum(self.working, self.best, 0, price_harm, True)

    def kick(self, count: int, deadline: float | None = None) -> None:
        """`count` kicks, or as many of them as fit before `deadline`, a value of `time.monotonic()`."""
        current, stride = fork(self.best), count if deadline is None else 2
        for kicks, noise in plan_kicks(self.working, count, self.rng):
            for first in range(0, len(kicks), stride):
                if self.watch.stopped or (deadline is not None and time.monotonic() >= deadline):
                    return
                play_kicks(
                    self.working, current, self.best, kicks[first : first + stride], noise[first : first + stride]
                )

    def allocation(self) -> tuple[Ints, Floats]:
        return extract(self.best, self._snapshot.users)

    def shares(self) -> Floats:
        """Under OMA, each user's share of its channel in the last `allocation`."""
        shares, users = np.zeros(self._snapshot.users), self.best.users[0]
        shares[users["index"]] = users["share"] * (users["channel"] >= 0)
        return shares


def extract(networks: Network, users: int, b: int = 0) -> tuple[Ints, Floats]:
    channel, power_w = np.full(users, -1), np.zeros(users)
    finish(networks, b, channel, power_w)
    return channel, power_w
