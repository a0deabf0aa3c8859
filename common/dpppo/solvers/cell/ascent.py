"""Power among the users of one channel where there is no closed form: under residual SIC, a top SINR, or fairness.

While all SINRs but one or two are held, every power moves along a straight line, and so does every limit. The ascent
starts at the floors and searches such lines in turn: one user takes more power, or two trade what the channel has.
"""

from __future__ import annotations

import math

from dpppo.core.arrays import Record
from dpppo.core.jit import inline, kernel, never_inline
from dpppo.solvers.cell.accounts import marginal_rate_value
from dpppo.solvers.cell.network import MOST_NATS, Network, disturbance, nats_at, power_budget, sinr_for, trial_group

FIRST_GUESS_NATS = 4.0
NEARLY_MET = 0.9  # of a target: from here on, power makes up the rest
# In nats. Cells with neighbours need less than one alone, and a group on trial less again.
EXACT, CLOSE, ROUGH = 1e-4, 5e-3, 3e-2


@inline
def _load_terms(net: Network, h: int, seat: Record) -> None:
    """On trial, a seat adds to what its user holds elsewhere. On a channel, all the user's layers move together."""
    user = net.users[seat.user]
    account = net.accounts[user.index]
    seat.floor_sinr, seat.power_cap, seat.toll = user.floor_sinr, user.power_cap, 0.0
    seat.fair_weight, seat.base_nats = account.fair_weight + account.boost, net.rules.fair_offset
    if not net.rules.multi_channel:
        return
    if h >= trial_group(net):
        seat.base_nats, seat.toll = seat.base_nats + account.nats, account.toll / user.power_cap
        return
    layer = net.layers[h, seat.user]
    share = max(layer.nats, 1e-12) / max(account.nats, layer.nats, 1e-12)
    seat.fair_weight, seat.base_nats, seat.floor_sinr = share * seat.fair_weight, share * seat.base_nats, user.qos_sinr
    if account.cap_spent > 0:
        seat.power_cap = min(layer.power / account.cap_spent, user.power_cap)
    if account.nats >= NEARLY_MET * account.target_nats > 0 and not net.groups[h].relaxed:
        owed_sinr = sinr_for(min(share * account.target_nats, MOST_NATS))
        seat.floor_sinr = max(min(owed_sinr, net.rules.max_sinr), user.qos_sinr)


@kernel
def stack_residual(net: Network, h: int) -> float:
    """As `channel.stack`. The residual makes every floor grow with the channel's whole power, which is solved for."""
    never_inline()
    seats, group, residual = net.seats[h, : net.groups[h].count], net.groups[h], net.rules.sic_residual
    fixed = feedback = 0.0  # the power so far is fixed + feedback × the whole
    for seat in seats:
        _load_terms(net, h, seat)
        pull = seat.floor_sinr / (1 + residual * seat.floor_sinr)
        fixed += pull * (seat.noise + (1 - residual) * fixed)
        feedback += pull * (residual + (1 - residual) * feedback)
    possible = feedback < 1
    growth = 1 / (1 - feedback) if possible else 1.0
    whole, below = fixed * growth, 0.0
    for seat in seats:
        pull = seat.floor_sinr / (1 + residual * seat.floor_sinr)
        seat.floor_power = pull * (seat.noise + residual * whole + (1 - residual) * below)
        if len(seats) == 1:  # no one to leave a residual
            seat.floor_power, possible, growth = seat.floor_sinr * seat.noise, True, 1 + residual * seat.floor_sinr
        below += seat.floor_power
        if seat.floor_sinr > net.rules.max_sinr or seat.floor_power > seat.power_cap:
            seat.floor_power, possible = math.inf, False
    for k in range(len(seats) - 1, -1, -1):
        seat = seats[k]
        seat.growth = growth / (1 + residual * seat.floor_sinr)
        seat.depth = seat.growth * seat.floor_power * (1 + 1 / seat.floor_sinr)
        growth *= (1 + seat.floor_sinr) / (1 + residual * seat.floor_sinr)
    group.floor_power, group.poured = below if possible else math.inf, False
    return group.floor_power  # type: ignore[no-any-return]


@inline
def best_nats(weight: float, fair_weight: float, base_nats: float, cost: float, most: float) -> float:
    """For one user, if a unit of SINR costs `cost`. By Newton's method, which nears it from below after one step."""
    if cost == 0:
        return most
    nats = min(FIRST_GUESS_NATS, most)
    for _ in range(30):
        held = base_nats + nats
        worth = weight * held + fair_weight  # the marginal value × held
        step = (math.log(worth / (held * cost)) - nats) / (1 + fair_weight / (worth * held))
        before, nats = nats, min(max(nats + step, 0.0), most)
        if nats == before or step**2 * fair_weight < EXACT * worth * held * min(held, base_nats + nats):
            break
    return nats


@inline
def seat_marginal(net: Network, seat: Record, nats: float) -> float:
    return marginal_rate_value(net.users[seat.user].weight, seat.fair_weight, seat.base_nats, nats)


