"""Compiles every kernel now, rather than on its first use."""

from dpppo.radio.snapshot import Snapshot
from dpppo.solvers.allocation import METHODS, allocate, as_policy
from dpppo.solvers.learned.assigning import compile_assigning
from dpppo.solvers.learned.forward import actor_outputs
from dpppo.solvers.learned.pricing import PriceEpisodes


def precompile() -> None:
    snapshot = Snapshot([[[1e-6]], [[1e-7]]])
    actor_outputs(as_policy(None), PriceEpisodes([snapshot], laps=1).rows)
    compile_assigning()
    for method in METHODS:
        result = allocate(snapshot, method)
    allocate(Snapshot([[[1e-6], [1e-7]], [[1e-7], [1e-6]]], model="practical"))
    allocate(snapshot, "search", previous=(result.channel, result.power_w))
