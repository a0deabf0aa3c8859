"""Two hosts on one machine, joined by a link that can be cut. Needs root."""

import os
import subprocess
from contextlib import contextmanager

SERVER_IP, WORKER_IP = "10.99.0.1", "10.99.0.2"


def shell(command):
    subprocess.run(command, shell=True, check=True)


class Hosts:
    def __init__(self):
        self.server, self.worker = f"dpppo-s{os.getpid()}", f"dpppo-w{os.getpid()}"

    def on(self, namespace, *command):
        return ["nsenter", f"--net=/run/netns/{namespace}", *command]

    def cut(self):
        """Packets vanish in both directions, with no reset to say so."""
        rules = "".join(
            f"chain {hook} {{ type filter hook {hook} priority 0; policy drop; }}; " for hook in ("input", "output")
        )
        shell(f"ip netns exec {self.worker} nft 'table inet cut {{ {rules} }}'")

    def mend(self):
        shell(f"ip netns exec {self.worker} nft flush ruleset")


@contextmanager
def two_hosts():
    hosts = Hosts()
    shell(f"ip netns add {hosts.server} && ip netns add {hosts.worker}")
    try:
        shell(f"ip link add wire netns {hosts.server} type veth peer name wire netns {hosts.worker}")
        for name, address in ((hosts.server, SERVER_IP), (hosts.worker, WORKER_IP)):
            shell(f"ip -n {name} addr add {address}/24 dev wire")
            shell(f"ip -n {name} link set wire up && ip -n {name} link set lo up")
        yield hosts
    finally:
        shell(f"ip netns del {hosts.server}; ip netns del {hosts.worker}")
