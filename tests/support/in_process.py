"""The real trainer and a real worker in one process, with no gRPC between them."""

import asyncio

from dpppo.training.configure import load_settings
from dpppo.training.tasks import load_task, networks_for
from dpppo.v1 import training_pb2 as pb
from dpppo_server.metrics import ServerMetrics
from dpppo_server.model import Model
from dpppo_server.optimiser import Optimiser
from dpppo_server.team import Team
from dpppo_server.trainer import Trainer
from dpppo_worker.metrics import WorkerMetrics
from dpppo_worker.worker import Worker

SMALL = {"batch_steps": 400, "horizon": 20, "epochs": 2, "minibatches": 4, "actor_lr": 5e-3, "critic_lr": 5e-3}
SMALL |= {"actor_hidden": "16", "critic_hidden": "16"}


class DirectLink:
    def __init__(self, team, member):
        self.send = lambda message: team.receive(member, message)

    def preempted(self, tag):
        return False

    def start_rollout(self):
        pass

    def report(self, tag, finished):
        pass


def train(env, iterations, source=None, **settings):
    """The policy, the task and the rows of metrics."""
    config = load_settings(source, SMALL | {"env": env, "iterations": iterations} | settings).run
    task, metrics = load_task(config), ServerMetrics()
    model = Model.initial(networks_for(task, config), config)

    async def run():
        team = Team(config.preempt_percent, 20, metrics)
        member, trainer = team.enrol("the only one"), Trainer(config, model, Optimiser(model, config), team, metrics)
        link = DirectLink(team, member)
        worker = Worker(config, pb.Assignment(seed=[config.seed]), b"", "cpu", link, WorkerMetrics())
        link.send(pb.TrainRequest(ready=pb.Ready()))

        async def obey():
            while True:
                worker.obey(iter([await member.orders.get()]))

        async with asyncio.TaskGroup() as tasks:
            obeying = tasks.create_task(obey())
            rows = [await trainer.iterate([member.id]) for _ in range(iterations)]
            obeying.cancel()
        return rows

    rows = asyncio.run(run())
    return model.policy(config), task, rows
