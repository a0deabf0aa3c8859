"""What learning adds, on fresh simulated snapshots. Usage: learning_gain.py RUN...

Every rival plays the policy's own episode, with the same laps, noise and choice of the best state. Only the rule that
names the prices differs. A policy that sees the network is set beside the harm formula, and a policy with the local
view beside a fixed price. The constants of both are tuned on other snapshots.
"""

import sys
from dataclasses import replace
from itertools import product

import numpy as np
import shared  # noqa: F401

import dpppo
from dpppo.evaluation.comparison import Estimate
from dpppo.solvers.learned.price_features import FEATURES

LOG_PRICES, CHARGES = np.arange(-1.5, 0.6, 0.25), (-1, -0.5, 0, 0.5, 1)


def scores(snapshots, policy):
    return np.array([dpppo.allocate(s, policy=policy, seed=i).score_bps for i, s in enumerate(snapshots)])


def formula(policy, follows_harm, log_price=0.0, charge=0.0):
    """A network with no hidden layer: the price is a constant, times the marginal harm if it follows that."""
    spec = policy.spec.model_copy(update={"actor_hidden": ()})
    weights = np.zeros((spec.actor_features + 1, 2), np.float32)
    weights[-1] = log_price, charge
    if follows_harm:
        weights[FEATURES.index("harm"), 0] = 2  # the feature is half the logarithm
    as_is = np.array([np.zeros(spec.features), np.ones(spec.features)], np.float32)
    return replace(policy, spec=spec, actor=weights.ravel(), normaliser=as_is)


def tuned(policy, follows_harm, preset):
    snapshots = dpppo.simulate(preset, 60, seed=1002)
    candidates = [formula(policy, follows_harm, *constants) for constants in product(LOG_PRICES, CHARGES)]
    return max(candidates, key=lambda candidate: scores(snapshots, candidate).mean())


for run, preset in product(sys.argv[1:], ("hetnet", "uneven")):
    policy, snapshots = dpppo.Policy.load(run), dpppo.simulate(preset, 200, seed=1001)
    rivals = {"untrained": policy.untrained()}
    if policy.config["scenario"]["view"] == "local":
        rivals["the tuned fixed price"] = tuned(policy, False, preset)
    else:
        rivals |= {"the harm formula": formula(policy, True), "the tuned harm formula": tuned(policy, True, preset)}
    ours = scores(snapshots, policy)
    for name, rival in rivals.items():
        theirs = scores(snapshots, rival)
        gain = Estimate.of(ours - theirs).text(100 / theirs.mean(), "+.2f")
        print(f"{run}, {preset}: {gain}% over {name}", flush=True)
