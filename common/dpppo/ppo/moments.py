"""Means and variances that can be pooled across workers and iterations."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from dpppo.arrays import Floats, Floats32


@dataclass(frozen=True, eq=False)
class Moments:
    count: float
    mean: Floats
    variance: Floats

    @classmethod
    def empty(cls, size: int) -> Moments:
        return cls(0.0, np.zeros(size), np.ones(size))

    @classmethod
    def of(cls, samples: Floats32) -> Moments:
        """Of the columns of `samples`."""
        mean = samples.mean(axis=0, dtype=np.float64)
        deviation = samples - mean.astype(np.float32)
        return cls(len(samples), mean, np.einsum("ij,ij->j", deviation, deviation).astype(np.float64) / len(samples))

    @classmethod
    def pool(cls, parts: Iterable[Moments]) -> Moments:
        parts = list(parts)
        counts, means = np.array([part.count for part in parts]), np.array([part.mean for part in parts])
        share = counts / counts.sum()
        mean = share @ means
        return cls(
            float(counts.sum()), mean, share @ (np.array([part.variance for part in parts]) + (means - mean) ** 2)
        )

    def normaliser(self, std_floor: float) -> Floats32:
        """[2, size]: the mean to subtract and the scale to multiply by."""
        return np.array([self.mean, 1 / np.maximum(np.sqrt(self.variance), std_floor)], np.float32)
