"""Runs the methods, and any of the user's own, on the same snapshots."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from dpppo.core.errors import InputError, unknown
from dpppo.core.watch import interruptibly
from dpppo.evaluation.comparison import BASELINE, Comparison
from dpppo.evaluation.sources import Source, given_snapshots, load_cases, read_source
from dpppo.files.survey import seat_notes
from dpppo.ppo.policy import Policy
from dpppo.radio.cases import Cases
from dpppo.radio.decision import FORMS, Answer
from dpppo.radio.rates import score
from dpppo.radio.result import Allocation
from dpppo.radio.reward import Reward, load_reward
from dpppo.radio.snapshot import Snapshot
from dpppo.settings.fields import OUR_TASKS, CodeNames, Trusting
from dpppo.settings.gathering import flatten, validated
from dpppo.solvers.allocation import PolicySource, allocate, as_policy, run_solver
from dpppo.solvers.baselines.oma import oma, why_not_oma
from dpppo.solvers.baselines.optimal import exactness, why_not_optimal

Allocator = Callable[[Snapshot], Answer | Allocation]
Runner = Callable[[Snapshot], Allocation]
Progress = Callable[[float], None]

QUICK_ASSIGNMENTS = 200_000  # past this, `optimal` runs only if it is asked for
_OWN_KEYS = ("reward", "allow_modules")


def evaluate(
    source: Source = "hetnet",
    *,
    policy: PolicySource | None = None,
    snapshots: int | None = None,
    seed: int | None = None,
    methods: Iterable[str] | None = None,
    allocators: Mapping[str, Allocator] | None = None,
    on_progress: Progress | None = None,
    **settings: Any,
) -> Comparison:
    """Compare methods on a preset, a TOML config, a file or a list of snapshots. Other keywords are settings.

    `methods` chooses among the built-in ones, and jra is always there. `allocators` are functions of your own, by name,
    from a snapshot to (channel, power_w) or (channel_power_w, serving_ap).
    `reward` is a function of (snapshot, allocation) to measure every method
    by. `on_progress` gets the share of the work that is done.
    """
    own = {key: value for key, value in flatten(settings).items() if key in _OWN_KEYS}
    if isinstance(source, str | Path):
        resolved = read_source(source, seed, settings, also_used=_OWN_KEYS)
        cases, seed, scenario, own = load_cases(resolved, snapshots), resolved.seed, resolved.scenario, resolved.values
    else:
        scenario = {key: value for key, value in flatten(settings).items() if key not in own}
        cases, seed = Cases(given_snapshots(source, snapshots, scenario), []), seed or 0
    named = validated(CodeNames, {key: own.get(key) for key in ("task", "network")}).modules  # by the user's own config
    actor, reward = as_policy(policy, (*named, *validated(Trusting, own).allow_modules)), own.get("reward")
    comparison = compare(cases, actor, seed, methods, allocators, on_progress, load_reward(reward))
    record = {"seed": seed, "snapshots": len(cases.snapshots), "scenario": scenario, "policy": actor.id}
    return replace(comparison, settings=record | ({"reward": getattr(reward, "__name__", reward)} if reward else {}))


def sweep(
    source: Source, key: str, values: Iterable[Any], /, on_progress: Progress | None = None, **options: Any
) -> dict[Any, Comparison]:
    """`evaluate` at each value of one setting, from the same seed."""
    distinct = list(dict.fromkeys(values))
    comparisons: dict[Any, Comparison] = {}

    def pass_on(share: float) -> None:
        if on_progress:
            on_progress((len(comparisons) + share) / len(distinct))

    for value in distinct:
        comparisons[value] = evaluate(source, on_progress=pass_on, **options | {key: value})
    cases = [comparison.cases.snapshots for comparison in comparisons.values()]
    if (
        len(cases) > 1
        and key not in ("policy", "seed", "reward")
        and all(_same(cases[0], other) for other in cases[1:])
    ):
        raise InputError(f"Every value of {key} gives the same snapshots: this scenario or file doesn't use it.")
    return comparisons


def _same(first: Sequence[Snapshot], second: Sequence[Snapshot]) -> bool:
    return len(first) == len(second) and all(map(Snapshot.agrees_with, first, second))


def compare(
    cases: Cases,
    policy: Policy,
    seed: int,
    methods: Iterable[str] | None = None,
    allocators: Mapping[str, Allocator] | None = None,
    on_progress: Progress | None = None,
    reward: Reward | None = None,
) -> Comparison:
    runners = _built_in(policy, seed)
    for name in {"ofdma", "wmmse"} & (allocators or {}).keys():  # many have their own of these
        del runners[name]
    if methods is None:
        unfit = {
            "optimal": any(why_not_optimal(snapshot, QUICK_ASSIGNMENTS) for snapshot in cases.snapshots),
            "oma": any(map(why_not_oma, cases.snapshots)),
        }
        methods = [name for name in runners if not unfit.get(name)]
    methods = methods.split(",") if isinstance(methods, str) else methods
    chosen = dict.fromkeys([*(name.strip().lower() for name in methods), BASELINE])
    if strays := sorted(chosen.keys() - runners.keys()):
        raise unknown("method", strays[0], runners)
    if taken := sorted(runners.keys() & (allocators or {}).keys()):
        raise InputError(f"Your allocator needs another name than {taken[0]!r}, which is a built-in method's.")
    own: dict[str, Runner] = {
        name: partial(_run_allocator, name, allocator) for name, allocator in (allocators or {}).items()
    }
    compared = own | {name: runners[name] for name in chosen}
    warm_up = _WARM_UP if policy.task in OUR_TASKS else cases.snapshots[0]  # a user's task may need its own kind
    interruptibly(lambda: [runners[name](warm_up) for name in chosen])
    allocations: dict[str, list[Allocation]] = {name: [] for name in compared}
    seconds: dict[str, list[float]] = {name: [] for name in compared}
    for done, (snapshot, name) in enumerate(product(cases.snapshots, compared), start=1):
        started = time.perf_counter()
        allocations[name].append(compared[name](snapshot))
        seconds[name].append(time.perf_counter() - started)
        if on_progress:
            on_progress(done / (len(cases.snapshots) * len(compared)))
    notes = [note for note in seat_notes(cases.snapshots) if note not in cases.notes]
    notes += sorted({exactness(snapshot) for snapshot in cases.snapshots}) if "optimal" in chosen else []
    began_as = "initial" if policy.config.get("init_policy") else "untrained"
    return Comparison(cases, allocations, seconds, notes, began_as=began_as, reward=reward)


_WARM_UP = Snapshot([[[1e-6]], [[1e-7]]])  # loads a method's kernels before it is timed


def _built_in(policy: Policy, seed: int) -> dict[str, Runner]:
    plain = {
        name: partial(allocate, method=name, seed=seed)
        for name in ("optimal", "search", "jra", "wmmse", "ofdma", "greedy", "random")
    }
    learned = partial(allocate, method="policy", seed=seed)
    initial = {"initial": partial(learned, policy=policy.initial())} if policy.start else {}
    return {
        "policy": partial(learned, policy=policy),
        "refined": partial(learned, policy=policy, refine=True),
        **initial,
        "untrained": partial(learned, policy=policy.untrained()),
        **plain,
        "oma": lambda snapshot: run_solver(partial(oma, snapshot, seed=seed), snapshot),
    }


def _run_allocator(name: str, allocator: Allocator, snapshot: Snapshot) -> Allocation:
    answer = allocator(snapshot)
    if isinstance(answer, Allocation):
        answer = answer.channel_power_w, answer.serving_ap
    if not isinstance(answer, tuple | list) or len(answer) != 2:
        raise InputError(f"The allocator {name!r} must return {FORMS}.")
    try:
        return score(snapshot, *answer)
    except InputError as error:
        raise InputError(f"The allocator {name!r} failed. {error}") from None
