"""Which episode a policy was trained to play, and playing it."""

from __future__ import annotations

import numpy as np

from dpppo.core import user_code
from dpppo.core.errors import InputError
from dpppo.core.watch import Watch
from dpppo.ppo.policy import Policy
from dpppo.radio.decision import Decision, read_answer, require_valid
from dpppo.radio.snapshot import Snapshot
from dpppo.settings.fields import OUR_TASKS, RunConfig
from dpppo.solvers.coordination.solution import Solution
from dpppo.solvers.learned import assign_features, price_features
from dpppo.solvers.learned.assigning import assign
from dpppo.solvers.learned.pricing import play_episode

_FEATURES = {"price": price_features.FEATURES, "assign": assign_features.FEATURES}


def require_allocator(policy: Policy) -> None:
    task = policy.task
    if task not in OUR_TASKS:
        if not hasattr(user_code.load(task, "task"), "allocate"):
            raise InputError(f"This policy was trained on the task {task}, which has no method `allocate`.")
    elif policy.spec.features != len(_FEATURES.get(task, ())):
        raise InputError(f"This policy was trained on {policy.config['env'] or 'other features'}, not to allocate.")
    if policy.spec.network:
        policy.agent.outputs(np.zeros((1, policy.spec.actor_features), np.float32))  # fails now, not in mid-work


def prices_for_the_score(policy: Policy) -> bool:
    """Such a policy's episode is one stage of the solver. Any other policy's answer stands as it is."""
    return policy.task == "price" and not policy.config.get("reward")


def own_answer(snapshot: Snapshot, policy: Policy, seed: int, watch: Watch) -> Decision:
    task = policy.task
    if task == "assign":
        return assign(snapshot, policy, watch)
    if task == "price":
        solution = Solution(snapshot, seed, watch)
        watch.planned_turns = (1 + policy.config["scenario"]["allocation_laps"]) * solution.cells
        play_episode(solution, policy)
        return solution.decision()
    config = RunConfig.model_validate(policy.config | {"reward": None})  # its module is neither needed nor allowed
    with user_code.blamed(f"The task {task} can't allocate"):
        allocation = user_code.load(task, "task")(config).allocate(snapshot, policy)
    decision = read_answer(snapshot, (allocation.channel_power_w, allocation.serving_ap))
    require_valid(snapshot, decision)
    return decision
