"""Asks a parameter server how its run is going."""

from __future__ import annotations

import grpc

from dpppo.core.errors import RunError
from dpppo.core.table import Table, printable
from dpppo.rpc.auth import credentials, find_token
from dpppo.rpc.transport import open_channel
from dpppo.rpc.wire import message_limit_bytes
from dpppo.settings.fields import Settings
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
        "return {episode_return:,.7g}",
        "KL {kl:.3g}",
        "ξ {kl_coef:.3g}",
        "actor loss {actor_loss:.3g}",
        "critic loss {critic_loss:.3g}",
    ),
    "policy": (
        "{eval_jra_ratio:.3f} × jra",
        "sum rate {eval_sum_rate_bps:,.0f} bit/s",
        "min rate {eval_min_rate_bps:,.0f} bit/s",
        "{eval_served_share:.1%} served",
        "reward {eval_reward:,.7g}",
        "return {eval_return:,.7g}",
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
    if status.stalled_seconds:
        awaited = [worker.name for worker in status.workers if worker.standing == "awaited"]
        names = printable(", ".join(awaited[:SLOWEST_SHOWN])) or "no one"
        lines.append(f"Stalled: no iteration has ended for {status.stalled_seconds:,.0f} s. Waiting for {names}.")
    for title, parts in _LINES.items():
        known = [
            part.format_map(dict(status.metrics))
            for part in parts
            if part.split("{")[1].split(":")[0] in status.metrics
        ]
        lines += [f"{title:10}{', '.join(known)}"] if known else []
    slowest = sorted(status.workers, key=lambda worker: worker.steps_per_second)[:SLOWEST_SHOWN]
    rows = [_worker_row(worker) for worker in slowest]
    table = Table(["slowest workers", "id", "steps/s", "share of W", "preemptions", "now"], rows)
    return "\n".join(lines + (["", str(table)] if rows else []))


def _worker_row(worker: pb.WorkerStatus) -> list[str]:
    speed, share = f"{worker.steps_per_second:,.0f}", f"{worker.rollout_share:.0%}"
    return [worker.name, str(worker.worker_id), speed, share, str(worker.preemptions), worker.standing]
