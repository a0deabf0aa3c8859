import numpy as np
import pytest

import dpppo
from dpppo.solvers.learned.assigning import AssignEpisodes
from support.in_process import train
from support.networks import assert_valid, random_keys, random_snapshot


@pytest.fixture(scope="module")
def agent():
    return train(None, 12, "assign", batch_steps=1024, horizon=16, entropy_coef=0, actor_lr=0.02, kl_target=0.1)[0]


def test_any_choice_among_the_offered_rows_is_valid_and_earns_the_score():
    rng = np.random.default_rng(0)
    for _ in range(300):
        s = random_snapshot(rng, ap_power_w=3)
        episode = AssignEpisodes([s])
        while not episode.done:
            assert np.abs(episode.rows).max() <= 20
            reward = episode.step(np.arange(len(episode.rows)) == rng.integers(len(episode.rows)))
        (allocation,) = episode.allocations()
        assert_valid(s, allocation)
        if (cells := len(set(s.serving_ap))) == 1:
            assert reward[0] == pytest.approx(allocation.score_bps / 50e3 / cells / s.channels, rel=1e-5, abs=1e-6)


def test_the_optimal_channels_get_the_optimal_powers():
    for s in dpppo.simulate("cell", 10, users_per_ap=6, channels=3):
        best, episode = dpppo.allocate(s, "optimal"), AssignEpisodes([s])
        while not episode.done:
            episode.place(best.channel[episode._turns["user"]])
        assert episode.allocations()[0].score_bps == pytest.approx(best.score_bps, rel=1e-6)


def test_the_solver_moves_no_user_that_the_agent_has_placed():
    rng = np.random.default_rng(0)
    for s in dpppo.simulate("cell", 30):
        episode, chosen = AssignEpisodes([s]), np.zeros(8, int)
        while not episode.done:
            user = episode._turns["user"][0]
            chosen[user] = rng.choice(np.flatnonzero(episode.has_room[0]))
            episode.place(chosen[[user]])
        (allocation,) = episode.allocations()
        assert (allocation.channel == chosen)[allocation.served].all()


def test_networks_stepped_together_end_as_each_does_alone():
    def first_rows(snapshots):
        episodes = AssignEpisodes(snapshots)
        while not episodes.done:
            episodes.step(np.concatenate([np.arange(count) == 0 for count in episodes.row_counts]))
        return [allocation.score_bps for allocation in episodes.allocations()]

    snapshots = dpppo.simulate("hetnet", 4, aps=3)
    assert first_rows(snapshots) == pytest.approx([first_rows([s])[0] for s in snapshots])


def test_the_agent_learns(agent):
    comparison = dpppo.evaluate("cell", policy=agent, snapshots=40, methods=["policy", "untrained", "refined"])
    policy, untrained, refined, jra = (comparison.mean(name).mean for name in comparison.allocations)
    assert untrained < policy <= refined and policy > 0.96 * jra


def test_the_agent_allocates_on_any_network(agent):
    rng = np.random.default_rng(1)
    wider = [random_snapshot(rng, **random_keys(rng)) for _ in range(15)]
    for s in [*dpppo.simulate("uneven"), *(random_snapshot(rng) for _ in range(30)), *wider]:
        alone, refined = (dpppo.allocate(s, policy=agent, refine=refine) for refine in (False, True))
        assert_valid(s, alone)
        assert refined.score_bps >= alone.score_bps