@kernel
def ascend(net: Network, h: int, water: float, most_extra: float, precision: float) -> float:
    """As `channel.pour`. It also sets each seat's nats."""
    never_inline()
    seats, group, price = net.seats[h, : net.groups[h].count], net.groups[h], 1 / water
    most = min(group.floor_power + max(most_extra, 0.0), 2 * power_budget(net))
    if not (group.poured and group.power <= most):  # otherwise, go on from the last pouring
        for seat in seats:
            seat.power = seat.floor_power
    group.poured = True
    if len(seats) == 1:
        seat = seats[0]
        top = min(net.rules.useful_sinr, min(most, seat.power_cap) / seat.noise)
        weight, cost = net.users[seat.user].weight, (price + seat.toll) * seat.noise
        nats = best_nats(weight, seat.fair_weight, seat.base_nats, cost, min(net.rules.max_nats, MOST_NATS))
        seat.power = seat.noise * (min(sinr_for(nats), top) if cost > 0 and nats < net.rules.max_nats else top)
    _measure(net, h)
    if len(seats) > 1:
        _search_lines(net, h, price, most, precision)
    slope = 0.0
    for seat in seats:
        sinr = seat.power / seat.disturbance
        seat.nats = nats_at(sinr) if sinr < net.rules.max_sinr * (1 - 1e-12) else net.rules.max_nats
        if seat.floor_sinr * 1.000001 < sinr < net.rules.useful_sinr * 0.999999 and seat.power < seat.power_cap * 0.999:
            marginal = seat_marginal(net, seat, seat.nats)
            curvature = (marginal - net.users[seat.user].weight) / (marginal * (seat.base_nats + seat.nats))
            slope = price * (group.power + seat.noise) / (1 + curvature)
    return slope


@inline
def _search_lines(net: Network, h: int, price: float, most: float, precision: float) -> None:
    seats, count = net.seats[h], net.groups[h].count
    is_rough, is_linear = precision == ROUGH, True
    for seat in seats[:count]:
        is_linear &= seat.fair_weight == 0
    if is_rough and is_linear and not net.rules.mixed_weights:
        for k in range(count):  # the strongest take what they can use
            _climb(net, h, k, -1, price, most, precision)
            if seats[k].power < 0.999 * min(seats[k].power_cap, net.rules.useful_sinr * seats[k].disturbance):
                return
        return
    first = _best_first_taker(net, h, price, most) if is_linear else _neediest_end(net, h)
    for _ in range(2 if is_rough else 20):
        moved = 0.0
        for turn in range(count):
            moved = max(moved, _climb(net, h, (first + turn) % count, -1, price, most, precision))
        for i in range(count - 1):
            for k in range(i + 1, i + 2 if is_rough else count):
                if _is_over_floor(seats[i]) or _is_over_floor(seats[k]):
                    moved = max(moved, _climb(net, h, i, k, price, most, precision))
        if moved < 10 * precision:
            break


@inline
def _neediest_end(net: Network, h: int) -> int:
    """A residual makes one peak near each user's taking all, so it matters who goes first."""
    seats, last = net.seats[h], net.groups[h].count - 1
    return last if seat_marginal(net, seats[last], 1.0) > 1.25 * seat_marginal(net, seats[0], 1.0) else 0


@kernel
def _best_first_taker(net: Network, h: int, price: float, most: float) -> int:
    """Where a nat is always worth the same: who would gain most from about as much power as it is worth paying for."""
    seats, first, best = net.seats[h, : net.groups[h].count], 0, 0.0
    if net.rules.sic_residual == 0 or not net.rules.mixed_weights:
        return 0
    for k in range(len(seats)):
        _aim(net, h, k, -1)
        weight = net.users[seats[k].user].weight
        distance = max(min(weight / price if price else most, most) - net.groups[h].power, 0.0)
        nats = min(_rate_and_slope(net, seats[k], distance)[0], net.rules.max_nats)
        gain = weight * (nats - _rate_and_slope(net, seats[k], 0.0)[0]) - price * distance
        if gain > best:
            first, best = k, gain
    return first


@inline
def _is_over_floor(seat: Record) -> bool:
    return seat.power > seat.floor_sinr * seat.disturbance * (1 + 1e-9)  # type: ignore[no-any-return]


@kernel
def _measure(net: Network, h: int) -> None:
    """Set each seat's disturbance and the group's power. Rounding must leave no one under its floor."""
    seats, weaker, stronger = net.seats[h, : net.groups[h].count], 0.0, 0.0
    for k in range(len(seats) - 1, -1, -1):
        seats[k].disturbance = weaker
        weaker += seats[k].power
    for seat in seats:
        seat.disturbance = disturbance(seat.noise, stronger, seat.disturbance, net.rules.sic_residual)
        seat.power = max(seat.power, seat.floor_sinr * seat.disturbance)
        stronger += seat.power
    net.groups[h].power = stronger


