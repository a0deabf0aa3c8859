"""Many snapshots in one tensor file, as a run keeps its user's data.

For each key, a file has all the snapshots' values in one flat tensor, and their shapes in another. A key that it lacks
takes its default. Version 1 had a tensor for each snapshot and key.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import overload

import numpy as np
import safetensors.numpy

from dpppo.core.storage import Tensors, load_tensors, save_tensors
from dpppo.radio.snapshot import KEYS, Snapshot

KIND, FORMAT_VERSION = "set of dpppo snapshots", 2
_SHAPES = ".shapes"


class SnapshotSet(Sequence[Snapshot]):
    """Makes each snapshot when it is asked for, so that a worker with a large set starts at once."""

    def __init__(self, tensors: Tensors) -> None:
        self._tensors = _from_version_1(tensors) if "0/gain" in tensors else tensors
        self._shapes = {key: self._tensors[key + _SHAPES] for key in self._tensors if not key.endswith(_SHAPES)}
        self._ends = {key: np.cumsum(shapes.prod(axis=1)) for key, shapes in self._shapes.items()}

    def __len__(self) -> int:
        return len(self._shapes["gain"])

    @overload
    def __getitem__(self, index: int) -> Snapshot: ...

    @overload
    def __getitem__(self, index: slice) -> list[Snapshot]: ...

    def __getitem__(self, index: int | slice) -> Snapshot | list[Snapshot]:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        values = {}
        for key, shapes in self._shapes.items():
            shape, end = shapes[index], self._ends[key][index]
            values[key] = self._tensors[key][end - shape.prod() : end].reshape(shape)
        return Snapshot.from_dict(values)


def save(path: Path, snapshots: Sequence[Snapshot], notes: list[str]) -> None:
    tensors: Tensors = {}
    for key in KEYS:
        tensors |= _packed(key, [np.asarray(getattr(snapshot, key)) for snapshot in snapshots])
    save_tensors(path, KIND, FORMAT_VERSION, tensors, {"notes": notes})


def stored_bytes(snapshots: Sequence[Snapshot]) -> int:
    """About the size of their file, and no less."""
    numbers = sum(np.size(value) + np.ndim(value) for snapshot in snapshots for value in snapshot.to_dict().values())
    return 8 * numbers + (1 << 14)


def load(path: Path) -> tuple[SnapshotSet, list[str]]:
    tensors, about = load_tensors(path, KIND, FORMAT_VERSION)
    return SnapshotSet(tensors), about["notes"]


def from_bytes(content: bytes) -> SnapshotSet:
    return SnapshotSet(safetensors.numpy.load(content))


def _packed(key: str, arrays: Sequence[np.ndarray]) -> Tensors:
    shapes = np.array([array.shape for array in arrays], np.int64)
    return {key: np.concatenate(arrays, axis=None), key + _SHAPES: shapes}


def _from_version_1(tensors: Tensors) -> Tensors:
    keys = [name.removeprefix("0/") for name in tensors if name.startswith("0/")]
    packed: Tensors = {}
    for key in keys:
        packed |= _packed(key, [tensors[f"{i}/{key}"] for i in range(len(tensors) // len(keys))])
    return packed
