"""Snapshots from a preset, a config or a file, whichever the user names."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from dpppo.core.errors import InputError, unknown
from dpppo.core.seeds import Stream, generator
from dpppo.evaluation.scenarios import SCENARIO_KEYS, read_options, resolve_scenario, simulated_cases
from dpppo.files import read_survey
from dpppo.files.survey import Survey
from dpppo.radio.cases import Cases
from dpppo.radio.scenario import Scenario
from dpppo.radio.simulator import time_slots
from dpppo.radio.snapshot import MAX_LINKS, MAX_SNAPSHOTS, Snapshot, require_snapshot
from dpppo.settings.agency import Agency
from dpppo.settings.fields import Seeded, Settings
from dpppo.settings.gathering import flatten, gather, validated
from dpppo.settings.models import overlaid
from dpppo.settings.presets import PRESETS

Source = str | Path | Survey | Snapshot | Sequence[Snapshot]

DEFAULT_SNAPSHOTS = 32
_KNOWN_KEYS = {*SCENARIO_KEYS, *Settings.model_fields, *Agency.model_fields}


class Resolved(NamedTuple):
    """What a preset, a config or a file comes to, with the settings that were given on top of it."""

    scenario: dict[str, Any]
    seed: int
    values: dict[str, Any]  # all of them, unchecked: a config also holds training's


def simulate(
    source: str | Path = "hetnet", snapshots: int = 1, *, seed: int | None = None, **settings: Any
) -> list[Snapshot]:
    """Draw from a preset or a TOML config. Keywords change its scenario, such as `aps=19`."""
    return list(snapshot_stream(source, snapshots, seed, settings))


def snapshot_stream(
    source: str | Path, count: int, seed: int | None, settings: Mapping[str, Any]
) -> Iterator[Snapshot]:
    """As `simulate`, but each is drawn when it is asked for."""
    resolved = read_source(source, seed, settings)
    if "data" in resolved.scenario:
        raise InputError(f"{source} has no radio scenario to simulate.")
    slots = time_slots(_simulated(resolved, count), generator(resolved.seed, Stream.SIMULATE))
    return (slot.snapshot for slot in islice(slots, count))


def read_source(
    source: str | Path, seed: int | None, settings: Mapping[str, Any], also_used: tuple[str, ...] = ()
) -> Resolved:
    """Of `settings`, any that is neither the scenario's nor in `also_used` is refused."""
    preset, given = gather(source, {**settings, **({} if seed is None else {"seed": seed})})
    values, typed = overlaid(PRESETS[preset], given), flatten(settings).keys()
    if strays := sorted(values.keys() - _KNOWN_KEYS):
        raise unknown("setting", strays[0], _KNOWN_KEYS)
    if unused := sorted(typed - {"preset", "seed", *SCENARIO_KEYS, *also_used}):
        raise InputError(f"{unused[0]} is a setting for training, and would change nothing here.")
    if values.get("env"):
        raise InputError(f"{source} has no radio scenario to simulate.")
    scenario = resolve_scenario({key: value for key, value in values.items() if key in SCENARIO_KEYS})
    return Resolved(scenario, validated(Seeded, values).seed, values)


def given_snapshots(source: object, most: int | None, settings: Mapping[str, Any]) -> list[Snapshot]:
    """From a survey, one snapshot or several, with the keys in `settings` changed."""
    several = source.snapshots if isinstance(source, Survey) else source if isinstance(source, Sequence) else [source]
    snapshots = [require_snapshot(one) for one in several[:most]]
    if not snapshots:
        raise InputError("There are no snapshots.")
    if "max_sinr_db" in settings and settings["max_sinr_db"] is None:  # to a snapshot, None is the model's default
        settings = {**settings, "max_sinr_db": math.inf}
    return [one.replace(**settings) for one in snapshots] if settings else snapshots


def load_cases(resolved: Resolved, count: int | None) -> Cases:
    """By default, all of a file's snapshots."""
    if "data" not in resolved.scenario:
        count = DEFAULT_SNAPSHOTS if count is None else count
        return simulated_cases(_simulated(resolved, count), count, generator(resolved.seed, Stream.SIMULATE))
    if count is not None:
        _require_count(count)
    options = read_options(resolved.scenario)
    if options.model == "practical" and not resolved.values.get("model"):
        options = options.model_copy(update={"model": None})  # a table's default, whose note names the other model
    survey = read_survey(Path(resolved.scenario["data"]), options)
    return Cases(survey.snapshots[:count], survey.notes)


def _require_count(count: int) -> None:
    if not 1 <= count <= MAX_SNAPSHOTS:
        raise InputError(f"The number of snapshots is {count}, and must be from 1 to {MAX_SNAPSHOTS:,}.")


def _simulated(resolved: Resolved, count: int) -> Scenario:
    _require_count(count)
    scenario = Scenario(**resolved.scenario)
    if (gains := count * scenario.links) > MAX_LINKS:
        raise InputError(f"{count:,} snapshots would hold {gains:,} gains, and the limit is {MAX_LINKS:,}.")
    return scenario
