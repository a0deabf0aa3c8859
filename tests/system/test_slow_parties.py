"""A slow worker or a slow link."""

import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from dpppo.rpc.wire import write_normaliser
from dpppo.training.configure import load_settings
from dpppo.v1 import training_pb2 as pb
from dpppo_worker.metrics import WorkerMetrics
from dpppo_worker.worker import Worker
from support.cluster import faulty, until
from support.relay import slow_link

HELD_LEARNER = """
import os, time
from dpppo_worker import cli, worker
learn = worker.Worker._learn
def held(*arguments):
    while not os.path.exists("released"):
        time.sleep(0.05)
    learn(*arguments)
worker.Worker._learn = held
cli.main()
"""


def test_the_floor_of_a_preempted_rollout_has_a_time_limit(monkeypatch):
    answers = []
    link = SimpleNamespace(
        send=answers.append, start_rollout=lambda: None, preempted=lambda tag: True, show_progress=lambda tag: None
    )
    config = load_settings(None, {"env": "support.toys:Steady-v0"}).run
    worker = Worker(config, pb.Assignment(seed=[0]), b"", "cpu", link, WorkerMetrics())
    monkeypatch.setenv("STEP_S", "0.1")
    collect = pb.Collect(steps=100, environments=1, normaliser=write_normaliser(np.ones((2, 1))))
    worker.obey(iter([pb.TrainResponse(collect=collect)]))
    assert answers[0].summary.preempted and answers[0].summary.steps < 25


@pytest.mark.slow
def test_the_run_goes_on_without_workers_that_are_slow_to_step_or_to_learn_and_takes_one_back(cluster):
    cluster.server(min_workers=4, preempt_percent=50, worker_timeout_s=600, standardise=False)
    for _ in range(2):
        cluster.worker()
    cluster.worker(faulty("dpppo_worker", "dpppo_worker.rollout:Collector.step", "HANG", 2))
    cluster.worker([sys.executable, "-c", HELD_LEARNER])
    until(lambda: cluster.advances(workers=4)["behind"] == 2)
    Path("released").touch()
    until(lambda: cluster.advances(workers=4)["behind"] == 1)
    status = cluster.status()
    assert status.evictions == 0 and "behind" in [worker.standing for worker in status.workers]


@pytest.mark.slow
def test_a_transfer_that_outlasts_the_keepalive_breaks_no_connection(cluster):
    cluster.server(actor_hidden="800,800", standardise=False, worker_timeout_s=5, minibatches=1)
    with slow_link(cluster.address, 2e6) as link:  # on which the parameters take over 10 s
        cluster.start(["dpppo-worker", "--server", link.address])
        until(lambda: link.carried_bytes > 4 * 800 * 800)
        link.bits_per_s = 1e12
        cluster.advances(workers=1)
        assert (link.connections, cluster.status().evictions) == (1, 0)
