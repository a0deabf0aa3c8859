"""What the long-running programs share as processes: logs, the metrics port, and being stopped."""

from __future__ import annotations

import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, TextIO

from dpppo.core.errors import RunError

if TYPE_CHECKING:
    from prometheus_client import CollectorRegistry

    from dpppo.settings.fields import Settings

# Only Windows has SIGBREAK, which is how one program there asks another to stop.
STOP_SIGNALS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGBREAK")]
_LAST_CHANCE_S = 10


def start_process(settings: Settings) -> None:
    """Set up logging. A child of `dpppo train` logs only trouble, and stops when its parent is gone."""
    if settings.stop_on_eof:
        logging.basicConfig(level=logging.WARNING, format="%(message)s")
        threading.Thread(target=_stop_at_eof, args=(take_parents_pipe(),), daemon=True).start()
    else:
        logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")


def take_parents_pipe() -> TextIO:
    """Move the pipe from the parent off standard input, which is left empty.

    On Windows, a thread that waits on standard input hangs every DLL that looks at it while loading, as SciPy's do.
    """
    pipe = os.fdopen(os.dup(0), encoding="utf-8")
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    return pipe


def favour_throughput() -> None:
    """Keep this process's threads from interrupting each other as they wake, which is worth a tenth of the speed."""
    if sys.platform == "linux":
        with suppress(OSError):  # a sandbox may forbid it
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def _stop_at_eof(pipe: TextIO) -> None:
    pipe.read()  # it closes however the parent ends, SIGKILL included
    try:
        # Called, not sent: on Windows, sending SIGTERM ends a process with no chance to save.
        if callable(stop := signal.getsignal(signal.SIGTERM)):
            stop(signal.SIGTERM, None)
            time.sleep(_LAST_CHANCE_S)
    finally:
        os._exit(1)


@contextmanager
def exporting_metrics(settings: Settings, registry: CollectorRegistry) -> Iterator[None]:
    if settings.metrics_port is None:
        yield
        return
    from prometheus_client import ProcessCollector, start_http_server

    ProcessCollector(registry=registry)
    try:
        server, _ = start_http_server(settings.metrics_port, settings.monitor_host, registry)
    except OSError as error:
        raise RunError(f"Can't serve metrics on {settings.monitor_host}:{settings.metrics_port}: {error}.") from None
    try:
        yield
    finally:
        server.shutdown()
        server.server_close()
