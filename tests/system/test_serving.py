import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import numpy as np
import psutil
import pytest

import dpppo
from dpppo.ppo.policy import SHIPPED
from dpppo.rpc.auth import credentials
from dpppo.serving.messages import write_snapshot
from dpppo.v1 import allocation_pb2 as pb
from dpppo.v1 import allocation_pb2_grpc as rpc
from support.cluster import TOKEN, until

SNAPSHOT = dpppo.simulate()[0]


@pytest.fixture
def client(cluster):
    shutil.copy(SHIPPED, "policy.safetensors")
    cluster.listening(
        cluster.start(
            ["dpppo", "serve", "--listen", cluster.address, "--policy", "policy.safetensors", "--set", "max_waiting=1"]
        )
    )
    with dpppo.Client(cluster.address, token=TOKEN) as connected:
        yield connected


def refusal(call, *arguments, **options):
    with pytest.raises(grpc.RpcError) as caught:
        call(*arguments, **options)
    return caught.value.code().name, caught.value.details()


def test_the_service_answers_as_the_library_does(client):
    first = dpppo.allocate(SNAPSHOT, "jra")
    for options in (
        {},
        {"method": "policy", "seed": 4},
        {"method": "jra"},
        {"kicks": 3, "previous": (first.channel, first.power_w)},
    ):
        np.testing.assert_equal(vars(client.allocate(SNAPSHOT, **options)), vars(dpppo.allocate(SNAPSHOT, **options)))
    campus = dpppo.simulate("campus", users_per_ap=12, channels=6)[0]
    first = client.allocate(campus, "jra")
    options = {"kicks": 3, "previous": (first.channel_power_w, first.serving_ap)}
    np.testing.assert_equal(vars(client.allocate(campus, **options)), vars(dpppo.allocate(campus, **options)))


def test_bad_requests_name_their_fault(client, cluster):
    with grpc.insecure_channel(cluster.address) as channel:
        call = rpc.AllocationServiceStub(channel).Allocate
        assert refusal(call, pb.AllocateRequest())[0] == "UNAUTHENTICATED"
        for snapshot, cause in (
            ({}, "needs the key 'gain'"),
            ({"gain": pb.Array(shape=[10**9] * 3, values=[1])}, "but 1 numbers"),
            ({"gain": pb.Array(shape=[1, 1, 1], values=[-60])}, "in dB"),
        ):
            code, details = refusal(call, pb.AllocateRequest(snapshot=snapshot), metadata=credentials(TOKEN))
            assert code == "INVALID_ARGUMENT" and cause in details
    assert "70 numbers" in refusal(client.allocate, SNAPSHOT, previous=([0], [1.0]))[1]


def test_a_deadline_cuts_the_search_and_past_capacity_requests_are_refused(client):
    with ThreadPoolExecutor(6) as pool:
        calls = [pool.submit(client.allocate, SNAPSHOT, kicks=10**6, deadline_s=2) for _ in range(6)]
    outcomes = [call.exception().code().name if call.exception() else "OK" for call in calls]
    # The quick lane holds two calls. The long lane holds three, if they come slowly enough to get that far.
    assert outcomes.count("OK") in (2, 3) and set(outcomes) == {"OK", "RESOURCE_EXHAUSTED"}


def test_a_long_call_holds_up_no_one_and_its_work_ends_with_it(client, cluster):
    server, large = psutil.Process(cluster.processes[0].pid), dpppo.simulate("paper", users_per_ap=2000, channels=500)

    def is_idle():
        return server.cpu_percent(0.3) < 5

    with grpc.insecure_channel(cluster.address) as channel:

        def start(snapshot):
            request = pb.AllocateRequest(kicks=10**7)
            write_snapshot(snapshot, request.snapshot)
            stub = rpc.AllocationServiceStub(channel)
            call = stub.Allocate.future(request, metadata=credentials(TOKEN), timeout=3600)
            until(lambda: not is_idle())
            return call

        for snapshot in (*large, SNAPSHOT):
            call = start(snapshot)
            assert client.allocate(SNAPSHOT, deadline_s=20).score_bps == dpppo.allocate(SNAPSHOT).score_bps
            assert not call.done() and call.cancel()
            until(is_idle, 5)
        call = start(*large)
        cluster.processes[0].terminate()
        assert cluster.processes[0].wait(10) == 0 and np.mean(call.result().rate_bps) > 0


def test_a_new_policy_is_loaded_without_dropping_a_request_and_a_damaged_one_is_not(client, cluster):
    def answering_policy():
        client.allocate(SNAPSHOT, "policy")
        return client.policy_id

    new = dpppo.Policy.load("shipped").untrained()
    assert answering_policy() != new.id
    new.save(Path("policy.safetensors"))
    until(lambda: answering_policy() == new.id)
    Path("policy.safetensors").write_bytes(b"half a file")
    until(lambda: "Keeping policy" in cluster.processes[0].said())
    assert answering_policy() == new.id
