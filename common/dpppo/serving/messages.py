"""Snapshots and allocations to and from the wire."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from dpppo.core.arrays import Floats
from dpppo.core.errors import InputError
from dpppo.radio.decision import on_one_channel
from dpppo.radio.result import Allocation
from dpppo.radio.snapshot import Snapshot
from dpppo.v1 import allocation_pb2 as pb

MAX_MESSAGE_BYTES = 64 << 20


def write_snapshot(snapshot: Snapshot, target: Mapping[str, pb.Array]) -> None:
    for key, value in snapshot.to_dict().items():
        if isinstance(value, np.ndarray):
            target[key].shape.extend(value.shape)
            target[key].packed = value.astype("<f8", copy=False).tobytes()
        else:
            target[key].values.append(value)


def read_snapshot(arrays: Mapping[str, pb.Array]) -> Snapshot:
    return Snapshot.from_dict({key[:80]: _read_array(key[:80], array) for key, array in arrays.items()})


def _read_array(key: str, array: pb.Array) -> Floats:
    shape, packed = tuple(array.shape[:5]), array.packed
    size = len(packed) / 8 if packed else len(array.values)
    if len(shape) > 3 or math.prod(shape) != size or not size or (packed and array.values):
        raise InputError(f"{key} has shape {list(shape)} but {size:g} numbers, which must be in values or in packed.")
    return (np.frombuffer(packed, "<f8") if packed else np.array(array.values[:])).reshape(shape)


def write_allocation(allocation: Allocation, policy_id: str) -> pb.AllocateResponse:
    return pb.AllocateResponse(
        allocation=pb.Assigned(channel=allocation.channel.tolist(), power_w=allocation.power_w.tolist()),
        rate_bps=allocation.rate_bps.tolist(),
        score_bps=allocation.score_bps,
        policy_id=policy_id,
    )


def read_allocation(response: pb.AllocateResponse, snapshot: Snapshot) -> Allocation:
    channel, power_w = np.array(response.allocation.channel[:]), np.array(response.allocation.power_w[:])
    return Allocation.from_rates(snapshot, on_one_channel(snapshot, channel, power_w), np.array(response.rate_bps[:]))
