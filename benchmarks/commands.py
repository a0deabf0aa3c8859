"""Each command with its start-up, warm, at the usual size and at ten times that."""

import os
import subprocess
import time

import numpy as np
import pandas as pd
from shared import scratch, spread

import dpppo

TABLE = "--method jra --set channel_bandwidth_hz=5e4 --set ap_power_w=12"
COMMANDS = [
    "--help",
    "simulate --snapshots 1 --out one.npz",
    "simulate --snapshots 100 --out 100.npz",
    "simulate --snapshots 1000 --out 1000.npz",
    "allocate one.npz --method jra",
    "allocate one.npz",
    "allocate 100.npz --out out.npz",
    "allocate 1000.npz --out out.npz",
    f"allocate 10.csv {TABLE} --out out.csv",
    f"allocate 100.csv {TABLE} --out out.csv",
    "allocate one.npz --report out.html",
    "evaluate --snapshots 32",
    "evaluate --snapshots 320 --out evaluation",
]


def seconds(command):
    started = time.perf_counter()
    subprocess.run(["dpppo", *command.split()], check=True, capture_output=True)
    return time.perf_counter() - started


def training(seed):
    """Seconds from the call to the first iteration, and to the first evaluations at 1 and 1.05 times jra's score."""
    started, reached = time.perf_counter(), {}

    def watch(row):
        for ratio in (0, 1, 1.05):
            if row.get("eval_jra_ratio", 0) >= ratio:
                reached.setdefault(ratio, time.perf_counter() - started)
        if 1.05 in reached:
            raise StopIteration

    try:
        dpppo.train(out=f"run{seed}", seed=seed, on_iteration=watch)
    except StopIteration:
        return list(reached.values())


with scratch() as folder:
    os.chdir(folder)
    for count in (10, 100):
        gain = np.array([snapshot.gain for snapshot in dpppo.simulate("hetnet", count)])
        index = pd.MultiIndex.from_product(map(range, gain.shape), names=["snapshot", "user", "ap", "channel"])
        pd.Series(gain.ravel(), index, name="gain").to_csv(f"{count}.csv")
    for command in COMMANDS:
        first = seconds(command)
        times = [seconds(command) for _ in range(3)] if first < 3 else [first]
        print(f"| `dpppo {command.replace(' ' + TABLE, '')}` | {spread(times)} |", flush=True)
    runs = zip(*map(training, range(3)), strict=True)
    for goal, times in zip(("its first iteration", "jra's score", "1.05 times jra's score"), runs, strict=True):
        print(f"| `train`, to {goal} | {spread(times, '.1f')} |")