@inline
def _add_direction(net: Network, h: int, taker: int, amount: float) -> None:
    """The channel sends `amount` more, and every SINR but the taker's is held."""
    seats, residual = net.seats[h], net.rules.sic_residual
    below, up_to = 0.0, amount  # the change in the power of the seats before the taker, and of those with it
    for j in range(taker):
        pull = seats[j].power / (seats[j].disturbance + residual * seats[j].power)
        step = pull * (residual * amount + (1 - residual) * below)
        seats[j].power_step, below = seats[j].power_step + step, below + step
    for j in range(net.groups[h].count - 1, taker, -1):
        pull = seats[j].power / (seats[j].disturbance + residual * seats[j].power)
        before = (up_to - pull * residual * amount) / (1 + (1 - residual) * pull)
        seats[j].power_step, up_to = seats[j].power_step + up_to - before, before
    seats[taker].power_step += up_to - below


@inline
def _aim(net: Network, h: int, taker: int, giver: int) -> None:
    """Set each seat's steps for the line on which `taker` gains from `giver`, or from more power if that is −1."""
    seats, added, stronger = net.seats[h, : net.groups[h].count], 1.0 if giver < 0 else 0.0, 0.0
    for seat in seats:
        seat.power_step = 0.0
    _add_direction(net, h, taker, 1.0)
    if giver >= 0:
        _add_direction(net, h, giver, -1.0)
    for seat in seats:
        seat.disturbance_step = disturbance(0.0, stronger, added - stronger - seat.power_step, net.rules.sic_residual)
        stronger += seat.power_step


@inline
def _narrowed(low: float, high: float, room: float, room_step: float) -> tuple[float, float]:
    """To the distances at which `room` + distance × `room_step` is not negative."""
    if room_step < 0:
        return low, min(high, max(room, 0.0) / -room_step)
    if room_step > 0:
        return max(low, max(room, 0.0) / -room_step), high
    return low, high


@kernel
def _climb(net: Network, h: int, taker: int, giver: int, price: float, most: float, precision: float) -> float:
    """Go uphill where `taker` gains at the expense of `giver`, or of power if that is −1. Returns the nats moved."""
    never_inline()
    seats, added = net.seats[h, : net.groups[h].count], 1.0 if giver < 0 else 0.0
    _aim(net, h, taker, giver)
    low, high = _narrowed(-math.inf, math.inf, most - net.groups[h].power, -added)
    cost = price * added
    for j, seat in enumerate(seats):
        step, top = seat.power_step, net.rules.useful_sinr
        cost += seat.toll * step
        low, high = _narrowed(low, high, seat.power_cap - seat.power, -step)
        if j in (taker, giver):
            room = seat.power - seat.floor_sinr * seat.disturbance
            low, high = _narrowed(low, high, room, step - seat.floor_sinr * seat.disturbance_step)
            if top < math.inf:
                low, high = _narrowed(
                    low, high, top * seat.disturbance - seat.power, top * seat.disturbance_step - step
                )
    near, near_balance = _balance(net, h, taker, giver, cost, 0.0)
    start, distance = near, high if near_balance > 0 else low
    if abs(near_balance) < precision or not 0 < abs(distance) < math.inf:
        return 0.0
    far, far_balance = _balance(net, h, taker, giver, cost, distance)
    for _ in range(24 if near_balance * far_balance < 0 else 0):  # regula falsi, in the Illinois way
        sinr, seat = sinr_for(far - far_balance * (far - near) / (far_balance - near_balance)), seats[taker]
        distance = (sinr * seat.disturbance - seat.power) / (seat.power_step - sinr * seat.disturbance_step)
        distance = min(distance, high) if distance > low else low
        nats, balance = _balance(net, h, taker, giver, cost, distance)
        near, near_balance = (far, far_balance) if balance * far_balance < 0 else (near, near_balance / 2)
        far, far_balance = nats, balance
        if not abs(balance) > precision:
            break
    for seat in seats:
        seat.power = max(seat.power + distance * seat.power_step, 0.0)
    _measure(net, h)
    return abs(far - start)


@kernel
def _balance(net: Network, h: int, taker: int, giver: int, cost: float, distance: float) -> tuple[float, float]:
    """At a point on the line: the taker's nats, and the logarithm of its gain over the loss from going on."""
    never_inline()
    nats, gain = _rate_and_slope(net, net.seats[h, taker], distance)
    loss = cost - (_rate_and_slope(net, net.seats[h, giver], distance)[1] if giver >= 0 else 0.0)
    return nats, math.log(max(gain, 1e-150) / max(loss, 1e-150))


@inline
def _rate_and_slope(net: Network, seat: Record, distance: float) -> tuple[float, float]:
    power = max(seat.power + distance * seat.power_step, 0.0)
    heard = max(seat.disturbance + distance * seat.disturbance_step, seat.noise)
    nats = nats_at(power / heard)
    slope = (seat.power_step - power / heard * seat.disturbance_step) / (heard + power)
    return nats, slope * seat_marginal(net, seat, nats)
