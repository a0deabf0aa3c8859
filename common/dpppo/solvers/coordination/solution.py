"""The steps that every method but the simplest is made of, on one snapshot."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property

import numpy as np

from dpppo.core.arrays import Floats, Ints
from dpppo.core.seeds import Stream, generator
from dpppo.core.watch import Watch
from dpppo.radio.decision import Decision, seated
from dpppo.radio.snapshot import Snapshot
from dpppo.solvers.cell.building import build
from dpppo.solvers.cell.network import Network, copy_bytes, fork
from dpppo.solvers.coordination import plans
from dpppo.solvers.coordination.channel_kicks import play_channel_kicks
from dpppo.solvers.coordination.handover import present_with, present_with_best, set_all_presences
from dpppo.solvers.coordination.kicks import play_kicks
from dpppo.solvers.coordination.rounds import finish, play_rounds, raise_minimum, resume

CHANNEL_KICKS_AT_ONCE = 128


class Solution:
    """The best allocation so far. Each method may improve it, and none makes it worse."""

    def __init__(
        self,
        snapshot: Snapshot,
        seed: int = 0,
        watch: Watch | None = None,
        deadline: float = math.inf,
        silent: Network | None = None,
    ) -> None:
        """Kicks end at `deadline`, a value of `time.monotonic()`. `silent` is the snapshot, if it is already built."""
        self.snapshot, self._seed, self.watch, self.deadline = snapshot, seed, watch or Watch(), deadline
        self._silent = silent or build([snapshot], watch=self.watch)
        self.working = fork(self._silent._replace(rules=copy_bytes(self._silent.rules)))
        self.best = fork(self.working)
        _, self.cells, self.channels = self.working.channels.shape

    def afresh(self) -> Solution:
        return Solution(self.snapshot, self._seed, self.watch, self.deadline, self._silent)

    @cached_property
    def rng(self) -> np.random.Generator:
        return generator(self._seed, Stream.SOLVE)

    @property
    def score(self) -> float:
        """Of the best allocation, in the solver's own units."""
        return float(self.best.outcome["score"][0])

    @property
    def out_of_time(self) -> bool:
        return self.watch.stopped or time.monotonic() >= self.deadline

    def serve_from(self, serving_ap: Ints) -> None:
        """A user whom that AP's cell doesn't list stays where it is."""
        if self.snapshot.choose_ap:
            set_all_presences(self.working, present_with(self.working, serving_ap))

    def start_from(self, decision: Decision, price_harm: bool) -> None:
        self.working = fork(self._silent._replace(rules=self.working.rules))
        self.serve_from(decision.serving_ap)
        resume(self.working, self.best, decision.channel_power_w, price_harm)

    def rounds(self, count: int, price_harm: bool) -> None:
        play_rounds(self.working, self.best, count, price_harm)

    def return_to_best(self) -> None:
        self.working = fork(self.best)

    def raise_minimum(self, price_harm: bool) -> None:
        raise_minimum(self.working, self.best, 0, price_harm, True)

    def kick(self, counts: Mapping[int, int], price_harm: bool = True) -> None:
        """So many kicks of each kind, or as many of them as there is time for."""
        if not any(counts.values()):
            return
        current = fork(self.best)
        for kicks, noise in plans.cell_kicks(self.working, counts, self.rng):
            stride = len(kicks) if self.deadline == math.inf else 2
            for first in range(0, len(kicks), stride):
                if self.out_of_time:
                    return
                some = slice(first, first + stride)
                play_kicks(self.working, current, self.best, kicks[some], noise[some], price_harm)

    def kick_channels(self, count: int) -> None:
        """Under multi_channel. A round must follow, to keep the budgets and to score."""
        scratch, (kicks, noise) = fork(self.working), plans.channel_kicks(self.working, count, self.rng)
        for first in range(0, count, CHANNEL_KICKS_AT_ONCE):
            if self.out_of_time:
                return
            some = slice(first, first + CHANNEL_KICKS_AT_ONCE)
            play_channel_kicks(self.working, scratch, kicks[some], noise[some])

    @contextmanager
    def in_all_cells(self) -> Iterator[None]:
        """Under multi_channel, all of a user's cells may serve it meanwhile. It then stays with its best."""
        valid_best, self.best = self.best, fork(self.best)
        set_all_presences(self.working, np.ones(self.working.users.shape[1], bool))
        yield
        self.leave_minor_cells(0.0)
        self.best = valid_best
        if valid_best.outcome["score"][0] == -math.inf:
            self.best = fork(self.working)
            self.best.outcome["score"] = np.finfo(float).min  # any round will do better, and goes on from here

    @contextmanager
    def fresh_start(self) -> Iterator[None]:
        """What follows need not beat the best so far, which is taken up again if it stays ahead."""
        former, self.best = self.best, fork(self.best)
        self.best.outcome["score"] = np.finfo(float).min
        yield
        if former.outcome["score"][0] >= self.score:
            self.best = former

    def leave_minor_cells(self, least_share: float) -> None:
        """A user that has at least this share of its rate from one cell stays there alone."""
        set_all_presences(self.working, present_with_best(self.working, least_share))

    def decision(self) -> Decision:
        return extract(self.best, self.snapshot)

    def shares(self) -> Floats:
        """Under OMA, each user's share of its channel in the last `decision`."""
        users = self.best.users[0]
        return np.bincount(users["index"], users["share"] * (users["channel"] >= 0), self.snapshot.users).astype(float)


def extract(networks: Network, snapshot: Snapshot, b: int = 0) -> Decision:
    channel_power_w, serving_ap = np.zeros((snapshot.users, snapshot.channels)), snapshot.serving_ap.copy()
    finish(networks, b, channel_power_w, serving_ap)
    return seated(snapshot, channel_power_w, serving_ap)
