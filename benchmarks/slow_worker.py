"""What one worker that is a thousand times slower costs three others, and whether a worker on a slow link joins.

The settings are the defaults. Name the cases to run, or none for all.
"""

import sys
import time
from contextlib import ExitStack

from shared import scratch, spread

import dpppo
from dpppo.training.launcher import CHILD_DEFAULTS
from support.cluster import Cluster, until
from support.relay import slow_link

SECONDS, REPEATS, SLOWDOWN, LINK_BITS_PER_S = 30, 3, 1000, 2e6
# A real worker, in which one method takes SLOWDOWN times as long from its second call. The first is the warm-up.
SLOW_WORKER = """
import itertools, pkgutil, time
from dpppo_worker import cli
owner, calls = pkgutil.resolve_name("{owner}"), itertools.count()
method = owner.{method}
def slowly(*arguments):
    started = time.thread_time()
    method(*arguments)
    if next(calls):
        time.sleep(({slowdown} - 1) * (time.thread_time() - started))
owner.{method} = slowly
cli.main()
"""
TASKS = {"cartpole": {"env": "CartPole-v1"}, "radio": {"preset": "hetnet"}}
SLOW_METHODS = {
    "stepping": ("dpppo_worker.rollout:Collector", "step"),
    "learning": ("dpppo_worker.worker:Worker", "_learn"),
}


def steps_per_second(task, slow_at=None):
    """By the wall clock, from the moment when all workers have joined."""
    workers = 4 if slow_at else 3
    with scratch() as folder, Cluster(folder) as cluster, ExitStack() as links:
        cluster.server(base=TASKS[task], variables=CHILD_DEFAULTS, iterations=10**6, min_workers=workers)
        for _ in range(3):
            cluster.worker(variables=CHILD_DEFAULTS)
        if slow_at == "link":
            link = links.enter_context(slow_link(cluster.address, LINK_BITS_PER_S))
            cluster.start(["dpppo-worker", "--server", link.address], **CHILD_DEFAULTS)
        elif slow_at:
            owner, method = SLOW_METHODS[slow_at]
            program = SLOW_WORKER.format(owner=owner, method=method, slowdown=SLOWDOWN)
            cluster.worker([sys.executable, "-c", program], CHILD_DEFAULTS)
        until(lambda: cluster.status().state == "training", 300)
        time.sleep(SECONDS)
        return cluster.status().metrics.get("env_steps", 0) / SECONDS


def pace(task):
    ways = (None, *SLOW_METHODS, "link")
    alone, *others = zip(*([steps_per_second(task, way) for way in ways] for _ in range(REPEATS)), strict=True)
    print(f"{task}, three workers: {spread(alone, ',.0f')} steps/s")
    for way, speeds in zip(ways[1:], others, strict=True):
        shares = [speed / usual for speed, usual in zip(speeds, alone, strict=True)]
        print(f"  with a fourth whose {way} is slow: {spread(shares)} of that", flush=True)


def joining(large):
    """A lone worker on the slow link, with about 8 MB of training data or of parameters."""
    with scratch() as folder, Cluster(folder) as cluster:
        if large == "data":
            dpppo.save_snapshots(folder / "data.npz", dpppo.simulate("hetnet", 400))
            cluster.server(
                base={"data": folder / "data.npz", "actor_hidden": 8, "critic_hidden": 8, "iterations": 10**6}
            )
        else:
            cluster.server(actor_hidden="1380,1380", minibatches=1, standardise=False)
        with slow_link(cluster.address, LINK_BITS_PER_S) as link:
            started, worker = time.monotonic(), cluster.start(["dpppo-worker", "--server", link.address])
            cluster.advances(workers=1, seconds=300)
            print(f"large {large}: an iteration after {time.monotonic() - started:.0f} s", end="")
            print(f" and {link.carried_bytes / 1e6:.1f} MB, on {link.connections} connection", end="")
            link.cut, started = True, time.monotonic()
            until(lambda: cluster.status().evictions and "Waiting for the server" in worker.said())
            print(f". Both ends noticed a cut within {time.monotonic() - started:.0f} s", flush=True)


if __name__ == "__main__":
    for case in sys.argv[1:] or [*TASKS, "data", "parameters"]:
        if case in TASKS:
            pace(case)
        else:
            joining(case)
