"""Stable-Baselines3 on the paper's episode, for a given time. `assigning.py` runs it in the peers' environment."""

import json
import sys
import time

import gymnasium
import stable_baselines3
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import dpppo

ENV, CHANNELS = "dpppo.environment:dpppo/Assign-v0", 4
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


class ByChannel(BaseFeaturesExtractor):
    """Our agent's shape: one network scores each channel's row. The rows' mean serves the value."""

    def __init__(self, space):
        super().__init__(space, CHANNELS + 64)
        linear, relu = torch.nn.Linear, torch.nn.ReLU
        self.hidden = torch.nn.Sequential(linear(space.shape[0] // CHANNELS, 64), relu(), linear(64, 64), relu())
        self.score = linear(64, 1)

    def forward(self, observations):
        hidden = self.hidden(observations.view(len(observations), CHANNELS, -1))
        return torch.cat([self.score(hidden)[..., 0], hidden.mean(1)], dim=1)


by_channel = settings.pop("by_channel")
network = {"net_arch": [128, 128], "activation_fn": torch.nn.ReLU}
if by_channel:
    network = {"net_arch": [], "features_extractor_class": ByChannel}
    network |= {"share_features_extractor": False} if algorithm == "PPO" else {}
envs = VecNormalize(DummyVecEnv([lambda: gymnasium.make(ENV)] * 16), norm_reward=False)
envs.reset()
rate, started = settings.pop("learning_rate"), time.perf_counter()
model = getattr(stable_baselines3, algorithm)(
    "MlpPolicy",
    envs,
    learning_rate=lambda _: rate * (0.05 + 0.95 * time_left()),
    policy_kwargs=network,
    seed=int(seed),
    device="cpu",
    **settings,
)
if by_channel:  # each action begins with its own channel's score
    head = model.q_net.q_net[0] if algorithm == "DQN" else model.policy.action_net
    head.weight.data.copy_(torch.eye(*head.weight.shape))
if algorithm == "DQN":
    model.exploration_schedule = lambda _: max(1 - (1 - time_left()) / settings["exploration_fraction"], 0.02)
started = time.perf_counter()
model.learn(10**9, OnTheClock())

allocator = gymnasium.make(ENV).unwrapped.allocator(
    lambda observation: model.predict(envs.normalize_obs(observation), deterministic=True)[0]
)
comparison = dpppo.evaluate(snapshots, methods=[], allocators={"peer": allocator})
print(json.dumps({"score_bps": comparison.mean("peer").mean, "steps": model.num_timesteps}))
