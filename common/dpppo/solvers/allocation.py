"""Every method behind one function."""

from __future__ import annotations

import math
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

from dpppo.core.errors import InputError, unknown
from dpppo.core.seeds import Stream, generator, require_seed
from dpppo.core.watch import Watch, interruptibly
from dpppo.ppo.policy import Policy
from dpppo.radio.decision import FORMS, Answer, Decision, carry_over, require_valid, silence
from dpppo.radio.rates import rated
from dpppo.radio.result import Allocation
from dpppo.radio.snapshot import Snapshot, require_snapshot
from dpppo.solvers import recipes
from dpppo.solvers.baselines import simple
from dpppo.solvers.baselines.ofdma import ofdma
from dpppo.solvers.baselines.optimal import optimal
from dpppo.solvers.baselines.wmmse import wmmse
from dpppo.solvers.coordination.solution import Solution
from dpppo.solvers.floor import at_least_the_simple_answers, best_of
from dpppo.solvers.learned.policies import own_answer, prices_for_the_score, require_allocator
from dpppo.solvers.tidying import in_ranges

Method = Literal["policy", "jra", "search", "optimal", "ofdma", "wmmse", "greedy", "random"]
METHODS: tuple[Method, ...] = get_args(Method)
PolicySource = Policy | str | Path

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
    previous: Allocation | Answer | None = None,
    seed: int = 0,
) -> Allocation:
    """Give each user channels and power. The result is valid, and the same for the same input and seed.

    With no `method`, it is the policy, refined, or `search` where that does better. `policy` is a `Policy`, its file or
    its run folder, and by default the one that comes with dpppo. `refine` follows the policy with `search`, which
    makes `kicks` kicks, or by default a number in proportion to the network. `time_limit_s` ends the kicks early, and
    so gives up repeatability. `previous` is the last slot's allocation, or its (channel, power_w) or
    (channel_power_w, serving_ap), which `search`, `jra` and a refined policy start from. If it is valid here, the
    result scores at least as much.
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
    previous: Answer | None
    seed: int
    is_default: bool

    def solve(self, snapshot: Snapshot, watch: Watch) -> Allocation:
        """If `watch` is stopped, it soon gives the best allocation so far."""
        allocation = self._solve(snapshot, watch)
        watch.finished = True
        return allocation if self.previous is not None else in_ranges(snapshot, allocation)

    def solve_all(self, snapshots: Sequence[Snapshot], watches: Sequence[Watch]) -> list[Allocation]:
        """On all cores, since the kernels release the interpreter's lock."""
        first = self.solve(snapshots[0], watches[0])  # alone, as it may have to compile
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return [first, *pool.map(self.solve, snapshots[1:], watches[1:])]

    def name(self, snapshot: Snapshot) -> str:
        """Of the method that this snapshot gets."""
        if self.method != "policy":
            return self.method
        return "search" if self._policy_for(snapshot) is None else "policy, refined" if self.kicking else "policy"

    def _policy_for(self, snapshot: Snapshot) -> Policy | None:
        """By default none for one AP, or where users hold many channels: there, kicks do more in the same time."""
        return None if self.is_default and (snapshot.multi_channel or snapshot.aps == 1) else self.policy

    def _solve(self, snapshot: Snapshot, watch: Watch) -> Allocation:
        if not snapshot.can_send:
            return rated(snapshot, silence(snapshot))
        if self.method == "optimal":
            return rated(snapshot, optimal(snapshot, watch))
        if self.method == "greedy":
            return rated(snapshot, simple.greedy(snapshot))
        if self.method == "random":
            return rated(snapshot, simple.random(snapshot, generator(self.seed, Stream.SOLVE)))

        policy, start = self._policy_for(snapshot), None
        if self.previous is not None:
            start = carry_over(snapshot, self.previous)
            policy = policy if policy and prices_for_the_score(policy) else None
        elif policy and not prices_for_the_score(policy):
            start = own_answer(snapshot, policy, self.seed, watch)
            if watch.stopped or not self.kicking:
                return rated(snapshot, simple.greedy(snapshot) if watch.stopped else start)
        candidates = [self._coordinate(snapshot, start if self._start_is_whole(snapshot) else None, policy, watch)]
        if start is not None:
            with suppress(InputError):  # the budgets may have shrunk since
                require_valid(snapshot, start)
                candidates.append(rated(snapshot, start))
        return best_of(candidates)

    def _start_is_whole(self, snapshot: Snapshot) -> bool:
        """(channel, power_w) says nothing of a user's other channels or its AP, and is then worse than no start."""
        is_brief = self.previous is not None and np.ndim(self.previous[0]) == 1
        return not (is_brief and (snapshot.multi_channel or snapshot.choose_ap))

    def _coordinate(
        self, snapshot: Snapshot, start: Decision | None, policy: Policy | None, watch: Watch
    ) -> Allocation:
        deadline = time.monotonic() + (math.inf if self.time_limit_s is None else self.time_limit_s)
        solution = fresh = Solution(snapshot, self.seed, watch, deadline)
        if start is not None and not np.array_equal(start.serving_ap, snapshot.serving_ap):
            solution = Solution(snapshot.replace(serving_ap=start.serving_ap), self.seed, watch, deadline)
        if self.method in ("ofdma", "wmmse"):
            return rated(snapshot, ofdma(solution) if self.method == "ofdma" else wmmse(solution))
        decision = self._decide(solution, start, policy)
        require_valid(snapshot, decision)
        found = rated(snapshot, decision)
        if watch.stopped:  # perhaps before every AP had a turn
            return best_of([found, rated(snapshot, simple.greedy(snapshot))])
        if not self.kicking or self.kicks == 0 or solution.out_of_time:
            return found
        has_jra = start is None and recipes.is_jra_at_first(solution, policy)
        return at_least_the_simple_answers(fresh, found, not has_jra, self.kicks)

    def _decide(self, solution: Solution, start: Decision | None, policy: Policy | None) -> Decision:
        if self.method == "jra":
            recipes.jra(solution, start)
        elif policy and not self.kicking:
            recipes.policy_alone(solution, policy)
        else:
            recipes.search(solution, start, policy, self.kicks)
        return solution.decision()


