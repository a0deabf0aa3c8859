"""A scenario's settings, checked. They describe a simulated network, or name a file of the user's own."""

from __future__ import annotations

import hashlib
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from dpppo.core.errors import InputError, invalid_settings
from dpppo.files import TABLE_SUFFIXES
from dpppo.files.options import SITE_OPTIONS, ReadOptions
from dpppo.files.survey import counted, sizes
from dpppo.radio.cases import Cases
from dpppo.radio.scenario import Scenario
from dpppo.radio.simulator import time_slots

SIMULATED_KEYS = {*Scenario.model_fields, "sites"}
MEASURED_KEYS = {*ReadOptions.model_fields, "data", "data_sha256"}
SCENARIO_KEYS = SIMULATED_KEYS | MEASURED_KEYS
_WEIGHTED_SCORE = (
    "The score is the weighted one, not the fair mean: proportional_fair is off, as it is by default once sum_weight, "
    "fairness_weight or outage_penalty is set."
)


def resolve_scenario(values: dict[str, Any]) -> dict[str, Any]:
    """With every default filled in. The result has the key `data` only if it names a file."""
    try:
        return _resolve_measured(values) if values.get("data") else _resolve_simulated(values)
    except ValidationError as error:
        raise invalid_settings(error) from None


def _resolve_simulated(values: dict[str, Any]) -> dict[str, Any]:
    values = {key: value for key, value in values.items() if key != "data"}
    if sites := values.pop("sites", None):
        from dpppo.files.sites import read_sites_m

        options = ReadOptions(**{key: values.pop(key) for key in SITE_OPTIONS if key in values})
        sites_m = read_sites_m(Path(sites), options)
        values = {"aps": len(sites_m), "association": "strongest"} | values | {"sites_m": sites_m}
    if misplaced := sorted(values.keys() & (MEASURED_KEYS - SIMULATED_KEYS)):
        raise InputError(f"{misplaced[0]} is for a file of measurements, and this scenario is simulated.")
    return Scenario.model_validate(values).model_dump(mode="json")


def _resolve_measured(values: dict[str, Any]) -> dict[str, Any]:
    if misplaced := sorted(values.keys() - MEASURED_KEYS):
        raise InputError(f"{misplaced[0]} is for a simulated scenario, and this one is read from {values['data']}.")
    path = Path(values["data"]).resolve()
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    options = read_options(values).model_dump(mode="json", exclude_none=True)
    if path.suffix.lower() in TABLE_SUFFIXES:
        # Only a run's saved config has a digest, and one with no model is from when there was only the paper's.
        options.setdefault("model", "paper" if values.get("data_sha256") else "practical")
    return options | {"data": str(path), "data_sha256": digest}


def read_options(values: dict[str, Any]) -> ReadOptions:
    return ReadOptions.model_validate({key: values[key] for key in values.keys() & ReadOptions.model_fields})


def simulated_cases(scenario: Scenario, count: int, rng: np.random.Generator) -> Cases:
    slots = list(islice(time_slots(scenario, rng), count))
    notes = [f"Simulated {counted(count, 'snapshot')} of {sizes(slots[0].snapshot)}."]
    if scenario.model == "practical" and not scenario.proportional_fair:
        notes.append(_WEIGHTED_SCORE)
    return Cases([slot.snapshot for slot in slots], notes, slots[0], scenario.slots)
