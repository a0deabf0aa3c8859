"""What the benchmarks have in common."""

import os
import statistics
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import threadpoolctl

ROOT = Path(__file__).parents[1]
PEERS = ROOT / "benchmarks/.peers/bin/python"
threadpoolctl.threadpool_limits(1)
os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
os.environ["PYTHONPATH"] = str(ROOT / "tests")
sys.path.insert(0, str(ROOT / "tests"))  # for the tests' cluster of real processes


def install_peers():
    """In an environment of their own, with dpppo for its Gymnasium environments."""
    if not PEERS.with_name("dpppo").exists():
        subprocess.run([sys.executable, "-m", "venv", PEERS.parents[1]], check=True)
        subprocess.run([ROOT / "tools/install_torch.sh", PEERS], check=True)
        subprocess.run([PEERS, "-m", "pip", "install", "-qq", "stable-baselines3", "--editable", ROOT], check=True)


def spread(values, form=".2f"):
    """The median, and the range."""
    return f"{statistics.median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def steps_per_second(rows, warm_up=2):
    first, last = rows[warm_up - 1], rows[-1]
    return (last["env_steps"] - first["env_steps"]) / (last["elapsed_seconds"] - first["elapsed_seconds"])
