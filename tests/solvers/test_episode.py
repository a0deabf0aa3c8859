import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import dpppo
from dpppo.ppo.agent import Agent
from dpppo.solvers.features import FEATURES, LOCAL
from dpppo.solvers.priced import Solution, extract
from dpppo.solvers.stepping import Episodes
from support.networks import random_snapshot

ENV = "dpppo.environment:dpppo/Noma-v0"


@pytest.mark.parametrize("scenario", ["hetnet", "cell", "umi"])
def test_the_environment_passes_gymnasiums_checks(scenario):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gymnasium.make(ENV, scenario=scenario).unwrapped)


def test_an_episode_ends_with_its_best_allocation():
    env = gymnasium.make(ENV, aps=3, laps=2)
    env.reset(seed=0)
    steps = [env.step(np.zeros(10, np.float32)) for _ in range(6)]
    assert [step[2] for step in steps] == [False] * 5 + [True]
    assert steps[-1][4]["allocation"].score_bps > dpppo.allocate(steps[-1][4]["snapshot"], "greedy").score_bps


class Silent:
    def standard_normal(self, shape, dtype):
        return np.zeros(shape, dtype)


def test_the_compiled_episode_is_the_one_that_training_steps():
    policy = dpppo.Policy.load("shipped")
    agent, snapshots = Agent(policy.spec), dpppo.simulate("hetnet", 3)
    agent.parameters[: policy.spec.actor_size], agent.normaliser[:] = policy.actor, policy.normaliser
    together = Episodes(snapshots, laps=1)
    alone = Episodes(snapshots[:1], laps=1)
    for episodes in (together, alone):
        while not episodes.done:
            episodes.step(agent.policy(agent.actor_inputs(episodes.rows), episodes.rows[:, -1:])[:, :2].copy())
    solution = Solution(snapshots[0], Silent())
    solution.episode(policy, laps=1)
    for episodes in (together, alone):
        np.testing.assert_allclose(extract(episodes.bests, 70), solution.allocation(), rtol=1e-3)


def test_features_and_rewards_stay_finite_and_small_on_any_network():
    rng = np.random.default_rng(6)
    for _ in range(100):
        episodes = Episodes([random_snapshot(rng, ap_power_w=3)], laps=2)
        while not episodes.done:
            reward = episodes.step(rng.normal(0, 4, (len(episodes.rows), 2)).astype(np.float32))
            assert np.abs(episodes.rows).max() <= 10 and np.isfinite(reward).all()


def test_local_features_tell_nothing_of_other_cells_users():
    """Other cells' users hear AP 0 ten times louder, but AP 0 is asked first and their APs' powers are the same."""
    s = dpppo.simulate(aps=2)[0].replace(min_sinr_db=100)
    louder = s.gain.copy()
    louder[10:, 0] *= 10
    quiet, loud = (Episodes([one], laps=1).rows for one in (s, s.replace(gain=louder)))
    np.testing.assert_array_equal(quiet[:, : len(LOCAL)], loud[:, : len(LOCAL)])
    assert not np.array_equal(quiet[:, FEATURES.index("exposure")], loud[:, FEATURES.index("exposure")])
