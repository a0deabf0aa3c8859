"""Files that are whole or absent, and tensor files that say what they are and notice damage."""

from __future__ import annotations

import json
import os
import secrets
import shutil
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from dpppo.core.errors import InputError

Tensors = dict[str, NDArray[Any]]

_REPLACE_TRIES = 20


class DamagedFileError(InputError):
    pass


def real_path(path: Path) -> Path:
    """Where a write would land, through any links and `..`."""
    return Path(os.path.realpath(path))


def write_atomically(path: Path, content: bytes) -> None:
    with atomic_file(path) as file:
        file.write(content)


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """After a crash or a full disk, `path` holds its old content or the new, never a part.

    A symbolic link stays one, and an existing file keeps its permissions.
    """
    target = real_path(path)
    partial = target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("xb") as file:
            if target.exists():
                _copy_permissions(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        _replace(partial, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            partial.unlink()


def _copy_permissions(source: Path, target: Path) -> None:
    if sys.platform != "win32":
        with suppress(PermissionError):  # only a member may give a file to a group
            os.chown(target, -1, source.stat().st_gid)
    shutil.copymode(source, target)


def _replace(partial: Path, target: Path) -> None:
    """Windows refuses while another process reads the target, as `serve` reads a run's policy."""
    for _ in range(_REPLACE_TRIES):
        with suppress(PermissionError):
            partial.replace(target)
            return
        time.sleep(0.05)
    partial.replace(target)


def require_version(path: Path, version: object, newest: int) -> None:
    if version not in range(1, newest + 1):
        raise InputError(f"{path} has format version {version}, and this dpppo reads up to {newest}: upgrade dpppo.")


def save_tensors(path: Path, kind: str, version: int, tensors: Tensors, description: dict[str, Any]) -> None:
    text = json.dumps(description)
    metadata = {"kind": kind, "format_version": str(version), "description": text, "crc32": _checksum(tensors, text)}
    write_atomically(path, safetensors.numpy.save(tensors, metadata))


def load_tensors(path: Path, kind: str, newest_version: int) -> tuple[Tensors, dict[str, Any]]:
    try:
        with safetensors.safe_open(path, "np") as file:
            metadata = file.metadata() or {}
            if metadata.get("kind") != kind:
                raise DamagedFileError(f"{path} is not a {kind}.")
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        version, text, checksum = int(metadata["format_version"]), metadata["description"], metadata["crc32"]
    except (safetensors.SafetensorError, KeyError):
        raise DamagedFileError(f"{path} is damaged, or is not a {kind}.") from None
    require_version(path, version, newest_version)
    if checksum != _checksum(tensors, text):
        raise DamagedFileError(f"{path} is damaged: its checksum is wrong.")
    return tensors, json.loads(text)


def _checksum(tensors: Tensors, text: str) -> str:
    crc = zlib.crc32(text.encode())
    for name in sorted(tensors):
        crc = zlib.crc32(np.ascontiguousarray(tensors[name]).tobytes(), zlib.crc32(name.encode(), crc))
    return f"{crc:08x}"
