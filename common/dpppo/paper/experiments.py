"""What is run for each figure."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dpppo.evaluation.sources import simulate
from dpppo.ppo.policy import Policy
from dpppo.radio.rates import rated
from dpppo.radio.scenario import Scenario
from dpppo.solvers.allocation import allocate, as_policy
from dpppo.solvers.coordination.solution import Solution
from dpppo.solvers.learned.pricing import play_episode
from dpppo.training.launcher import train
from dpppo.training.run_folder import RunFolder

SUM_RATE, MIN_RATE, SERVED = "sum rate, bit/s/Hz", "minimum rate, bit/s/Hz", "share of users served"
SPEED, RETURN, ACTOR_LOSS, CRITIC_LOSS = "speed-up", "episode return", "actor's loss", "critic's loss"
SCORE, POWER, SLOT = "score, bit/s/Hz", "AP power, W", "laps over the APs"


class Point(NamedTuple):
    """One seed's measurement."""

    x_label: str
    y_label: str
    series: str
    x: float
    y: float


@dataclass(frozen=True)
class Experiment:
    title: str
    claim: str
    measure: Callable[..., list[Point]]  # takes a folder for its own use, and a case
    cases: list[dict[str, Any]]
    shown: tuple[str, ...]  # y labels
    relative_to_first_x: bool = False


