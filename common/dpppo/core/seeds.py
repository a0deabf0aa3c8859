"""Separate random streams from one seed, so that nothing is judged on the snapshots that it was trained on."""

from enum import IntEnum

import numpy as np

from dpppo.core.errors import InputError


class Stream(IntEnum):
    SIMULATE = 0
    TRAIN = 1
    VARIANT = 2
    MONITOR = 3
    REPORT = 4
    SOLVE = 5
    SPLIT = 6


def require_seed(seed: int) -> None:
    if seed < 0:
        raise InputError(f"seed is {seed}, and must be at least 0.")


def generator(seed: int, stream: Stream, *index: int) -> np.random.Generator:
    require_seed(seed)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(stream, *index)))
