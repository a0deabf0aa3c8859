"""The paper's agent against Stable-Baselines3's DQN and PPO on the same episode. Usage: assigning.py DATA [tune]

Each learner gets 200 s of one core: ours as 100 s of two. All train on simulated `cell` snapshots, and are scored on
DATA/cell.npz. `tune` only tries the peers' settings, for a fifth as long and on other simulated snapshots.
"""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from shared import PEERS, ROOT, install_peers, scratch, spread

import dpppo

SECONDS, SEEDS = 100, range(3)
DQN = {"gamma": 1.0, "batch_size": 128, "train_freq": 2, "target_update_interval": 1000, "exploration_fraction": 0.3}
PPO = {"gamma": 1.0, "n_steps": 128, "batch_size": 256, "n_epochs": 4, "gae_lambda": 0.7}
SHAPES_AND_RATES = [{"by_channel": shape, "learning_rate": rate} for shape in (False, True) for rate in (3e-4, 1e-3)]
CANDIDATES = {
    "DQN": [DQN | common | {"n_steps": steps} for common in SHAPES_AND_RATES for steps in (4, 8)],
    "PPO": [PPO | common | {"ent_coef": bonus} for common in SHAPES_AND_RATES for bonus in (0.03, 0.3)],
}
TUNED = {"DQN": CANDIDATES["DQN"][7], "PPO": CANDIDATES["PPO"][0]}


def peer(algorithm, settings, seed, seconds, snapshots):
    arguments = (algorithm, json.dumps(settings), seed, seconds, snapshots)
    return json.loads(subprocess.check_output([PEERS, ROOT / "benchmarks/peer_assigning.py", *map(str, arguments)]))


def side_by_side(jobs):
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(lambda job: peer(*job), jobs))


def mean_score(path, *method, **options):
    snapshots = dpppo.load(path).snapshots
    return sum(dpppo.allocate(s, *method, **options).score_bps for s in snapshots) / len(snapshots)


def tune():
    with scratch() as folder:
        dpppo.save_snapshots(folder / "tuning.npz", dpppo.simulate("cell", 300, seed=777))
        jobs = [
            (name, one, 0, 2 * SECONDS / 5, folder / "tuning.npz") for name in CANDIDATES for one in CANDIDATES[name]
        ]
        for job, result in zip(jobs, side_by_side(jobs), strict=True):
            print(*job[:2], result)


def compare(data):
    cell, hetnet = data / "cell.npz", data / "hetnet.npz"
    optimal, jra = mean_score(cell, "optimal"), mean_score(hetnet, "jra")
    print("cell, over optimal:", {name: mean_score(cell, name) / optimal for name in ("jra", "greedy", "random")})
    print("hetnet, over jra:", {name: mean_score(hetnet, name) / jra for name in ("search", "greedy", "random")})
    agents = []
    for seed in SEEDS:
        with scratch() as folder:
            agents.append(dpppo.train("assign", out=folder, seed=seed, max_seconds=SECONDS))
    print("seconds of training:", spread([agent.metrics[-1]["elapsed_seconds"] for agent in agents], ".0f"))
    trained = [agent.policy for agent in agents]
    for name, policies in (("assign", trained), ("untrained", [policy.untrained() for policy in trained])):
        print(name, "on cell:", spread([mean_score(cell, policy=policy) / optimal for policy in policies], ".4f"))
        print(name, "on hetnet:", spread([mean_score(hetnet, policy=policy) / jra for policy in policies], ".3f"))
    print("steps:", spread([policy.env_steps for policy in trained], ",.0f"), flush=True)
    jobs = [(name, settings, seed, 2 * SECONDS, cell) for seed in SEEDS for name, settings in TUNED.items()]
    results = side_by_side(jobs)
    for name in TUNED:
        runs = [result for job, result in zip(jobs, results, strict=True) if job[0] == name]
        print(name, "on cell:", spread([run["score_bps"] / optimal for run in runs], ".4f"), end=", ")
        print("steps:", spread([run["steps"] for run in runs], ",.0f"))


if __name__ == "__main__":
    install_peers()
    tune() if sys.argv[2:] == ["tune"] else compare(Path(sys.argv[1]))
