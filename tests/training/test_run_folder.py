import json
import re
import shutil
import socket
from pathlib import Path

import pytest

import dpppo
from dpppo import InputError
from dpppo.training.configure import load_settings
from dpppo.training.run_folder import RunFolder
from support.cluster import TINY

V1 = Path(__file__).parents[1] / "fixtures/v1"


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file() and path.name != ".lock"}


@pytest.mark.parametrize("names", ["report.html", "versions.json", "config.toml versions.json metrics.jsonl"])
def test_a_folder_with_someone_elses_files_is_not_taken(names):
    Path("theirs").mkdir()
    for name in names.split():
        Path("theirs", name).write_text('{"python": "3.12"}\n')
    before = contents("theirs")
    with pytest.raises(InputError, match=r"would be overwritten.*--force"):
        dpppo.train(out="missing/../theirs")
    assert contents(".") == before


def test_force_takes_it_but_never_the_input():
    Path("config.toml").write_text("iterations = 1\n")
    Path("metrics.jsonl").write_text('{"loss": 1}\n')
    with pytest.raises(InputError, match="is the input"):
        dpppo.train("config.toml", out=".", force=True)
    assert [row["iteration"] for row in dpppo.train(out=".", force=True, **TINY | {"iterations": 1}).metrics] == [1]


@pytest.mark.parametrize("port_setting", ["listen", "metrics_port"])
def test_a_server_that_is_refused_a_port_changes_nothing(cluster, port_setting):
    shutil.copytree(V1 / "run", cluster.run.path)
    cluster.run.summary.write_text(json.dumps({"columns": [], "rows": []}))
    before = contents(cluster.run.path)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        ports = {"listen": "127.0.0.1:0"} | {port_setting: f"127.0.0.1:{port}" if port_setting == "listen" else port}
        settings = [f"--set={key}={value}" for key, value in (ports | {"iterations": 9}).items()]
        server = cluster.start(["dpppo-server", cluster.run.config, "--out", cluster.run.path, *settings])
        assert server.wait(60) == 1
    assert "in use" in server.said() and contents(cluster.run.path) == before


@pytest.mark.parametrize(("key", "other_value"), [("entropy_coef", 0.5), ("cache_gain", 0.1), ("laps", 3)])
def test_a_setting_that_is_newer_than_the_run_counts_as_its_default(key, other_value):
    shutil.copytree(V1 / "run", "run")
    folder = RunFolder("run")
    folder.config.write_text(re.sub(rf"^{key} = .*\n", "", folder.config.read_text(), flags=re.MULTILINE))
    folder.require_resumable(load_settings(V1 / "run/config.toml").run, iteration=2)
    with pytest.raises(InputError, match=f"holds a run with {key} = "):
        folder.require_resumable(load_settings(V1 / "run/config.toml", {key: other_value}).run, iteration=2)
