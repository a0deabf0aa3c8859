import math
import re
import shutil
from pathlib import Path

import pytest

import dpppo
from dpppo.evaluation.sources import load_cases, read_source
from dpppo.training.configure import load_settings
from dpppo.training.run_folder import RunFolder

V1 = Path(__file__).parents[1] / "fixtures/v1"


def first(source, **settings):
    return load_cases(read_source(source, 0, settings), 1).snapshots[0]


@pytest.mark.parametrize(
    ("source", "model"), [("uneven", "practical"), (V1 / "run/config.toml", "Practical"), ("campus", "paper")]
)
def test_another_model_chooses_its_whole_column(source, model):
    assert first(source, model=model).agrees_with(first(source).replace(model=model))


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("multi_channel", "1", True),
        ("choose_ap", "true", True),
        ("proportional_fair", "1", True),
        ("link_efficiency", "0.5", 0.5),
        ("max_sinr_db", "20", 20),
        ("sic_residual", "0.1", 0.1),
        ("margin_db", "3", 3),
    ],
)
def test_each_key_works_alone(key, text, value):
    assert first("cell", **{key: text}).agrees_with(first("cell").replace(**{key: value}))


def test_a_weight_turns_proportional_fairness_off_and_the_notes_say_so():
    RunFolder("run").claim(load_settings("campus").run)
    for source in ("campus", "run/config.toml"):
        cases = load_cases(read_source(source, 0, {"outage_penalty": 3}), 1)
        assert not cases.snapshots[0].proportional_fair and "proportional_fair is off" in cases.notes[-1]
    assert first("campus", outage_penalty=3, proportional_fair=1).proportional_fair


def test_a_lifted_sinr_limit_survives_a_saved_config():
    RunFolder("run").claim(load_settings("campus", {"max_sinr_db": "none"}).run)
    assert (first("campus").max_sinr_db, first("run/config.toml").max_sinr_db) == (30, math.inf)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"model": "real"}, "model: input should be 'paper' or 'practical'"),
        ({"max_sinr_db": -20}, "under min_sinr_db"),
        ({"small_cell_power_w": "2,-1"}, "small_cell_power_w.1: input should be greater than 0"),
        ({"small_cell_power_w": ""}, "is empty"),
        ({"hot_spot_radius_m": 200}, "doesn't fit"),
    ],
)
def test_an_error_names_the_key(settings, cause):
    with pytest.raises(dpppo.InputError, match=cause):
        dpppo.simulate("campus", **settings)


def test_a_run_on_a_table_is_practical_unless_it_began_in_the_first_release():
    Path("a.csv").write_text("user,ap,gain\nu,a,1e-6\nv,a,1e-7\n")
    options = {"channels": 2, "channel_bandwidth_hz": 1e6, "ap_power_w": 1}
    assert any("--set model=paper" in note for note in load_cases(read_source("a.csv", 0, options), 1).notes)
    folder, command = RunFolder("run"), ("a.csv", options | {"out": "run"})
    folder.claim(load_settings(*command).run)
    assert 'model = "practical"' in folder.config.read_text() and first(folder.config).multi_channel

    folder.config.write_text(re.sub(r"^model = .*\n", "", folder.config.read_text(), flags=re.MULTILINE))
    assert load_settings(*command).scenario["model"] == "practical"  # it has learned nothing, and so starts anew
    shutil.copy(V1 / "run/policy.safetensors", folder.policy)
    for _ in range(2):  # the second time, the config has been written again
        assert not first(folder.config).multi_channel
        for settings in (load_settings(folder.config, {"out": "run"}), load_settings(*command)):
            folder.require_resumable(settings.run, iteration=2)
            assert settings.scenario["model"] == "paper"
        folder.claim(settings.run)
    with pytest.raises(dpppo.InputError, match="model = paper, not practical"):
        folder.require_resumable(load_settings("a.csv", command[1] | {"model": "practical"}).run, iteration=2)
