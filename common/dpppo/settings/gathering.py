"""Gathers the values of settings. Later sources win: the preset, the config file, DPPPO_* variables, then flags."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from dpppo.core.errors import InputError, invalid_settings, unknown
from dpppo.core.storage import require_version
from dpppo.settings.models import overlaid
from dpppo.settings.presets import PRESETS

ENV_PREFIX = "DPPPO_"
CONFIG_NAME, CONFIG_VERSION = "config.toml", 1
MAX_CONFIG_BYTES = 2**20
_PATH_KEYS = ("data", "sites", "out", "init_policy", "token_file", "tls_cert", "tls_key", "tls_ca")

Model = TypeVar("Model", bound=BaseModel)


def gather(source: str | Path | None, overrides: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """The preset's name, and the values that are given on top of it, not yet checked.

    `source` is a preset's name, a TOML file, or a file of snapshots or measurements.
    """
    given = overlaid(overlaid(_read_source(source), from_environment()), flatten(overrides))
    preset = str(given.pop("preset", "gym" if given.get("env") else "hetnet")).lower()
    if preset not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    return preset, given


def flatten(values: Mapping[str, Any]) -> dict[str, Any]:
    """All keys are unique, so `[scenario]` and `scenario.` only group them. The text `none` unsets a key."""
    flat: dict[str, Any] = {}
    for given_key, value in values.items():
        key = given_key.strip().lower().replace("-", "_").removeprefix("scenario.")
        entries = flatten(value) if key == "scenario" and isinstance(value, Mapping) else {key: value}
        if repeated := flat.keys() & entries.keys():
            raise InputError(f"The setting {min(repeated)!r} is given twice.")
        flat |= entries
    return {key: None if isinstance(value, str) and value.lower() == "none" else value for key, value in flat.items()}


def validated(model: type[Model], values: Mapping[str, Any]) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise invalid_settings(error) from None


def read_config(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_CONFIG_BYTES:
        raise InputError(f"{path} is over {MAX_CONFIG_BYTES:,} bytes, the limit for a config.")
    try:
        values = flatten(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}.") from None
    require_version(path, values.pop("format_version", CONFIG_VERSION), CONFIG_VERSION)
    return values


def from_environment() -> dict[str, Any]:
    # Compose passes a variable that isn't set as an empty one.
    return flatten({k.removeprefix(ENV_PREFIX): v for k, v in os.environ.items() if k.startswith(ENV_PREFIX) and v})


def _read_source(source: str | Path | None) -> dict[str, Any]:
    if source is None:
        return {}
    path = Path(source)
    if str(source).lower() in PRESETS:
        return {"preset": str(source)}
    if not path.is_file():
        raise InputError(f"There is no file {path}.") if path.suffix else unknown("preset", str(source), PRESETS)
    if path.suffix.lower() != ".toml":
        return {"data": str(path)}
    values = read_config(path)
    for key in _PATH_KEYS:
        if isinstance(values.get(key), str) and values[key] != "shipped":
            values[key] = str(path.parent / values[key])
    return values
