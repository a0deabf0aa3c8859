"""Puts the server together."""

from __future__ import annotations

import asyncio

import grpc

from dpppo.core.errors import InputError
from dpppo.rpc.auth import find_token
from dpppo.rpc.hosting import hosting, stop_requested
from dpppo.rpc.wire import message_limit_bytes
from dpppo.settings.fields import Settings
from dpppo.training.run_folder import RunFolder
from dpppo.training.tasks import load_task, networks_for
from dpppo.v1 import training_pb2 as pb
from dpppo.v1 import training_pb2_grpc as rpc
from dpppo_server import checkpoints
from dpppo_server.model import Model
from dpppo_server.run import Run
from dpppo_server.services import Coordinator, ParameterServer


async def serve(settings: Settings, source: str | None) -> None:
    """Serve one run until it has finished, or until SIGTERM or SIGINT."""
    stop, folder, config = stop_requested(), RunFolder(settings.out), settings.run
    find_token(settings, settings.listen)  # refuse before anything is written
    task = load_task(config)
    spec = networks_for(task, config)
    folder.require_usable(settings, source)
    with folder.locked():
        saved = checkpoints.load_newest(folder.checkpoints)
        model = saved if saved and saved.progress.iteration else Model.initial(spec, config, settings.allow_modules)
        folder.require_resumable(config, saved.progress.iteration if saved else None)
        if model.spec != spec:
            raise InputError(f"The networks in {folder.checkpoints} don't fit these settings: choose another folder.")
        run = Run(settings, folder, model)

        def add_services(server: grpc.aio.Server) -> None:
            # The first writes, so that a server that is refused its port leaves the folder as it was.
            if not model.progress.iteration:
                folder.clear_earlier_start()
            folder.claim(config)
            task.prepare(folder)
            run.begin()
            parameter_server = ParameterServer(run.team, config, model.progress.starts, folder.training_data)
            rpc.add_ParameterServerServiceServicer_to_server(parameter_server, server)
            rpc.add_CoordinatorServiceServicer_to_server(Coordinator(run.team, run.metrics, config.iterations), server)

        names = [service.full_name for service in pb.DESCRIPTOR.services_by_name.values()]
        async with hosting(
            settings, add_services, names, message_limit_bytes(spec.size), run.metrics.registry
        ) as address:
            print(f"Listening on {address}, at iteration {model.progress.iteration}.", flush=True)
            work, stopping = asyncio.create_task(run.complete()), asyncio.create_task(stop.wait())
            try:
                await asyncio.wait([work, stopping], return_when=asyncio.FIRST_COMPLETED)
                work.cancel()
                await asyncio.wait([work])
                if not work.cancelled():
                    work.result()
                    if settings.stay_up:
                        await stopping
            finally:
                run.team.disband()
