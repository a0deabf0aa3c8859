"""A commented config to start from, written from the settings' own descriptions."""

from __future__ import annotations

import json
from typing import Any

from pydantic import BaseModel

from dpppo.core.errors import unknown
from dpppo.radio.scenario import Scenario
from dpppo.settings.agency import Agency, Variety
from dpppo.settings.fields import CodeNames, RunConfig
from dpppo.settings.gathering import CONFIG_VERSION
from dpppo.settings.presets import PRESETS
from dpppo.training.tasks import task_class, task_defaults

_OWN_NETWORK = """\
# To place the APs on real sites, name a table with latitude and longitude:  sites = "sites.csv"
# To train on snapshots or measurements instead of the simulator, name their file:  data = "survey.csv"
"""


def config_template(preset: str = "hetnet") -> str:
    if preset not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    task = task_class(CodeNames.model_validate(PRESETS[preset]).task_name)
    given = PRESETS[preset] | task_defaults(task)
    parts = [
        "# Use it with: dpppo train THIS_FILE",
        "# Each setting is shown at its preset's value. To change one, remove its #.\n",
        f'format_version = {CONFIG_VERSION}\npreset = "{preset}"\n',
        *_settings(RunConfig, given),
    ]
    if "env" not in PRESETS[preset]:
        agency = Variety if "task" in PRESETS[preset] else Agency
        scenario = Scenario(**{key: given[key] for key in given.keys() & Scenario.model_fields}).model_dump()
        parts += ["[scenario]\n", _OWN_NETWORK, *_settings(Scenario, scenario), *_settings(agency, given)]
    return "\n".join(parts)


def _settings(model: type[BaseModel], given: dict[str, Any]) -> list[str]:
    values = {key: given.get(key, field.default) for key, field in model.model_fields.items() if key != "scenario"}
    return [
        f"# {model.model_fields[key].description}\n#{key} = {json.dumps('none' if value is None else value)}\n"
        for key, value in values.items()
    ]
