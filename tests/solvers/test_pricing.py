from dataclasses import replace

import numba
import numpy as np
import pytest

import dpppo
from dpppo.ppo.networks import with_network
from dpppo.solvers.cell.network import pick
from dpppo.solvers.coordination.solution import Solution
from dpppo.solvers.learned.forward import actor_outputs
from dpppo.solvers.learned.price_features import FEATURES, LOCAL
from dpppo.solvers.learned.price_observation import ROW, observe
from dpppo.solvers.learned.pricing import PriceEpisodes, play_episode
from support.networks import random_keys, random_snapshot


class Silent:
    def standard_normal(self, shape, dtype):
        return np.zeros(shape, dtype)


def test_the_compiled_episode_is_the_one_that_training_steps():
    policy, snapshots = dpppo.Policy.load("shipped"), dpppo.simulate("hetnet", 3)
    solution = Solution(snapshots[0])
    solution.rng = Silent()
    play_episode(solution, policy, laps=1)
    for episodes in (PriceEpisodes(snapshots, laps=1), PriceEpisodes(snapshots[:1], laps=1)):
        while not episodes.done:
            episodes.step(policy.agent.outputs(policy.agent.actor_inputs(episodes.rows)))
        stepped = episodes.allocations()[0]
        np.testing.assert_allclose(stepped.channel_power_w, solution.decision().channel_power_w, rtol=1e-3)


@pytest.mark.parametrize("hidden", [(), (7,), (64, 33, 5)])
def test_the_compiled_network_is_pytorchs(hidden):
    rng, shipped = np.random.default_rng(0), dpppo.Policy.load("shipped")
    spec = shipped.spec.model_copy(update={"actor_hidden": hidden})
    policy = replace(shipped, spec=spec, actor=rng.normal(0, 0.3, spec.actor_size).astype(np.float32))
    rows = rng.normal(size=(9, spec.features)).astype(np.float32)
    expected = policy.agent.outputs(policy.agent.actor_inputs(rows))
    np.testing.assert_allclose(actor_outputs(policy, rows), expected, rtol=1e-3, atol=1e-4)


def test_a_users_copy_of_the_stock_network_allocates_as_the_compiled_one():
    shipped, snapshot = dpppo.Policy.load("shipped"), dpppo.simulate(aps=3)[0]
    compiled = replace(shipped, config=shipped.config | {"scenario": {"allocation_laps": 1, "view": "network"}})
    copy = replace(compiled, spec=with_network(shipped.spec, "support.own:stock"))
    first, second = (dpppo.allocate(snapshot, policy=policy) for policy in (compiled, copy))
    np.testing.assert_allclose([first.channel, first.power_w], [second.channel, second.power_w], rtol=1e-3)


def test_features_and_rewards_stay_finite_and_small_on_any_network():
    rng = np.random.default_rng(6)
    for i in range(200):
        episodes = PriceEpisodes([random_snapshot(rng, ap_power_w=3, **random_keys(rng) if i % 2 else {})], laps=2)
        while not episodes.done:
            reward = episodes.step(rng.normal(0, 4, (len(episodes.rows), 2)).astype(np.float32))
            assert np.abs(episodes.rows).max() <= 10 and np.isfinite(reward).all()


@numba.njit(_nrt=False)
def observe_first_step(networks, bests, seen):
    observe(pick(networks, 0), pick(bests, 0), 0, 2, seen)


@pytest.mark.slow
def test_local_features_tell_nothing_of_other_cells_users():
    s = dpppo.simulate(aps=2)[0]
    episodes = PriceEpisodes([s], laps=1)
    quiet = episodes.rows.copy()
    assert episodes._bests.outcome["served"] > 10 and not quiet[:, FEATURES.index("empty")].all()

    # The same state, but for all that only the other cell's users can measure or want.
    networks, others = episodes._networks, slice(10, None)
    networks.cross_gain[0, 0, :, others] *= 10
    for measured in (networks.noise, networks.base_noise, networks.sensitivity):
        measured[0, :, others] *= 3
    networks.users["channel"][0, others], networks.outcome["served"] = -1, 1
    networks.channels["price"][0, 1], networks.channels["power"][0, 1] = 7.0, 0.0
    seen = np.zeros(s.channels, ROW)
    observe_first_step(networks, episodes._bests, seen)
    loud = seen.view(np.float32).reshape(quiet.shape)
    np.testing.assert_allclose(quiet[:, : len(LOCAL)], loud[:, : len(LOCAL)], atol=1e-6)
    for name in ("harm", "exposure", "neighbour_power", "unserved"):
        assert not np.allclose(quiet[:, FEATURES.index(name)], loud[:, FEATURES.index(name)])