def make_plan(
    method: str | None = None,
    *,
    policy: PolicySource | None = None,
    refine: bool = False,
    kicks: int | None = None,
    time_limit_s: float | None = None,
    previous: Allocation | Answer | None = None,
    seed: int = 0,
) -> Plan:
    is_default = not method and policy is None and not refine
    method, refine = choose_method(method, policy is not None, refine)
    kicking = refine or method == "search"
    if not kicking and (kicks is not None or time_limit_s is not None):
        raise InputError(f"{method} makes no kicks, so a number of kicks or a time limit needs search or refine.")
    if not 0 <= (kicks or 0) <= MAX_KICKS or not (time_limit_s is None or time_limit_s >= 0):
        raise InputError(f"kicks must be from 0 to {MAX_KICKS:,}, and the time limit at least 0.")
    require_seed(seed)
    if isinstance(previous, Allocation):
        previous = previous.channel_power_w, previous.serving_ap
    if previous is not None and not (isinstance(previous, tuple | list) and len(previous) == 2):
        raise InputError(f"previous must be an Allocation, or {FORMS}.")
    if previous is not None and not (kicking or method == "jra"):
        raise InputError(f"{method} can't start from a previous allocation: use search, jra or refine.")
    actor = as_policy(policy) if method == "policy" else None
    if actor:
        require_allocator(actor)
    return Plan(method, actor, kicking, kicks, time_limit_s, previous, seed, is_default)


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


def as_policy(policy: PolicySource | None, allow_modules: Iterable[str] = ()) -> Policy:
    if policy is None:
        return _shipped()
    return policy if isinstance(policy, Policy) else Policy.load(policy, allow_modules)


@cache
def _shipped() -> Policy:
    return Policy.load("shipped")
