"""The server's cost with 2 to 200 light clients that speak the real protocol, and behind a delayed link."""

import asyncio
import time
from contextlib import suppress

import grpc
import numpy as np
import psutil
from shared import scratch

from dpppo.rpc.auth import credentials
from dpppo.rpc.transport import client_options
from dpppo.rpc.wire import PROTOCOL_VERSION, message_limit_bytes
from dpppo.training.launcher import CHILD_DEFAULTS
from dpppo.v1 import training_pb2 as pb
from dpppo.v1 import training_pb2_grpc as rpc
from support.cluster import TOKEN, Cluster

STEPS = 16


async def client(address, sizes):
    async with grpc.aio.insecure_channel(address, client_options(message_limit_bytes())) as channel:
        call = rpc.ParameterServerServiceStub(channel).Train(metadata=credentials(TOKEN))
        await call.write(pb.TrainRequest(hello=pb.Hello(protocol_version=PROTOCOL_VERSION)))
        await call.read()
        await call.write(pb.TrainRequest(ready=pb.Ready()))
        gradient = None
        while not (order := await call.read()).HasField("finished"):
            if gradient is None:
                values = np.random.default_rng().normal(0, 1e-3, len(order.parameters) // 4).astype("<f4").tobytes()
                gradient = pb.Gradient(values=values, samples=1)
                sizes.append(order.ByteSize() + gradient.ByteSize())
            if order.HasField("collect"):
                one, four = (pb.Moments(count=1, mean=[0] * size, variance=[1] * size) for size in (1, 4))
                answer = {"summary": pb.RolloutSummary(steps=1, advantages=one, observations=four)}
            else:
                answer = {"gradient": gradient} if order.HasField("learn") else {"divergence": pb.Divergence(samples=1)}
            await call.write(pb.TrainRequest(tag=order.tag, **answer))


async def delaying_proxy(target, delay_s):
    """A loopback relay that holds every byte for `delay_s` in each direction."""

    async def relay(reader, writer):
        held = asyncio.Queue()

        async def deliver():
            while True:
                due, data = await held.get()
                await asyncio.sleep(max(due - time.monotonic(), 0))
                writer.write(data)

        delivering = asyncio.create_task(deliver())
        with suppress(ConnectionError, asyncio.CancelledError):
            while data := await reader.read(1 << 20):
                held.put_nowait((time.monotonic() + delay_s, data))
        delivering.cancel()
        writer.close()

    async def connect(reader, writer):
        far_reader, far_writer = await asyncio.open_connection(*target.split(":"), limit=1 << 20)
        with suppress(asyncio.CancelledError):
            await asyncio.gather(relay(reader, far_writer), relay(far_reader, writer))

    return await asyncio.start_server(connect, "127.0.0.1", 0, limit=1 << 20)


async def measure(clients, delay_s):
    with scratch() as folder, Cluster(folder) as cluster:
        process = cluster.server(
            base={"preset": "throughput", "iterations": 10**6}, variables=CHILD_DEFAULTS, min_workers=clients
        )
        server, address, sizes = psutil.Process(process.pid), cluster.address, []
        if delay_s:
            address = f"127.0.0.1:{(await delaying_proxy(address, delay_s)).sockets[0].getsockname()[1]}"
        tasks = [asyncio.create_task(client(address, sizes)) for _ in range(clients)]
        marks = []
        for _ in range(2):  # just after an iteration's end, and again after one that ends at least 3 s later
            await asyncio.sleep(3 * len(marks))
            size = cluster.run.metrics.stat().st_size
            while cluster.run.metrics.stat().st_size == size:
                await asyncio.sleep(0.01)
            marks.append((sum(server.cpu_times()[:2]), len(cluster.run.read_metrics())))
        rows, memory_mb = cluster.run.read_metrics()[marks[0][1] : marks[1][1]], server.memory_info().rss / 1e6
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    cpu_ms = 1e3 * (marks[1][0] - marks[0][0]) / (len(rows) * STEPS * clients)
    round_ms = 1e3 * np.mean([row["learn_seconds"] for row in rows]) / (STEPS + 1)
    print(
        f"| {clients} | {delay_s * 1e3:g} | {cpu_ms:.2f} | {round_ms:.1f} | {sum(sizes) / 1e6:.1f} | {memory_mb:.0f} |",
        flush=True,
    )


if __name__ == "__main__":
    print("| workers | delay each way, ms | server CPU a gradient, ms | round, ms | MB a round | server's memory, MB |")
    for clients, delay_s in [
        (2, 0),
        (10, 0),
        (40, 0),
        (100, 0),
        (200, 0),
        (2, 0.001),
        (40, 0.001),
        (2, 0.02),
        (40, 0.02),
    ]:
        asyncio.run(measure(clients, delay_s))
