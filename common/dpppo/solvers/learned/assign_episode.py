"""The paper's episode. APs take turns, and each step gives an AP's next user a channel that has room.

When an AP's users are placed it sets its powers, and when all are placed the APs adjust them to each other.
"""

from __future__ import annotations

import math

import numpy as np

from dpppo.core.arrays import Bools, Ints, Record, Records, record_type
from dpppo.core.jit import entry, inline, kernel
from dpppo.solvers.cell.channel import load_cell
from dpppo.solvers.cell.network import DEAF, Network, channel_count, least_noise, nats_at, pick
from dpppo.solvers.cell.power import fill
from dpppo.solvers.coordination.rounds import charge_for_harm, keep_if_better, open_network
from dpppo.solvers.learned.assign_features import FEATURES

ROW = record_type(**dict.fromkeys(FEATURES, np.float32))
TURN = record_type(
    cell=np.int64,
    user=np.int64,
    spare=np.int64,  # users to come, less those that the channels in use still need to reach their least number
)
# For each channel, among the waiting users.
RIVALS = record_type(best_user=np.int64, best_noise=float, second_noise=float, worst_noise=float)
POWER_ROUNDS = 4
LIMIT = 4.0  # of a quality, and of a difference of two


@entry
def advance(
    networks: Network,
    bests: Network,
    step: int,
    chosen: Ints,
    turns: Records,
    waiting: Bools,
    rivals: Records,
    seen: Records,
) -> None:
    """In each network, place the user of this step on its `chosen` channel, or on none if that is −1.

    Step −1 only opens. Fills `seen` [networks, channels] for the next step, and after the last leaves `bests` scored.
    """
    for b, turn in enumerate(turns):
        net = pick(networks, b)
        net.watch.turns += 1
        if step < 0:
            open_network(net)
        else:
            _place(net, turn, chosen[b])
        if step + 1 == net.cells[turn.cell].end:
            fill(net, turn.cell)
            turn.cell += 1
        if turn.cell < len(net.cells):
            _next_user(net, turn, waiting[b], step + 1)
            _observe(net, turn, waiting[b], rivals, seen[b])
        else:
            _adjust_powers(net, pick(bests, b))


@inline
def _least_users(net: Network, turn: Record) -> int:
    return min(net.rules.min_users, net.cells[turn.cell].end - net.cells[turn.cell].first)  # type: ignore[no-any-return]


@inline
def _spare_used(net: Network, turn: Record, count: int) -> int:
    """By joining `count` users. To open a channel is to promise it its least number."""
    return _least_users(net, turn) if count == 0 else int(count >= _least_users(net, turn))


@inline
def _place(net: Network, turn: Record, h: int) -> None:
    load_cell(net, turn.cell, 1.0)
    turn.spare -= 1 if h < 0 else _spare_used(net, turn, net.groups[h].count)
    net.users[turn.user].channel = h


@inline
def _next_user(net: Network, turn: Record, waiting: Bools, step: int) -> None:
    """The strongest goes first."""
    cell, least = net.cells[turn.cell], math.inf
    if step == cell.first:
        turn.spare = cell.end - cell.first
    for u in range(cell.end - 1, cell.first - 1, -1):
        if waiting[u] and least_noise(net.noise, u) <= least:
            turn.user, least = u, least_noise(net.noise, u)
    waiting[turn.user] = False


@inline
def _adjust_powers(net: Network, best: Network) -> None:
    """One cell's are optimal already. Several price their power at its harm to each other."""
    keep_if_better(net, best)
    for _ in range(POWER_ROUNDS if len(net.cells) > 1 else 0):
        for a in range(len(net.cells)):
            charge_for_harm(net, a)
            fill(net, a)
        keep_if_better(net, best)


@inline
def _lead(noise: float, other_noise: float) -> float:
    """The difference of two qualities. Over a noise of 1, it is the quality itself."""
    return min(max(0.5 * (math.log(other_noise) - math.log(noise)), -LIMIT), LIMIT)


@inline
def _head_noise(net: Network, h: int) -> float:
    return net.seats[h, 0].noise if net.groups[h].count else DEAF


@kernel
def _observe(net: Network, turn: Record, waiting: Bools, rivals: Records, rows: Records) -> None:
    load_cell(net, turn.cell, 1.0)
    _find_rivals(net, turn, waiting, rivals)
    for h, row in enumerate(rows):
        _describe_channel(net, turn, h, rivals[h], row)
    _describe_user(net, turn.user, rows)
    _describe_rivals(net, rivals, rows)
    _describe_queue(net, turn, waiting, rows)
    _describe_cell(net, turn, waiting, rivals, rows)


@inline
def _find_rivals(net: Network, turn: Record, waiting: Bools, rivals: Records) -> None:
    for h, found in enumerate(rivals):
        found.best_user, found.best_noise, found.second_noise, found.worst_noise = -1, DEAF, DEAF, 0.0
        for u in range(net.cells[turn.cell].first, net.cells[turn.cell].end):
            if waiting[u]:
                noise = net.noise[h, u]
                found.second_noise = min(found.second_noise, max(found.best_noise, noise))
                found.worst_noise = max(found.worst_noise, noise)
                if noise < found.best_noise:
                    found.best_user, found.best_noise = u, noise


