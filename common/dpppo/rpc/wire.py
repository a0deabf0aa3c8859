"""Conversion to and from the training messages. Whatever is read is checked first."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from dpppo.core.arrays import Floats, Floats32
from dpppo.core.errors import DpppoError
from dpppo.ppo.moments import Moments, Reals
from dpppo.ppo.spec import MAX_PARAMETERS
from dpppo.v1 import training_pb2 as pb

PROTOCOL_VERSION = 2
MAX_DATA_BYTES = 2**31  # of a run's training data, which each worker holds in memory
_ENVELOPE_BYTES = 1 << 20
_LARGEST = 1e30  # of a figure in the networks' units, which float32 must be able to add up
_LARGEST_MEASURED = 1e100  # of one in a user's units, which float64 must be able to square


class MessageError(DpppoError):
    """A message of the wrong size, or with numbers that aren't finite."""


class Tag(NamedTuple):
    incarnation: int
    iteration: int
    step: int

    @classmethod
    def read(cls, message: pb.Tag) -> Tag:
        return cls(message.incarnation, message.iteration, message.step)

    def write(self) -> pb.Tag:
        return pb.Tag(incarnation=self.incarnation, iteration=self.iteration, step=self.step)


def message_limit_bytes(parameters: int = MAX_PARAMETERS) -> int:
    return 4 * parameters + _ENVELOPE_BYTES


def write_floats(values: Floats32) -> bytes:
    return values.astype("<f4", copy=False).tobytes()


def read_floats(content: bytes, size: int) -> Floats32:
    if len(content) != 4 * size:
        raise MessageError(f"an array of {len(content)} bytes, not {4 * size}")
    return np.frombuffer(content, "<f4")


def write_normaliser(normaliser: Reals) -> bytes:
    return normaliser.astype("<f8").tobytes()


def read_normaliser(content: bytes, features: int) -> Floats:
    if len(content) != 16 * features:
        raise MessageError(f"a normaliser of {len(content)} bytes, not {16 * features}")
    return np.frombuffer(content, "<f8").reshape(2, features)


def require_finite(what: str, *values: float, limit: float = _LARGEST) -> None:
    if not all(abs(value) < limit for value in values):
        raise MessageError(f"NaN or infinity in {what}")


def write_moments(moments: Moments) -> pb.Moments:
    return pb.Moments(count=moments.count, mean=moments.mean.tolist(), variance=moments.variance.tolist())


def read_moments(message: pb.Moments, size: int, what: str, optional: bool = False) -> Moments:
    if optional and message.count == 0:
        return Moments.empty(size)
    if not len(message.mean) == len(message.variance) == size:
        raise MessageError(f"moments of {what} of the wrong size")
    moments = Moments(message.count, np.array(message.mean[:]), np.array(message.variance[:]))
    if moments.count <= 0 or moments.variance.min() < 0:
        raise MessageError(f"impossible moments of {what}")
    require_finite(what, moments.count)
    require_finite(what, np.abs(moments.mean).max(), moments.std.max(), limit=_LARGEST_MEASURED)
    return moments
