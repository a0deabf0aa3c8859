import os
import signal
import sys
from pathlib import Path

import pytest

from support.cluster import Cluster

os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["PYTHONPATH"] = str(Path(__file__).parent)  # so that child processes find support.toys
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
signal.signal(signal.SIGINT, signal.default_int_handler)  # in a background job, children would ignore it
for name in [name for name in os.environ if name.startswith("DPPPO_")]:
    del os.environ[name]


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as running:
        yield running
