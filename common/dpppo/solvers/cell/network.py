"""The solvers' working form of a snapshot.

Each AP that has users and power is a *cell*, and users are sorted by cell. Rates are in nats, and an AP's power is in
units of its budget per channel, so every budget equals the number of channels. A user's *noise* on a channel is 1/G
in those units: the power that would give it an SINR of 1. Nothing here depends on the scale of the gains.

Under `choose_ap` a user is listed in each cell that might serve it, and is *present* in one. What it has over all its
cells and channels is in its *account*.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from dpppo.core.arrays import Floats, Floats32, Ints, Record, Records, record_type
from dpppo.core.jit import inline, kernel, macro, never_inline
from dpppo.radio import link
from dpppo.solvers.cell.reference import by_reference, copy_items

DEAF = 1e30  # the noise of a user who can't hear its AP
MOST_NATS = 300.0  # that a floor may ask of one channel
LEAST_PRICE = 1e-4  # power is never quite free, so a cell prefers the assignment that needs less
NEIGHBOURHOOD = 7  # cells that respond at once to a change in one of them
REGION = 12  # cells that are silenced at once
SCRATCH_GROUPS = 3

_exact_nats_at, _exact_sinr_for = inline(link.nats_at), inline(link.sinr_for)
disturbance, layer_nats = inline(link.disturbance), inline(link.layer_nats)

RULES = record_type(
    users=np.int64,  # who have a cell
    servable=np.int64,  # users
    min_users=np.int64,
    depth=np.int64,  # the most users on a channel
    min_sinr=float,
    max_sinr=float,
    max_nats=float,
    useful_sinr=float,  # no power is spent to pass this: max_sinr, unless the powers are given
    sic_residual=float,
    nats_per_value=float,  # values are scores divided by this, so that a nat of rate is worth about 1 to a cell
    fairness_weight=float,
    outage_penalty=float,
    admission_value=float,  # the penalty, or more where only the minimum rate makes anyone worth serving
    total_fair_weight=float,  # 0 unless the score is the fair mean
    fair_offset=float,
    typical_nats=float,  # of a user, over all its channels
    headroom=float,  # cells plan for this multiple of their noise, as their neighbours are about to move too
    rounding_margin=float,  # floors are this multiple of the true ones
    multi_channel=np.bool_,
    has_targets=np.bool_,  # it may matter whether a user is served, or meets some rate
    orthogonal=np.bool_,  # OMA in place of NOMA
    closed_form=np.bool_,  # perfect SIC, no top SINR, and a nat is worth the same however many a user has
    mixed_weights=np.bool_,
    plain=np.bool_,  # closed form with no user cap and no mixed weights: one user takes all of a channel's spare power
    has_faint_noise=np.bool_,
    price_unit=float,  # the price that a policy's action multiplies, or 0 if sending less than the budget can't pay
)
OUTCOME = record_type(score=float, served=np.int64, missed=np.int64, min_utility=float)
USER = record_type(
    index=np.int32,  # in the snapshot, and so of its account
    present=np.bool_,
    channel=np.int64,  # −1 unless served. Under multi_channel, `layers` says instead.
    cache_weight=float,
    weight=float,  # value of a nat
    power_cap=float,
    qos_sinr=float,
    floor_sinr=float,  # qos_sinr, or more while the minimum rate is being raised
    admission_value=float,  # of being served at all: the penalty avoided
    floor_value=float,  # that, and the value of the rate at floor_sinr
    floor_utility=float,  # cache_weight × the rate at floor_sinr
    floor_cost=float,  # the channel's floor power rises by this for each unit of the user's noise
    power=float,
    share=float,  # of the channel, under OMA
)
ACCOUNT = record_type(
    cache_weight=float,
    weight=float,  # value of a nat
    fair_weight=float,  # value of the logarithm of its rate
    guarantee_nats=float,
    servable=np.bool_,
    waived=np.bool_,  # its guarantee has been given up
    nats=float,
    # Under multi_channel.
    layers=np.int64,
    target_nats=float,  # the guarantee, or more while the minimum rate is being raised
    target_value=float,  # of meeting it
    adjusted=np.bool_,  # its prices have been moved since it was last scored
    boost=float,  # is added to fair_weight, to win the channels that the target needs
    boost_gain=float,  # of its controller, with the sign of the last shortfall
    cap_spent=float,  # share of the user's cap on power
    toll=float,  # the price of that whole cap
)
LAYER = record_type(power=float, nats=float)
CELL = record_type(
    first=np.int64,
    end=np.int64,
    present=np.int64,  # users
    ap=np.int64,
    budget_price=float,
    watts_per_unit=float,
    value_scale=float,  # about what a unit of power is worth: 1, or less where every signal is under the noise
)
CHANNEL = record_type(
    power=float,
    price=float,  # of a unit of power, for its harm to other cells
    markup=float,  # multiplies the whole price, the budget's included
    charge=float,  # for using the channel at all
    given_power=float,  # to be used whatever its price, or infinity if the price decides
)
SEAT = record_type(
    user=np.int64,
    noise=float,
    growth=float,  # a unit of power for this user takes this much, as weaker users must rise over it
    depth=float,  # its noise as water-filling sees it, once all floors are met
    floor_power=float,
    level=float,  # it takes the layers of extra power up to here
    power=float,
    noise_cost=float,  # value that the group loses for a unit of this user's noise
    # Without a closed form. The seat is worth weight·nats + fair_weight·log(1 + nats/base_nats) − toll·power.
    floor_sinr=float,
    power_cap=float,
    fair_weight=float,
    base_nats=float,
    toll=float,
    nats=float,
    disturbance=float,
    power_step=float,  # how these two change along the line that is being searched
    disturbance_step=float,
    # Under OMA.
    floor_nats=float,
    floor_share=float,
    share=float,
    log_saving=float,  # of power, from a little more share
    share_slope=float,  # −d(floor_share)/d(log_saving)
)
GROUP = record_type(
    count=np.int64,
    floor_power=float,
    power=float,
    given_power=float,
    price=float,
    value=float,
    poured=np.bool_,  # since it was stacked
    relaxed=np.bool_,  # under multi_channel: it need not carry its part of its users' targets
    next_in_use=np.int64,  # the first channel from this one on that has users
    stale=np.bool_,  # its value and offers are out of date
    next_stale=np.int64,  # stale groups form a list, which starts at the trial group and ends with −1
)
MOVER = record_type(seat=np.int64, leave_gain=float, refuge=np.int64, home=np.int64, holder=np.int64)


class Network(NamedTuple):
    """One network, or with a leading axis on all but the scratch arrays, several of equal size."""

    rules: Record
    cross_gain: Floats32  # [cells, channels, users]: noise added to a user by a unit of another cell's power
    base_noise: Floats  # [channels, users]: with all other cells silent
    faint_noise: Floats32  # [channels, users]: under this, a noise has to be summed afresh
    coupling: Floats32  # [cells, cells]: how much two cells disturb each other's users
    neighbours: Ints  # [cells, REGION]: each cell itself, then those it is most coupled to
    # The state.
    outcome: Record
    users: Records
    accounts: Records  # [the snapshot's users]
    layers: Records  # [channels, users] under multi_channel, and otherwise empty
    cells: Records
    channels: Records  # [cells, channels]
    noise: Floats  # [channels, users]
    sensitivity: Floats32  # [channels, users]: value that a user's cell loses for a unit of that noise
    # Scratch, for the cell being solved. The groups past the last channel are on trial.
    seats: Records  # [channels + SCRATCH_GROUPS, SIC depth]: each channel's users, strongest first
    groups: Records  # [channels + SCRATCH_GROUPS]
    movers: Records  # [users of the largest cell]
    offers: Floats  # [channels, SIC depth + 1, users of the largest cell]
    watch: Record


@inline
def nats_at(sinr: float) -> float:
    """The link model's. Away from 0, the plain logarithm is as exact, and much quicker."""
    return math.log(1 + sinr) if sinr > 0.01 else _exact_nats_at(sinr)


