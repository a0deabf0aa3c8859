"""What happens on clusters, done to real processes."""

import resource
import signal

import psutil
import pytest

from dpppo.training.run_folder import RunFolder
from dpppo_server import checkpoints
from support.cluster import TINY, as_flags, faulty, until

PHASES = ("_collect", "_learn", "_measure")


def assert_one_line_for_each_iteration(cluster):
    iterations = [row["iteration"] for row in cluster.run.read_metrics()]
    assert iterations == list(range(1, len(iterations) + 1))


@pytest.mark.parametrize("fault", ["SIGKILL", "SIGSTOP", "HANG"])
@pytest.mark.slow
def test_the_run_outlives_a_worker_that_fails_in_each_phase(cluster, fault):
    # A dead worker must be noticed without the deadline, so there the deadline is out of reach.
    cluster.server(min_workers=4, preempt_percent=100, worker_timeout_s=600 if fault == "SIGKILL" else 1.5)
    cluster.worker()
    victims = [
        cluster.worker(faulty("dpppo_worker", f"dpppo_worker.worker:Worker.{phase}", fault, 3)) for phase in PHASES
    ]
    cluster.advances(workers=1)
    assert cluster.status().evictions == 3
    if fault == "SIGSTOP":
        for victim in victims:
            victim.send_signal(signal.SIGCONT)
        cluster.advances(workers=4)
    assert_one_line_for_each_iteration(cluster)


@pytest.mark.slow
def test_a_slow_rollout_that_advances_is_not_evicted(cluster):
    cluster.server(worker_timeout_s=1.5)
    cluster.worker(variables={"STEP_S": "0.12"})
    assert cluster.advances(workers=1)["collect_seconds"] > 1.5
    assert cluster.status().evictions == 0


@pytest.mark.slow
def test_scaling_2_10_1_0_4(cluster):
    cluster.server()
    workers = []
    for count in (2, 10, 1, 0, 4):
        workers += [cluster.worker() for _ in range(count - len(workers))]
        while len(workers) > count:
            workers.pop().terminate()
        if count:
            cluster.advances(workers=count)
        else:
            until(lambda: cluster.status().state == "waiting for workers")
    assert_one_line_for_each_iteration(cluster)


@pytest.mark.parametrize("during", ["dpppo_server.trainer.average", "os.fsync"])
@pytest.mark.slow
def test_a_killed_server_resumes_and_its_workers_come_back(cluster, during):
    server = cluster.server(
        faulty("dpppo_server", during, "SIGKILL", 21 if during == "os.fsync" else 101), min_workers=2
    )
    for _ in range(2):
        cluster.worker()
    assert server.wait(60) == -signal.SIGKILL
    saved = checkpoints.load_newest(cluster.run.checkpoints).progress.iteration
    assert saved > 0
    assert f"at iteration {saved}." in cluster.server().said()
    cluster.advances(workers=2)
    assert_one_line_for_each_iteration(cluster)


@pytest.mark.slow
def test_sigterm_saves_first_and_a_damaged_checkpoint_is_passed_over(cluster):
    server = cluster.server(checkpoint_seconds=1000)
    cluster.worker()
    cluster.advances(workers=1)
    server.terminate()
    assert server.wait(30) == 0
    assert checkpoints.load_newest(cluster.run.checkpoints).progress.iteration == len(cluster.run.read_metrics())

    newest = max(cluster.run.checkpoints.iterdir())
    newest.write_bytes(newest.read_bytes()[:-8] + b"damaged!")
    server = cluster.server()
    assert "is damaged. Resuming from iteration 0" in server.said()
    cluster.advances(workers=1)
    assert_one_line_for_each_iteration(cluster)

    server.kill()
    server.wait()
    for path in cluster.run.checkpoints.iterdir():
        path.write_bytes(b"")
    assert "Every checkpoint" in cluster.server().said()


@pytest.mark.slow
def test_a_write_that_fails_stops_the_run_with_the_cause(cluster):
    server = cluster.server()
    cluster.worker()
    cluster.advances(workers=1)
    psutil.Process(server.pid).rlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
    assert server.wait(60) == 1
    assert "File too large" in server.said() and "Traceback" not in server.said()
    cluster.server()
    cluster.advances(workers=1)
    assert_one_line_for_each_iteration(cluster)


def test_two_servers_share_neither_a_folder_nor_a_port(cluster):
    cluster.server()
    assert "Another server is using" in cluster.server().said()
    cluster.run = RunFolder("other")
    assert "it is in use" in cluster.server().said()


@pytest.mark.slow
def test_one_workers_nan_is_dropped_and_a_run_with_nothing_else_stops(cluster):
    server = cluster.server(min_workers=2, preempt_percent=100)
    healthy = cluster.worker()
    cluster.worker(variables={"REWARD": "nan"})
    assert cluster.advances(workers=2)["steps"] <= 60
    assert cluster.status().rejected_gradients > 0
    healthy.kill()
    assert server.wait(60) == 1
    assert "can't progress" in server.said() and "NaN" in server.said()
    assert abs(checkpoints.load_newest(cluster.run.checkpoints).parameters).max() < 100


@pytest.mark.slow
def test_a_finished_run_stays_finished(cluster):
    server = cluster.server(max_seconds=0.5, stay_up=True)
    idle = cluster.worker(stay_up=True)
    assert cluster.worker().wait(60) == 0
    until(lambda: cluster.status().state == "finished")
    rows = cluster.run.read_metrics()
    server.terminate()
    assert server.wait(30) == 0
    cluster.server(max_seconds=0.5, stay_up=True)
    assert cluster.worker().wait(60) == 0
    assert cluster.run.read_metrics() == rows and cluster.status().iteration == len(rows) and idle.poll() is None


@pytest.mark.slow
def test_a_model_past_grpcs_default_message_limit_trains(cluster):
    cluster.server(actor_hidden="1200,1200")
    cluster.worker()
    assert cluster.advances(workers=1)["steps"] >= 20


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.slow
def test_train_leaves_no_process_behind(cluster, ending):
    train = cluster.start(["dpppo", "train", "--out", cluster.run.path, *as_flags(TINY)])
    cluster.advances(workers=2)
    family = psutil.Process(train.pid).children(recursive=True)
    assert len(family) >= 3
    train.send_signal(ending)
    assert train.wait(30) != 0 and "Traceback" not in train.said()
    until(lambda: not any(child.is_running() and child.status() != psutil.STATUS_ZOMBIE for child in family), 30)
    assert checkpoints.load_newest(cluster.run.checkpoints).progress.iteration == len(cluster.run.read_metrics())
