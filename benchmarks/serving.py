"""Latency of `dpppo serve` on `hetnet` snapshots, from callers that each ask again as soon as they have an answer."""

import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
from shared import scratch

import dpppo
from support.cluster import TOKEN, Cluster

SECONDS = 4
SLOTS = dpppo.simulate("hetnet", 200, slots=200)


def call_for_a_while(client, warm, **options):
    answered, refused, last, end = [], [], None, time.monotonic() + SECONDS
    while time.monotonic() < end:
        started, previous = time.perf_counter(), (last.channel, last.power_w) if warm and last else None
        try:
            last = client.allocate(SLOTS[len(answered) % len(SLOTS)], previous=previous, **options)
            answered.append(time.perf_counter() - started)
        except grpc.RpcError:
            refused.append(time.perf_counter() - started)
            time.sleep(0.1)
    return answered, refused


def percentiles(seconds):
    return ", ".join(f"{value * 1e3:.1f}" for value in np.percentile(seconds, [50, 99])) if seconds else "none"


with scratch() as folder, Cluster(folder) as cluster:
    cluster.listening(cluster.start(["dpppo", "serve", "--listen", cluster.address, "--set", "threads=2"]))
    print("| request | callers | answers a second | p50, p99, ms | refusals: p50, p99, ms |")
    with dpppo.Client(cluster.address, token=TOKEN) as client:
        for name, callers, warm, options in (
            ("default", 1, False, {}),
            ("default", 4, False, {}),
            ("default", 40, False, {}),
            ("policy alone", 1, False, {"method": "policy"}),
            ("warm start, 4 kicks", 1, True, {"kicks": 4}),
        ):
            with ThreadPoolExecutor(callers) as pool:
                calls = [pool.submit(call_for_a_while, client, warm, **options) for _ in range(callers)]
            answered, refused = ([seconds for call in calls for seconds in call.result()[i]] for i in range(2))
            rate = len(answered) / SECONDS
            print(f"| {name} | {callers} | {rate:.0f} | {percentiles(answered)} | {percentiles(refused)} |")
