import warnings

import gymnasium
import numba
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import dpppo
from dpppo.ppo.agent import Agent
from dpppo.solvers.cell.network import pick
from dpppo.solvers.coordination.solution import Solution, extract
from dpppo.solvers.learned.features import FEATURES, LOCAL
from dpppo.solvers.learned.price_observation import ROW, observe
from dpppo.solvers.learned.pricing import Episodes, play_episode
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


def test_what_the_environment_cannot_use_is_refused():
    with pytest.raises(dpppo.InputError, match="no options"):
        gymnasium.make(ENV).reset(options={"aps": 3})
    with pytest.raises(dpppo.InputError, match="actor_lr"):
        gymnasium.make(ENV, actor_lr=0.1)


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
    play_episode(solution, policy, laps=1)
    for episodes in (together, alone):
        np.testing.assert_allclose(extract(episodes.bests, 70), solution.allocation(), rtol=1e-3)


def test_features_and_rewards_stay_finite_and_small_on_any_network():
    rng = np.random.default_rng(6)
    for _ in range(100):
        episodes = Episodes([random_snapshot(rng, ap_power_w=3)], laps=2)
        while not episodes.done:
            reward = episodes.step(rng.normal(0, 4, (len(episodes.rows), 2)).astype(np.float32))
            assert np.abs(episodes.rows).max() <= 10 and np.isfinite(reward).all()


@numba.njit(_nrt=False)
def observe_first_step(networks, bests, seen):
    observe(pick(networks, 0), pick(bests, 0), 0, 2, seen)


def test_local_features_tell_nothing_of_other_cells_users():
    s = dpppo.simulate(aps=2)[0]
    episodes = Episodes([s], laps=1)
    quiet = episodes.rows.copy()
    assert episodes.bests.outcome["served"] > 10 and not quiet[:, FEATURES.index("empty")].all()

    # The same state, but for all that only the other cell's users can measure or want.
    networks, others = episodes._networks, slice(10, None)
    networks.cross_gain[0, 0, :, others] *= 10
    for measured in (networks.noise, networks.base_noise, networks.sensitivity):
        measured[0, :, others] *= 3
    networks.users["channel"][0, others], networks.outcome["served"] = -1, 1
    networks.channels["price"][0, 1], networks.channels["power"][0, 1] = 7.0, 0.0
    seen = np.zeros(s.channels, ROW)
    observe_first_step(networks, episodes.bests, seen)
    loud = seen.view(np.float32).reshape(quiet.shape)
    np.testing.assert_allclose(quiet[:, : len(LOCAL)], loud[:, : len(LOCAL)], atol=1e-6)
    for name in ("harm", "exposure", "neighbour_power", "unserved"):
        assert not np.allclose(quiet[:, FEATURES.index(name)], loud[:, FEATURES.index(name)])