def experiments(full: bool) -> dict[int, Experiment]:
    seeds, snapshots = range(5 if full else 3), 200 if full else 32
    crowds = (1, 5, 10, 20, 30, 40) if full else (1, 4, 8, 16)
    curves = _grid(workers=(10, 20, 30, 40) if full else (2, 5, 10), iterations=[10_000 if full else 100], seed=seeds)
    one_cell = [
        case | {"series": f"{2 * case['channels']} users, ", "users_per_ap": 2 * case["channels"], "x": "ap_power_w"}
        for case in _grid(
            preset=["cell"],
            with_agent=[True],
            channels=(3, 4, 5),
            ap_power_w=range(2, 13, 2),
            snapshots=[snapshots],
            seed=seeds,
        )
    ]
    split = [
        {"preset": "cell", "channels": 1000 // aps, "users_per_ap": 5000 // aps, "max_users_per_channel": 5}
        | {"snapshots": aps, "seed": seed, "x": "snapshots"}
        # The snapshots are one network, which has one HPN and counts one minimum rate, so each gets a share of both.
        | {"hpn_power_w": Scenario().hpn_power_w / aps, "fairness_weight": 1 / aps}
        for aps, seed in product((200, 500, 1000), seeds)
    ]
    by_power = [
        case | {"series": f"exponent {case['path_loss_exponent']}, ", "x": "ap_power_w"}
        for case in _grid(
            preset=["hetnet"], path_loss_exponent=(2, 3), ap_power_w=range(2, 13, 2), snapshots=[snapshots], seed=seeds
        )
    ] + _grid(preset=["hetnet"], x=["laps"], snapshots=[snapshots], seed=seeds)
    thresholds = _grid(
        preset=["hetnet"],
        aps=[400 if full else 19],
        min_sinr_db=range(0, 9, 2),
        snapshots=[2 if full else 8],
        seed=seeds,
        x=["min_sinr_db"],
    )
    return {
        3: Experiment(
            "Speed-up against workers, with emulated stragglers",
            "poor when waiting for all workers, near ideal when preempting at 60%.",
            speed,
            _grid(workers=crowds, preempt_percent=(60, 80, 100), iterations=[40 if full else 12], seed=seeds),
            (SPEED,),
            relative_to_first_x=True,
        ),
        4: Experiment(
            "Learning curves by number of workers",
            "the most workers reach the highest reward.",
            learning,
            curves,
            (RETURN,),
        ),
        5: Experiment(
            "Losses over training",
            "with 30 workers the loss is stable after 6,000 epochs.",
            learning,
            [case for case in curves if case["workers"] == (30 if full else 10)],
            (ACTOR_LOSS, CRITIC_LOSS),
        ),
        6: Experiment(
            "Sum rate of one AP", "DP-PPO is above JRA, and best with 8 users.", rates, one_cell, (SUM_RATE,)
        ),
        7: Experiment(
            "Minimum rate of one AP", "DP-PPO is above JRA, and best with 8 users.", rates, one_cell, (MIN_RATE,)
        ),
        8: Experiment(
            "1,000 channels and 5,000 users, split over independent APs",
            "DP-PPO has 3 to 5 times JRA's sum rate, and admits 32%, 80% and 98% of users to its 13%, 48% and 56%.",
            rates,
            split,
            (SUM_RATE, SERVED),
        ),
        9: Experiment(
            "Sum rate against power and path loss, and over time",
            "it rises with power, and DP-PPO is above JRA once it has settled, after 23 to 55 slots.",
            rates,
            by_power,
            (SUM_RATE,),
        ),
        10: Experiment(
            "Sum rate and admission against the SINR threshold",
            "DP-PPO admits 1.6 times as many users as JRA at 0 dB, and 3.6 times as many at 8 dB.",
            rates,
            thresholds,
            (SUM_RATE, SERVED, SCORE),
        ),
    }


def _grid(**choices: Sequence[Any]) -> list[dict[str, Any]]:
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


def speed(folder: Path, **case: Any) -> list[Point]:
    """Steps sleep, so that this machine's cores are not the limit. Finished workers idle, as in the paper."""
    rows = train("stragglers", out=folder, rollout_steps=32, step_delay_s=0.006, keep_collecting=False, **case).metrics
    steps_per_second = rows[-1]["env_steps"] / rows[-1]["elapsed_seconds"]
    return [Point("workers", SPEED, f"preempt at {case['preempt_percent']}%", case["workers"], steps_per_second)]


def learning(folder: Path, **case: Any) -> list[Point]:
    """W is fixed, as in the paper, and all workers have one scenario, so that returns compare."""
    rows = train(
        "hetnet", out=folder, rollout_steps=336, minibatches=4, variety="off", keep_collecting=False, **case
    ).metrics
    window, points = max(len(rows) // 20, 1), []
    for end in range(window, len(rows) + 1, window):
        for label, key in ((RETURN, "episode_return"), (ACTOR_LOSS, "actor_loss"), (CRITIC_LOSS, "critic_loss")):
            values = [row[key] for row in rows[end - window : end] if row[key] is not None]
            points += (
                [Point("iteration", label, f"{case['workers']} workers", end, float(np.mean(values)))] if values else []
            )
    return points


def rates(
    folder: Path, preset: str, x: str, snapshots: int, series: str = "", with_agent: bool = False, **settings: Any
) -> list[Point]:
    """The shipped policy, with no search after it, against jra. `with_agent` adds the paper's own agent."""
    drawn = simulate(preset, snapshots, **settings)
    if x == "laps":
        return _settling(drawn, settings["seed"])
    x_label = {"ap_power_w": POWER, "min_sinr_db": "SINR threshold, dB", "snapshots": "APs"}[x]
    together = snapshots if x == "snapshots" else 1  # the snapshots are then the APs of one network
    points = []
    methods: dict[str, dict[str, Any]] = {"policy": {"method": "policy"}, "jra": {"method": "jra"}}
    if with_agent:
        methods["assign"] = {"policy": _trained_agent(folder.parent, settings["seed"])}
    for method, options in methods.items():
        results = [allocate(snapshot, seed=settings["seed"], **options) for snapshot in drawn]
        width_hz = drawn[0].channel_bandwidth_hz
        for label, values in {
            SUM_RATE: [result.sum_rate_bps / width_hz * together for result in results],
            MIN_RATE: [result.min_rate_bps / width_hz for result in results],
            SERVED: [result.served_share for result in results],
            SCORE: [result.score_bps / width_hz for result in results],
        }.items():
            points.append(Point(x_label, label, series + method, settings.get(x, snapshots), float(np.mean(values))))
    return points


def _trained_agent(measurements: Path, seed: int) -> Policy:
    """One for each seed, trained on the preset's own size and power, and used at all the others."""
    run = RunFolder(measurements / f"assign-{seed}")
    return Policy.load(run.path) if run.summary.exists() else train("assign", out=run.path, seed=seed).policy


def _settling(drawn: Sequence[Any], seed: int) -> list[Point]:
    points = []
    for laps, method in product((1, 2, 4, 8, 16, 32, 64), ("policy", "jra")):
        sum_rates = []
        for snapshot in drawn:
            solution = Solution(snapshot, seed)
            if method == "policy":
                play_episode(solution, as_policy(None), laps)
            else:
                solution.rounds(laps, price_harm=False)
            sum_rates.append(rated(snapshot, solution.decision()).sum_rate_bps / snapshot.channel_bandwidth_hz)
        points.append(Point(SLOT, SUM_RATE, f"exponent 2, {method}", laps, float(np.mean(sum_rates))))
    return points