@inline
def sinr_for(nats: float) -> float:
    return math.exp(nats) - 1 if nats > 0.01 else _exact_sinr_for(nats)


@inline
def channel_count(net: Network) -> int:
    return len(net.noise)


@inline
def power_budget(net: Network) -> float:
    """Of every cell, since its unit of power is its budget per channel."""
    return float(channel_count(net))


@inline
def trial_group(net: Network) -> int:
    """The index of the first scratch group that stands on no channel."""
    return channel_count(net)


@inline
def least_noise(noise: Floats, u: int) -> float:
    """User `u`'s on its best channel."""
    least = math.inf
    for h in range(len(noise)):
        least = min(least, noise[h, u])
    return least


def fork(networks: Network) -> Network:
    """The same networks with a state of their own."""
    return Network(*networks[_SHARED], *map(copy_bytes, networks[_STATE]), *networks[_SCRATCH])


_STATE = slice(Network._fields.index("outcome"), Network._fields.index("seats"))
_SHARED, _SCRATCH = slice(_STATE.start), slice(_STATE.stop, None)


def copy_bytes(array: Records) -> Records:
    if array.dtype.fields is None:
        return array.copy()
    return np.ndarray(array.shape, array.dtype, bytearray(array.tobytes()))  # NumPy would copy field by field


@macro
def pick(networks: Network, b: int) -> Network:
    net = Network(
        networks.rules[b],
        networks.cross_gain[b],
        networks.base_noise[b],
        networks.faint_noise[b],
        networks.coupling[b],
        networks.neighbours[b],
        networks.outcome[b],
        networks.users[b],
        networks.accounts[b],
        networks.layers[b],
        networks.cells[b],
        networks.channels[b],
        networks.noise[b],
        networks.sensitivity[b],
        networks.seats,
        networks.groups,
        networks.movers,
        networks.offers,
        networks.watch[0],
    )
    return by_reference(net)


@kernel
def copy_state(source: Network, target: Network) -> None:
    never_inline()
    target.outcome.score = source.outcome.score
    target.outcome.served = source.outcome.served
    target.outcome.missed = source.outcome.missed
    target.outcome.min_utility = source.outcome.min_utility
    copy_items(source.users, target.users)
    copy_items(source.cells, target.cells)
    copy_items(source.channels, target.channels)
    copy_items(source.noise, target.noise)
    copy_items(source.sensitivity, target.sensitivity)
    if keeps_accounts(source):
        copy_items(source.accounts, target.accounts)
        copy_items(source.layers, target.layers)


@inline
def keeps_accounts(net: Network) -> bool:
    """Otherwise a user's own record says all that the score needs."""
    return net.rules.multi_channel or net.rules.total_fair_weight > 0  # type: ignore[no-any-return]
