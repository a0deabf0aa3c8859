"""Trains on this machine: a server and its workers as child processes, talking gRPC on loopback."""

from __future__ import annotations

import json
import logging
import os
import re
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import tomli_w

from dpppo.config import Settings
from dpppo.errors import RunError
from dpppo.policy import Policy
from dpppo.report.table import Table
from dpppo.run_folder import RunFolder, config_values
from dpppo.settings import ENV_PREFIX, load_settings

_GREETING = re.compile(r"Listening on (\S+), at iteration")
_POLL_S = 0.1
_STOP_WAIT_S = 15
CHILD_DEFAULTS = {
    "OPENBLAS_NUM_THREADS": "1",
    # Or glibc gives each freed gradient's pages back to the kernel, and faults them in again for the next.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
}

Row = dict[str, Any]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingResult:
    folder: Path
    policy: Policy
    report: Path
    summary: Table
    metrics: list[Row]  # a row for each iteration


def train(
    source: str | Path | None = None, *, on_iteration: Callable[[Row], None] | None = None, **settings: Any
) -> TrainingResult:
    """Train on a preset, a TOML config or a file of your own data. Keywords are settings, such as `workers` and `out`.

    A run that is already in `out` resumes. `on_iteration` gets each new row of metrics.
    """
    return run_locally(load_settings(source, settings), on_iteration or (lambda row: None))


def run_locally(settings: Settings, on_iteration: Callable[[Row], None]) -> TrainingResult:
    folder = RunFolder(settings.out)
    with ExitStack() as stack:
        # A folder of its own, since the run's may already hold a run that must not be touched.
        config = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "config.toml"
        config.write_text(tomli_w.dumps(config_values(settings.run)), encoding="utf-8")
        own = {"token": secrets.token_hex(32), "stop_on_eof": True}
        serving = own | {"listen": "127.0.0.1:0", "min_workers": settings.workers} | _chosen(settings, _SERVER_KEYS)
        server = stack.enter_context(_child(["dpppo_server", str(config)], serving, subprocess.PIPE))
        assert server.process.stdout
        # A user's environment may print first.
        greeting = next(filter(None, map(_GREETING.search, server.process.stdout)), None)
        if not greeting:
            raise server.failure("The server")
        working = own | {"server": greeting[1], "allow_modules": (settings.env or "").partition(":")[0]}
        working |= _chosen(settings, ("device", "threads"))
        workers = [stack.enter_context(_child(["dpppo_worker"], working, None)) for _ in range(settings.workers)]
        stack.callback(_stop_all, server, workers)
        _share_out_cores(workers)
        with folder.metrics.open() as metrics:
            metrics.seek(0, os.SEEK_END)
            _supervise(server, workers, metrics, on_iteration)
    summary = Table(**json.loads(folder.summary.read_text()))
    return TrainingResult(folder.path, Policy.load(folder.policy), folder.report, summary, folder.read_metrics())


_SERVER_KEYS = ("out", "metrics_port", "health_port", "monitor_host", "worker_timeout_s", "checkpoint_seconds")


def _chosen(settings: Settings, keys: tuple[str, ...]) -> dict[str, object]:
    return {key: getattr(settings, key) for key in keys if getattr(settings, key) is not None}


@dataclass
class _Child:
    process: subprocess.Popen[str]
    errors: IO[str]  # a second handle on the file that takes its standard error
    said: str = ""

    def pass_on_warnings(self) -> None:
        news = self.errors.read()
        self.said += news
        for line in news.splitlines():
            if not line.startswith("Error: "):
                log.warning("%s", line)

    def failure(self, who: str) -> RunError:
        status, said = self.process.wait(), (self.said + self.errors.read()).strip()
        before, found, cause = said.rpartition("Error: ")
        if found and (not before or before.endswith("\n")):
            return RunError(cause)
        return RunError(f"{who} ended with status {status}.\n{said}".strip())

    def ask_to_stop(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()


@contextmanager
def _child(arguments: list[str], settings: dict[str, object], stdout: int | None) -> Iterator[_Child]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(ENV_PREFIX)}
    variables = CHILD_DEFAULTS | inherited | {ENV_PREFIX + key.upper(): str(value) for key, value in settings.items()}
    with (
        tempfile.TemporaryDirectory() as scratch,
        (log := Path(scratch) / "stderr").open("w") as sink,
        log.open() as errors,
    ):
        # In a session of its own, Ctrl-C reaches only the parent, which then stops the children in order.
        command = [sys.executable, "-P", "-m", *arguments]
        with subprocess.Popen(
            command, env=variables, stdin=subprocess.PIPE, stdout=stdout, stderr=sink, text=True, start_new_session=True
        ) as process:
            child = _Child(process, errors)
            try:
                yield child
            finally:
                child.ask_to_stop()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_STOP_WAIT_S)
                process.kill()


def _share_out_cores(workers: list[_Child]) -> None:
    """With a worker for every core, each gets its own: gRPC's threads then hand over without waking another core."""
    if sys.platform != "linux":
        return
    with suppress(OSError):  # a sandbox may forbid it
        if len(cores := sorted(os.sched_getaffinity(0))) == len(workers):
            for core, worker in zip(cores, workers, strict=True):
                os.sched_setaffinity(worker.process.pid, {core})


def _stop_all(server: _Child, workers: list[_Child]) -> None:
    for child in (server, *workers):
        child.ask_to_stop()


def _supervise(server: _Child, workers: list[_Child], metrics: IO[str], on_iteration: Callable[[Row], None]) -> None:
    """Pass on progress and warnings until the server has finished."""
    unread, started = "", False
    while True:
        status = server.process.poll()
        *lines, unread = (unread + metrics.read()).split("\n")
        for line in lines:
            started = True
            on_iteration(json.loads(line))
        if status == 0:
            return
        if status is not None:
            raise server.failure("The server")
        for failed in [worker for worker in workers if worker.process.poll() not in (None, 0)]:
            workers = [worker for worker in workers if worker is not failed]
            if not started or all(worker.process.poll() is not None for worker in workers):
                raise failed.failure("A worker")
            log.warning("%s", failed.failure("A worker"))
        server.pass_on_warnings()
        time.sleep(_POLL_S)
