"""Which kicks to make, in what order, and the random numbers that they use."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from dpppo.core.arrays import Floats32, Ints, Records, record_type
from dpppo.solvers.cell.network import NEIGHBOURHOOD, Network

# An AP gives a channel up, or claims it, or silences others on it; it takes a user over; a channel imitates another.
YIELD, CLAIM, SILENCE, HAND_OVER, IMITATE = range(5)
KICK = record_type(
    kind=np.int64,
    cell=np.int64,
    channel=np.int64,
    other=np.int64,  # the user who is handed over, or the channel that is imitated
    spared=float,  # an AP is not silenced if its noise is under this
    tolerance=float,  # of a loss
)
TEMPERATURE = 1.0  # a loss of about this much is accepted at first, and none at the end
_SPARED = np.array([-1.3, -0.4, 0.4, 1.3])  # a tenth of the APs, a third, two thirds, nine tenths
_BATCH = 32

Batches = Iterator[tuple[Records, Floats32]]


def cell_kicks(networks: Network, prices: int, silences: int, handovers: int, rng: np.random.Generator) -> Batches:
    """So many of each kind, mixed. Each kind comes at every place, in random order, before any is repeated."""
    _, cells, channels = networks.channels.shape
    kicks = np.zeros(prices + silences + handovers, KICK)
    priced, silencing, handing = np.split(kicks, [prices, prices + silences])
    priced["cell"], priced["channel"], priced["kind"] = _places((cells, channels, 2), prices, rng)
    if silences:
        silencing["cell"], silencing["channel"] = _places((cells, channels), silences, rng)
        silencing["kind"], silencing["spared"] = SILENCE, rng.choice(_SPARED, silences)
    if handovers:
        (handing["other"],), handing["kind"] = _places((networks.users.shape[1],), handovers, rng), HAND_OVER
        handing["cell"] = np.searchsorted(networks.cells[0]["end"], handing["other"], side="right")
    if len(kicks) > max(prices, silences, handovers):
        kicks = kicks[rng.permutation(len(kicks))]
    temperature = TEMPERATURE * (min(cells, NEIGHBOURHOOD) / cells) ** 0.5  # a large network has many places to cool
    kicks["tolerance"] = np.linspace(temperature, 0, len(kicks), False) * np.abs(rng.standard_normal(len(kicks)))
    for first in range(0, len(kicks), _BATCH):
        batch = kicks[first : first + _BATCH]
        yield batch, rng.standard_normal((len(batch), networks.neighbours.shape[2], channels, 2), np.float32)


def channel_kicks(networks: Network, count: int, rng: np.random.Generator) -> tuple[Records, Floats32]:
    _, cells, channels = networks.channels.shape
    kicks = np.zeros(count, KICK)
    (kicks["channel"],) = _places((channels,), count, rng)
    kicks["cell"], kicks["other"] = rng.integers(cells, size=count), rng.integers(channels, size=count)
    kicks["kind"] = rng.choice([YIELD, CLAIM, SILENCE, IMITATE], count, p=MIX)
    kicks["spared"] = rng.choice(_SPARED, count)
    return kicks, rng.standard_normal((count, networks.neighbours.shape[2], 2), np.float32)


MIX = [0.15, 0.15, 0.4, 0.3]


def _places(shape: tuple[int, ...], count: int, rng: np.random.Generator) -> tuple[Ints, ...]:
    return np.unravel_index(np.resize(rng.permutation(int(np.prod(shape))), count), shape)
