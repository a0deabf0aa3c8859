"""The methods against other people's optima, where the gain over ofdma comes from, and time and memory against size.

Usage: practical.py DATA. DATA holds NAME.npz and NAME.reference.csv for links, tiny, wideband and campus.
"""

import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
from shared import spread

import dpppo
from dpppo.evaluation.comparison import Estimate

REFERENCES = {"links": "best_known_bps", "tiny": "optimum_bps", "wideband": "optimum_bps", "campus": "coordinated_bps"}
METHODS = {name: {"method": name} for name in ("ofdma", "wmmse", "jra", "policy", "search")}
METHODS |= {"refined": {"refine": True}, "default": {}}
RESIDUALS = (0, 1e-4, 1e-3, 0.01, 0.03, 0.1)
# Macros, small cells and users for each of those, and channels.
SIZES = ((1, 6, 70, 34), (1, 18, 190, 91), (3, 18, 190, 273))


def scores(snapshots, **options):
    return np.array([dpppo.allocate(s, **options).score_bps for s in snapshots])


def against_references(data):
    for name, column in REFERENCES.items():
        snapshots = dpppo.load(data / f"{name}.npz").snapshots
        reference = np.genfromtxt(data / f"{name}.reference.csv", delimiter=",", names=True)[column]
        print(f"\n{name}: mean over the reference's; worst snapshot; snapshots over 0.05 bit/s/Hz short; ms")
        for method, options in METHODS.items():
            runs = []
            scores(snapshots[:1], **options)
            for seed in range(5 if method == "default" else 1):
                started = time.perf_counter()
                ours = scores(snapshots, seed=seed, **options)
                ms = (time.perf_counter() - started) / len(snapshots) * 1e3
                short = np.count_nonzero(reference - ours > 0.05 * snapshots[0].channel_bandwidth_hz)
                runs.append((ours.mean() / reference.mean(), (ours / reference).min(), short, ms))
            figures = map(spread, zip(*runs, strict=True), (".4f", ".4f", ".0f", ".1f"))
            print(f"  {method:8}", *figures, sep="  ", flush=True)


def sources_of_gain(name, snapshots):
    """Each step keeps the ones before it."""
    alone = [s.replace(max_users_per_channel=1) for s in snapshots]
    even = scores(snapshots, method="ofdma")
    power = scores([s.replace(choose_ap=0, serving_ap=s.strongest_ap) for s in alone])
    choice = scores(alone)
    print(f"\n{name}, in % of gain: power {gain(power, even)}, then choice of AP {gain(choice, power)}, then NOMA")
    for residual in RESIDUALS:
        noma = scores([s.replace(sic_residual=residual) for s in snapshots])
        print(f"  at a residual of {residual}: {gain(noma, choice)}, and {noma.mean() / even.mean():.3f} × ofdma")


def gain(after, before):
    return Estimate.of(after - before).text(100 / before.mean(), "+.2f")


def against_size():
    print("\nAPs, users, channels; gains; seconds; µs a gain; memory over the gains'; score over ofdma's")
    for macros, small_cells, users, channels in SIZES:
        size = {"aps": macros, "small_cells": small_cells, "hot_spots": small_cells, "users_per_ap": users}
        (s,) = dpppo.simulate("campus", seed=1004, channels=channels, fading="rayleigh", **size)
        tracemalloc.start()
        started = time.perf_counter()
        result = dpppo.allocate(s)
        seconds, peak = time.perf_counter() - started, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        over_ofdma = result.score_bps / dpppo.allocate(s, "ofdma").score_bps
        figures = f"{seconds:.3f}; {seconds / s.gain.size * 1e6:.2f}; {peak / s.gain.nbytes:.1f}; {over_ofdma:.2f}"
        print(f"  {s.aps}, {s.users}, {s.channels}; {s.gain.size:,}; {figures}", flush=True)


if __name__ == "__main__":
    data = Path(sys.argv[1])
    against_references(data)
    sources_of_gain("the campus set", dpppo.load(data / "campus.npz").snapshots)
    sources_of_gain("the campus preset", dpppo.simulate("campus", 16, seed=1004))
    against_size()
