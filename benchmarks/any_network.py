"""The shipped policy on scenarios that it wasn't trained on, and time and memory against size.

Usage: any_network.py [UJI.csv]. A ratio is 1 + (ours − theirs) / |theirs|, since scores can be negative.
"""

import sys
import time
import tracemalloc

import numpy as np
import shared  # noqa: F401

import dpppo

FEW = {"users_per_ap": 4, "min_users_per_channel": 1}
GRID = {
    "1 AP, 100 channels": ("paper", 3, {}),
    "2 APs, 30 channels": ("hetnet", 8, {"aps": 2, "channels": 30, "users_per_ap": 60}),
    "1 channel, 5 APs": ("hetnet", 64, {"aps": 5, "channels": 1, "users_per_ap": 2}),
    "61 APs": ("uneven", 3, {"aps": 61}),
    "100 APs, exponent 2": ("hetnet", 16, {"aps": 100}),
    "very unequal loads": ("hetnet", 32, {"load_spread": 1.5}),
    "overloaded": ("hetnet", 16, {"users_per_ap": 40}),
    "2 W": ("hetnet", 32, {"ap_power_w": 2}),
    "dense, 120 m": ("hetnet", 32, {"ap_spacing_m": 120, "association": "strongest"}),
    "sparse, 5 km": ("hetnet", 32, {"ap_spacing_m": 5000}),
    "noise-limited": ("hetnet", 32, {"noise_w": 1e-4}),
    "TR 38.901 UMa": ("uma", 32, {}),
    "TR 38.901 UMi": ("umi", 32, {}),
    "sum alone": ("hetnet", 32, {"fairness_weight": 0}),
    "max-min": ("hetnet", 32, {"sum_weight": 0, **FEW}),
    "max-min, 1 AP": ("cell", 32, {"sum_weight": 0}),
    "user cap": ("hetnet", 16, {"user_power_w": 0.5}),
    "rate floor": ("hetnet", 32, {"min_rate_bps": 120e3}),
    "12 dB threshold": ("uneven", 16, {"min_sinr_db": 12}),
    "−10 dB, 8 a channel": ("hetnet", 16, {"min_sinr_db": -10, "max_users_per_channel": 8, "users_per_ap": 25}),
    "at least 3 a channel": ("hetnet", 32, {"min_users_per_channel": 3}),
    "weights from 1 to 2": ("hetnet", 16, {"cache_gain": 1, "pages": 2, "zipf_exponent": 2, "cached_pages": 1}),
}


def compare(name, snapshots):
    mean = {m: np.mean([dpppo.allocate(s, m).score_bps for s in snapshots]) for m in ("policy", "jra", None, "search")}
    ratios = [
        1 + (mean[ours] - mean[theirs]) / abs(mean[theirs]) for ours, theirs in (("policy", "jra"), (None, "search"))
    ]
    in_bits = ", ".join(f"{value / snapshots[0].channel_bandwidth_hz:.2f}" for value in mean.values())
    print(f"| {name} | {ratios[0]:.3f} | {ratios[1]:.3f} | {in_bits} |", flush=True)


if __name__ == "__main__":
    print("| scenario | policy over jra | default over search | bit/s/Hz: policy, jra, default, search |")
    for name, (preset, count, settings) in GRID.items():
        compare(name, dpppo.simulate(preset, count, seed=1003, **settings))
    for path in sys.argv[1:]:
        radio = {"reference_power_dbm": 20, "ap_power_w": 0.1, "channels": 20, "channel_bandwidth_hz": 1e6}
        for model in ("paper", "practical"):
            compare(f"UJI, {model}", dpppo.load(path, values="rssi_dbm", missing=100, model=model, **radio).snapshots)
    print("\n| APs | gains | seconds: jra, policy, default | default, ns a gain | memory over the gains' |")
    for aps in (10, 100, 1000):
        (snapshot,), seconds = dpppo.simulate("hetnet", aps=aps, path_loss_exponent=3.5, seed=1003), []
        tracemalloc.start()
        for method in ("jra", "policy", None):
            started = time.perf_counter()
            dpppo.allocate(snapshot, method)
            seconds.append(time.perf_counter() - started)
        peak, size = tracemalloc.get_traced_memory()[1] / snapshot.gain.nbytes, snapshot.gain.size
        tracemalloc.stop()
        times = ", ".join(f"{s:.3f}" for s in seconds)
        print(f"| {aps} | {size:,} | {times} | {seconds[-1] / size * 1e9:.0f} | {peak:.2f} |")
