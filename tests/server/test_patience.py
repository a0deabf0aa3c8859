"""Who is waited for and who is left behind, and what the status says of it, on a fake clock."""

import random

import pytest

from dpppo.rpc.status import describe_status
from dpppo.rpc.wire import Tag
from dpppo.v1 import training_pb2 as pb
from dpppo_server.barrier import Barrier
from dpppo_server.metrics import ServerMetrics
from dpppo_server.patience import Patience


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


def simulate(percent, workers, seconds_for, exchanges=2000):
    """The seconds that the exchanges took, and how many each worker was in time for."""
    clock, in_time = Clock(), [0] * workers
    patience = Patience(percent, clock)
    for exchange in range(exchanges):
        if exchange % 10 == 0:
            patience.start_iteration()
        due = {worker: clock.now + seconds_for(worker) for worker in range(workers) if not patience.is_resting(worker)}
        patience.open(due)
        while due:
            worker, left_s = min(due, key=due.get), patience.seconds_left()
            if left_s is None or due[worker] <= clock.now + left_s:
                clock.now = due.pop(worker)
                patience.answer(worker)
                in_time[worker] += 1
            else:
                clock.now += left_s + 1e-9
                for late in patience.give_up():
                    patience.rest(late)
                    del due[late]
    return clock.now, in_time


@pytest.mark.parametrize("usual_s", [0.01, 1, 100])
@pytest.mark.parametrize("slowdown", [10, 1000])
def test_a_slow_worker_costs_a_small_share_at_any_pace(usual_s, slowdown):
    seconds, in_time = simulate(60, 4, lambda worker: usual_s * (slowdown if worker == 3 else 1))
    assert seconds < 1.2 * 2000 * usual_s and in_time[:3] == [2000] * 3


@pytest.mark.parametrize(("percent", "workers"), [(100, 4), (60, 2)])
def test_where_no_one_can_be_preempted_all_are_waited_for(percent, workers):
    assert simulate(percent, workers, lambda worker: 1 if worker else 1000, 20)[1] == [20] * workers


def test_ordinary_jitter_leaves_no_one_behind():
    rng = random.Random(0)
    assert simulate(60, 10, lambda worker: 0.01 * rng.lognormvariate(0, 0.5))[1] == [2000] * 10


def test_an_excused_worker_still_owes_its_answer_and_its_progress():
    clock, first, second = Clock(), Tag(1, 1, 1), Tag(1, 1, 2)
    barrier = Barrier(10, clock)
    barrier.open(first, [1, 2], transfer_s=5)
    barrier.excuse(1)
    barrier.excuse(2)
    assert barrier.complete
    clock.now = 14
    barrier.open(second, [3])
    assert barrier.overdue() == [] and barrier.is_owed_by(1)
    assert not barrier.arrive(1, first, "late") and not barrier.is_owed_by(1) and barrier.answers == {}
    clock.now = 15
    assert barrier.overdue() == [2]


def test_the_status_shows_a_stall_in_place_of_a_stale_rate():
    metrics = ServerMetrics(clock := Clock())
    metrics.start_training()
    row = {"steps": 1, "preempted": 0, "barrier_wait_seconds": 0, "collect_seconds": 2, "learn_seconds": 1}
    metrics.record(row | {"steps_per_second": 12065, "episode_return": 1.97e-5})

    def status():
        workers = [pb.WorkerStatus(name="quick"), pb.WorkerStatus(name="slow", standing="awaited")]
        reply = pb.GetStatusResponse(metrics=metrics.current(), stalled_seconds=metrics.stalled_s(), workers=workers)
        return describe_status(reply)

    clock.now = 8
    assert "12,065 steps/s" in status() and "return 1.97e-05" in status() and "Stalled" not in status()
    clock.now = 30
    assert "Stalled: no iteration has ended for 30 s. Waiting for slow." in status() and "12,065" not in status()
    assert metrics.registry.get_sample_value("dpppo_steps_per_second") == 0
