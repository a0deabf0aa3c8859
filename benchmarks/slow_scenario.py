"""Does preemption cost the scenario that is always cut short? One of three workers is four times slower."""

import sys

from shared import scratch, spread

SLOW_WORKER = """
import time
from dpppo_worker import cli, rollout
step = rollout.Collector.step
def slow_step(self):
    started = time.perf_counter()
    step(self)
    time.sleep(4 * (time.perf_counter() - started) + 0.001)
rollout.Collector.step = slow_step
cli.main()
"""
SETTINGS = {"preset": "local", "view": "network", "iterations": 80, "batch_steps": 6048, "min_workers": 3}


def run(seed, **rule):
    import dpppo
    from dpppo.core.seeds import Stream, generator
    from dpppo.radio.scenario import Scenario
    from dpppo.radio.variants import vary
    from support.cluster import Cluster, until

    with scratch() as folder, Cluster(folder) as cluster:
        server = cluster.server(base=SETTINGS, seed=seed, **rule)
        for _ in range(2):
            cluster.worker()
        until(lambda: len(cluster.status().workers) == 2)
        cluster.worker([sys.executable, "-c", SLOW_WORKER])  # the last to join has variant 2
        server.wait()
        slow = vary(Scenario(), generator(seed, Stream.VARIANT, 2)).model_dump()
        comparison = dpppo.evaluate(policy=cluster.run.path, snapshots=200, methods=["policy"], **slow)
        return comparison.mean("policy").mean, sum(row["preempted"] for row in cluster.run.read_metrics())


if __name__ == "__main__":
    pairs = [[run(seed, preempt_percent=percent) for percent in (60, 100)] for seed in range(3)]
    print(
        "score on the slow worker's scenario, at 60% over 100%:",
        spread([cut[0] / whole[0] for cut, whole in pairs], ".4f"),
    )
    print(f"rollouts preempted, of its {SETTINGS['iterations']}:", spread([cut[1] for cut, _ in pairs], ".0f"))
