"""PPO steps a second on CartPole, through real gRPC, against Stable-Baselines3. It installs the peer.

Usage: throughput.py [PRECISION]
"""

import json
import os
import subprocess
import sys
import time

from shared import PEERS, ROOT, install_peers, scratch, spread

import dpppo
from dpppo.training.launcher import CHILD_DEFAULTS

ITERATIONS, REPEATS = 40, 5


def peer(threads, seed, iterations=ITERATIONS):
    allocator = {name: value for name, value in CHILD_DEFAULTS.items() if name.startswith("MALLOC")}
    command = [PEERS, ROOT / "benchmarks/peer_sb3.py", *map(str, (threads, seed, iterations))]
    return json.loads(subprocess.check_output(command, env=os.environ | allocator))


def ours(seed, precision):
    """By the wall clock from the second iteration on, as for the peer."""
    seen_at = []
    with scratch() as folder:
        settings = {"out": folder, "iterations": ITERATIONS, "seed": seed, "precision": precision}
        rows = dpppo.train(
            "throughput", on_iteration=lambda row: seen_at.append(time.perf_counter()), **settings
        ).metrics
    steps_per_second = (rows[-1]["env_steps"] - rows[1]["env_steps"]) / (seen_at[-1] - seen_at[1])
    last = rows[-8:]  # about one episode of each environment, as for the peer
    mean_return = sum(row["episode_return"] * row["episodes"] for row in last) / sum(row["episodes"] for row in last)
    return {"steps_per_second": steps_per_second, "return": mean_return}


if __name__ == "__main__":
    install_peers()
    precision = sys.argv[1] if sys.argv[1:] else "auto"
    threads = max((1, 2), key=lambda threads: peer(threads, 0, 10)["steps_per_second"])
    pairs = [(ours(seed, precision), peer(threads, seed)) for seed in range(REPEATS)]
    for name, runs in zip(("dpppo", f"Stable-Baselines3, {threads} threads"), zip(*pairs, strict=True), strict=True):
        print(f"{name}: {spread([run['steps_per_second'] for run in runs], ',.0f')} steps/s,", end=" ")
        print(f"return after {ITERATIONS} iterations {spread([run['return'] for run in runs], '.0f')}")
    print("ratio:", spread([mine["steps_per_second"] / theirs["steps_per_second"] for mine, theirs in pairs]))
