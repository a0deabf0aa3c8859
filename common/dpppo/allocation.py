"""Every method behind one function."""

from __future__ import annotations

import time
from functools import cache
from pathlib import Path
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from dpppo.errors import InputError, unknown
from dpppo.policy import Policy
from dpppo.radio.rates import carry_over, score
from dpppo.radio.result import Allocation
from dpppo.radio.snapshot import Snapshot
from dpppo.seeds import Stream, generator
from dpppo.solvers import simple
from dpppo.solvers.optimal import optimal
from dpppo.solvers.priced import Solution

Method = Literal["policy", "jra", "search", "optimal", "greedy", "random"]
METHODS: tuple[Method, ...] = get_args(Method)
PolicySource = Policy | str | Path

JRA_ROUNDS = 10
MAX_KICKS = 10_000_000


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
    `previous` is the last slot's (channel, power_w), which `search`, `jra` and a refined policy start from.
    """
    started = time.monotonic()
    require_snapshot(snapshot)
    method, refine = choose_method(method, policy is not None, refine)
    kicking = refine or method == "search"
    if not kicking and (kicks is not None or time_limit_s is not None):
        raise InputError(f"{method} makes no kicks, so a number of kicks or a time limit needs search or refine.")
    if not 0 <= (kicks or 0) <= MAX_KICKS or not (time_limit_s is None or time_limit_s >= 0):
        raise InputError(f"kicks must be from 0 to {MAX_KICKS:,}, and the time limit at least 0.")
    if previous is not None and not (kicking or method == "jra"):
        raise InputError(f"{method} can't start from a previous allocation: use search, jra or refine.")
    rng = generator(seed, Stream.SOLVE)
    if not snapshot.ap_power_w[snapshot.serving_ap].any():
        return score(snapshot, np.full(snapshot.users, -1), np.zeros(snapshot.users))
    if method in _UNPRICED:
        return score(snapshot, *_UNPRICED[method](snapshot, rng))

    solution, price_harm = Solution(snapshot, rng), method != "jra"
    if previous is not None:
        solution.start_from(*carry_over(snapshot, *previous), price_harm)
    if method == "policy" and previous is None:
        actor = as_policy(policy)
        solution.episode(actor)
        price_harm = refine or actor.config["scenario"]["view"] == "network"
    if kicking or method == "jra":
        solution.rounds(priced_rounds(solution.cells) if price_harm else JRA_ROUNDS, price_harm)
    solution.raise_minimum(price_harm)
    if kicking:
        count = default_kicks(solution.cells, solution.channels) if kicks is None else kicks
        solution.kick(count, None if time_limit_s is None else started + time_limit_s)
        solution.raise_minimum(True)
    return score(snapshot, *solution.allocation())


def require_snapshot(given: object) -> Snapshot:
    if not isinstance(given, Snapshot):
        raise InputError(
            f"A Snapshot is needed, not {type(given).__name__}: take one of dpppo.load(path).snapshots or of "
            "dpppo.simulate(), or make one with dpppo.Snapshot(gain)."
        )
    return given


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


def as_policy(policy: PolicySource | None) -> Policy:
    return _shipped() if policy is None else policy if isinstance(policy, Policy) else Policy.load(policy)


@cache
def _shipped() -> Policy:
    return Policy.load("shipped")


_UNPRICED = {
    "optimal": lambda snapshot, rng: optimal(snapshot),
    "greedy": lambda snapshot, rng: simple.greedy(snapshot),
    "random": simple.random,
}
