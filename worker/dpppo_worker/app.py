"""Keeps a worker attached to its server until the run has finished."""

from __future__ import annotations

import logging
import os
import random
import time

import grpc
import threadpoolctl
import torch
from pydantic import ValidationError

from dpppo.core.errors import RunError, invalid_settings
from dpppo.core.user_code import require_allowed
from dpppo.ppo.precision import require_device
from dpppo.rpc.auth import find_token
from dpppo.rpc.process import exporting_metrics
from dpppo.settings.env_args import holds_text
from dpppo.settings.fields import RunConfig, Settings
from dpppo.v1 import training_pb2 as pb
from dpppo_worker.link import Link
from dpppo_worker.metrics import WorkerMetrics
from dpppo_worker.worker import Worker

RETRY_S = 1.0
_HOPELESS = (
    grpc.StatusCode.UNAUTHENTICATED,
    grpc.StatusCode.FAILED_PRECONDITION,
    grpc.StatusCode.UNIMPLEMENTED,
    grpc.StatusCode.RESOURCE_EXHAUSTED,
)

log = logging.getLogger(__name__)


def work(settings: Settings) -> None:
    token, metrics = find_token(settings, settings.server), WorkerMetrics()
    threadpoolctl.threadpool_limits(settings.threads)
    torch.set_num_threads(settings.threads)
    require_device(settings.device)
    with exporting_metrics(settings, metrics.registry):
        last_news = ""
        while True:
            try:
                with Link(settings, token) as link:
                    finished = _take_part(link, settings, metrics)
                news = "The run has finished." if finished else "The server ended this membership. Joining again."
            except grpc.RpcError as error:
                if error.code() in _HOPELESS:
                    raise RunError(f"The server at {settings.server} refused this worker. {error.details()}") from None
                finished, news = False, f"Waiting for the server at {settings.server}: {error.details()}"
            if news != last_news:
                log.info("%s", last_news := news)
            if finished and not settings.stay_up:
                return
            # An idle worker keeps asking, and so joins the next run. The jitter spreads a crowd's return.
            time.sleep(RETRY_S * random.uniform(0.5, 1.5) * (5 if finished else 1))


def _take_part(link: Link, settings: Settings, metrics: WorkerMetrics) -> bool:
    """Returns whether the run has finished."""
    orders = link.orders()
    first = next(orders, pb.TrainResponse())
    if not first.HasField("assignment"):
        return first.HasField("finished")
    assignment = first.assignment
    config = _accept(assignment.config_json, settings)
    worker = Worker(
        config, assignment, link.fetch_data() if assignment.has_data else b"", settings.device, link, metrics
    )
    link.join(assignment.worker_id)
    log.info("Joined as worker %d, with variant %d of the scenario.", assignment.worker_id, assignment.variant)
    return worker.obey(orders)


def _accept(config_json: str, settings: Settings) -> RunConfig:
    try:
        config = RunConfig.model_validate_json(config_json)
    except ValidationError as error:
        raise RunError(f"The server runs another release of dpppo. {invalid_settings(error)}") from None
    require_allowed(config.modules, settings.allow_modules, "The server")
    module = (config.env or "").partition(":")[0]
    # An environment may take text for a module to import or a file to open.
    if holds_text(config.env_args) and module not in settings.allow_modules:
        raise RunError(f"The server passes text to {config.env}. If you trust it, add {module} to DPPPO_ALLOW_MODULES.")
    return config


def leave_at_once(signal_number: int, frame: object) -> None:
    """A worker has nothing to save, and its closed connection tells the server."""
    os._exit(0)
