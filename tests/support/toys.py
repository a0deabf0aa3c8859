"""Environments whose right answers are known."""

import os
import time

import gymnasium
import numpy as np
from gymnasium import spaces


class Steady(gymnasium.Env):
    """Pays REWARD for ever, at STEP_S seconds a step. Both come from the worker's own variables."""

    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.ones(1, np.float32), {}

    def step(self, action):
        time.sleep(float(os.environ.get("STEP_S", 0)))
        return np.ones(1, np.float32), float(os.environ.get("REWARD", 1)), False, False, {}


class Chatty(Steady):
    def __init__(self):
        os.write(1, b"Welcome to the simulator\nloading... ")


class Aim(gymnasium.Env):
    """One step. The best action is the observation."""

    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.Box(-2, 2, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.target = self.np_random.uniform(-1, 1, 1).astype(np.float32)
        return self.target, {}

    def step(self, action):
        return self.target, -float(abs(action - self.target)[0]), True, False, {}


gymnasium.register("Steady-v0", Steady, max_episode_steps=5)
gymnasium.register("Chatty-v0", Chatty, max_episode_steps=5)
gymnasium.register("Aim-v0", Aim)
