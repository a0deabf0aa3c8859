"""Snapshots from a preset, a config or a file, whichever the user names."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dpppo.errors import InputError
from dpppo.files import read_survey
from dpppo.radio.cases import Cases
from dpppo.radio.scenario import Scenario
from dpppo.radio.snapshot import MAX_LINKS, MAX_SNAPSHOTS, Snapshot
from dpppo.seeds import Stream, generator
from dpppo.settings import flatten, load_settings
from dpppo.tasks.radio_sources import Measured, Simulated, simulated_cases

DEFAULT_SNAPSHOTS = 32


def simulate(
    source: str | Path = "hetnet", snapshots: int = 1, *, seed: int | None = None, **settings: Any
) -> list[Snapshot]:
    """Draw from a preset or a TOML config. Keywords change its scenario, such as `aps=19`."""
    return load_cases(source, snapshots, seed, settings, simulated_only=True)[0].snapshots


def load_cases(
    source: str | Path | None,
    count: int | None,
    seed: int | None,
    settings: Mapping[str, Any],
    simulated_only: bool = False,
) -> tuple[Cases, dict[str, Any]]:
    """The snapshots, and the settings that would give them again."""
    config = load_settings(source, {**settings, **({} if seed is None else {"seed": seed})})
    values = config.scenario
    for key in flatten(settings).keys() - {"preset", "seed", *Simulated.keys(), *Measured.keys()}:
        raise InputError(f"{key} is a setting for training, and would change nothing here.")
    if config.env or (simulated_only and "data" in values):
        raise InputError(f"{source} has no radio scenario to simulate.")
    if count is not None and not 1 <= count <= MAX_SNAPSHOTS:
        raise InputError(f"The number of snapshots is {count}, and must be from 1 to {MAX_SNAPSHOTS:,}.")
    if "data" in values:
        survey = read_survey(Path(values["data"]), Measured.options(values))
        cases = Cases(survey.snapshots[:count], survey.notes)
    else:
        scenario, count = Scenario(**{key: values[key] for key in Scenario.model_fields}), count or DEFAULT_SNAPSHOTS
        if count * scenario.links > MAX_LINKS:
            raise InputError(
                f"{count:,} snapshots would hold {count * scenario.links:,} gains, and the limit is {MAX_LINKS:,}."
            )
        cases = simulated_cases(scenario, count, generator(config.seed, Stream.SIMULATE))
    return cases, {"seed": config.seed, "snapshots": len(cases.snapshots), "scenario": values}
