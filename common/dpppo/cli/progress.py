"""What a command shows while it works."""

from __future__ import annotations

import signal
import sys
import textwrap
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from dpppo.core.table import TERMINAL_WIDTH, printable

if TYPE_CHECKING:
    from dpppo.settings.fields import Settings

QUIET_S = 2.0
_ON_A_TERMINAL_EVERY_S, _IN_A_LOG_EVERY_S = 0.5, 5.0


@contextmanager
def showing_progress(doing: str, share_done: Callable[[], float] | None = None) -> Iterator[None]:
    """On a terminal one line is redrawn, and cleared at the end. A log gets a new line every few seconds."""
    started, ended, on_a_terminal = time.monotonic(), threading.Event(), sys.stderr.isatty()

    def report() -> None:
        line, pause_s = "", QUIET_S
        while not ended.wait(pause_s):
            share = f"{share_done():.0%} after " if share_done else ""
            line = f"{printable(doing)}: {share}{time.monotonic() - started:.0f} s".ljust(len(line))
            print(line, end="\r" if on_a_terminal else "\n", file=sys.stderr, flush=True)
            pause_s = _ON_A_TERMINAL_EVERY_S if on_a_terminal else _IN_A_LOG_EVERY_S
        if line and on_a_terminal:
            print(" " * len(line), end="\r", file=sys.stderr, flush=True)

    reporter = threading.Thread(target=report, daemon=True)
    reporter.start()
    try:
        yield
    finally:
        ended.set()
        reporter.join()


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def paragraph(text: str) -> None:
    """A long note, broken between words. A setting stays on one line, so that it can be copied."""
    wrapper = textwrap.TextWrapper(TERMINAL_WIDTH, "", "  ", break_long_words=False, break_on_hyphens=False)
    for line in wrapper.wrap(text.replace("--set ", "--set\xa0")):
        note(line.replace("\xa0", " "))


def warn_if_compiling() -> None:
    from dpppo.core.jit import is_cached
    from dpppo.solvers.coordination.rounds import finish

    if not is_cached(finish):
        note("Compiling the solver for this machine. It takes up to a minute, and only this once.")


@contextmanager
def training_progress(settings: Settings) -> Iterator[Callable[[dict[str, Any]], None]]:
    """A bar on a terminal, and a line every few seconds in a log. SIGTERM stops the run as Ctrl-C does."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    from dpppo.training.run_folder import RunFolder

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    console, last_line = Console(stderr=True), 0.0
    latest: dict[str, float] = {}
    columns = (MofNCompleteColumn(), BarColumn(20), TimeElapsedColumn(), TextColumn("{task.description}"))
    if RunFolder(settings.out).checkpoints.exists():
        note(f"Resuming the run in {settings.out}, if it has iterations left. For a new run, choose another --out.")
    else:
        note(f"Training in {settings.out} with {settings.workers} workers. A machine's first run compiles first.")

    def show(row: dict[str, Any]) -> None:
        nonlocal last_line
        latest.update((key, value) for key, value in row.items() if value is not None)
        parts = {
            "steps_per_second": "{:,.0f} steps/s",
            "episode_return": "return {:.4g}",
            "eval_jra_ratio": "{:.3f} × jra",
            "eval_reward": "reward {:,.6g}",
        }
        text = ", ".join(form.format(latest[key]) for key, form in parts.items() if key in latest)
        last = row["iteration"] == settings.iterations
        bar.update(task, completed=row["iteration"], description="writing the report" if last else text)
        if not console.is_terminal and (last or time.monotonic() - last_line > _IN_A_LOG_EVERY_S):
            last_line = time.monotonic()
            note(f"iteration {row['iteration']} of {settings.iterations}: {text}")

    with Progress(
        *columns, console=console, disable=not console.is_terminal, refresh_per_second=4, transient=True
    ) as bar:
        task = bar.add_task("starting", total=settings.iterations)
        try:
            yield show
        except KeyboardInterrupt:
            note("Stopped. The same command resumes the run.")
            raise