@inline
def _describe_channel(net: Network, turn: Record, h: int, rivals: Record, row: Record) -> None:
    count, seats, noise = net.groups[h].count, net.seats[h], net.noise[h, turn.user]
    row.has_room = count < len(seats) and _spare_used(net, turn, count) <= max(turn.spare, 0)
    row.empty, row.last_seat, row.short_of_users = count == 0, count + 1 == len(seats), count < net.rules.min_users
    row.quality = _lead(noise, 1.0)
    row.head_quality = _lead(seats[0].noise, 1.0) if count else 0.0
    row.weakest_quality = _lead(seats[count - 1].noise, 1.0) if count else 0.0
    row.head_weight = _weight(net, seats[0].user) if count else 0.0
    row.lead_over_head = _lead(noise, seats[0].noise) if count else 0.0
    anyone = rivals.best_user >= 0
    row.best_waiting = _lead(rivals.best_noise, 1.0) if anyone else 0.0
    row.second_waiting = _lead(rivals.second_noise, 1.0) if rivals.second_noise < DEAF else 0.0
    row.worst_waiting = _lead(rivals.worst_noise, 1.0) if anyone else 0.0
    row.lead_over_waiting = _lead(noise, rivals.best_noise) if anyone else 0.0
    row.rival_weight = _weight(net, rivals.best_user) if anyone else 0.0


@inline
def _weight(net: Network, u: int) -> float:
    return min(max(10 * (net.users[u].weight - 1), -LIMIT), LIMIT)


@inline
def _describe_user(net: Network, u: int, rows: Records) -> None:
    least, total_log, with_room = DEAF, 0.0, 0
    for h, row in enumerate(rows):
        if row.has_room:
            least, total_log, with_room = (
                min(least, net.noise[h, u]),
                total_log + math.log(net.noise[h, u]),
                with_room + 1,
            )
    typical = math.exp(total_log / max(with_room, 1))
    for h, row in enumerate(rows):
        row.below_best, row.above_mean = _lead(least, net.noise[h, u]), _lead(net.noise[h, u], typical)
        row.weight, row.floor_sinr = _weight(net, u), _lead(1.0, net.users[u].floor_sinr)
        row.room_share = with_room / len(rows)


@inline
def _describe_rivals(net: Network, rivals: Records, rows: Records) -> None:
    for h, row in enumerate(rows):
        row.rival_elsewhere = 0.0
        for other, found in enumerate(rivals):
            if other != h and found.best_user == rivals[h].best_user >= 0 and rows[other].has_room:
                lead = _lead(found.best_noise, min(found.second_noise, _head_noise(net, other)))
                row.rival_elsewhere = max(row.rival_elsewhere, lead)


@inline
def _describe_queue(net: Network, turn: Record, waiting: Bools, rows: Records) -> None:
    following = last = second_last = -1
    least, most, second_most = math.inf, 0.0, 0.0
    for u in range(net.cells[turn.cell].first, net.cells[turn.cell].end):
        if waiting[u]:
            noise = least_noise(net.noise, u)
            if noise < least:
                following, least = u, noise
            if noise >= most:
                second_last, second_most, last, most = last, most, u, noise
            elif noise >= second_most:
                second_last, second_most = u, noise
    for h, row in enumerate(rows):
        row.next_waiting = _lead(net.noise[h, following], 1.0) if following >= 0 else 0.0
        row.last_waiting = _lead(net.noise[h, last], 1.0) if last >= 0 else 0.0
        row.second_last_waiting = _lead(net.noise[h, second_last], 1.0) if second_last >= 0 else 0.0


@inline
def _describe_cell(net: Network, turn: Record, waiting: Bools, rivals: Records, rows: Records) -> None:
    cell, channels = net.cells[turn.cell], channel_count(net)
    heads = in_reach = seconds = weak_noise = waiting_noise = still_waiting = 0.0
    for h, found in enumerate(rivals):
        head, own = _head_noise(net, h), net.noise[h, turn.user]
        heads += nats_at(1 / head)
        has_seat = net.groups[h].count < net.seats.shape[1]
        in_reach += nats_at(1 / (min(head, found.best_noise, own) if has_seat else head))
        seconds += nats_at(1 / (min(head, found.second_noise) if has_seat else head))
        for k in range(1, net.groups[h].count):
            weak_noise += min(net.seats[h, k].noise, channels)
    for u in range(cell.first, cell.end):
        if waiting[u]:
            still_waiting, waiting_noise = still_waiting + 1, waiting_noise + min(least_noise(net.noise, u), 1.0)
    for row in rows:
        row.waiting_share, row.load = still_waiting / (cell.end - cell.first), _lead(channels, cell.end - cell.first)
        row.rate_of_heads, row.rate_in_reach = min(heads / channels, 20.0), min(in_reach / channels, 20.0)
        row.rate_of_seconds = min(seconds / channels, 20.0)
        row.noise_of_the_weak = min(5 * weak_noise / channels, 20.0)
        row.noise_of_waiting = min(5 * waiting_noise / channels, 20.0)
