"""PPO steps a second on CartPole, through real gRPC, against Stable-Baselines3. It installs the peer."""

import json
import subprocess
import sys

from shared import ROOT, scratch, spread, steps_per_second

import dpppo

ITERATIONS, REPEATS = 40, 3
PEER = ROOT / "benchmarks/.peers/bin/python"


def install_peer():
    subprocess.run([sys.executable, "-m", "venv", PEER.parents[1]], check=True)
    subprocess.run([ROOT / "tools/install_torch.sh", PEER], check=True)
    subprocess.run([PEER, "-m", "pip", "install", "-qq", "stable-baselines3"], check=True)


def peer(threads, seed, iterations=ITERATIONS):
    return json.loads(
        subprocess.check_output([PEER, ROOT / "benchmarks/peer_sb3.py", *map(str, (threads, seed, iterations))])
    )


def ours(seed):
    with scratch() as folder:
        rows = dpppo.train("throughput", out=folder, iterations=ITERATIONS, seed=seed).metrics
    last = rows[-8:]  # about one episode of each environment, as for the peer
    mean_return = sum(row["episode_return"] * row["episodes"] for row in last) / sum(row["episodes"] for row in last)
    return {"steps_per_second": steps_per_second(rows), "return": mean_return}


if __name__ == "__main__":
    if not PEER.exists():
        install_peer()
    threads = max((1, 2), key=lambda threads: peer(threads, 0, 10)["steps_per_second"])
    pairs = [(ours(seed), peer(threads, seed)) for seed in range(REPEATS)]
    for name, runs in zip(("dpppo", f"Stable-Baselines3, {threads} threads"), zip(*pairs, strict=True), strict=True):
        print(f"{name}: {spread([run['steps_per_second'] for run in runs], ',.0f')} steps/s,", end=" ")
        print(f"return after {ITERATIONS} iterations {spread([run['return'] for run in runs], '.0f')}")
    print("ratio:", spread([mine["steps_per_second"] / theirs["steps_per_second"] for mine, theirs in pairs]))
