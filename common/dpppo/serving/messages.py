"""Snapshots and allocations to and from the wire."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from dpppo.core.arrays import Floats
from dpppo.core.errors import InputError
from dpppo.radio.decision import Answer, Decision, on_one_channel, read_answer
from dpppo.radio.result import Allocation
from dpppo.radio.snapshot import Snapshot
from dpppo.settings.models import MODELS
from dpppo.v1 import allocation_pb2 as pb

MAX_MESSAGE_BYTES = 64 << 20
_PAPER = {key: math.inf if value is None else value for key, value in MODELS["paper"].items()}


def write_snapshot(snapshot: Snapshot, target: Mapping[str, pb.Array]) -> None:
    """Leaves out the keys that are as in `paper`, so that release 0.1.0 answers what it can, and refuses the rest."""
    for key, value in snapshot.to_dict().items():
        if isinstance(value, np.ndarray):
            target[key].shape.extend(value.shape)
            target[key].packed = value.astype("<f8", copy=False).tobytes()
        elif value != _PAPER.get(key):
            target[key].values.append(value)


def read_snapshot(arrays: Mapping[str, pb.Array], model: str = "") -> Snapshot:
    if "model" in arrays:
        raise InputError("model is a field of the request, beside snapshot.")
    values = {key[:80]: _read_array(key[:80], array) for key, array in arrays.items()}
    return Snapshot.from_dict(values | {"model": model[:80] or "paper"})


def _read_array(key: str, array: pb.Array) -> Floats:
    shape, packed = tuple(array.shape[:5]), array.packed
    size = len(packed) / 8 if packed else len(array.values)
    if len(shape) > 3 or math.prod(shape) != size or not size or (packed and array.values):
        raise InputError(f"{key} has shape {list(shape)} but {size:g} numbers, which must be in values or in packed.")
    return (np.frombuffer(packed, "<f8") if packed else np.array(array.values[:])).reshape(shape)


def write_previous(previous: Answer, snapshot: Snapshot) -> pb.Assigned:
    if np.ndim(previous[0]) == 2:
        return _write_decision(read_answer(snapshot, previous))
    return pb.Assigned(channel=np.asarray(previous[0]).tolist(), power_w=np.asarray(previous[1]).tolist())


def read_previous(previous: pb.Assigned, snapshot: Snapshot) -> tuple[ArrayLike, ArrayLike]:
    if previous.HasField("channel_power_w"):
        return _read_layers(previous.channel_power_w, snapshot), previous.serving_ap[:] or snapshot.serving_ap
    return previous.channel[:], previous.power_w[:]


def write_allocation(allocation: Allocation, policy_id: str) -> pb.AllocateResponse:
    return pb.AllocateResponse(
        allocation=_write_decision(Decision(allocation.channel_power_w, allocation.serving_ap, allocation.channel)),
        rate_bps=allocation.rate_bps.tolist(),
        score_bps=allocation.score_bps,
        policy_id=policy_id,
    )


def read_allocation(response: pb.AllocateResponse, snapshot: Snapshot) -> Allocation:
    assigned, channel = response.allocation, np.array(response.allocation.channel[:])
    if assigned.HasField("channel_power_w"):
        decision = Decision(_read_layers(assigned.channel_power_w, snapshot), np.array(assigned.serving_ap[:]), channel)
    else:  # from release 0.1.0
        decision = on_one_channel(snapshot, channel, np.array(assigned.power_w[:]))
    return Allocation.from_rates(snapshot, decision, np.array(response.rate_bps[:]))


def _write_decision(decision: Decision) -> pb.Assigned:
    """In both forms, as release 0.1.0 reads only the first."""
    power_w = decision.channel_power_w
    user, channel = np.nonzero(power_w)
    layers = pb.Layers(user=user.tolist(), channel=channel.tolist(), power_w=power_w[user, channel].tolist())
    return pb.Assigned(
        channel=decision.channel.tolist(),
        power_w=power_w.sum(axis=1).tolist(),
        channel_power_w=layers,
        serving_ap=decision.serving_ap.tolist(),
    )


def _read_layers(layers: pb.Layers, snapshot: Snapshot) -> Floats:
    user, channel = np.array(layers.user[:], np.int64), np.array(layers.channel[:], np.int64)
    if not len(user) == len(channel) == len(layers.power_w):
        raise InputError("In channel_power_w, the lists user, channel and power_w must be of one length.")
    if (user >= snapshot.users).any() or (channel >= snapshot.channels).any():
        raise InputError("channel_power_w names a user or a channel that the snapshot lacks: they count from 0.")
    power_w = np.zeros((snapshot.users, snapshot.channels))
    np.add.at(power_w, (user, channel), layers.power_w[:])
    return power_w
