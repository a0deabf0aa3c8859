"""40 real workers whose steps sleep, under each rule for ending a rollout."""

import math

from shared import scratch, spread, steps_per_second

import dpppo
from dpppo.settings.presets import PRESETS

WORKERS, SECONDS, REPEATS, TARGET_RETURN = 40, 40, 3, 40
RULES = {
    "wait for all": {"preempt_percent": 100, "keep_collecting": False},
    "wait for all and keep collecting": {"preempt_percent": 100, "keep_collecting": True},
    "preempt at 60%": {"preempt_percent": 60, "keep_collecting": False},
    "60% and keep collecting": {"preempt_percent": 60, "keep_collecting": True},
}
# A worker's step time is log-normal with σ = 0.5, so its mean rate is exp(σ²/2) over the median time.
SUM_OF_RATES = WORKERS * math.exp(0.5**2 / 2) / PRESETS["stragglers"]["step_delay_s"]

if __name__ == "__main__":
    runs = {name: [] for name in RULES}
    for seed in range(REPEATS):
        for name, rule in RULES.items():
            with scratch() as folder:
                runs[name].append(
                    dpppo.train(
                        "stragglers", out=folder, workers=WORKERS, seed=seed, max_seconds=SECONDS, **rule
                    ).metrics
                )
    waiting = [steps_per_second(rows, 1) for rows in runs["wait for all"]]
    for name, repeats in runs.items():
        speeds = [steps_per_second(rows, 1) for rows in repeats]
        reached = [
            next((r["elapsed_seconds"] for r in rows if r["episode_return"] >= TARGET_RETURN), math.inf)
            for rows in repeats
        ]
        learning = [sum(row["learn_seconds"] for row in rows) / rows[-1]["elapsed_seconds"] for rows in repeats]
        print(
            f"{name}: efficiency {spread([speed / SUM_OF_RATES for speed in speeds])},",
            f"over waiting for all {spread([a / b for a, b in zip(speeds, waiting, strict=True)])},",
            f"seconds to a return of {TARGET_RETURN} {spread(reached, '.1f')},",
            f"learning share {spread(learning, '.3f')}",
        )
