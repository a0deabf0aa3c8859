"""Means and variances that can be pooled across workers and iterations."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dpppo.core.arrays import Floats, Floats32

# float32 where a task knows its units. A user's units need float64: 1e-30 has no square, and 1e9 no unit digit.
Reals: TypeAlias = NDArray[np.floating[Any]]


@dataclass(frozen=True, eq=False)
class Moments:
    """A float64 column that never changes has a variance of exactly 0, so no threshold need say what is constant."""

    count: float
    mean: Floats
    variance: Floats

    @classmethod
    def empty(cls, size: int) -> Moments:
        return cls(0.0, np.zeros(size), np.zeros(size))

    @classmethod
    def of(cls, samples: Reals) -> Moments:
        """Of the columns of `samples`."""
        if not len(samples):
            return cls.empty(samples.shape[1])
        mean = samples.mean(axis=0, dtype=np.float64)
        if samples.dtype == np.float64:
            mean += (samples - mean).mean(axis=0)  # takes out the first sum's rounding
        deviation = samples - mean.astype(samples.dtype)
        return cls(len(samples), mean, np.einsum("ij,ij->j", deviation, deviation).astype(np.float64) / len(samples))

    @classmethod
    def pool(cls, parts: Iterable[Moments]) -> Moments:
        parts = list(parts)
        counts, means = np.array([part.count for part in parts]), np.array([part.mean for part in parts])
        if not counts.any():
            return parts[0]
        share, seen = counts / counts.sum(), means[counts > 0]
        mean = (share @ means).clip(seen.min(axis=0), seen.max(axis=0))  # equal means pool to that very number
        return cls(
            float(counts.sum()), mean, share @ (np.array([part.variance for part in parts]) + (means - mean) ** 2)
        )

    @property
    def std(self) -> Floats:
        return np.sqrt(self.variance)

    def normaliser(self, std_floor: float) -> Floats32:
        """[2, size]: the mean to subtract and the scale to multiply by, for features of about unit size."""
        std = self.std if self.count else np.ones_like(self.mean)
        return np.array([self.mean, 1 / np.maximum(std, std_floor)], np.float32)

    def standardiser(self) -> Floats:
        """The same for features in any units. One that has never varied says nothing, and its scale is 0."""
        return np.array([self.mean, np.divide(1, self.std, out=np.zeros_like(self.mean), where=self.variance > 0)])
