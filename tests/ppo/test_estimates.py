import numpy as np
import pytest

from dpppo.ppo.advantages import estimate_advantages
from dpppo.ppo.agent import Agent
from dpppo.ppo.moments import Moments
from dpppo.ppo.optimiser import KL_COEF_BOUNDS, adapt_kl_coef
from dpppo.ppo.spec import ModelSpec
from dpppo.settings import load_settings
from dpppo.tasks.gym import GymEnvironments
from dpppo_worker.rollout import Collector


def advantages(ended, final_value, gae_lambda=1.0):
    column = [np.array(values)[:, None] for values in ([1.0, 2, 3], [10.0, 20, 30, 40], ended, [0, final_value, 0])]
    return estimate_advantages(*column, 0.5, gae_lambda)[:, 0].tolist()


def test_a_cut_rollout_is_bootstrapped_from_its_last_observation():
    assert advantages([False] * 3, 0) == [1 + 1 + 0.75 + 5 - 10, 2 + 1.5 + 10 - 20, 3 + 20 - 30]


def test_a_time_limit_bootstraps_from_the_true_final_observation_and_an_ending_does_not():
    assert advantages([False, True, False], 100) == [1 + 1 + 25 - 10, 2 + 50 - 20, 3 + 20 - 30]
    assert advantages([False, True, False], 0) == [1 + 1 - 10, 2 - 20, 3 + 20 - 30]


def test_at_lambda_zero_the_advantage_is_the_one_step_error():
    assert advantages([False] * 3, 0, gae_lambda=0) == [1 + 10 - 10, 2 + 15 - 20, 3 + 20 - 30]


def test_the_collector_bootstraps_time_limits_and_carries_episodes_across_cuts():
    config = load_settings(None, {"env": "support.toys:Steady-v0", "discount": 0.9, "reward_scale": 1}).run
    spec = ModelSpec(
        features=1, actor_features=1, actions=2, distribution="categorical", actor_hidden=(), critic_hidden=()
    )
    agent, rng, returns = Agent(spec), np.random.default_rng(0), []
    agent.parameters[-1] = 10  # the true value, 1 / (1 − 0.9), under which nothing is a surprise
    collector = Collector(GymEnvironments(config.env, 2, rng), agent, rng)
    for steps in (3, 4):
        for _ in range(steps):
            collector.step()
        batch, _, ended = collector.finish(config)
        np.testing.assert_allclose(batch.advantages, np.zeros(2 * steps), atol=1e-5)
        returns.append(ended.tolist())
    assert returns == [[], [5, 5]]


@pytest.mark.parametrize(("kl", "expected"), [(0.016, 2.0), (0.014, 1.0), (0.007, 1.0), (0.006, 0.5)])
def test_the_kl_coefficient_moves_only_outside_its_band(kl, expected):
    assert adapt_kl_coef(1.0, kl, target=0.01, band=1.5, factor=2) == expected


def test_the_kl_coefficient_is_bounded():
    low, high = KL_COEF_BOUNDS
    assert (adapt_kl_coef(low, 0, 0.01, 1.5, 2), adapt_kl_coef(high, 9, 0.01, 1.5, 2)) == (low, high)


def test_pooled_moments_are_those_of_all_the_samples():
    samples = np.random.default_rng(0).normal(100, 3, (500, 4)).astype(np.float32)
    pooled = Moments.pool([Moments.empty(4), *map(Moments.of, np.split(samples, [7, 200]))])
    np.testing.assert_allclose(
        [pooled.mean, pooled.variance], [samples.mean(0, float), samples.var(0, float)], rtol=1e-5
    )
