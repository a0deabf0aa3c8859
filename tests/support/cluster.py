"""Real servers and workers, as processes that a test starts and that are gone when it ends."""

import os
import subprocess
import sys
import time

from dpppo.rpc.status import fetch_status
from dpppo.training.configure import load_process_settings
from dpppo.training.run_folder import RunFolder

TOKEN = "a-token-for-tests"
TINY = {
    "env": "support.toys:Steady-v0",
    "actor_hidden": "8",
    "critic_hidden": "8",
    "rollout_steps": 20,
    "horizon": 20,
    "epochs": 1,
    "minibatches": 2,
    "iterations": 10**6,
    "checkpoint_seconds": 0.3,
}


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.05)
    return value


def dpppo(*arguments, **variables):
    return subprocess.run(
        ["dpppo", *map(str, arguments)], capture_output=True, text=True, env=os.environ | variables, timeout=280
    )


def as_flags(settings):
    return [f"--set={key}={value}" for key, value in settings.items() if value is not None]


class Cluster:
    def __init__(self, folder):
        self.folder, self.run, self.address, self.processes = folder, RunFolder(folder / "run"), "127.0.0.1:0", []

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for process in self.processes:
            process.kill()
            process.wait()

    def start(self, command, **variables):
        log = self.folder / f"{len(self.processes)}.log"
        variables = {"DPPPO_TOKEN": TOKEN, "DPPPO_ALLOW_MODULES": "support.toys", "STEP_S": "0.001"} | variables
        with log.open("w") as sink:
            process = subprocess.Popen(list(map(str, command)), stdout=sink, stderr=sink, env=os.environ | variables)
        process.said = log.read_text
        self.processes.append(process)
        return process

    def listening(self, process):
        until(lambda: "Listening on" in process.said() or process.poll() is not None, 200)
        if "Listening on" in process.said():
            self.address = process.said().split("Listening on ")[1].split(",")[0]
        return process

    def server(self, command=("dpppo-server",), variables=None, base=TINY, **settings):
        arguments = ["--listen", self.address, "--out", self.run.path, *as_flags(base | settings)]
        return self.listening(self.start([*command, *arguments], **variables or {}))

    def worker(self, command=("dpppo-worker",), variables=None, **settings):
        return self.start([*command, "--server", self.address, *as_flags(settings)], **variables or {})

    def status(self, **settings):
        return fetch_status(load_process_settings({"server": self.address, "token": TOKEN} | settings))

    def advances(self, workers, seconds=60):
        """Waits for a new iteration with this many workers, and returns its row."""
        seen = len(self.run.read_metrics())
        return until(lambda: [row for row in self.run.read_metrics()[seen:] if row["workers"] == workers], seconds)[0]


def faulty(program, function, signal_name, on_call):
    """The command of a real server or worker that signals itself on the n-th call of a function."""
    return [sys.executable, "-m", "support.faulty", program, function, signal_name, on_call]
