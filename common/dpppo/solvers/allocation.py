"""Every method behind one function."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from dpppo.core.arrays import Floats, Ints
from dpppo.core.errors import InputError, unknown
from dpppo.core.seeds import Stream, generator
from dpppo.core.watch import Watch, interruptibly
from dpppo.ppo.policy import Policy
from dpppo.radio.decision import carry_over
from dpppo.radio.rates import score
from dpppo.radio.result import Allocation
from dpppo.radio.snapshot import Snapshot, require_snapshot
from dpppo.solvers.baselines import simple
from dpppo.solvers.baselines.optimal import optimal
from dpppo.solvers.cell.network import NEIGHBOURHOOD
from dpppo.solvers.coordination.solution import Solution
from dpppo.solvers.learned.policies import own_answer, prices_for_the_score, require_allocator
from dpppo.solvers.learned.pricing import play_episode

Method = Literal["policy", "jra", "search", "optimal", "greedy", "random"]
METHODS: tuple[Method, ...] = get_args(Method)
PolicySource = Policy | str | Path

JRA_ROUNDS = 10
MAX_KICKS = 10_000_000
FEW_GAINS = 5_000  # with no more, compiled code comes back to Python often enough for Ctrl-C


def allocate(
    snapshot: Snapshot,
    method: str | None = None,
    *,
    policy: PolicySource | None = None,
    refine: bool = False,
    kicks: int | None = None,
    time_limit_s: float | None = None,
    previous: tuple[ArrayLike, ArrayLike] | None = None,
    seed: int = 0,
) -> Allocation:
    """Give each user a channel and a power. The result is valid, and the same for the same input and seed.

    With no `method`, it is the policy, refined. `policy` is a `Policy`, its file or its run folder, and by default the
    one that comes with dpppo. `refine` follows the policy with `search`, which makes `kicks` kicks, or by
    default a number in proportion to the network. `time_limit_s` ends the kicks early, and so gives up repeatability.
    `previous` is the last slot's (channel, power_w), which `search`, `jra` and a refined policy start from. If it is
    valid here, the result scores at least as much.
    """
    plan = make_plan(
        method, policy=policy, refine=refine, kicks=kicks, time_limit_s=time_limit_s, previous=previous, seed=seed
    )
    return run_solver(partial(plan.solve, require_snapshot(snapshot)), snapshot, plan.method == "optimal")


def run_solver(solve: Callable[[Watch], Allocation], snapshot: Snapshot, slow: bool = False) -> Allocation:
    """In such a way that Ctrl-C stops it."""
    watch = Watch()
    if slow or snapshot.gain.size > FEW_GAINS:
        return interruptibly(partial(solve, watch), [watch])
    return solve(watch)


@dataclass(frozen=True, eq=False)
class Plan:
    """The arguments of `allocate`, checked."""

    method: str
    policy: Policy | None
    kicking: bool
    kicks: int | None
    time_limit_s: float | None
    previous: tuple[ArrayLike, ArrayLike] | None
    seed: int

    def solve(self, snapshot: Snapshot, watch: Watch) -> Allocation:
        """If `watch` is stopped, it soon gives the best allocation so far."""
        allocation = self._solve(snapshot, watch)
        watch.finished = True
        return allocation

    def solve_all(self, snapshots: Sequence[Snapshot], watches: Sequence[Watch]) -> list[Allocation]:
        """On all cores, since the kernels release the interpreter's lock."""
        first = self.solve(snapshots[0], watches[0])  # alone, as it may have to compile
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return [first, *pool.map(self.solve, snapshots[1:], watches[1:])]

    def _solve(self, snapshot: Snapshot, watch: Watch) -> Allocation:
        rng = generator(self.seed, Stream.SOLVE)
        if not snapshot.ap_power_w[snapshot.serving_ap].any():
            return score(snapshot, np.full(snapshot.users, -1), np.zeros(snapshot.users))
        if self.method == "optimal":
            return score(snapshot, *optimal(snapshot, watch))
        if self.method == "greedy":
            return score(snapshot, *simple.greedy(snapshot))
        if self.method == "random":
            return score(snapshot, *simple.random(snapshot, rng))

        start = None
        if self.previous is not None:
            carried = carry_over(snapshot, self.previous)
            start = carried.channel, carried.channel_power_w.sum(axis=1)
        if self.policy and start is None and not prices_for_the_score(self.policy):
            start = own_answer(snapshot, self.policy, rng, watch)
            if watch.stopped:
                return score(snapshot, *simple.greedy(snapshot))
            if not self.kicking:
                return score(snapshot, *start)
        candidates = [score(snapshot, *self._coordinate(snapshot, start, rng, watch))]
        if start is not None:
            with suppress(InputError):  # the budgets may have shrunk since
                candidates.append(score(snapshot, *start))
        if watch.stopped:  # perhaps before every AP had a turn
            candidates.append(score(snapshot, *simple.greedy(snapshot)))
        return max(candidates, key=lambda candidate: candidate.score_bps)

    def _coordinate(
        self, snapshot: Snapshot, start: tuple[Ints, Floats] | None, rng: np.random.Generator, watch: Watch
    ) -> tuple[Ints, Floats]:
        """`jra`, `search` and `policy`."""
        deadline = None if self.time_limit_s is None else time.monotonic() + self.time_limit_s
        solution, price_harm = Solution(snapshot, rng, watch=watch), self.method != "jra"
        cells, laps, rounds, kicks = solution.cells, 0, 0, 0
        if self.policy and start is None:
            laps = self.policy.config["scenario"]["allocation_laps"]
            price_harm = self.kicking or self.policy.config["scenario"]["view"] == "network"
        if self.method == "jra":
            rounds = JRA_ROUNDS
        if self.kicking:
            rounds = priced_rounds(cells)
            kicks = default_kicks(cells, solution.channels) if self.kicks is None else self.kicks
        watch.planned_turns = (1 + laps + rounds) * cells + 2 * min(cells, NEIGHBOURHOOD) * kicks

        if start is not None:
            solution.start_from(*start, price_harm)
        elif self.policy:
            play_episode(solution, self.policy)
        if rounds:
            solution.rounds(rounds, price_harm)
        solution.raise_minimum(price_harm)
        if self.kicking:
            solution.kick(kicks, deadline)
            solution.raise_minimum(price_harm)
        return solution.allocation()


