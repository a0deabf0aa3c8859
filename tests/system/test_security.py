import queue
import stat
import subprocess
from pathlib import Path

import grpc
import psutil
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from dpppo import RunError
from dpppo.rpc.auth import credentials
from dpppo.rpc.wire import PROTOCOL_VERSION
from dpppo.v1 import training_pb2 as pb
from dpppo.v1 import training_pb2_grpc as rpc
from support.cluster import TOKEN, dpppo, until

ROOT = Path(__file__).parents[2]


def hello(version=PROTOCOL_VERSION):
    return pb.TrainRequest(hello=pb.Hello(protocol_version=version, name="by hand"))


@pytest.mark.parametrize("metadata", [None, credentials("wrong")])
def test_every_call_but_health_needs_the_token(cluster, metadata):
    cluster.server()
    with grpc.insecure_channel(cluster.address) as channel:
        for service in pb.DESCRIPTOR.services_by_name.values():
            for method in service.methods:
                with pytest.raises(grpc.RpcError) as refusal:
                    next(channel.stream_stream(f"/{service.full_name}/{method.name}")(iter([b""]), metadata=metadata))
                assert refusal.value.code() == grpc.StatusCode.UNAUTHENTICATED
        assert health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest()).status == 1


def test_on_loopback_a_users_processes_share_a_private_token(cluster):
    cluster.server(variables={"DPPPO_TOKEN": ""})
    cluster.worker(variables={"DPPPO_TOKEN": ""})
    cluster.advances(workers=1)
    assert stat.S_IMODE((cluster.folder / "home/dpppo/token").stat().st_mode) == 0o600
    assert "Training: iteration" in dpppo("status", "--server", cluster.address).stdout
    stranger = cluster.worker()
    assert stranger.wait(60) == 1 and "token is missing or wrong" in stranger.said()


def test_beyond_loopback_a_server_refuses_to_start_without_a_token(cluster):
    cluster.address = "0.0.0.0:0"
    assert "set DPPPO_TOKEN" in cluster.server(variables={"DPPPO_TOKEN": ""}).said()
    assert not cluster.run.path.exists()


def test_the_token_is_in_no_log_file_or_command_line(cluster):
    server = cluster.server(iterations=2, stay_up=True)
    cluster.worker().wait(60)
    until(lambda: cluster.status().state == "finished")
    assert not any(TOKEN.encode() in path.read_bytes() for path in cluster.folder.rglob("*") if path.is_file())
    assert TOKEN not in " ".join(psutil.Process(server.pid).cmdline())
    assert "DPPPO_TOKEN" in dpppo("train", "--set", "token=secret").stderr


def test_a_worker_imports_only_what_its_operator_allowed(cluster):
    cluster.server()
    worker = cluster.worker(variables={"DPPPO_ALLOW_MODULES": ""})
    assert worker.wait(60) == 1 and "add it to allow_modules" in worker.said()


@pytest.mark.slow
def test_text_reaches_an_environment_only_where_the_operator_allowed(cluster):
    cluster.server(env="FrozenLake-v1", env_args="map_name=8x8")
    worker = cluster.worker()
    assert worker.wait(60) == 1 and "add FrozenLake-v1 to DPPPO_ALLOW_MODULES" in worker.said()
    cluster.worker(allow_modules="FrozenLake-v1", variables={"DPPPO_ALLOW_MODULES": ""})
    cluster.advances(workers=1)


def test_another_protocol_version_is_refused_with_the_cause(cluster):
    cluster.server()
    with grpc.insecure_channel(cluster.address) as channel, pytest.raises(grpc.RpcError, match="speaks protocol 99"):
        next(rpc.ParameterServerServiceStub(channel).Train(iter([hello(99)]), metadata=credentials(TOKEN)))


def test_malformed_gradients_are_rejected_and_an_oversized_one_ends_the_stream(cluster):
    cluster.server(min_workers=2, minibatches=4)
    cluster.worker()
    outbox, bad_values = queue.SimpleQueue(), [b"\0" * 4 * 2**20, b"\xff" * 4 * 59, b"short"]
    outbox.put(hello())
    with grpc.insecure_channel(cluster.address) as channel, pytest.raises(grpc.RpcError, match=r"larger than max|EOF"):
        for order in rpc.ParameterServerServiceStub(channel).Train(iter(outbox.get, None), metadata=credentials(TOKEN)):
            moments = pb.Moments(count=1, mean=[0], variance=[1])
            if order.HasField("assignment"):
                outbox.put(pb.TrainRequest(ready=pb.Ready()))
            elif order.HasField("collect"):
                outbox.put(
                    pb.TrainRequest(
                        tag=order.tag, summary=pb.RolloutSummary(steps=1, advantages=moments, observations=moments)
                    )
                )
            else:
                outbox.put(pb.TrainRequest(tag=order.tag, gradient=pb.Gradient(values=bad_values.pop(), samples=1)))
    outbox.put(None)
    cluster.advances(workers=1)
    assert cluster.status().rejected_gradients == 2


@pytest.mark.parametrize("mutual", [False, True])
def test_tls(cluster, mutual):
    for folder in ("tls", "other"):
        subprocess.run([ROOT / "deploy/make-certs.sh", folder], check=True)
    cluster.server(tls_cert="tls/server.crt", tls_key="tls/server.key", tls_ca="tls/ca.crt" if mutual else None)
    own = {"tls_cert": "tls/client.crt", "tls_key": "tls/client.key"} if mutual else {}
    cluster.worker(tls_ca="tls/ca.crt", **own)
    cluster.advances(workers=1)
    strangers = [
        {"tls_ca": "tls/ca.crt"},
        {"tls_ca": "tls/ca.crt", "tls_cert": "other/client.crt", "tls_key": "other/client.key"},
    ]
    for settings in [{}, {"tls_ca": "other/ca.crt", **own}, *(strangers if mutual else [])]:
        with pytest.raises(RunError):
            cluster.status(**settings)
