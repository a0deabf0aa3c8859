"""Real processes, under the limits that Windows and macOS would put on them."""

import os
import signal
import sys
from pathlib import Path

import psutil
import pytest

import dpppo
from dpppo.rpc.auth import find_token
from dpppo.training.configure import load_process_settings
from dpppo_server import checkpoints
from support.cluster import TINY, TOKEN, as_flags, until

TESTS = Path(__file__).parents[1]


def start_as_on_windows(cluster, *arguments):
    """`dpppo` with a process group of its own, which stands for the console."""
    (temporary := cluster.folder / "temporary").mkdir(exist_ok=True)
    console = "import os, sys; os.setsid(); os.execvpe('dpppo', sys.argv[1:], os.environ)"
    return cluster.start(
        [sys.executable, "-I", "-c", console, "dpppo", *arguments],
        PYTHONPATH=os.pathsep.join(map(str, (TESTS / "support/like_windows", TESTS))),
        TMPDIR=str(temporary),
    )


def start_training(cluster, **settings):
    flags = as_flags(TINY | {"checkpoint_seconds": 1000} | settings)
    return start_as_on_windows(cluster, "train", "--workers", 1, "--out", cluster.run.path, *flags)


def family_of(process):
    """Once it has a server, a worker and an assessor."""
    until(lambda: len(psutil.Process(process.pid).children(recursive=True)) >= 3)
    return psutil.Process(process.pid).children(recursive=True)


def assert_gone_and_saved(cluster, family):
    until(lambda: not any(child.is_running() and child.status() != psutil.STATUS_ZOMBIE for child in family))
    assert checkpoints.load_newest(cluster.run.checkpoints).progress.iteration == len(cluster.run.read_metrics())


@pytest.mark.slow
def test_on_windows_ctrl_c_reaches_only_the_launcher_and_the_run_saves_and_resumes_to_its_end(cluster):
    train = start_training(cluster)
    cluster.advances(workers=1)
    family = family_of(train)
    assert train.pid not in [os.getpgid(child.pid) for child in family]
    os.killpg(train.pid, signal.SIGINT)
    assert train.wait(60) != 0 and "Traceback" not in train.said()
    assert_gone_and_saved(cluster, family)

    train = start_training(cluster, iterations=len(cluster.run.read_metrics()) + 2)
    assert train.wait(120) == 0, train.said()
    left = [path for path in (cluster.folder / "temporary").rglob("*") if not path.name.startswith("torchinductor")]
    assert cluster.run.report.exists() and not left, "only the empty folder that PyTorch makes for its own cache"


def test_on_windows_the_children_of_a_killed_launcher_save_and_end(cluster):
    train = start_training(cluster)
    cluster.advances(workers=1)
    family = family_of(train)
    train.kill()
    assert_gone_and_saved(cluster, family)


def test_on_windows_serve_answers_and_stops_on_ctrl_c(cluster):
    serve = cluster.listening(start_as_on_windows(cluster, "serve", "--listen", cluster.address))
    with dpppo.Client(cluster.address, token=TOKEN) as client:
        assert client.allocate(dpppo.simulate("cell")[0], "jra", deadline_s=60).sum_rate_bps > 0
    os.killpg(serve.pid, signal.SIGINT)
    assert serve.wait(60) == 0, serve.said()


def test_a_childs_error_keeps_its_letters_under_a_windows_code_page(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    with pytest.raises(dpppo.RunError, match="Größeξ-v0"):
        dpppo.train(env="Größeξ-v0", out="run")


def test_a_token_file_from_a_windows_editor_is_read():
    Path("token").write_bytes(b"\xef\xbb\xbfsecret\r\n")
    assert find_token(load_process_settings({"token_file": "token"}), "127.0.0.1:1") == "secret"


def test_the_assessor_starts_and_restarts_with_no_fork_and_holds_none_of_the_servers_sockets(cluster):
    # macOS has no vfork for Python to use in this function's place.
    without_fork = "import subprocess; subprocess._fork_exec = None; import dpppo_server.__main__"
    server = psutil.Process(cluster.server([sys.executable, "-c", without_fork]).pid)
    cluster.worker()
    (first,) = until(server.children)
    first.kill()
    (second,) = until(lambda: [child for child in server.children() if child != first])
    until(lambda: any("eval_return" in row for row in cluster.run.read_metrics()))
    assert server.net_connections() and not second.net_connections()