def make_plan(
    method: str | None = None,
    *,
    policy: PolicySource | None = None,
    refine: bool = False,
    kicks: int | None = None,
    time_limit_s: float | None = None,
    previous: tuple[ArrayLike, ArrayLike] | None = None,
    seed: int = 0,
) -> Plan:
    method, refine = choose_method(method, policy is not None, refine)
    kicking = refine or method == "search"
    if not kicking and (kicks is not None or time_limit_s is not None):
        raise InputError(f"{method} makes no kicks, so a number of kicks or a time limit needs search or refine.")
    if not 0 <= (kicks or 0) <= MAX_KICKS or not (time_limit_s is None or time_limit_s >= 0):
        raise InputError(f"kicks must be from 0 to {MAX_KICKS:,}, and the time limit at least 0.")
    if previous is not None and not (kicking or method == "jra"):
        raise InputError(f"{method} can't start from a previous allocation: use search, jra or refine.")
    actor = as_policy(policy) if method == "policy" else None
    if actor:
        require_allocator(actor)
    return Plan(method, actor, kicking, kicks, time_limit_s, previous, seed)


def choose_method(method: str | None, has_policy: bool, refine: bool) -> tuple[str, bool]:
    """The method and whether to refine, with the default filled in."""
    name = (method or "policy").lower()
    if name == "oma":
        raise InputError("oma is a yardstick with a rate formula of its own, and runs only in evaluate.")
    if name not in METHODS:
        raise unknown("method", name, METHODS)
    if name != "policy" and (has_policy or refine):
        raise InputError(f"{'A policy' if has_policy else 'refine'} goes with the method policy, not with {name}.")
    return name, refine or not (method or has_policy)


def priced_rounds(cells: int) -> int:
    """Prices take longer to settle across a large network."""
    return min(max(cells // 3, 4), 32)


def default_kicks(cells: int, channels: int) -> int:
    """One cell has no neighbours to be stuck with, and many channels average out each other's bad luck."""
    return 3 * cells * min(max(channels, 4), 8) if cells > 1 else 8


def as_policy(policy: PolicySource | None, allow_modules: Iterable[str] = ()) -> Policy:
    if policy is None:
        return _shipped()
    return policy if isinstance(policy, Policy) else Policy.load(policy, allow_modules)


@cache
def _shipped() -> Policy:
    return Policy.load("shipped")
