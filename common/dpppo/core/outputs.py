"""Decides, for every command, whether a path may be written.

A command replaces only its own earlier output of the same kind, unchanged since. It knows that by the checksums in a
hidden ledger beside its outputs. With `force` it replaces any file but an input.
"""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from dpppo.core.errors import InputError
from dpppo.core.storage import real_path

Kind = Literal["allocation", "allocation report", "comparison", "config", "figure", "run", "simulation", "snapshots"]
PathLike = str | Path

LEDGER = ".dpppo-outputs"
_LAST_FILES_OF_A_RUN = ("report.html", "summary.json")


def require_writable(
    outputs: Iterable[tuple[Path, Kind]], inputs: Iterable[PathLike | None] = (), force: bool = False
) -> None:
    """Raises `InputError` unless all of `outputs` may be written. Call it before starting work."""
    sources = [real_path(Path(source)) for source in inputs if source]
    taken: set[str] = set()
    for given, kind in outputs:
        path = real_path(given)
        if any(path.exists() and source.exists() and path.samefile(source) for source in sources):
            raise InputError(f"{given} is the input, which would be lost: choose another name.")
        if str(path).casefold() in taken:  # Windows and macOS ignore case
            raise InputError(f"{given} is named for two outputs: give each its own name.")
        taken.add(str(path).casefold())
        _require_room(given, path)
        if not force and (objection := _objection(path, kind)):
            raise InputError(f"{given} {objection}: choose another name or folder, or replace it with --force.")


@contextmanager
def replacing(
    paths: Iterable[Path], kind: Kind, inputs: Iterable[PathLike | None] = (), force: bool = False
) -> Iterator[None]:
    """Around the writing of `paths`: checks them first, and afterwards enters those that were written in the ledger."""
    paths = list(paths)
    require_writable([(path, kind) for path in paths], inputs, force)
    before = {path: _identity(path) for path in map(real_path, paths)}
    try:
        yield
    finally:
        for path, identity in before.items():
            if _identity(path) not in (identity, None):
                # If the ledger is someone else's, the cost is only that the next run needs --force.
                with suppress(OSError), (path.parent / LEDGER).open("ab") as ledger:
                    ledger.write(_entry(path, kind))


def is_own_output(given: Path, kind: Kind) -> bool:
    path = real_path(given)
    ledger = path.parent / LEDGER
    return path.is_file() and ledger.is_file() and _entry(path, kind) in ledger.read_bytes()


def is_a_run(folder: Path) -> bool:
    """A run rewrites its files all the time, so it is known by its record of versions, and not by the ledger."""
    try:
        versions = json.loads((folder / "versions.json").read_bytes())
    except (OSError, ValueError):
        return False
    recorded = isinstance(versions, dict) and versions.keys() >= {"python", "dpppo", "numpy"}
    return recorded and (folder / "config.toml").is_file()


def _objection(path: Path, kind: Kind) -> str | None:
    if kind != "run" and path.name in _LAST_FILES_OF_A_RUN and is_a_run(path.parent):
        return "belongs to a training run"
    if not path.exists():
        return None
    if not path.stat().st_mode & 0o200:
        return "is read-only"
    if path.stat().st_size and not is_own_output(path, kind):
        return f"would be overwritten, and is not this command's own {kind}, or has been changed since"
    return None


def _require_room(given: Path, path: Path) -> None:
    if path.exists() and not path.is_file():
        raise InputError(f"{given} is a folder or a device, not a file: choose another name.")
    folder = next(parent for parent in path.parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{given} can't be written: {folder} is not a folder that you may write in.")


def _entry(path: Path, kind: Kind) -> bytes:
    with path.open("rb") as file:
        return json.dumps([path.name, kind, hashlib.file_digest(file, "sha256").hexdigest()]).encode() + b"\n"


def _identity(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.exists() else None
