import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import dpppo
from support.own import efficiency

PRICES, ASSIGN = "dpppo.environment:dpppo/Noma-v0", "dpppo.environment:dpppo/Assign-v0"


def play(env, act, **reset):
    observation, _ = env.reset(**reset)
    steps = [env.step(act(observation))]
    while not steps[-1][2]:
        steps.append(env.step(act(steps[-1][0])))
    return [step[1] for step in steps], steps[-1][4]


@pytest.mark.parametrize("scenario", ["hetnet", "cell", "umi"])
@pytest.mark.parametrize("name", [PRICES, ASSIGN])
def test_the_environments_pass_gymnasiums_checks(name, scenario):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gymnasium.make(name, scenario=scenario).unwrapped)


def test_an_episode_of_prices_ends_with_its_best_allocation():
    rewards, info = play(gymnasium.make(PRICES, aps=3, laps=2), lambda seen: np.zeros(10, np.float32), seed=0)
    assert len(rewards) == 6
    assert info["allocation"].score_bps > dpppo.allocate(info["snapshot"], "greedy").score_bps


def test_a_full_channel_is_masked_and_passes_its_user_on():
    env, masks = gymnasium.make(ASSIGN), []

    def always_the_last(observation):
        masks.append(env.unwrapped.action_masks().tolist())
        assert observation.reshape(4, -1).any(axis=1).tolist() == masks[-1]
        return 3

    rewards, info = play(env, always_the_last, seed=0)
    assert masks[::2] == [[1, 1, 1, 1], [1, 1, 1, 0], [0, 1, 1, 0], [0, 0, 1, 0]]
    assert rewards == pytest.approx([0] * 7 + [info["allocation"].score_bps / 50e3 / 4])


@pytest.mark.parametrize("as_file", [False, True])
@pytest.mark.parametrize("name", [PRICES, ASSIGN])
def test_episodes_are_drawn_from_a_users_snapshots(name, as_file):
    snapshots = dpppo.simulate("hetnet", 3, aps=2)
    dpppo.save_snapshots("mine.npz", snapshots)
    env = gymnasium.make(name, scenario="mine.npz" if as_file else snapshots, ap_power_w=3)
    played = [play(env, lambda seen: env.action_space.sample(), seed=seed)[1]["snapshot"] for seed in range(12)]
    assert {s.gain.tobytes() for s in played} == {s.gain.tobytes() for s in snapshots}
    assert all(s.ap_power_w.tolist() == [3, 3] for s in played)


def test_a_users_reward_is_what_an_episode_earns():
    rewards, info = play(gymnasium.make(ASSIGN, reward=efficiency), lambda seen: 0, seed=0)
    assert sum(rewards) == efficiency(info["snapshot"], info["allocation"])
    env = gymnasium.make(PRICES, scenario="cell", reward="support.own:efficiency")
    (cheap_rewards, cheap), (dear_rewards, dear) = (
        play(env, lambda seen, price=price: np.tile(np.float32([price, 0]), 4), seed=0) for price in (0, 0.3)
    )
    assert dear["allocation"].power_w.sum() < cheap["allocation"].power_w.sum()
    gain = efficiency(dear["snapshot"], dear["allocation"]) - efficiency(cheap["snapshot"], cheap["allocation"])
    assert sum(dear_rewards) - sum(cheap_rewards) == pytest.approx(gain)


def test_a_model_from_elsewhere_is_a_row_in_evaluate():
    env = gymnasium.make(ASSIGN).unwrapped
    quality = env.features.index("quality")
    models = {"best": lambda seen: seen.reshape(4, -1)[:, quality].argmax(), "first": lambda seen: 0}
    allocators = {name: env.allocator(act) for name, act in models.items()}
    comparison = dpppo.evaluate("cell", snapshots=20, methods=[], allocators=allocators)
    assert comparison.mean("best").mean > 1.05 * comparison.mean("first").mean
    with pytest.raises(dpppo.InputError, match="has 4 channels, and a snapshot has 5"):
        dpppo.evaluate("hetnet", snapshots=1, methods=[], allocators=allocators)


def test_what_an_environment_cannot_use_is_refused():
    with pytest.raises(dpppo.InputError, match="no option but snapshot"):
        gymnasium.make(PRICES).reset(options={"aps": 3})
    for name, key in ((PRICES, "actor_lr"), (PRICES, "seed"), (ASSIGN, "laps")):
        with pytest.raises(dpppo.InputError, match=key):
            gymnasium.make(name, **{key: 1})
    with pytest.raises(dpppo.InputError, match="from 0 to 3"):
        play(gymnasium.make(ASSIGN), lambda seen: 4)


def test_an_allocator_gives_power_by_channel_where_the_snapshot_needs_it():
    snapshot = dpppo.simulate("campus", users_per_ap=12, channels=3)[0]
    allocator = gymnasium.make(PRICES, scenario=[snapshot], laps=1).unwrapped.allocator(lambda seen: np.zeros(6))
    channel_power_w, serving_ap = allocator(snapshot)
    assert channel_power_w.shape == (12, 3) and dpppo.score(snapshot, channel_power_w, serving_ap).score_bps > 0
