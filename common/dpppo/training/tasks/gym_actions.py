"""Turns what the actor draws into actions of a Gymnasium space.

A space is taken apart into choices and continuous dimensions. The actor's outputs are those of every choice, then
those of every dimension.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from dpppo.core.arrays import Floats, Floats32
from dpppo.core.errors import InputError

NO_BOUND = 1e18  # a bound this large stands for none, as does the largest number of its type


class Actions:
    def __init__(self, space: spaces.Space[Any], fit: bool) -> None:
        """`fit` is the setting `fit_actions`."""
        self._space, parts = space, list(_parts(space))
        self._discrete = [_Choices(part) for part in parts if not isinstance(part, spaces.Box)]
        self._boxes = [_Dimensions(part, fit) for part in parts if isinstance(part, spaces.Box)]
        self.choices = tuple(count for part in self._discrete for count in part.counts)
        self.outputs = sum(part.outputs for part in self._discrete) + sum(box.outputs for box in self._boxes)
        if not self.outputs:
            raise InputError(f"The action space {space} has nothing to choose.")

    def in_space(self, drawn: Any) -> Any:
        """An action for each row. A lone Discrete is drawn as an index, and other choices as one-hot columns."""
        if isinstance(self._space, spaces.Discrete):
            return (drawn + self._space.start).astype(self._space.dtype)
        parts: list[_Choices | _Dimensions] = [*self._discrete, *self._boxes]
        values, first = [], 0
        for part in parts:
            values.append(part.in_space(drawn[:, first : first + part.outputs]))
            first += part.outputs
        return _assemble(self._space, iter(values[: len(self._discrete)]), iter(values[len(self._discrete) :]))


class _Choices:
    """A Discrete, MultiDiscrete or MultiBinary."""

    def __init__(self, space: Any) -> None:
        self._space, self._start = space, 0 if isinstance(space, spaces.MultiBinary) else space.start
        counts = space.nvec if isinstance(space, spaces.MultiDiscrete) else np.full(space.shape, 2)
        self.counts: list[int] = [int(space.n)] if isinstance(space, spaces.Discrete) else counts.ravel().tolist()
        self.outputs = sum(self.counts)

    def in_space(self, one_hot: Floats32) -> Any:
        first_columns = np.cumsum(self.counts) - self.counts
        chosen = np.maximum.reduceat((one_hot > 0) * np.arange(self.outputs), first_columns, axis=1) - first_columns
        return (chosen.reshape(-1, *self._space.shape) + self._start).astype(self._space.dtype)


class _Dimensions:
    """A Box. A draw of ±1 is at the bounds, where there are any."""

    def __init__(self, space: spaces.Box, fit: bool) -> None:
        self._space, self.outputs = space, space.low.size
        self._rounds = fit and space.low.dtype.kind != "f"
        self._low, self._high = space.low.astype(np.float64), space.high.astype(np.float64)
        if fit:
            self._centre, self._reach = self._fitted()
        elif space.is_bounded():
            self._centre, self._reach = self._high / 2 + self._low / 2, self._high / 2 - self._low / 2
        else:
            self._centre, self._reach = np.zeros(space.shape), np.ones(space.shape)

    def in_space(self, drawn: Floats32) -> Any:
        values = self._centre + self._reach * drawn.reshape(-1, *self._space.shape)
        if self._rounds:
            values = values.round()
        return values.clip(self._low, self._high).astype(self._space.dtype)

    def _fitted(self) -> tuple[Floats, Floats]:
        """Each dimension's action at a draw of 0, and how far a draw of 1 takes it."""
        dtype: Any = self._space.dtype
        largest = NO_BOUND
        if dtype.kind == "f":
            largest = min(largest, float(np.finfo(dtype).max))
        elif dtype.itemsize >= 4:  # the whole range of a byte is an ordinary one
            largest = min(largest, float(np.iinfo(dtype).max))
        has_low = self._space.bounded_below & (self._low > -largest)
        has_high = self._space.bounded_above & (self._high < largest)
        low, high = np.where(has_low, self._low, 0), np.where(has_high, self._high, 0)
        # A lone bound gives no width. Start just inside it, with steps that still count beside a large one.
        step = np.maximum(1, np.abs(low + high) / 10)
        centre = np.select([has_low & has_high, has_low, has_high], [(low + high) / 2, low + step, high - step], 0)
        half_width = (high - low) / 2 + (0.5 if self._rounds else 0)  # the end integers get their full share
        return centre, np.where(has_low & has_high, half_width, step)


def _parts(space: spaces.Space[Any]) -> Iterator[spaces.Space[Any]]:
    if isinstance(space, spaces.Tuple | spaces.Dict):
        for part in space.values() if isinstance(space, spaces.Dict) else space:
            yield from _parts(part)
    elif isinstance(space, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary | spaces.Box):
        yield space
    else:
        raise InputError(
            f"An action can't be a {type(space).__name__}: use Discrete, MultiDiscrete, MultiBinary or Box, "
            "or a Tuple or Dict of them."
        )


def _assemble(space: spaces.Space[Any], discrete: Iterator[Any], boxes: Iterator[Any]) -> Any:
    """Puts the parts' values, which are by row, back into the shape of `space`."""
    if isinstance(space, spaces.Tuple):
        return list(zip(*(_assemble(part, discrete, boxes) for part in space), strict=True))
    if isinstance(space, spaces.Dict):
        rows = zip(*(_assemble(part, discrete, boxes) for part in space.values()), strict=True)
        return [dict(zip(space.keys(), row, strict=True)) for row in rows]
    return next(boxes if isinstance(space, spaces.Box) else discrete)
