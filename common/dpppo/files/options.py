"""What a file may not say about itself."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from dpppo.radio.models import Model
from dpppo.radio.snapshot import SCALAR_KEYS

Kind = Literal["gain", "gain_db", "path_loss_db", "rsrp_dbm", "rssi_dbm"]
KINDS: tuple[Kind, ...] = get_args(Kind)
AXES = ("snapshots", "users", "aps", "channels")
ARRAY_ONLY = ("array", "axes", "square")
SITE_OPTIONS = ("columns", "decimal", "header", "sheet")
TABLE_ONLY = (*SITE_OPTIONS, "aps", "ignore", "interferer", "noise_figure_db", "repeats", "unsigned")
_NO_LIMIT = 1e30  # stands for infinity, which JSON can't hold


def advice(option: str, value: str) -> str:
    """A setting as it would be typed in any shell."""
    return f"--set {option}={value}" if re.fullmatch(r"[\w.,:+/-]*", value) else f'--set "{option}={value}"'


def _names(value: object) -> object:
    if isinstance(value, str | int):
        return [name.strip() for name in str(value).split(",") if name.strip()]
    return () if value is None else value


def _ap_names(value: object) -> object:
    if isinstance(value, int):
        raise ValueError("a count is for a simulated scenario, and for a file it is a list of the APs' names")
    return _names(value) or None


def _role_pairs(value: Any) -> object:
    """As a list of text, which a saved config gives back unchanged."""
    if isinstance(value, Mapping):
        return [f"{role}:{column}" for role, column in value.items()]
    pairs = [pair.strip() for pair in value.split(",")] if isinstance(value, str) else value
    if isinstance(pairs, list | tuple) and not all(":" in str(pair) for pair in pairs):
        raise ValueError("give pairs of ROLE:COLUMN, as in user:spot,ap:sender or, with no header, user:0,ap:1")
    return pairs


def _axis_names(value: Any) -> object:
    if value is None:
        return None
    axes = [
        f"{str(axis).strip().lower().removesuffix('s')}s"
        for axis in (value.split(",") if isinstance(value, str) else value)
    ]
    if len(set(axes)) < len(axes) or not set(axes) <= set(AXES):
        raise ValueError(f"name each axis once, from {', '.join(AXES)}")
    return axes


def _lower_case(word: object) -> object:
    return word and str(word).lower()


def _lifted_if_none(limit: object) -> object:
    """`none` has to replace a file's own limit, or a model's."""
    return _NO_LIMIT if limit is None or limit == math.inf else limit


class ReadOptions(BaseModel):
    """The snapshot's scalar keys replace a file's own. The rest say how to read it.

    Those that a run saves are None unless they are given, so that an older run's config still matches.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    values: Annotated[Kind | None, BeforeValidator(_lower_case)] = Field(
        None, description="What the cells of a wide table or an array hold."
    )
    missing: str | None = Field(None, description="A value that means 'not heard', as an empty cell does.")
    interferer: Annotated[tuple[str, ...], BeforeValidator(_names)] = Field(
        (), description="APs that serve no one, and send their whole budget evenly over the channels."
    )
    ignore: Annotated[tuple[str, ...], BeforeValidator(_names)] = Field((), description="Columns to leave out.")
    aps: Annotated[tuple[str, ...] | None, BeforeValidator(_ap_names)] = Field(
        None, description="The APs' columns in a wide table, or the APs to keep of a long one."
    )
    columns: Annotated[tuple[str, ...] | None, BeforeValidator(_role_pairs)] = Field(
        None, description="Which column is which, as pairs of ROLE:COLUMN."
    )
    repeats: Annotated[Literal["mean", "separate"] | None, BeforeValidator(_lower_case)] = Field(
        None, description="Average a user's repeated scans, or make each a user."
    )
    unsigned: bool | None = Field(None, description="The values in dB are written without their minus sign.")
    sheet: str | None = Field(None, description="The worksheet to read.")
    header: int | None = Field(None, ge=0, description="The header's line, or 0 if there is none.")
    array: str | None = Field(None, description="Which of a file's arrays is the gain.")
    axes: Annotated[tuple[str, ...] | None, BeforeValidator(_axis_names)] = Field(
        None, description="The order of the gain's axes."
    )
    square: bool | None = Field(None, description="The array holds channel coefficients h, and the gain is |h|².")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark, where the table leaves it unclear.")
    channels: int | None = Field(None, ge=1, le=10_000, description="Channels, for a table with no such column.")
    reference_power_dbm: float | None = Field(
        None, ge=-100, le=100, description="The power sent while received power was measured."
    )
    noise_figure_db: float | None = Field(None, ge=0, le=50, description="Noise is −174 dBm/Hz plus this (7).")

    model: Annotated[Model | None, BeforeValidator(_lower_case)] = Field(
        None, description="Whose defaults apply. Unset: practical for a table, and paper for arrays."
    )
    noise_w: float | None = None
    channel_bandwidth_hz: float | None = None
    ap_power_w: float | None = None
    user_power_w: Annotated[float | None, BeforeValidator(_lifted_if_none)] = None
    min_sinr_db: float | None = None
    min_rate_bps: float | None = None
    min_users_per_channel: int | None = None
    max_users_per_channel: int | None = None
    sum_weight: float | None = None
    fairness_weight: float | None = None
    outage_penalty: float | None = None
    multi_channel: bool | None = None
    choose_ap: bool | None = None
    proportional_fair: bool | None = None
    link_efficiency: float | None = None
    max_sinr_db: Annotated[float | None, BeforeValidator(_lifted_if_none)] = None
    sic_residual: float | None = None
    margin_db: float | None = None

    def given(self, keys: Iterable[str]) -> list[str]:
        return [key for key in keys if getattr(self, key) not in (None, ())]

    @property
    def scalars(self) -> dict[str, Any]:
        """The snapshot keys that were set."""
        scalars = self.model_dump(include=set(SCALAR_KEYS), exclude_none=True)
        return scalars | {key: math.inf for key in ("user_power_w", "max_sinr_db") if scalars.get(key) == _NO_LIMIT}
