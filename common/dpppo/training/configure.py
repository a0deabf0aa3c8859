"""Turns gathered values into the checked settings of a run, with the help of its task."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dpppo.core.errors import unknown
from dpppo.core.outputs import is_a_run
from dpppo.ppo.policy import FILE_NAME, Policy, is_trained
from dpppo.settings.fields import CodeNames, RunConfig, Settings, Trusting
from dpppo.settings.gathering import CONFIG_NAME, flatten, from_environment, gather, read_config, validated
from dpppo.settings.models import overlaid
from dpppo.settings.presets import FORMER_VALUES, PRESETS
from dpppo.training.tasks import task_class, task_defaults


def load_settings(source: str | Path | None = None, overrides: Mapping[str, Any] | None = None) -> Settings:
    """Settings for training on `source`: a preset's name, a TOML file, or a file of snapshots or measurements."""
    preset, given = gather(source, overrides or {})
    names = validated(CodeNames, PRESETS[preset] | given)
    task = task_class(names.task_name)
    values = overlaid(PRESETS[preset] | task_defaults(task) | _kept_by_the_run(preset, given), given)
    scenario = {key: values.pop(key) for key in list(values) if key not in Settings.model_fields}
    for key in scenario:
        if key not in task.scenario_keys():
            raise unknown("setting", key, [*Settings.model_fields, *task.scenario_keys()])
    if start := values.get("init_policy"):
        values["init_policy"] = start = start if start == "shipped" else str(Path(str(start)).resolve())
        # A run's saved config has all of these, so it resumes without the file.
        if not ({"actor_hidden"} | ({"view"} & set(task.scenario_keys()))) <= given.keys():
            policy = Policy.load(start, (*names.modules, *validated(Trusting, given).allow_modules))
            values["actor_hidden"] = given.get("actor_hidden", policy.spec.actor_hidden)
            values["network"] = given.get("network", policy.spec.network)
            if "view" in policy.config["scenario"] and "view" in task.scenario_keys():
                scenario.setdefault("view", policy.config["scenario"]["view"])
    return validated(Settings, values | {"scenario": task.resolve_scenario(scenario)})


def _kept_by_the_run(preset: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """So that the command that started a run still resumes it after its preset, or a table's model, has changed."""
    folder = Path(given.get("out") or Settings.model_fields["out"].default)
    if not (preset in FORMER_VALUES or given.get("data")) or not is_a_run(folder):
        return {}
    saved = {key: field.default for key, field in RunConfig.model_fields.items()} | read_config(folder / CONFIG_NAME)
    kept = {key: value for key, value in FORMER_VALUES.get(preset, {}).items() if saved[key] == value}
    if given.get("data") and saved.get("model", "paper") == "paper" and is_trained(folder / FILE_NAME):
        kept["data_sha256"] = saved.get("data_sha256")  # with this, a table that is given no model is `paper`
    return kept


def complete_config(saved: Mapping[str, Any]) -> RunConfig:
    """A run's saved config, with defaults for the settings that have been added since."""
    own = {key: value for key, value in saved.items() if key in RunConfig.model_fields}
    scenario = {key: value for key, value in saved.items() if key not in own}
    task = task_class(validated(CodeNames, own).task_name)
    return validated(RunConfig, own | {"scenario": task.resolve_scenario(scenario)})


def load_process_settings(overrides: Mapping[str, Any]) -> Settings:
    """Settings for a process that defines no run, such as a worker. It may share its variables with the server."""
    own = Settings.model_fields.keys() - {"scenario"}
    values = from_environment() | flatten(overrides)
    known = {*own, "preset", *task_class("price").scenario_keys()} if values.keys() - own else own
    for key in values:
        if key not in known:
            raise unknown("setting", key, known)
    return validated(Settings, {key: value for key, value in values.items() if key in own})
