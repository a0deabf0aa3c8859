"""A radio run with a random fault every 10 s. Needs root, for the network cuts. Usage: soak.py [SECONDS]"""

import random
import signal
import sys
import time

import numpy as np
import psutil
from shared import scratch

import dpppo
from support.cluster import Cluster
from support.namespaces import SERVER_IP, two_hosts

SECONDS, WORKERS = int(sys.argv[1]) if sys.argv[1:] else 600, 4
SETTINGS = {"preset": "local", "view": "network", "iterations": 10**5, "batch_steps": 2688, "actor_lr": 5e-4}


class Soak:
    def __init__(self, cluster, hosts):
        self.cluster, self.hosts, self.rng, self.seconds = cluster, hosts, random.Random(0), {}
        self.server, self.workers = self.start_server(), [self.start_worker() for _ in range(WORKERS)]

    def start_server(self, **settings):
        return self.cluster.server(self.hosts.on(self.hosts.server, "dpppo-server"), base=SETTINGS, **settings)

    def start_worker(self):
        return self.cluster.worker(self.hosts.on(self.hosts.worker, "dpppo-worker"))

    def timed(self, what, workers):
        started = time.monotonic()
        self.cluster.advances(workers)
        self.seconds.setdefault(what, []).append(time.monotonic() - started)

    def kill_worker(self):
        self.workers.pop().kill()  # the first worker lives through the soak, to show any leak
        self.timed("a killed worker, to the next iteration", WORKERS - 1)
        self.workers.append(self.start_worker())

    def freeze_worker(self):
        (victim := self.rng.choice(self.workers)).send_signal(signal.SIGSTOP)
        self.timed("a frozen worker, to the next iteration", WORKERS - 1)
        victim.send_signal(signal.SIGCONT)

    def cut_network(self):
        self.hosts.cut()
        time.sleep(self.rng.uniform(1, 10))
        self.hosts.mend()
        self.timed("a mended network, to an iteration with all workers", WORKERS)

    def kill_server(self, damage=False):
        self.server.kill()
        self.server.wait()
        if damage:
            max(self.cluster.run.checkpoints.glob("0*.safetensors")).write_bytes(b"damaged")
        self.server = self.start_server()
        self.timed("a restarted server, to an iteration with all workers", WORKERS)

    def damage_checkpoint(self):
        self.kill_server(damage=len(list(self.cluster.run.checkpoints.glob("0*.safetensors"))) > 1)


with scratch() as folder, two_hosts() as hosts, Cluster(folder) as cluster:
    cluster.address = f"{SERVER_IP}:50051"
    soak, memory_mb = Soak(cluster, hosts), []
    cluster.advances(WORKERS, 300)
    started = time.monotonic()
    while (now := time.monotonic() - started) < SECONDS:
        time.sleep(10 - now % 10)
        cluster.advances(WORKERS)
        memory_mb.append([psutil.Process(p.pid).memory_full_info().uss / 1e6 for p in (soak.server, soak.workers[0])])
        # The server is spared in the second half, so that it too lives long enough to show a leak.
        faults = [soak.kill_worker] * 2 + [soak.freeze_worker, soak.cut_network]
        soak.rng.choice(faults + [soak.kill_server, soak.damage_checkpoint] * (now < SECONDS / 2))()
    soak.server.terminate()
    soak.server.wait()
    iterations = [row["iteration"] for row in cluster.run.read_metrics()]
    assert iterations == list(range(1, len(iterations) + 1))
    print(f"{len(memory_mb)} faults, {len(iterations)} iterations.")
    for what, seconds in soak.seconds.items():
        print(f"{what}: {len(seconds)} times, at most {max(seconds):.1f} s")
    for name, series in zip(("server", "worker"), np.array(memory_mb).T, strict=True):
        print(
            f"{name}'s private MB, by eighth of the run:",
            *(f"{part.max():.0f}" for part in np.array_split(series, 8) if len(part)),
        )
    comparison = dpppo.evaluate(policy=cluster.run.path, methods=["policy", "untrained"])
    print(comparison)
    assert comparison.difference("policy", "untrained").mean > 0
