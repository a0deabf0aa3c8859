"""What learning adds, on fresh simulated snapshots. Usage: learning_gain.py RUN...

A policy that sees the network is set beside its untrained self and the harm formula, given as many laps. A policy with
the local view is set beside jra and the best single fixed price, which is chosen on other snapshots.
"""

import sys

import numpy as np
import shared  # noqa: F401

import dpppo
from dpppo.comparison import Estimate
from dpppo.solvers.priced import Solution


def scores(snapshots, solve):
    def one(i, snapshot):
        solution = Solution(snapshot, np.random.default_rng(i))
        solve(solution)
        return dpppo.score(snapshot, *solution.allocation()).score_bps

    return np.array([one(*pair) for pair in enumerate(snapshots)])


for run in sys.argv[1:]:
    policy = dpppo.Policy.load(run)
    laps = policy.config["scenario"]["allocation_laps"]
    for preset in ("hetnet", "uneven"):
        snapshots = dpppo.simulate(preset, 200, seed=1001)
        rivals = {
            "untrained": lambda s, p=policy: s.episode(p.untrained()),
            "jra": lambda s, n=laps: s.rounds(n, False),
        }
        if policy.config["scenario"]["view"] == "local":
            fixed = {price: lambda s, n=laps, p=price: s.rounds(n, False, p) for price in np.geomspace(0.05, 4, 12)}
            price = max(fixed, key=lambda price: scores(dpppo.simulate(preset, 60, seed=1002), fixed[price]).mean())
            rivals[f"the fixed price {price:.2f}"] = fixed[price]
        else:
            rivals["the harm formula"] = lambda s, n=laps: s.rounds(n, True)
        ours, gains = scores(snapshots, lambda s, p=policy: s.episode(p)), []
        for name, solve in rivals.items():
            theirs = scores(snapshots, solve)
            gains.append(f"{Estimate.of(ours - theirs).text(100 / theirs.mean(), '+.1f')}% over {name}")
        print(f"{run}, {preset}: {', '.join(gains)}", flush=True)
