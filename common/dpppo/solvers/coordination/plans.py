"""Which kicks to make, in what order, and the random numbers that they use."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from dpppo.core.arrays import Floats32, Ints, Records, record_type
from dpppo.solvers.cell.network import NEIGHBOURHOOD, Network

YIELD = 0  # an AP gives a channel up
CLAIM = 1  # or takes it
SILENCE = 2  # or silences other APs on it
SQUEEZE = 3  # or seats one more user on it
NUDGE = 4  # its powers change a little
IMITATE = 5  # or become those of another channel
HAND_OVER = 6  # an AP takes a user from another
RESTART = 7  # all the APs begin again from random powers
KICK = record_type(
    kind=np.int64,
    cell=np.int64,
    channel=np.int64,
    other=np.int64,  # the user, or the channel that is imitated
    spared=float,  # an AP is left alone if its noise is under this
    tolerance=float,  # of a loss
)
TEMPERATURE = 1.3  # a loss of about this much is accepted at first, and none at the end
_SPARED = np.array([-1.3, -0.4, 0.4, 1.3])  # a tenth of the APs, a third, two thirds, nine tenths
_PLACES_IN_A_BATCH, _KICKS_IN_A_PART = 4096, 50_000

Batches = Iterator[tuple[Records, Floats32]]


def cell_kicks(networks: Network, counts: Mapping[int, int], rng: np.random.Generator) -> Batches:
    """So many of each kind, mixed, as the tolerance cools. They are planned a part at a time, as time may run out."""
    _, cells, channels = networks.channels.shape
    region, parts = networks.neighbours.shape[2], 1 + sum(counts.values()) // _KICKS_IN_A_PART
    temperature = TEMPERATURE * (min(cells, NEIGHBOURHOOD) / cells) ** 0.5  # a large network has many places to cool
    batch_size = max(_PLACES_IN_A_BATCH // (region * channels), 8)
    for part in range(parts):
        kicks = _mixed(networks, {kind: (count + part) // parts for kind, count in counts.items()}, rng)
        cooling = 1 - (part + np.arange(len(kicks)) / len(kicks)) / parts
        kicks["tolerance"] = temperature * cooling * np.abs(rng.standard_normal(len(kicks))) * (kicks["kind"] != NUDGE)
        for first in range(0, len(kicks), batch_size):
            batch = kicks[first : first + batch_size]
            yield batch, rng.standard_normal((len(batch), region, channels, 2), np.float32)


def _mixed(networks: Network, counts: Mapping[int, int], rng: np.random.Generator) -> Records:
    """Each kind comes at every place, in random order, before any is repeated."""
    _, cells, channels = networks.channels.shape
    kicks, first = np.zeros(sum(counts.values()), KICK), 0
    kicks["spared"], kicks["other"] = _SPARED[rng.integers(4, size=len(kicks))], rng.integers(2**30, size=len(kicks))
    for kind, count in counts.items():
        some, first = kicks[first : first + count], first + count
        if count and kind == HAND_OVER:
            some["kind"], some["other"] = kind, _in_turn(networks.users.shape[1], count, rng)
            some["cell"] = np.searchsorted(networks.cells[0]["end"], some["other"], side="right")
        elif count:
            some["kind"] = kind
            some["cell"], some["channel"] = np.divmod(_in_turn(cells * channels, count, rng), channels)
    return kicks.take(rng.permutation(len(kicks)))


def channel_kicks(networks: Network, count: int, rng: np.random.Generator) -> tuple[Records, Floats32]:
    _, cells, channels = networks.channels.shape
    kicks = np.zeros(count, KICK)
    kicks["channel"] = _in_turn(channels, count, rng)
    kicks["cell"], kicks["other"] = rng.integers(cells, size=count), rng.integers(channels, size=count)
    kicks["kind"] = rng.choice([YIELD, CLAIM, SILENCE, IMITATE], count, p=[0.15, 0.15, 0.15, 0.55])
    kicks["spared"] = rng.choice(_SPARED, count)
    return kicks, rng.standard_normal((count, networks.neighbours.shape[2], 2), np.float32)


def _in_turn(places: int, count: int, rng: np.random.Generator) -> Ints:
    return rng.permutation(places)[np.arange(count) % places]
