"""Asks a parameter server how its run is going."""

from __future__ import annotations

import grpc

from dpppo.config import Settings
from dpppo.errors import RunError
from dpppo.report.table import Table
from dpppo.rpc.auth import credentials, find_token
from dpppo.rpc.transport import open_channel
from dpppo.rpc.wire import message_limit_bytes
from dpppo.v1 import training_pb2 as pb
from dpppo.v1 import training_pb2_grpc as rpc

SLOWEST_SHOWN = 10
_LINES = {
    "speed": (
        "{steps_per_second:,.0f} steps/s",
        "{env_steps:,.0f} steps in all",
        "{preempted:.0f} preempted",
        "{rollout_share:.0%} of W collected",
    ),
    "iteration": (
        "{collect_seconds:.2f} s collecting",
        "{learn_seconds:.2f} s learning",
        "{barrier_wait_seconds:.2f} s at barriers",
    ),
    "learning": (
        "return {episode_return:.3f}",
        "KL {kl:.4f}",
        "ξ {kl_coef:.3g}",
        "actor loss {actor_loss:.4f}",
        "critic loss {critic_loss:.4f}",
    ),
    "policy": (
        "{eval_jra_ratio:.3f} × jra",
        "sum rate {eval_sum_rate_bps:,.0f} bit/s",
        "min rate {eval_min_rate_bps:,.0f} bit/s",
        "{eval_served_share:.1%} served",
        "return {eval_return:.1f}",
    ),
}


def fetch_status(settings: Settings) -> pb.GetStatusResponse:
    metadata = credentials(find_token(settings, settings.server))
    with open_channel(settings, message_limit_bytes()) as channel:
        try:
            return rpc.CoordinatorServiceStub(channel).GetStatus(pb.GetStatusRequest(), metadata=metadata, timeout=10)
        except grpc.RpcError as error:
            raise RunError(f"No status from {settings.server}: {error.details()}") from None


def describe_status(status: pb.GetStatusResponse) -> str:
    lines = [
        f"{status.state.capitalize()}: iteration {status.iteration:,} of {status.iterations:,}, "
        f"{len(status.workers)} workers, {status.evictions} lost, {status.rejected_gradients} gradients rejected."
    ]
    for title, parts in _LINES.items():
        known = [
            part.format_map(dict(status.metrics))
            for part in parts
            if part.split("{")[1].split(":")[0] in status.metrics
        ]
        lines += [f"{title:10}{', '.join(known)}"] if known else []
    slowest = sorted(status.workers, key=lambda worker: worker.steps_per_second)[:SLOWEST_SHOWN]
    rows = [
        [w.name, str(w.worker_id), f"{w.steps_per_second:,.0f}", f"{w.rollout_share:.0%}", str(w.preemptions)]
        for w in slowest
    ]
    table = Table(["slowest workers", "id", "steps/s", "share of W", "preemptions"], rows)
    return "\n".join(lines + (["", str(table)] if rows else []))
