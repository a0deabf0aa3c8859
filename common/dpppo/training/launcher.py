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
from typing import Any

import tomli_w

from dpppo.core.errors import RunError
from dpppo.core.table import Table
from dpppo.ppo.policy import Policy
from dpppo.settings.fields import Settings
from dpppo.settings.gathering import ENV_PREFIX
from dpppo.training.configure import load_settings
from dpppo.training.run_folder import RunFolder, config_values

_GREETING = re.compile(r"Listening on (\S+), at iteration")
_POLL_S = 0.1
_STOP_WAIT_S = 15
# Ctrl-C must reach only the launcher, which then stops the children in order. Each system ignores the other's option.
_OUT_OF_CTRL_CS_REACH: dict[str, Any] = {
    "start_new_session": True,
    "creationflags": getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
}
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
    return run_locally(load_settings(source, settings), source, on_iteration or (lambda row: None))


def run_locally(settings: Settings, source: str | Path | None, on_iteration: Callable[[Row], None]) -> TrainingResult:
    folder = RunFolder(settings.out)
    folder.require_usable(settings, source)
    with ExitStack() as stack:
        # Not the run's folder, which may hold a run that must not be touched. Windows can't delete a log that is
        # still open, as in a simulator that a worker started, and that is no reason to fail.
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        config, printed = scratch / "config.toml", scratch / "server.out"
        config.write_text(tomli_w.dumps(config_values(settings.run)), encoding="utf-8")
        own = {"token": secrets.token_hex(32), "stop_on_eof": True}
        serving = own | {"listen": "127.0.0.1:0", "min_workers": settings.workers} | _chosen(settings, _SERVER_KEYS)
        serving["allow_modules"] = ",".join(settings.allow_modules)  # for an init_policy
        server = stack.enter_context(_child(["dpppo_server", str(config)], serving, scratch / "server.err", printed))
        address = _await_address(server, _GrowingFile(printed))
        metrics = _GrowingFile(folder.metrics, offset=folder.metrics.stat().st_size)
        trusted = [*settings.modules, settings.env or ""]
        working = own | {"server": address, "allow_modules": ",".join(trusted)}
        working |= _chosen(settings, ("device", "threads"))
        workers = [
            stack.enter_context(_child(["dpppo_worker"], working, scratch / f"worker-{number}.err"))
            for number in range(settings.workers)
        ]
        stack.callback(_stop_all, server, workers)
        _share_out_cores(workers)
        _supervise(server, workers, metrics, on_iteration)
    summary = Table(**json.loads(folder.summary.read_text(encoding="utf-8")))
    policy = Policy.load(folder.policy, settings.modules)
    return TrainingResult(folder.path, policy, folder.report, summary, folder.read_metrics())


_SERVER_KEYS = ("out", "force", "metrics_port", "health_port", "monitor_host", "worker_timeout_s", "checkpoint_seconds")


def _chosen(settings: Settings, keys: tuple[str, ...]) -> dict[str, object]:
    return {key: getattr(settings, key) for key in keys if getattr(settings, key) is not None}


@dataclass
class _GrowingFile:
    """A file that a child writes. It is closed between reads, as Windows can't replace a file that is open."""

    path: Path
    offset: int = 0

    def new_lines(self) -> list[str]:
        """The whole lines that have come since the last call."""
        with self.path.open("rb") as file:
            file.seek(self.offset)
            news = file.read()
        whole_lines = news[: news.rfind(b"\n") + 1]
        self.offset += len(whole_lines)
        return [line.decode(errors="replace") for line in whole_lines.splitlines()]


@dataclass
class _Child:
    process: subprocess.Popen[bytes]
    errors: _GrowingFile

    def pass_on_warnings(self) -> None:
        for line in self.errors.new_lines():
            if not line.startswith("Error: "):
                log.warning("%s", line)

    def failure(self, who: str) -> RunError:
        status = self.process.wait()
        said = self.errors.path.read_text(encoding="utf-8", errors="replace").strip()
        _, found, cause = f"\n{said}".rpartition("\nError: ")
        if found:
            return RunError(cause)
        return RunError(f"{who} ended with status {status}.\n{said}".strip())

    def ask_to_stop(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()


@contextmanager
def _child(
    arguments: list[str], settings: dict[str, object], errors: Path, printed: Path | None = None
) -> Iterator[_Child]:
    """Its standard error goes to the file `errors`, and its standard output to `printed`, or else to ours."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(ENV_PREFIX)}
    own = {ENV_PREFIX + key.upper(): str(value) for key, value in settings.items()}
    with ExitStack() as files:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", *arguments],
            env=CHILD_DEFAULTS | inherited | own | {"PYTHONIOENCODING": "utf-8"},
            stdin=subprocess.PIPE,
            stdout=files.enter_context(printed.open("wb")) if printed else None,
            stderr=files.enter_context(errors.open("wb")),
            **_OUT_OF_CTRL_CS_REACH,
        )
    with process:
        child = _Child(process, _GrowingFile(errors))
        try:
            yield child
        finally:
            child.ask_to_stop()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_STOP_WAIT_S)
            process.kill()


def _await_address(server: _Child, printed: _GrowingFile) -> str:
    """It polls a file, because on Windows Ctrl-C can't interrupt a read from a pipe."""
    while True:
        status = server.process.poll()
        for line in printed.new_lines():  # a user's environment may print first
            if greeting := _GREETING.search(line):
                return greeting[1]
        if status is not None:
            raise server.failure("The server")
        time.sleep(_POLL_S)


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


def _supervise(
    server: _Child, workers: list[_Child], metrics: _GrowingFile, on_iteration: Callable[[Row], None]
) -> None:
    """Pass on progress and warnings until the server has finished."""
    started = False
    while True:
        status = server.process.poll()
        for line in metrics.new_lines():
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
