"""The throughput job on Stable-Baselines3. `throughput.py` runs it in the peer's own environment."""

import json
import sys
import time

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

threads, seed, iterations = map(int, sys.argv[1:])
torch.set_num_threads(threads)
env = make_vec_env("CartPole-v1", 64, seed)
networks = {"net_arch": {"pi": [128] * 4, "vf": [128] * 4}, "activation_fn": torch.nn.ReLU}
model = PPO(
    "MlpPolicy", env, 1e-3, n_steps=64, batch_size=1024, n_epochs=4, policy_kwargs=networks, seed=seed, device="cpu"
)
model.learn(2 * 4096)
started = time.perf_counter()
model.learn((iterations - 2) * 4096, reset_num_timesteps=False)
seconds = time.perf_counter() - started
returns = [episode for monitor in env.envs for episode in monitor.get_episode_rewards()[-1:]]
print(json.dumps({"steps_per_second": (iterations - 2) * 4096 / seconds, "return": float(np.mean(returns))}))
