"""Writes named arrays as .npz, .mat and .json files."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from dpppo.core.errors import InputError
from dpppo.core.outputs import replacing
from dpppo.core.storage import atomic_file
from dpppo.files import ARRAY_SUFFIXES, suffix_of
from dpppo.files.arrays import FORMAT_VERSION, MAX_JSON_BYTES, MAX_UNPACKED_BYTES, Arrays
from dpppo.radio.models import MODELS
from dpppo.radio.snapshot import MAX_LINKS, MAX_SNAPSHOTS, PER_SNAPSHOT_KEYS, SCALAR_KEYS, Snapshot

# The most bytes that a number takes, and the largest file that can be read again. MATLAB's -v7 ends at 2 GiB.
_ROOM = {".npz": (8, MAX_UNPACKED_BYTES), ".mat": (8, 2**31), ".json": (26, MAX_JSON_BYTES)}
_SCALARS_BYTES = 1 << 14
# A file leaves these out at these values, which are the defaults. One of the paper's model then opens in 0.1.0 too.
_UNSAID = {
    key: MODELS["paper"][key]
    for key in ("multi_channel", "choose_ap", "proportional_fair", "link_efficiency", "sic_residual", "margin_db")
} | {"user_power_w": math.inf, "max_sinr_db": math.inf}


def save_snapshots(path: str | Path, snapshots: Snapshot | Sequence[Snapshot], *, force: bool = False) -> None:
    """Write one snapshot, or several with a leading axis, which must then share their sizes and scalar keys."""
    several = [snapshots] if isinstance(snapshots, Snapshot) else snapshots
    if not several:
        raise InputError("There are no snapshots to save.")
    with replacing([Path(path)], "snapshots", force=force):
        values = stack_snapshots(Path(path), iter(several), len(several))
        if isinstance(snapshots, Snapshot):
            values |= {key: values[key][0] for key in PER_SNAPSHOT_KEYS}
        write_arrays(Path(path), values)


def stack_snapshots(path: Path, snapshots: Iterator[Snapshot], count: int) -> Arrays:
    """The arrays of a file of the next `count` snapshots, which are taken one at a time to spare memory."""
    first = next(snapshots)
    _require_readable_again(path, first, count)
    values = first.to_dict()
    values |= {key: np.empty((count, *values[key].shape), values[key].dtype) for key in PER_SNAPSHOT_KEYS}
    for i, snapshot in zip(range(count), chain([first], snapshots), strict=False):
        if snapshot.gain.shape != first.gain.shape or not snapshot.agrees_with(first, SCALAR_KEYS):
            raise InputError("Snapshots in one file must share their sizes and scalar keys.")
        for key in PER_SNAPSHOT_KEYS:
            values[key][i] = getattr(snapshot, key)
    for key in ("ap_power_w", "min_rate_bps"):
        values[key] = values[key] if np.ptp(values[key]) else values[key][0]
    for key, default in _UNSAID.items():
        if values[key] == default:
            del values[key]
    return values | {"format_version": FORMAT_VERSION}


def _require_readable_again(path: Path, snapshot: Snapshot, count: int) -> None:
    suffix = suffix_of(path, ARRAY_SUFFIXES)
    number_bytes, limit_bytes = _ROOM[suffix]
    snapshot_bytes = number_bytes * sum(getattr(snapshot, key).size for key in PER_SNAPSHOT_KEYS)
    if suffix == ".json":
        snapshot_bytes += 2 * snapshot.users * (snapshot.aps + 2)  # brackets
    shared_bytes = _SCALARS_BYTES + number_bytes * (snapshot.users + snapshot.aps)
    most = min((limit_bytes - shared_bytes) // snapshot_bytes, MAX_LINKS // snapshot.gain.size, MAX_SNAPSHOTS)
    if count > most:
        advice = "write several files" if suffix == ".npz" else "use .npz, or write several files"
        raise InputError(f"The limit for a {suffix} file is {most:,} snapshots of this size, not {count:,}: {advice}.")


def write_arrays(path: Path, values: Arrays) -> None:
    suffix = suffix_of(path, ARRAY_SUFFIXES)
    with atomic_file(path) as file:
        if suffix == ".npz":
            np.savez(file, **values)
        elif suffix == ".json":
            file.write(json.dumps({key: np.asarray(value).tolist() for key, value in values.items()}).encode())
        else:
            import scipy.io

            from_one = {key: values[key] + 1.0 for key in values.keys() & {"serving_ap", "channel"}}
            scipy.io.savemat(file, values | from_one, oned_as="column")  # type: ignore[arg-type]
