"""Stable-Baselines3 on the paper's episode, for a given time. `assigning.py` runs it in the peers' environment."""

import json
import sys
import time

import gymnasium
import stable_baselines3
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import dpppo

ENV = "dpppo.environment:dpppo/Assign-v0"
algorithm, settings, seed, seconds, snapshots = sys.argv[1:]
settings, seconds = json.loads(settings), float(seconds)
torch.set_num_threads(1)
torch.set_flush_denormal(True)


def time_left():
    return max(1 - (time.perf_counter() - started) / seconds, 0)


class OnTheClock(BaseCallback):
    """Its schedules follow the clock, as the number of steps that will fit is not known."""

    def _on_step(self):
        return time_left() > 0


envs = VecNormalize(DummyVecEnv([lambda: gymnasium.make(ENV)] * 16), norm_reward=False)
envs.reset()
rate, started = settings.pop("learning_rate"), time.perf_counter()
model = getattr(stable_baselines3, algorithm)(
    "MlpPolicy",
    envs,
    learning_rate=lambda _: rate * (0.05 + 0.95 * time_left()),
    policy_kwargs={"net_arch": [128, 128], "activation_fn": torch.nn.ReLU},
    seed=int(seed),
    device="cpu",
    **settings,
)
if algorithm == "DQN":
    model.exploration_schedule = lambda _: max(1 - (1 - time_left()) / settings["exploration_fraction"], 0.02)
started = time.perf_counter()
model.learn(10**9, OnTheClock())

allocator = gymnasium.make(ENV).unwrapped.allocator(
    lambda observation: model.predict(envs.normalize_obs(observation), deterministic=True)[0]
)
comparison = dpppo.evaluate(snapshots, methods=[], allocators={"peer": allocator})
print(json.dumps({"score_bps": comparison.mean("peer").mean, "steps": model.num_timesteps}))
