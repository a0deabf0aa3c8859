"""Rayleigh fading whose coefficients have Jakes' correlation, J₀(2π·Doppler·τ), at every lag τ."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from dpppo.core.arrays import Floats

PATHS = 512  # up to this many slots the correlation is exact. Past it, that of the powers is off by about 1 / PATHS.
_SLOTS_AT_ONCE = 64

Coefficients = NDArray[np.complex64]


def later_powers(first: Floats, slots: int, doppler_cycles: float, rng: np.random.Generator) -> Iterator[Floats]:
    """Unit-mean power gains of slots 1 to `slots` − 1, given those of slot 0. Doppler is in cycles a slot.

    Each link's coefficient is a mixture of its own Gaussian amplitudes, in proportions that depend on the slot.
    """
    mixtures = _exact_mixtures(slots, doppler_cycles) if slots <= PATHS else _path_mixtures(slots, doppler_cycles, rng)
    opening = next(mixtures)[0]
    amplitudes = rng.standard_normal((len(opening), 2 * first.size), np.float32).view(np.complex64)
    amplitudes *= np.float32(0.5**0.5)
    shortfall = np.sqrt(first.ravel()).astype(np.float32) - opening @ amplitudes  # the first phase makes no difference
    for mixture in mixtures:
        correlation = mixture @ opening.conj()
        for coefficients in mixture @ amplitudes + correlation[:, None] * shortfall:
            yield np.abs(coefficients.reshape(first.shape)).astype(np.float64) ** 2


def _blocks(slots: int) -> Iterator[NDArray[np.int64]]:
    """Slot 0 alone, and then the rest, a few at a time."""
    yield np.arange(1)
    for start in range(1, slots, _SLOTS_AT_ONCE):
        yield np.arange(start, min(start + _SLOTS_AT_ONCE, slots))


def _exact_mixtures(slots: int, doppler_cycles: float) -> Iterator[Coefficients]:
    root = _root_of_correlation(slots, doppler_cycles)
    return (root[block] for block in _blocks(slots))


@lru_cache(maxsize=4)
def _root_of_correlation(slots: int, doppler_cycles: float) -> Coefficients:
    """[slots, rank]: times its own transpose, it is J₀ at each pair of slots' lag."""
    from scipy.special import j0  # slow to import

    lags = np.arange(slots)[:, None] - np.arange(slots)
    variances, modes = np.linalg.eigh(j0(2 * np.pi * doppler_cycles * lags))
    kept = variances > 1e-9
    modes *= np.where(modes[0] < 0, -1, 1)  # or a seed's meaning would depend on the linear algebra library
    return np.asarray(modes[:, kept] * np.sqrt(variances[kept]), np.complex64)


def _path_mixtures(slots: int, doppler_cycles: float, rng: np.random.Generator) -> Iterator[Coefficients]:
    """Clarke's model: waves that arrive from all around, each with its own Doppler shift."""
    shift_cycles = doppler_cycles * np.cos(np.pi * (np.arange(PATHS) + rng.random(PATHS)) / PATHS)
    for block in _blocks(slots):
        yield np.asarray(np.exp(2j * np.pi * block[:, None] * shift_cycles) / PATHS**0.5, np.complex64)
