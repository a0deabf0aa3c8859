import numpy as np
import pytest

from dpppo.ppo.advantages import ValueUnits, estimate_advantages
from dpppo.ppo.agent import Agent
from dpppo.ppo.kl_penalty import KL_COEF_BOUNDS, adapt_kl_coef
from dpppo.ppo.moments import Moments
from dpppo.ppo.spec import ModelSpec
from dpppo.training.configure import load_settings
from dpppo.training.tasks.gym_environments import GymEnvironments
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
    config = load_settings(None, {"env": "support.toys:Steady-v0", "discount": 0.9}).run
    spec = ModelSpec(
        features=1, actor_features=1, actions=2, distribution="categorical", actor_hidden=(), critic_hidden=()
    )
    agent, rng, returns = Agent(spec), np.random.default_rng(0), []
    agent.set_parameters(
        np.float32([0, 0, 0, 0, 0, 10])
    )  # the true value, 1 / (1 − 0.9), under which nothing is a surprise
    collector = Collector(GymEnvironments(config, 2, rng), agent, rng)
    for steps in (3, 4):
        for _ in range(steps):
            collector.step()
        batch, _, _, ended = collector.finish(config, ValueUnits(), lengths_vary=False)
        np.testing.assert_allclose(batch.advantages, np.zeros(2 * steps), atol=1e-5)
        returns.append((ended.count, *ended.mean))
    assert returns == [(0, 0, 0), (2, 5, 5)]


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


@pytest.mark.parametrize("constant", [0.1, -1e-13, 3.3e9])
def test_a_feature_that_never_varies_is_ignored_until_it_does(constant):
    parts = [Moments.empty(1), *(Moments.of(np.full((count, 1), constant)) for count in (7, 1000, 4099))]
    assert Moments.pool(parts).standardiser().tolist() == [[constant], [0]]
    assert Moments.pool([*parts, Moments.of(np.array([[2 * constant]]))]).standardiser()[1] > 0


def test_a_feature_that_seldom_varies_cannot_swamp_the_rest():
    spec = ModelSpec(
        features=1,
        actor_features=1,
        actions=2,
        distribution="categorical",
        input_limit=10,
        actor_hidden=(),
        critic_hidden=(),
    )
    agent, rows = Agent(spec), np.eye(10_000, 1)
    agent.normaliser = Moments.of(rows).standardiser()
    assert agent.actor_inputs(rows).max() == agent.critic_inputs(rows, np.ones(len(rows))).max() == 10


def test_centring_rewards_changes_no_advantage_where_episodes_may_end_early():
    rng, discount, origin = np.random.default_rng(0), 0.9, 3.0
    rewards, values, ended = rng.normal(size=(9, 4)), rng.normal(size=(10, 4)), rng.random((9, 4)) < 0.3
    plain = estimate_advantages(rewards, values, ended, np.zeros((9, 4)), discount, 0.8)
    centred, ending = ValueUnits(origin).centre(rewards, discount, lengths_vary=True)
    shifted = estimate_advantages(centred, values + ending, ended, np.full((9, 4), ending), discount, 0.8)
    np.testing.assert_allclose(shifted, plain)
