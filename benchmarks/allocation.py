"""Quality against time for every method, one snapshot at a time on one core. It redraws docs/images/quality.png.

Usage: allocation.py DATA [PEER.py]. DATA holds NAME.npz and NAME.reference.csv for cell, hetnet and uneven. PEER.py is
the priced-search prototype that made the references, with a function solve(snapshot as a dict, kicks=N).
"""

import importlib
import os
import sys
import time
from pathlib import Path

import numpy as np
from shared import ROOT, spread

os.environ["NUMBA_CACHE_DIR"] = str(ROOT / "benchmarks/.peers/numba")  # the peer's folder may be read-only

import dpppo
from dpppo.report.charts import method_style, new_figure

SEEDS, KICKS = range(5), (0, 4, 8, 16, 32, 64, 128, 256, 512)


def contenders(peer):
    def ours(method, **options):
        return lambda snapshot, seed: dpppo.allocate(snapshot, method, seed=seed, **options)

    def theirs(kicks):
        return lambda s, seed: peer.solve(s.to_dict() | {"ap_power_w": s.ap_power_w[0]}, kicks=kicks, seed=seed)

    untrained = dpppo.Policy.load("shipped").untrained()
    methods = {(name, None): ours(name) for name in ("random", "greedy", "jra", "policy", "search")}
    methods |= {("untrained", None): ours("policy", policy=untrained), ("refined", None): ours(None)}
    for kicks in KICKS:
        methods |= {("search", kicks): ours("search", kicks=kicks), ("refined", kicks): ours(None, kicks=kicks)}
        methods |= {("prototype", kicks): theirs(kicks)} if peer else {}
    return methods


def measure(snapshots, best_known_bps, methods):
    """[seeds, (quality, ms)] for each. The methods alternate, so that the machine's moods fall on all alike."""
    results = {key: [] for key in methods}
    for seed in SEEDS:
        for key, solve in methods.items():
            solve(snapshots[0], seed)
            started = time.perf_counter()
            answers = [solve(snapshot, seed) for snapshot in snapshots]
            ms = (time.perf_counter() - started) / len(snapshots) * 1e3
            scored = [
                dpppo.score(s, *a) if isinstance(a, tuple) else a for s, a in zip(snapshots, answers, strict=True)
            ]
            results[key].append((np.mean([one.score_bps for one in scored]) / best_known_bps, ms))
    return {key: np.array(values) for key, values in results.items()}


def ms_to_reach(results, name, quality, seed):
    """Along the mean curve of quality against kicks, with this repeat's times."""
    qualities = np.maximum.accumulate([results[name, kicks][:, 0].mean() for kicks in KICKS])
    log_ms = np.log([results[name, kicks][seed, 1] for kicks in KICKS])
    return np.exp(np.interp(quality, qualities, log_ms, right=np.inf))


def draw(panel, results):
    for name in dict.fromkeys(name for name, _ in results):
        curve = [results[name, kicks] for kicks in KICKS if (name, kicks) in results] or [results[name, None]]
        quality, ms = np.array([(runs[:, 0].mean(), np.median(runs[:, 1])) for runs in curve]).T
        panel.plot(ms, 100 * (1.005 - quality), ".-" if len(curve) > 1 else "D", **method_style(name))
    panel.set(xscale="log", yscale="log", xlabel="ms a snapshot", ylabel="score over the best known")
    ticks = np.array([0.5, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 1])
    panel.set_yticks(100 * (1.005 - ticks), ticks)
    panel.set_yticks([], minor=True)
    panel.invert_yaxis()


if __name__ == "__main__":
    data, peer = Path(sys.argv[1]), None
    if sys.argv[2:]:
        sys.path.insert(0, str(Path(sys.argv[2]).parent))
        peer = importlib.import_module(Path(sys.argv[2]).stem)
    figure, panels = new_figure("Quality against time", 1, 2, height_in=3.8)
    for name, panel in (("cell", None), *zip(("hetnet", "uneven"), panels, strict=True)):
        reference = np.genfromtxt(data / f"{name}.reference.csv", delimiter=",", names=True)
        best_known_bps, methods = reference["best_known_bps"].mean(), contenders(peer)
        methods = methods if panel else {key: solve for key, solve in methods.items() if key[1] is None}
        results = measure(dpppo.load(data / f"{name}.npz").snapshots, best_known_bps, methods)
        print(f"\n{name}, where the per-cell reference is {reference['per_cell_bps'].mean() / best_known_bps:.4f}")
        for (method, kicks), runs in results.items():
            if kicks in (None, 0, 512):
                label = f"{method:10} {'' if kicks is None else kicks:>4}"
                print(f"  {label} {spread(runs[:, 0], '.4f')} in {spread(runs[:, 1])} ms")
        if panel:
            draw(panel, results)
            panel.set_title(name)
            for method in ("refined", "search") if peer else ():
                runs = results[method, None]
                ratios = [ms_to_reach(results, "prototype", runs[:, 0].mean(), seed) / runs[seed, 1] for seed in SEEDS]
                at_least = [results["prototype", KICKS[-1]][seed, 1] / runs[seed, 1] for seed in SEEDS]
                print(f"  {method}'s speed over the prototype's, at equal score:", end=" ")
                print(spread(ratios) if np.isfinite(ratios).all() else f"over {spread(at_least)}")
            ratios = [ms_to_reach(results, "search", 0.99, s) / ms_to_reach(results, "refined", 0.99, s) for s in SEEDS]
            print("  refined's speed over search's, to reach 0.99:", spread(ratios))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(ROOT / "docs/images/quality.png", dpi=110)
