import re
from pathlib import Path

import pytest

from dpppo import InputError
from dpppo.settings.presets import PRESETS
from dpppo.training.configure import load_settings
from dpppo.training.run_folder import RunFolder
from dpppo.training.template import config_template


def test_the_defaults_are_the_papers():
    settings = load_settings()
    assert settings.actor_hidden == settings.critic_hidden == (128,) * 4
    assert (settings.actor_lr, settings.critic_lr, settings.preempt_percent, settings.clip_range) == (
        5e-4,
        1e-3,
        60,
        None,
    )


def test_later_sources_win(monkeypatch):
    Path("a.toml").write_text(
        '\ufeffPreset = "cell"\nseed = 1\niterations = 5\nkl-target = 0.5\n[Scenario]\nchannels = 3\n'
    )
    monkeypatch.setenv("DPPPO_SEED", "2")
    monkeypatch.setenv("DPPPO_ITERATIONS", "6")
    settings = load_settings("a.toml", {"iterations": "7", "scenario.aps": "2", "actor_hidden": "8,8"})
    assert (settings.seed, settings.iterations, settings.kl_target, settings.actor_hidden) == (2, 7, 0.5, (8, 8))
    assert [settings.scenario[key] for key in ("users_per_ap", "channels", "aps")] == [8, 3, 2]


@pytest.mark.parametrize("preset", PRESETS)
def test_the_template_with_every_line_switched_on_and_the_saved_config_are_the_preset(preset):
    Path("a.toml").write_text(re.sub(r"^#(\w)", r"\1", config_template(preset), flags=re.MULTILINE))
    RunFolder("run").claim(load_settings(preset).run)
    assert load_settings("a.toml").run == load_settings("run/config.toml").run == load_settings(preset).run


@pytest.mark.parametrize(
    ("source", "overrides", "cause"),
    [
        ("hetnte", {}, "did you mean 'hetnet'"),
        ("missing.toml", {}, "no file"),
        (None, {"iteration": 3}, "did you mean 'iterations'"),
        (None, {"preempt_percent": 0}, "preempt_percent: input should be greater than 0"),
        (None, {"aps": "many"}, "aps: input should be a valid integer"),
        (None, {"actor_lr": "nan"}, "actor_lr"),
        (None, {"aps": 10_000}, "limit"),
        (None, {"values": "gain"}, "for a file of measurements"),
        (None, {"aps": 2, "scenario": {"aps": 3}}, "given twice"),
    ],
)
def test_an_error_names_the_key(source, overrides, cause):
    with pytest.raises(InputError, match=cause):
        load_settings(source, overrides)
