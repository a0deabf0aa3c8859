"""What a file may not say about itself."""

from __future__ import annotations

from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from dpppo.radio.snapshot import SCALAR_KEYS

Kind = Literal["gain", "gain_db", "path_loss_db", "rsrp_dbm", "rssi_dbm"]
KINDS: tuple[Kind, ...] = get_args(Kind)


def _names(value: object) -> object:
    return [name.strip() for name in value.split(",")] if isinstance(value, str) else value


def _lifted_if_none(cap_w: object) -> object:
    """`none` has to replace a file's own cap. This stands for infinity, which JSON can't hold."""
    return 1e30 if cap_w is None else cap_w


class ReadOptions(BaseModel):
    """The snapshot's scalar keys replace a file's own. The rest are for tables of measurements."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    values: Annotated[Kind | None, BeforeValidator(lambda kind: kind and str(kind).lower())] = Field(
        None, description="What the cells of a wide table hold."
    )
    missing: str | None = Field(None, description="A value that means 'not heard', as an empty cell does.")
    interferer: Annotated[tuple[str, ...], BeforeValidator(_names)] = Field(
        (), description="APs that serve no one, and send their whole budget evenly over the channels."
    )
    ignore: Annotated[tuple[str, ...], BeforeValidator(_names)] = Field(
        (), description="Columns of a wide table that are not APs."
    )
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark, where the table leaves it unclear.")
    channels: int | None = Field(None, ge=1, le=10_000, description="Channels, for a table with no such column.")
    reference_power_dbm: float | None = Field(
        None, ge=-100, le=100, description="The power sent while received power was measured."
    )
    noise_figure_db: float | None = Field(None, ge=0, le=50, description="Noise is −174 dBm/Hz plus this (7).")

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

    @property
    def scalars(self) -> dict[str, Any]:
        """The snapshot keys that were set."""
        return self.model_dump(include=set(SCALAR_KEYS), exclude_none=True)
