"""Action spaces, arguments and faults of users' environments."""

from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces

from dpppo import InputError
from dpppo.training.configure import load_settings
from dpppo.training.run_folder import RunFolder
from dpppo.training.tasks import load_task
from dpppo.training.tasks.gym_actions import Actions

LARGEST = np.finfo(np.float32).max


def box(low, high):
    return spaces.Box(np.float32(low), np.float32(high))


def acted(space, *draws, fit=True):
    return np.array(Actions(space, fit).in_space(np.float32(draws))).tolist()


@pytest.mark.parametrize(
    "space",
    [
        spaces.MultiDiscrete([[2, 3], [1, 4]], start=[[-1, 5], [0, 2]], dtype=np.int16),
        spaces.MultiBinary([2, 3]),
        spaces.Box(-3, 3, (2, 2), np.int8),
        spaces.Box(0, 255, (1,), np.uint8),
        spaces.Box(0, np.inf, (2,), np.int64),
        spaces.Box(0, 1, (2,), bool),
        box([0.1, -np.inf, -LARGEST, 7], [0.3, -5, LARGEST, 7]),
        spaces.Tuple(
            [box([0], [1]), spaces.Discrete(3, start=4), spaces.Dict(b=spaces.MultiBinary(2), a=box([2], [3]))]
        ),
    ],
    ids=str,
)
def test_every_draw_is_in_the_space(space):
    actions = Actions(space, fit=True)
    drawn = np.random.default_rng(0).normal(0, 3, (50, actions.outputs)).astype(np.float32)
    first = 0
    for options in actions.choices:
        part, first = drawn[:, first : first + options], first + options
        part[:] = part == part.max(axis=1, keepdims=True)
    assert all(map(space.contains, actions.in_space(drawn)))


def test_each_dimension_is_scaled_for_itself():
    space = box([0, 5, -np.inf, -LARGEST, 1e9], [0.5, np.inf, 2, LARGEST, np.inf])
    np.testing.assert_allclose(
        acted(space, [0] * 5, [0.5] * 5), [[0.25, 6, 1, 0, 1.1e9], [0.375, 6.5, 1.5, 0.5, 1.15e9]]
    )


def test_integers_get_equal_shares_of_the_draws():
    draws = np.linspace(-0.99, 0.99, 400)[:, None]
    assert np.bincount(np.ravel(acted(spaces.Box(0, 3, (1,), int), *draws))).tolist() == [99, 101, 101, 99]


def test_without_fit_actions_only_a_bounded_box_is_scaled():
    assert acted(box([0, 0], [4, np.inf]), [0.5, 0.5], fit=False) == [[0.5, 0.5]]
    assert acted(spaces.Box(0, 3, (1,), int), [0.9], fit=False) == [[2]]


def test_another_kind_of_action_is_refused():
    with pytest.raises(InputError, match="can't be a Text"):
        Actions(spaces.Tuple([spaces.Text(3)]), fit=True)


@pytest.mark.parametrize(
    ("env", "fault", "cause"),
    [
        ("Broken", None, "missing 1 required positional argument: 'fault'.*--env-arg KEY=VALUE"),
        ("Broken", "init", r"can't make .*'site' \(KeyError at toys.py:\d+\)"),
        ("Broken", "reset", "failed in reset: no licence for the simulator"),
        ("Broken", "step", r"failed in step: no user in the cell \(ZeroDivisionError at toys.py:\d+\)"),
        ("Broken", "old reset", "old Gym interface"),
        ("Broken", "old step", "old Gym interface"),
        ("Broken", "infinity", "observation whose feature 1 is -inf"),
        ("Broken", "size", "observation that doesn't fit Box"),
        ("Broken", "reward", "one number for the reward, and gave a list"),
        ("Pick", "none", "unexpected keyword argument 'fault'"),
        ("Absent", None, "doesn't exist"),
    ],
)
def test_a_fault_is_one_line_with_its_cause(env, fault, cause):
    given = {"env": f"support.toys:{env}-v0", "env_args": {"fault": fault} if fault else {}}
    task = load_task(load_settings(None, given).run)
    with pytest.raises(InputError, match=cause) as raised:
        task.model_spec()
        environments = task.environments(2, 0, np.random.default_rng(0), b"")
        environments.step(np.zeros(2, int))
        environments.observe()
    assert "\n" not in str(raised.value)


def test_arguments_are_read_as_what_they_look_like_and_are_saved():
    typed = ["nUsers=4", "P=1e-3", "a=true", "b=False", "c=[1, 2]", "d=1,2", "e=8x8", "f='7'", 'g={"K": 1}', "h=x=y"]
    config = load_settings(None, {"env": "CartPole-v1", "env_args": typed}).run
    expected = dict(nUsers=4, P=0.001, a=True, b=False, c=[1, 2], d=[1, 2], e="8x8", f="7", g={"K": 1}, h="x=y")  # noqa: C408
    assert repr(config.env_args) == repr(expected)
    RunFolder("run").claim(config)
    assert load_settings(Path("run/config.toml")).run == config


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"env_args": ["users"]}, "KEY=VALUE"),
        ({"env_args": ["a=1", "a=2"]}, "a is given twice"),
        ({"env_args": ["a=NaN"]}, "a must be a finite number"),
        ({"env_args": {"a": print}}, "a must be a finite number"),
        ({"env_args": ["a=1"], "env": None}, "name one with env"),
    ],
)
def test_bad_arguments_are_refused(given, cause):
    with pytest.raises(InputError, match=cause):
        load_settings(None, {"env": "CartPole-v1"} | given)
