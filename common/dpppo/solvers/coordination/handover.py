"""Moves users between the cells that list them."""

from __future__ import annotations

import numpy as np

from dpppo.core.arrays import Bools, Ints
from dpppo.core.jit import entry, kernel, never_inline
from dpppo.solvers.cell.accounts import set_layer
from dpppo.solvers.cell.network import Network, pick


@kernel
def set_presence(net: Network, a: int, u: int, present: bool) -> None:
    """A user who leaves cell `a` gives up its channels there. The cell then needs a turn."""
    never_inline()
    user = net.users[u]
    net.cells[a].present += int(present) - int(user.present)
    user.present = present
    if not present:
        user.channel = -1
        for h in range(len(net.layers)):
            set_layer(net, h, u, 0.0, 0.0)


@kernel
def hand_over(net: Network, to_cell: int, u: int) -> int:
    """Make user `u` present in its cell and in no other. Returns the cell that it was in."""
    left = to_cell
    for a, cell in enumerate(net.cells):
        for other in range(cell.first, cell.end):
            if net.users[other].index == net.users[u].index and net.users[other].present:
                set_presence(net, a, other, False)
                left = a
    set_presence(net, to_cell, u, True)
    return left


@entry
def set_all_presences(networks: Network, present: Bools) -> None:
    net = pick(networks, 0)
    for a, cell in enumerate(net.cells):
        for u in range(cell.first, cell.end):
            if present[u] != net.users[u].present:
                set_presence(net, a, u, present[u])


def present_with(networks: Network, serving_ap: Ints) -> Bools:
    cells, users = networks.cells[0], networks.users[0]
    wanted = np.repeat(cells["ap"], cells["end"] - cells["first"]) == serving_ap[users["index"]]
    return np.asarray(np.where(np.isin(users["index"], users["index"][wanted]), wanted, users["present"]))


def present_with_best(networks: Network, least_share: float) -> Bools:
    """A user that has at least this share of its rate from one cell stays there alone."""
    users = networks.users[0]
    index, nats = users["index"], networks.layers[0]["nats"].sum(axis=0)
    order = np.lexsort((networks.base_noise[0].min(axis=0), -nats, ~users["present"], index))
    is_best = np.zeros(len(users), bool)
    is_best[order[np.diff(index[order], prepend=-1) > 0]] = True
    undecided = np.bincount(index, nats * is_best) < least_share * np.bincount(index, nats)
    return np.asarray(users["present"] & (is_best | undecided[index]))
