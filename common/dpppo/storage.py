"""Files that are whole or absent, and tensor files that say what they are and notice damage."""

from __future__ import annotations

import json
import os
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from dpppo.errors import InputError

Tensors = dict[str, NDArray[Any]]


class DamagedFileError(InputError):
    pass


def write_atomically(path: Path, content: bytes) -> None:
    """After a crash or a full disk, `path` holds its old content or the new, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from None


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
