"""What the commands do around their call into the API: check where output goes, show progress, and print."""

from __future__ import annotations

import os
import runpy
import signal
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from dpppo.errors import InputError
from dpppo.report.table import printable

if TYPE_CHECKING:
    from dpppo.config import Settings

Item = TypeVar("Item")
Result = TypeVar("Result")
_LINE_EVERY_S = 5


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def warn_if_compiling() -> None:
    from dpppo.jit import is_cached
    from dpppo.solvers.rounds import finish

    if not is_cached(finish):
        note("Compiling the solver for this machine. It takes half a minute, and only this once.")


def protect_input(source: Path, *outputs: Path | None) -> None:
    for output in outputs:
        if output and output.exists() and source.exists() and output.samefile(source):
            raise InputError(f"{output} is the input, which would be lost: choose another name.")


def on_all_cores(function: Callable[[Item], Result], items: list[Item]) -> list[Result]:
    """The solvers release the interpreter's lock."""
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        return [function(items[0]), *pool.map(function, items[1:])]
    finally:
        pool.shutdown(cancel_futures=True)


def load_allocator(reference: str) -> tuple[str, Any]:
    """FILE.py:FUNCTION, or MODULE:FUNCTION."""
    where, _, name = reference.rpartition(":")
    if not where:
        raise InputError(f"--allocator takes FILE.py:FUNCTION or MODULE:FUNCTION, not {reference!r}.")
    try:
        names = runpy.run_path(where) if where.endswith(".py") else runpy.run_module(where)
    except ImportError as error:
        raise InputError(f"The allocator {reference} can't be loaded: {error}.") from None
    if not callable(names.get(name)):
        raise InputError(f"{where} has no function {name!r}.")
    return name, names[name]


def parse_sweep(text: str) -> tuple[str, list[Any]]:
    key, _, values = text.partition("=")
    if not values:
        raise InputError(f"--sweep takes KEY=VALUE,VALUE,…, not {text!r}.")
    return key.strip(), [_number_or_text(value.strip()) for value in values.split(",")]


def _number_or_text(text: str) -> Any:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text


@contextmanager
def training_progress(settings: Settings) -> Iterator[Callable[[dict[str, Any]], None]]:
    """A bar on a terminal, and a line every few seconds in a log. SIGTERM stops the run as Ctrl-C does."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    from dpppo.run_folder import RunFolder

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
            "episode_return": "return {:.2f}",
            "eval_jra_ratio": "{:.3f} × jra",
        }
        text = ", ".join(form.format(latest[key]) for key, form in parts.items() if key in latest)
        last = row["iteration"] == settings.iterations
        bar.update(task, completed=row["iteration"], description="writing the report" if last else text)
        if not console.is_terminal and (last or time.monotonic() - last_line > _LINE_EVERY_S):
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
