import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import dpppo as library
from dpppo.cli.arguments import load_allocators, overrides
from support.cluster import dpppo, until


def test_simulate_then_allocate_gives_what_the_api_does():
    assert dpppo("simulate", "hetnet", "--snapshots", 3, "--seed", 5, "--out", "in.npz").returncode == 0
    done = dpppo(
        "allocate", "in.npz", "--method", "search", "--set", "ap_power_w=2", "--out", "out.npz", "--report", "out.html"
    )
    assert "3 snapshots of 70 users, 7 APs, 5 channels" in done.stderr and "mean" in done.stdout
    expected = [library.allocate(s.replace(ap_power_w=2), "search") for s in library.simulate("hetnet", 3, seed=5)]
    np.testing.assert_equal(
        dict(np.load("out.npz")), {key: [vars(one)[key] for one in expected] for key in vars(expected[0])}
    )
    assert "why unserved" in Path("out.html").read_text()


def test_allocate_takes_variables_and_lifts_a_files_cap():
    np.savez("in.npz", gain=np.full((1, 1, 1), 1e-6), user_power_w=1)
    dpppo("allocate", "in.npz", "--set", "user_power_w=none", "--out", "out.npz", DPPPO_AP_POWER_W="3")
    assert np.load("out.npz")["power_w"] == pytest.approx([3])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("allocate nan.npz", "is NaN"),
        ("allocate missing.npz", "no file"),
        ("allocate good.npz --set colour=red", "Unknown setting 'colour'"),
        ("allocate good.npz --out good.npz", "is the input"),
        ("allocate good.npz --out result.doc", "must end in"),
        ("allocate good.npz --policy good.npz", "not a dpppo policy"),
        ("evaluate cell --set min_sinr_db=high", "min_sinr_db"),
        ("evaluate cell --set snapshots=4", "option of its own"),
        ("evaluate cell --sweep actor_lr=0.1,0.2", "setting for training"),
        ("evaluate cell --sweep ap_power_w=1,2 --sweep min_sinr_db=0,3", "--sweep is given 2 times"),
        ("allocate good.npz --policy shipped --policy other", "--policy is given 2 times"),
        ("simulate --snapshots 0 --out a.npz", "from 1 to"),
        ("train --env Nonesuch-v0", "Gymnasium can't make"),
        ("train --workers 0", "workers"),
        ("status --server nowhere", "HOST:PORT"),
        ("reproduce 11", "Unknown figure"),
    ],
)
def test_bad_input_gets_one_sentence(arguments, cause):
    np.savez("good.npz", gain=np.full((2, 1, 1), 1e-6))
    np.savez("nan.npz", gain=np.full((2, 1, 1), np.nan))
    before, done = Path("good.npz").read_bytes(), dpppo(*arguments.split())
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert done.stderr.splitlines()[-1].startswith("Error: ") and cause in done.stderr.splitlines()[-1]
    assert Path("good.npz").read_bytes() == before


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("dpppo.cli.commands", "numpy pydantic"),
        ("dpppo_server.app, dpppo.training.tasks.price", "numba matplotlib pandas"),
        ("dpppo.evaluation.sources", "dpppo.training numba torch"),
        ("dpppo_worker.app, dpppo.training.tasks.assign", "matplotlib pandas gymnasium"),
    ],
)
def test_each_program_imports_only_what_it_runs(module, unwanted):
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"import sys, {module}; print(*sys.modules)"], text=True
    ).split()
    assert not set(unwanted.split()) & set(loaded)


def test_a_name_prints_whatever_the_terminals_encoding():
    Path("in.csv").write_text("user,ap,gain_db\nŁazienka,北,-60\n", encoding="utf-8")
    radio = [f"--set={key}=1" for key in ("channels", "channel_bandwidth_hz", "ap_power_w")]
    done = dpppo("allocate", "in.csv", "--method", "jra", *radio, PYTHONIOENCODING="ascii")
    assert done.returncode == 0 and "\\u0141azienka" in done.stdout
    assert "The practical model" in done.stderr and max(map(len, done.stderr.splitlines())) <= 100
    assert all(part in done.stdout for part in ("SINR", "of budget", "\nofdma ", "\ngain "))


def test_no_value_is_dropped_in_silence(capsys):
    assert overrides(["seed=1", "aps=3", "aps=3"], seed=2) == {"seed": 2, "aps": "3"}
    assert capsys.readouterr().err == "'seed' is given twice: 2 replaces '1'.\n"
    for name in ("one.py", "two.py"):
        Path(name).write_text("def mine(snapshot): ...")
    assert list(load_allocators(["one.py:mine", "two.py:mine"])) == ["one.py:mine", "two.py:mine"]


@pytest.mark.parametrize("arguments", ["allocate large.npz --kicks 100000", "evaluate --snapshots 5000 --out results"])
def test_long_work_shows_progress_and_stops_on_ctrl_c(cluster, arguments):
    library.save_snapshots("large.npz", library.simulate("paper", users_per_ap=2000, channels=500))
    process = cluster.start(["dpppo", *arguments.split()])
    until(lambda: "% after" in process.said())
    process.send_signal(signal.SIGINT)
    assert process.wait(10) == 130 and "Traceback" not in process.said() and not Path("results").exists()


def test_ctrl_c_stops_the_solver_under_the_python_api():
    snapshot, threads = library.simulate("paper", users_per_ap=2000, channels=500)[0], threading.active_count()
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        library.allocate(snapshot, kicks=10**6)
    until(lambda: threading.active_count() <= threads, 10)


def test_every_public_name_loads():
    assert all(getattr(library, name).__name__ == name for name in library.__all__)
